//! Codex: its dialect, and the variables that it gives a server.

pub mod adapter;
pub mod addons;
mod conversations;
pub mod files;
pub mod requirements;
pub mod sending;

use crate::config::dialect::spec::{Dialect, Key, Keys, Unit, defined_only};
use crate::config::document::Format;
use crate::config::references::variables::{Level, Variables, VariablesRequest, dotenv_text, is_among};
use crate::config::server::Kind;

const OAUTH: Keys = &[
    ("client_id", Key::ClientId),
    ("client_secret", Key::ClientSecret),
    ("callback_port", Key::CallbackPort),
];

/// The only variables that Codex gives a local server, unless its entry asks for more.
pub const INHERITED: [&str; 22] = [
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "TZ",
    "TMPDIR",
    "LANG",
    "LC_ALL",
    "TERM",
    "__CF_USER_TEXT_ENCODING",
    "CODEX_CA_CERTIFICATE",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "PIP_CERT",
    "BUNDLE_SSL_CA_CERT",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
];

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
    ("oauth", Key::Nested(OAUTH)),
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
    name: files::NAME,
    format: Format::Toml,
    servers_at: &[&["mcp_servers"]],
    keys: &[KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None)],
    bare_url: Some(Kind::Http),
    user_files: |context| vec![files::users_config(context)],
    project_files: &[files::PROJECT_CONFIG],
    recognises: |root| Format::of(&root.source.path) == Format::Toml && root.get("mcpServers").is_none(),
    project_folders: files::project_folders,
    starts_servers_where_launched: true,
    amending_files: files::amending,
    variables,
    entries: defined_only,
    ..Dialect::BASE
};

/// The `.env` in Codex's home beats the shell. A project's is never read. Codex reads it with this same crate,
/// which fills in `${NAME}`, and it skips the lines that it cannot parse.
fn variables(VariablesRequest { context, .. }: VariablesRequest) -> Variables {
    let text = dotenv_text(&files::home(context).join(".env"));
    let pairs = dotenvy::from_read_iter(text.as_bytes()).flatten();
    let mut variables = Variables { is_inherited: |name| INHERITED.contains(&name), ..Variables::default() };
    variables.set(Level::User, pairs.filter(|(name, _)| !is_among("CODEX_*", name)));
    variables
}
