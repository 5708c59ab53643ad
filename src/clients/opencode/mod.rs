//! `OpenCode`: its dialect, which its forks start from.

pub mod adapter;
pub mod addons;
pub mod conversations;
pub mod skill_rules;
pub mod variant;

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, Unit, defined_only};
use crate::config::document::{Member, Node};
use crate::config::filter::matches;
use crate::config::references::syntax::{Spelling, Syntax};
use crate::config::server::{Kind, Server};

const OAUTH: Keys = &[
    ("clientId", Key::ClientId),
    ("clientSecret", Key::ClientSecret),
    ("scope", Key::ScopeLine),
    ("callbackPort", Key::CallbackPort),
    ("client_id", Key::ClientId),
    ("client_secret", Key::ClientSecret),
    ("callback_port", Key::CallbackPort),
];

const KEYS: Keys = &[
    ("type", Key::Type),
    ("command", Key::CommandWords),
    ("environment", Key::Env),
    ("cwd", Key::Cwd),
    ("url", Key::Url),
    ("headers", Key::Headers),
    ("oauth", Key::Nested(OAUTH)),
    ("oauth", Key::Foreign),
    ("enabled", Key::Enabled),
    ("timeout", Key::CallTimeout(Unit::Millis)),
];

pub static DIALECT: Dialect = OPENCODE;

/// For a fork to start from.
pub const OPENCODE: Dialect = Dialect {
    name: "opencode",
    servers_at: &[&["mcp"], &["mcp", "servers"]],
    keys: &[KEYS],
    transports: &[(Kind::Stdio, Some("local")), (Kind::Http, Some("remote")), (Kind::Sse, Some("remote"))],
    syntax: Syntax { spelling: Spelling::Braces, files: true, ..Syntax::NONE },
    user_files,
    project_files: &[
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ],
    recognises: |root| {
        let schema = root.get("$schema").and_then(Node::as_str);
        schema.is_some_and(|schema| schema.contains("opencode"))
            || (root.get("mcpServers").is_none()
                && !schema.is_some_and(|schema| schema.contains("kilo.ai"))
                && !defined_only(root, root.members_at(&["mcp"]).cloned().collect()).is_empty())
    },
    // Outside a repository, it looks all the way up.
    project_folders: |context| {
        let is_repository = context.project.join(".git").exists();
        if is_repository { context.project_folders().collect() } else { context.cwd.ancestors().collect() }
    },
    starts_servers_where_launched: true,
    entries: defined_only,
    adjust: top_level_filters,
    ..Dialect::BASE
};

/// The user's files, the weakest first.
fn user_files(context: &Context) -> Vec<PathBuf> {
    let usual = context.config_home().join("opencode");
    let folders =
        [Some(usual.clone()), Some(context.home.join(".opencode")), context.var_path("OPENCODE_CONFIG_DIR")];
    let named =
        folders.into_iter().flatten().flat_map(|at| ["opencode.json", "opencode.jsonc"].map(|f| at.join(f)));
    [usual.join("config.json")].into_iter().chain(named).chain(context.var_path("OPENCODE_CONFIG")).collect()
}

/// The file's rules on tools, in order: a pattern over `server_tool`, and `allow`, `ask` or `deny`.
pub fn tool_rules(settings: &Node) -> impl Iterator<Item = (&str, &str)> {
    let switches = settings
        .members_at(&["tools"])
        .filter_map(|rule| Some((rule.name(), if rule.value.as_bool()? { "allow" } else { "deny" })));
    let permissions = settings
        .members_at(&["permission"])
        .filter_map(|rule| Some((rule.name(), rule.value.get("*").unwrap_or(&rule.value).as_str()?)));
    switches.chain(permissions)
}

fn top_level_filters(root: &Node, entry: &Member, server: &mut Server) {
    let prefix = format!("{}_", entry.name());
    let filter = &mut server.options.filter;
    for (pattern, action) in tool_rules(root) {
        let whole_server =
            pattern.strip_suffix('*').is_some_and(|_| pattern != "*" && matches(pattern, &prefix));
        match (whole_server, pattern.strip_prefix(&prefix), action == "deny") {
            (true, _, denied) => filter.include = denied.then(Default::default),
            (_, Some(tool), true) => drop(filter.exclude.insert(tool.to_owned())),
            (_, Some(tool), false) => {
                filter.exclude.remove(tool);
                if let Some(include) = &mut filter.include {
                    include.insert(tool.to_owned());
                }
            }
            _ => {}
        }
    }
    // Hiding every tool is how a server is kept for one of OpenCode's sub-agents.
    server.options.disabled |= filter.include.take_if(|include| include.is_empty()).is_some();
}

/// Whether an entry that stands alone is written in this dialect.
pub fn is_its_entry(entry: &Node) -> bool {
    let kind = entry.get("type").and_then(Node::as_str);
    kind == Some("remote") || (kind == Some("local") && entry.get("command").is_some_and(Node::is_array))
}
