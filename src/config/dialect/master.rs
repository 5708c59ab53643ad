//! The master file: Claude's dialect, mcpsel's own keys, and the spellings that people paste into it.

use super::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::{Member, Node};
use crate::config::references::syntax::Syntax;
use crate::config::server::{Kind, Server};

/// The keys beside `mcpServers`.
pub const SETTINGS: [&str; 6] = ["$schema", "groups", "lazy", INCLUDE_CLIENTS, "defaultAgent", "agents"];

/// The key that puts the clients' user-level servers in `++all`.
pub const INCLUDE_CLIENTS: &str = "includeClients";

const OAUTH: Keys = &[
    ("clientId", Key::ClientId),
    ("clientSecret", Key::ClientSecret),
    ("scopes", Key::ScopeLine),
    ("callbackPort", Key::CallbackPort),
];

pub const DOCUMENTED: Keys = &[
    ("type", Key::Type),
    ("description", Key::Description),
    ("cwd", Key::Cwd),
    ("envFile", Key::EnvFile),
    ("passEnv", Key::PassEnv),
    ("headersHelper", Key::HeadersHelper),
    ("oauth", Key::Nested(OAUTH)),
    ("includeTools", Key::Include),
    ("excludeTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("startTimeout", Key::StartTimeout(Unit::Millis)),
    ("lazy", Key::Lazy),
    ("share", Key::Share),
    ("sandbox", Key::Sandbox),
    ("idleTtl", Key::IdleTtl),
    ("disabled", Key::Disabled),
    ("tools", Key::CliTools),
];

const NESTED_TRANSPORT: Keys = &[
    ("type", Key::Type),
    ("command", Key::Command),
    ("args", Key::Args),
    ("env", Key::Env),
    ("cwd", Key::Cwd),
    ("url", Key::Url),
    ("headers", Key::Headers),
];

/// `OpenCode` 2's, which is read in any file and never written.
const NESTED_TIMEOUTS: Keys = &[
    ("startup", Key::StartTimeout(Unit::Millis)),
    ("execution", Key::CallTimeout(Unit::Millis)),
    ("catalog", Key::Dropped),
];

const PASTED: Keys = &[
    ("command", Key::CommandWords),
    ("environment", Key::Env),
    ("httpUrl", Key::HttpUrl),
    ("serverUrl", Key::Url),
    ("transport", Key::Nested(NESTED_TRANSPORT)),
    ("transport", Key::Type),
    ("transportType", Key::Type),
    ("enabled", Key::Enabled),
    ("timeout", Key::Nested(NESTED_TIMEOUTS)),
    ("tools", Key::Include),
    ("tools", Key::Foreign),
    ("enabled_tools", Key::Include),
    ("disabledTools", Key::Exclude),
    ("disabled_tools", Key::Exclude),
    ("oauth", Key::Dropped),
    ("sandboxed", Key::Sandbox),
    ("sandboxEnabled", Key::ClientsSandbox),
    ("autoApprove", Key::Dropped),
    ("alwaysAllow", Key::Dropped),
    ("trust", Key::Dropped),
];

pub static DIALECT: Dialect = Dialect {
    name: "master",
    has_master_entries: true,
    has_groups: true,
    keys: &[USUAL, DOCUMENTED, PASTED],
    transports: &[
        (Kind::Stdio, None),
        (Kind::Http, Some("http")),
        (Kind::Sse, Some("sse")),
        (Kind::Ws, Some("ws")),
        (Kind::Cli, Some("cli")),
    ],
    syntax: Syntax::MASTER,
    tool_globs: true,
    entries: or_bare_map,
    adjust: small_timeout,
    ..Dialect::BASE
};

/// A file may also be just the map of servers, as in Claude's plugins.
pub fn or_bare_map(root: &Node, entries: Vec<Member>) -> Vec<Member> {
    if is_bare_map(root) { bare_entries(root).cloned().collect() } else { entries }
}

fn bare_entries(root: &Node) -> impl Iterator<Item = &Member> {
    root.members().filter(|member| member.value.is_object() && !SETTINGS.contains(&member.name()))
}

pub fn is_bare_map(root: &Node) -> bool {
    root.members().all(|member| member.name() != "mcpServers")
        && bare_entries(root).any(|entry| is_entry(&entry.value))
}

pub fn is_entry(node: &Node) -> bool {
    let is_given = |key| node.get(key).is_some_and(|value| !value.is_object());
    ["command", "url", "httpUrl", "serverUrl"].into_iter().any(is_given)
        || node.get("type").and_then(Node::as_str) == Some("cli")
}

/// A `timeout` under 1000 is seconds in an entry from Cline or Roo. Otherwise Claude ignores it, and it
/// must not become a few milliseconds for another agent.
pub fn small_timeout(_: &Node, entry: &Member, server: &mut Server) {
    let Some(small) = server.options.call_timeout_ms.take_if(|timeout| *timeout < 1000) else { return };
    if ["alwaysAllow", "autoApprove", "transportType"].iter().any(|key| entry.value.get(key).is_some()) {
        server.options.call_timeout_ms = Some(small * 1000);
    } else {
        server.options.foreign.insert("timeout".to_owned(), small.into());
    }
}
