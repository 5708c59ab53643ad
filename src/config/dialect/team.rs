//! `.mcpsel.json`: the servers, groups and default that a team commits at a project's root.

use std::path::PathBuf;

use super::master;
use super::spec::Dialect;
use crate::base::paths::Context;
use crate::config::references::syntax::Syntax;

const FILE: &str = ".mcpsel.json";

/// The key of the selection that the project's launches have when none is typed.
pub const DEFAULT: &str = "default";

/// Every key at the top of the file.
pub const KEYS: [&str; 4] = ["mcpServers", "groups", DEFAULT, "$schema"];

/// The master file's dialect, less the references that read a file or run a command.
pub static DIALECT: Dialect = Dialect {
    name: "team",
    syntax: Syntax { files: false, commands: false, ..Syntax::MASTER },
    project_files: &[FILE],
    project_folders: |context| vec![&context.project],
    ..master::DIALECT
};

pub fn path(context: &Context) -> PathBuf {
    context.project.join(FILE)
}
