//! `OpenClaw`.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::{self, Format};
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Variables, VariablesRequest, in_dotenv, in_map};
use crate::config::server::Kind;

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
    user_files: |context| vec![config_path(context)],
    variables,
    recognises: |root| root.at(&["mcp", "servers"]).is_some(),
    ..Dialect::BASE
};

fn state_folder(context: &Context) -> PathBuf {
    context
        .var_path("OPENCLAW_STATE_DIR")
        .unwrap_or_else(|| context.var_or_home("OPENCLAW_HOME", "").join(".openclaw"))
}

fn config_path(context: &Context) -> PathBuf {
    context.var_path("OPENCLAW_CONFIG_PATH").unwrap_or_else(|| state_folder(context).join("openclaw.json"))
}

/// The first value wins: the shell's, its `.env`, and then `env` in its config. They are for references only.
fn variables(VariablesRequest { context, .. }: VariablesRequest) -> Variables {
    let config = document::read_found(&config_path(context), Format::Json5).ok().flatten();
    let mut variables = Variables { is_inherited: |_| false, ..Variables::default() };
    variables.fill(context, Level::User, in_dotenv(&state_folder(context).join(".env")));
    for path in [&["env"][..], &["env", "vars"]] {
        variables.fill(context, Level::User, in_map(config.as_ref().and_then(|root| root.at(path))));
    }
    variables
}
