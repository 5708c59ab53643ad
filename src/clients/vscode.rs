//! Visual Studio Code.

use std::path::PathBuf;

use crate::base::glob;
use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL};
use crate::config::document::Node;
use crate::config::references::syntax::Syntax;
use crate::config::server::Kind;

const KEYS: Keys = &[
    ("type", Key::Type),
    ("cwd", Key::Cwd),
    ("envFile", Key::EnvFile),
    ("oauth", Key::Nested(&[("clientId", Key::ClientId)])),
    // A map there holds the rules of its own sandbox.
    ("sandbox", Key::Nested(&[])),
];

pub static DIALECT: Dialect = Dialect {
    name: "vscode",
    servers_at: &[&["servers"], &["mcp", "servers"], &["mcp.servers"]],
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, Some("stdio")), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { workspace: true, inputs: true, ..Syntax::PREFIXED },
    user_files,
    project_files: &[".vscode/mcp.json", ".vscode/settings.json"],
    recognises: |root| {
        let is_settings = root.members().any(|setting| setting.name().contains('.'));
        let in_settings =
            root.at(&["mcp", "servers"]).is_some() && (is_settings || inputs(root).next().is_some());
        root.get("mcpServers").is_none()
            && (in_settings || root.get("servers").or(root.get("mcp.servers")).is_some())
    },
    ..Dialect::BASE
};

pub fn user_folder(context: &Context) -> PathBuf {
    let installed =
        || context.var_path("VSCODE_APPDATA").unwrap_or_else(|| context.application_home()).join("Code");
    context.var_path("VSCODE_PORTABLE").map_or_else(installed, |folder| folder.join("user-data")).join("User")
}

/// The default profile's files and then each other profile's, in VS Code, its Insiders build and its remote server.
fn user_files(context: &Context) -> Vec<PathBuf> {
    let folders = [
        user_folder(context),
        context.application_home().join("Code - Insiders/User"),
        context.home.join(".vscode-server/data/User"),
    ];
    let files = ["mcp.json", "settings.json", "profiles/*/mcp.json", "profiles/*/settings.json"];
    folders.iter().flat_map(|folder| files.iter().flat_map(|file| glob::expand(folder, file))).collect()
}

fn inputs(root: &Node) -> impl Iterator<Item = &Node> {
    root.get("inputs").or(root.at(&["mcp", "inputs"])).into_iter().flat_map(Node::items)
}

/// The file's declaration of `${input:id}`.
pub fn input<'a>(root: &'a Node, id: &str) -> Option<&'a Node> {
    inputs(root).find(|input| input.get("id").and_then(Node::as_str) == Some(id))
}

/// A settings folder of a VS Code extension.
pub fn extension_settings(context: &Context, extension: &str) -> PathBuf {
    user_folder(context).join("globalStorage").join(extension).join("settings")
}
