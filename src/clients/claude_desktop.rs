//! Claude Desktop. Its file holds local servers only.

use crate::config::dialect::spec::Dialect;
use crate::config::server::Kind;

pub static DIALECT: Dialect = Dialect {
    name: "claude-desktop",
    transports: &[(Kind::Stdio, None)],
    user_files: |context| vec![context.application_home().join("Claude/claude_desktop_config.json")],
    ..Dialect::BASE
};
