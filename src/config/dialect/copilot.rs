//! GitHub Copilot CLI. It also reads a project's `.mcp.json`, which is listed as Claude's.

use std::path::PathBuf;

use super::master;
use super::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::base::paths::Context;
use crate::config::server::Kind;
use crate::config::syntax::Syntax;

const KEYS: Keys = &[
    ("type", Key::Type),
    ("cwd", Key::Cwd),
    ("tools", Key::Include),
    ("excludeTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauthClientId", Key::ClientId),
    ("oauthScopes", Key::ScopeList),
];

pub static DIALECT: Dialect = Dialect {
    name: "copilot",
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, Some("local")), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { bare: true, defaults: true, ..Syntax::PLAIN },
    user_files: |context| vec![home(context).join("mcp-config.json")],
    project_files: &[".github/mcp.json"],
    entries: master::or_bare_map,
    complete: |_, entry| {
        entry.entry("tools").or_insert_with(|| vec!["*"].into());
    },
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("COPILOT_HOME", ".copilot")
}
