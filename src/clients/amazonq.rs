//! Amazon Q.

use crate::base::glob;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit, is_env_or_header};
use crate::config::references::syntax::Syntax;
use crate::config::server::Kind;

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
    user_files: |context| {
        let files = ["default.json", "mcp.json", "agents/default.json", "cli-agents/*.json"];
        files.iter().flat_map(|file| glob::expand(&context.home.join(".aws/amazonq"), file)).collect()
    },
    project_files: &[
        ".amazonq/default.json",
        ".amazonq/mcp.json",
        ".amazonq/agents/default.json",
        ".amazonq/cli-agents/*.json",
    ],
    ..Dialect::BASE
};
