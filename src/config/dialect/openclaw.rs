//! `OpenClaw`.

use super::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::Format;
use crate::config::server::Kind;
use crate::config::syntax::Syntax;

const KEYS: Keys = &[
    ("transport", Key::Type),
    ("cwd", Key::Cwd),
    ("workingDirectory", Key::Cwd),
    ("enabled", Key::Enabled),
    ("toolFilter", Key::Nested(&[("include", Key::Include), ("exclude", Key::Exclude)])),
    ("requestTimeoutMs", Key::CallTimeout(Unit::Millis)),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    ("connectionTimeoutMs", Key::StartTimeout(Unit::Millis)),
    ("connectTimeout", Key::StartTimeout(Unit::Seconds)),
];

pub static DIALECT: Dialect = Dialect {
    name: "openclaw",
    format: Format::Json5,
    servers_at: &[&["mcp", "servers"]],
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("streamable-http")), (Kind::Sse, Some("sse"))],
    bare_url: Some(Kind::Sse),
    syntax: Syntax { escape: true, ..Syntax::PLAIN },
    tool_globs: true,
    user_files: |context| {
        let usual = || context.var_or_home("OPENCLAW_HOME", "").join(".openclaw");
        let in_state = || context.var_path("OPENCLAW_STATE_DIR").unwrap_or_else(usual).join("openclaw.json");
        vec![context.var_path("OPENCLAW_CONFIG_PATH").unwrap_or_else(in_state)]
    },
    recognises: |root| root.at(&["mcp", "servers"]).is_some(),
    ..Dialect::BASE
};
