//! Kilo, a fork of `OpenCode`. It also reads the `mcp.json` files of its older editor extension.

pub mod adapter;

use std::path::PathBuf;

use super::opencode::OPENCODE;
use crate::base::paths::Context;
use crate::base::problem::Problem;
use crate::config::dialect::spec::Dialect;
use crate::config::document::Node;
use crate::config::source::{BrokenFile, Scope, Source, SourceOrBroken};

/// The files of one folder, the weakest first.
const FILES: [&str; 4] = ["kilo.jsonc", "kilo.json", "opencode.jsonc", "opencode.json"];

pub static DIALECT: Dialect = Dialect {
    name: "kilo",
    servers_at: &[&["mcp"], &["mcpServers"]],
    user_files,
    // It also reads a project's `opencode.json`, which is listed as OpenCode's.
    project_files: &[
        ".kilocode/mcp.json",
        ".kilo/mcp.json",
        "kilo.json",
        "kilo.jsonc",
        ".kilocode/kilo.jsonc",
        ".kilocode/kilo.json",
        ".kilocode/opencode.jsonc",
        ".kilocode/opencode.json",
        ".kilo/kilo.jsonc",
        ".kilo/kilo.json",
        ".kilo/opencode.jsonc",
        ".kilo/opencode.json",
    ],
    recognises: |root| {
        root.get("$schema").and_then(Node::as_str).is_some_and(|schema| schema.contains("kilo.ai"))
    },
    ..OPENCODE
};

/// The user's files, the weakest first.
fn user_files(context: &Context) -> Vec<PathBuf> {
    let editor = context.application_home().join("Code/User/globalStorage/kilocode.kilo-code");
    let usual = ["config.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"];
    let folders = [".kilocode", ".kilo"].map(|folder| context.home.join(folder));
    let folders = folders.into_iter().chain(context.var_path("KILO_CONFIG_DIR"));
    [editor.join("settings/mcp_settings.json")]
        .into_iter()
        .chain(usual.map(|file| context.config_home().join("kilo").join(file)))
        .chain(context.var_path("KILO_CONFIG"))
        .chain(folders.flat_map(|folder| FILES.map(|file| folder.join(file))))
        .collect()
}

/// Kilo does not let a project's file read variables or outside files, or put any file into a header. This is
/// the first value under `node` that tries.
pub fn forbidden_in_project(node: &Node) -> Option<Problem> {
    forbidden_value(node, false).map(|value| {
        Problem::new("Kilo does not let a project's file refer to a variable, or to this file")
            .at(value.place())
            .help("define this server in your own Kilo config, or in the master file")
    })
}

fn forbidden_value(node: &Node, is_header: bool) -> Option<&Node> {
    let text = node.as_str().unwrap_or_default();
    let leaves_project = |path: &str| path.starts_with(['/', '~']) || path.contains("..");
    if text.contains("{env:") || text.split("{file:").skip(1).any(|path| is_header || leaves_project(path)) {
        return Some(node);
    }
    let members = node.members().map(|member| (&member.value, is_header || member.name() == "headers"));
    let mut inner = members.chain(node.items().map(|item| (item, is_header)));
    inner.find_map(|(node, is_header)| forbidden_value(node, is_header))
}

/// Kilo passes over a project's file with a reference that it forbids there.
pub fn allowed(source: Source) -> SourceOrBroken {
    let mut entries = source.entries.iter().filter(|_| source.scope == Scope::Project);
    match entries.find_map(|entry| forbidden_in_project(&entry.value)) {
        Some(problem) => Err(BrokenFile {
            dialect: source.dialect,
            scope: source.scope,
            path: source.path().into(),
            problem,
        }),
        None => Ok(source),
    }
}
