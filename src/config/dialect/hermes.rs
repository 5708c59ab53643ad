//! Hermes.

use super::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::Format;
use crate::config::server::Kind;
use crate::config::syntax::Syntax;

const OAUTH: Keys =
    &[("client_id", Key::ClientId), ("client_secret", Key::ClientSecret), ("scope", Key::ScopeLine)];

const KEYS: Keys = &[
    ("transport", Key::Type),
    ("enabled", Key::Enabled),
    ("tools", Key::Nested(&[("include", Key::Include), ("exclude", Key::Exclude)])),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    ("connect_timeout", Key::StartTimeout(Unit::Seconds)),
    ("idle_timeout_seconds", Key::IdleTtl),
    ("oauth", Key::Nested(OAUTH)),
    ("trust", Key::Foreign),
];

pub static DIALECT: Dialect = Dialect {
    name: "hermes",
    format: Format::Yaml,
    servers_at: &[&["mcp_servers"]],
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None), (Kind::Sse, Some("sse"))],
    bare_url: Some(Kind::Http),
    syntax: Syntax { workspace: true, ..Syntax::PLAIN },
    tool_globs: true,
    user_files: |context| vec![context.var_or_home("HERMES_HOME", ".hermes").join("config.yaml")],
    recognises: |root| root.members().any(|member| member.name == "mcp_servers"),
    // It ignores `exclude` beside `include`.
    adjust: |_, _, server| {
        let filter = &mut server.options.filter;
        filter.exclude.retain(|_| filter.include.is_none());
    },
    ..Dialect::BASE
};
