//! Hermes.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::Format;
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Variables, VariablesRequest, in_dotenv};
use crate::config::server::Kind;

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
    user_files: |context| vec![home(context).join("config.yaml")],
    variables,
    recognises: |root| root.members().any(|member| member.name() == "mcp_servers"),
    // It ignores `exclude` beside `include`.
    adjust: |_, _, server| {
        let filter = &mut server.options.filter;
        filter.exclude.retain(|_| filter.include.is_none());
    },
    ..Dialect::BASE
};

fn home(context: &Context) -> PathBuf {
    context.var_or_home("HERMES_HOME", ".hermes")
}

/// Its `.env` beats the shell. It is for references only, since it also holds the keys for Hermes's models.
fn variables(VariablesRequest { context, .. }: VariablesRequest) -> Variables {
    let mut variables = Variables { is_inherited: |_| false, ..Variables::default() };
    variables.set(Level::User, in_dotenv(&home(context).join(".env")));
    variables
}
