//! Amazon Q.

use super::spec::{Dialect, Key, Keys, USUAL, Unit, is_env_or_header};
use crate::config::server::Kind;
use crate::config::syntax::Syntax;

const KEYS: Keys = &[
    ("type", Key::Type),
    ("disabled", Key::Disabled),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauthScopes", Key::ScopeList),
];

pub static DIALECT: Dialect = Dialect {
    name: "amazonq",
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("http"))],
    syntax: Syntax { plain: true, ..Syntax::PREFIXED },
    expands: is_env_or_header,
    user_files: |context| vec![context.home.join(".aws/amazonq/mcp.json")],
    project_files: &[".amazonq/mcp.json"],
    ..Dialect::BASE
};
