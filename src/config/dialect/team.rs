//! `.mcpsel.json`: the servers and groups that a team commits at a project's root.

use std::path::PathBuf;

use super::master;
use super::spec::Dialect;
use crate::base::paths::Context;
use crate::config::references::syntax::Syntax;

const FILE: &str = ".mcpsel.json";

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
