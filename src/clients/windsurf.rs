//! Windsurf.

use crate::config::dialect::spec::{Dialect, Key, USUAL};
use crate::config::references::syntax::Syntax;

pub static DIALECT: Dialect = Dialect {
    name: "windsurf",
    keys: &[&[("serverUrl", Key::Url), ("disabledTools", Key::Exclude), ("disabled", Key::Disabled)], USUAL],
    syntax: Syntax { plain: true, files: true, ..Syntax::PREFIXED },
    user_files: |context| {
        vec![
            context.home.join(".codeium/windsurf/mcp_config.json"),
            context.config_home().join("devin/mcp_config.json"),
        ]
    },
    ..Dialect::BASE
};
