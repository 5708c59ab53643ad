//! Kiro.

use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::references::syntax::Syntax;

const KEYS: Keys = &[
    ("disabled", Key::Disabled),
    ("disabledTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauthScopes", Key::ScopeList),
];

pub static DIALECT: Dialect = Dialect {
    name: "kiro",
    keys: &[USUAL, KEYS],
    syntax: Syntax::PLAIN,
    user_files: |context| vec![context.var_or_home("KIRO_HOME", ".kiro").join("settings/mcp.json")],
    project_files: &[".kiro/settings/mcp.json"],
    ..Dialect::BASE
};
