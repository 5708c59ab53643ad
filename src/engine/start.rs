//! A snapshot with its references filled in, which happens only when the server starts.

use std::process::Command;

use indexmap::IndexMap;

use crate::base::problem::{Problem, Result};
use crate::config::resolve::Resolver;
use crate::config::server::{Field, Process, Remote, Transport};
use crate::config::snapshot::Snapshot;

/// The command for a stdio server.
pub fn command(snapshot: &Snapshot, resolver: &Resolver) -> Result<Command> {
    let Transport::Stdio { command, args, process } = &snapshot.server.transport else {
        return Err(Problem::new("it is not a stdio server"));
    };
    let mut command = Command::new(resolver.value(Field::Command, command)?);
    for (index, arg) in args.iter().enumerate() {
        command.arg(resolver.value(Field::Arg(index), arg)?);
    }
    surround(&mut command, snapshot, process, resolver)?;
    Ok(command)
}

/// Gives the command the entry's environment and directory.
pub fn surround(
    command: &mut Command,
    snapshot: &Snapshot,
    process: &Process,
    resolver: &Resolver,
) -> Result<()> {
    for name in &snapshot.withheld {
        command.env_remove(name);
    }
    if process.cwd.is_some() {
        let folder = resolver.directory(process)?;
        command.env("PWD", &folder).current_dir(folder);
    }
    command.envs(resolver.environment(process)?);
    Ok(())
}

/// Why a command could not be started. A model may read this, so the command is not named.
pub fn failure(error: &std::io::Error) -> Problem {
    Problem::new(format!("its command cannot be run: {error}")).help("`mcpsel doctor` checks each command")
}

/// A remote server's headers, with those from its own `headersHelper` on top.
pub fn headers(name: &str, remote: &Remote, resolver: &Resolver) -> Result<IndexMap<String, String>> {
    let mut headers = IndexMap::new();
    for (header, value) in &remote.headers {
        headers.insert(header.clone(), resolver.text(Field::Header(header), value)?);
    }
    if let Some(helper) = &remote.headers_helper {
        let url = resolver.text(Field::Url, &remote.url)?;
        let told = [("CLAUDE_CODE_MCP_SERVER_NAME", name), ("CLAUDE_CODE_MCP_SERVER_URL", &url)];
        let output = resolver.command(helper, &told).map_err(|problem| problem.about("`headersHelper`"))?;
        let more: IndexMap<String, String> = serde_json::from_slice(&output)
            .map_err(|_| Problem::new("`headersHelper` did not print a JSON map of strings"))?;
        more.values().for_each(|value| resolver.remember(value.as_bytes()));
        headers.extend(more);
    }
    Ok(headers)
}
