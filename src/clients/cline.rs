//! Cline.

use std::path::PathBuf;

use super::vscode::extension_settings;
use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::references::syntax::Syntax;
use crate::config::server::Kind;

const FILE: &str = "cline_mcp_settings.json";

/// Roo, a fork, has these too.
pub const KEYS: Keys = &[
    ("type", Key::Type),
    ("cwd", Key::Cwd),
    ("disabled", Key::Disabled),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    // Cline keeps live tokens here.
    ("oauth", Key::Dropped),
];

const OAUTH: Keys = &[("clientId", Key::ClientId), ("clientSecret", Key::ClientSecret)];

pub static DIALECT: Dialect = Dialect {
    name: "cline",
    keys: &[USUAL, KEYS, &[("oauthClient", Key::Nested(OAUTH))]],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("streamableHttp")), (Kind::Sse, Some("sse"))],
    bare_url: Some(Kind::Sse),
    syntax: Syntax::PREFIXED,
    user_files,
    ..Dialect::BASE
};

fn user_files(context: &Context) -> Vec<PathBuf> {
    let data = context.var_path("CLINE_DATA_DIR");
    let data = data.unwrap_or_else(|| context.var_or_home("CLINE_DIR", ".cline").join("data"));
    let current =
        context.var_path("CLINE_MCP_SETTINGS_PATH").unwrap_or_else(|| data.join("settings").join(FILE));
    vec![current, extension_settings(context, "saoudrizwan.claude-dev").join(FILE)]
}
