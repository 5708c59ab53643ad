//! Gemini CLI.

use std::path::PathBuf;

use super::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::base::paths::Context;
use crate::config::document::{self, Member, Node};
use crate::config::filter::matches;
use crate::config::server::{Kind, Server};
use crate::config::syntax::Syntax;

const OAUTH: Keys =
    &[("clientId", Key::ClientId), ("clientSecret", Key::ClientSecret), ("scopes", Key::ScopeList)];

/// Qwen Code, a fork, has these too.
pub const KEYS: Keys = &[
    ("cwd", Key::Cwd),
    ("description", Key::Description),
    ("includeTools", Key::Include),
    ("excludeTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauth", Key::Nested(OAUTH)),
    ("trust", Key::Foreign),
];

pub static DIALECT: Dialect = Dialect {
    name: "gemini",
    keys: &[USUAL, KEYS, &[("type", Key::Type)]],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { bare: true, defaults: true, ..Syntax::PLAIN },
    user_files: |context| vec![home(context).join("settings.json")],
    project_files: &[".gemini/settings.json"],
    recognises: |root| {
        let signs = ["mcp", "context", "contextFileName", "general", "security", "selectedAuthType", "ui"];
        root.get("mcpServers").is_some() && signs.iter().any(|key| root.get(key).is_some())
    },
    adjust,
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("GEMINI_CLI_HOME", "").join(".gemini")
}

/// Whether a settings file keeps the server from loading.
pub fn excludes(settings: Node, name: &str) -> bool {
    let is_listed = |path: &[&str]| settings.strings_at(path).any(|pattern| matches(pattern, name));
    let has_allow_list = settings.strings_at(&["mcp", "allowed"]).next().is_some();
    is_listed(&["mcp", "excluded"]) || (has_allow_list && !is_listed(&["mcp", "allowed"]))
}

pub fn adjust(root: Node, entry: &Member, server: &mut Server) {
    let switches = root.source.path.with_file_name("mcp-server-enablement.json");
    let switches = document::read_or_skip(switches);
    let switch = switches.and_then(|root| root.at(&[&entry.name.to_lowercase(), "enabled"])?.as_bool());
    server.options.disabled |= switch == Some(false) || excludes(root, entry.name);
    // An included tool may be written as `name(arguments)`.
    let name_only = |tool: &String| tool.split('(').next().unwrap_or(tool).to_owned();
    if let Some(include) = &mut server.options.filter.include {
        *include = include.iter().map(name_only).collect();
    }
}
