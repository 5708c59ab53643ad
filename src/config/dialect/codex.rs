//! Codex.

use std::path::PathBuf;

use super::spec::{Dialect, Key, Keys, Unit, defined_only};
use crate::base::paths::Context;
use crate::config::document::Format;
use crate::config::server::Kind;

const KEYS: Keys = &[
    ("command", Key::Command),
    ("args", Key::Args),
    ("env", Key::Env),
    ("env_vars", Key::PassEnv),
    ("cwd", Key::Cwd),
    ("url", Key::Url),
    ("http_headers", Key::Headers),
    ("env_http_headers", Key::HeaderVars),
    ("bearer_token_env_var", Key::BearerVar),
    ("http_headers_helper", Key::HeadersHelper),
    ("oauth", Key::Nested(&[("client_id", Key::ClientId)])),
    ("scopes", Key::ScopeList),
    ("enabled", Key::Enabled),
    ("enabled_tools", Key::Include),
    ("disabled_tools", Key::Exclude),
    ("startup_timeout_sec", Key::StartTimeout(Unit::Seconds)),
    ("startup_timeout_ms", Key::StartTimeout(Unit::Millis)),
    ("tool_timeout_sec", Key::CallTimeout(Unit::Seconds)),
    ("tools", Key::Foreign),
];

pub static DIALECT: Dialect = Dialect {
    name: "codex",
    format: Format::Toml,
    servers_at: &[&["mcp_servers"]],
    keys: &[KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None)],
    bare_url: Some(Kind::Http),
    user_files: |context| vec![home(context).join("config.toml")],
    project_files: &[".codex/config.toml"],
    recognises: |root| Format::of(&root.source.path) == Format::Toml && root.get("mcpServers").is_none(),
    entries: defined_only,
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("CODEX_HOME", ".codex")
}
