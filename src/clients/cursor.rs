//! Cursor.

use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL};
use crate::config::references::syntax::Syntax;

const AUTH: Keys =
    &[("CLIENT_ID", Key::ClientId), ("CLIENT_SECRET", Key::ClientSecret), ("scopes", Key::ScopeList)];

pub static DIALECT: Dialect = Dialect {
    name: "cursor",
    keys: &[
        &[("command", Key::CommandOrLine)],
        USUAL,
        &[("envFile", Key::EnvFile), ("auth", Key::Nested(AUTH))],
    ],
    syntax: Syntax { plain: true, workspace: true, ..Syntax::PREFIXED },
    user_files: |context| vec![context.home.join(".cursor/mcp.json")],
    project_files: &[".cursor/mcp.json"],
    ..Dialect::BASE
};
