//! The hidden verbs that fill in references when a server starts, and then get out of the way.

use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::references::resolve::Resolver;
use crate::config::snapshot::Snapshot;
use crate::engine::definition::{self, Definition, ResolvedProcess};
use crate::engine::process::command::ServerCommand;
use crate::state::run_file;
use crate::ui;

/// Becomes the server. It returns only if that fails.
pub fn exec(context: &Context, file: &Path) -> Result<()> {
    let snapshot: Snapshot = run_file::read(file)?;
    let name = snapshot.name.clone();
    let definition = Definition::inheriting(snapshot, context);
    let problem =
        match ResolvedProcess::of(&definition).and_then(|start| ServerCommand::of(&definition, &start)) {
            Ok(mut start) => definition::cannot_run(&start.command.exec()),
            Err(problem) => problem,
        };
    Err(problem.about_server(&name))
}

/// Prints a remote server's headers for the agent that asked.
pub fn headers(context: &Context, file: &Path) -> Result<()> {
    let Snapshot { name, server, .. } = run_file::read(file)?;
    let remote = server.remote().ok_or_else(|| Problem::new("it is not a remote server"));
    let headers =
        remote.and_then(|remote| definition::headers(&name, remote, &Resolver::live(context, &server)));
    ui::print(serde_json::json!(headers.map_err(|problem| problem.about_server(&name))?).to_string())
}
