//! Connecting a link to a server: to a process of our own, to the host of a shared one, or to another machine.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::link::{Input, Link};
use super::state::ServerState;
use crate::base::mask::Mask;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::engine::cache::Cache;
use crate::engine::cause::Cause;
use crate::engine::definition::{Definition, ResolvedProcess};
use crate::engine::mode::RunMode;
use crate::engine::process::Process;
use crate::engine::process::command::ServerCommand;
use crate::engine::session::client::NamedSession;
use crate::engine::shared::host_config::HostConfig;
use crate::engine::shared::join::{HostConnection, join, socket_of};
use crate::wire::transport::Writer;

/// The tasks that carry a link's frames to a server and back.
pub struct Pipes {
    pub peer: Peer,
    pub mask: Mask,
    /// It ends with the server's output.
    pub reading: AbortOnDropHandle<Cause>,
    /// Dropping it closes the server's input. For a machine, `reading` carries both ways.
    pub writing: Option<AbortOnDropHandle<()>>,
}

/// What is at the other end of the pipes.
pub enum Peer {
    Process(Box<Process>),
    Host(HostConnection),
    Machine,
}

impl Peer {
    /// Returns when a process of ours has exited. Another peer's end shows only in its output.
    pub async fn watch(&mut self, link: &Link) {
        match self {
            Self::Process(process) => process.exited().await,
            Self::Host(host) => link.watch_host(host.greeting.pid).await,
            Self::Machine => std::future::pending().await,
        }
    }

    /// See [`Process::stop`]. A host goes on for its other sessions.
    pub async fn stop(self, grace: Duration) -> (Option<ExitStatus>, Vec<String>) {
        match self {
            Self::Process(process) => process.stop(grace).await,
            Self::Host(_) | Self::Machine => (None, Vec::new()),
        }
    }
}

impl Pipes {
    pub async fn open(state: &ServerState, link: Arc<Link>, input: Input) -> Result<Self> {
        let definition = state.definition();
        if let Some(server) = definition.on_machine.clone() {
            // Only the first session can be one that an earlier hub has left on the machine.
            let first_time = |named: &mut NamedSession| NamedSession {
                resumes: std::mem::take(&mut named.resumes),
                ..*named
            };
            let named = lock(&state.named_session).as_mut().map(first_time);
            let reading = AbortOnDropHandle::new(tokio::spawn(server.carry(named, link, input)));
            return Ok(Self { peer: Peer::Machine, mask: Mask::default(), reading, writing: None });
        }
        let (start, host) = match (&state.mode, definition.options().share) {
            (RunMode::Host { start, .. }, _) => ((**start).clone(), None),
            (_, None) => (definition.clone().off_thread(ResolvedProcess::of).await?, None),
            (mode, Some(share)) => {
                let config = definition.clone().off_thread(move |it| HostConfig::of(it, share)).await?;
                (config.start.clone(), Some(config).filter(|_| !matches!(mode, RunMode::Probe)))
            }
        };
        let mask = start.mask();
        state.server.events.hide(&mask);
        // A host's relays cache its lists, each for its own client.
        let cache = (!state.mode.is_host()).then(|| Cache::of(&definition.context, &definition.snapshot));
        let cache = cache.flatten().map(|cache| cache.hiding_values_of(&start));
        let (peer, reader, writer, instructions) = if let Some(mut config) = host {
            config.socket = socket_of(&definition.context, &config, &state.opening.borrow())?;
            let (reader, writer, host) = join(&definition.context, &config).await?;
            // Only a server's first lists are cached, and another session may have called it already.
            state.known_lists.save_to(cache.filter(|_| !host.greeting.was_used));
            (Peer::Host(host), reader, writer, None)
        } else {
            state.known_lists.save_to(cache);
            let mut command = command_of(definition, &start).await?;
            let instructions = command.instructions.take();
            let (process, reader, writer) = Process::spawn(command, &start, &mask, &state.server.events)?;
            (Peer::Process(Box::new(process)), reader, writer, instructions)
        };
        let writing = Some(AbortOnDropHandle::new(tokio::spawn(write_input(writer, instructions, input))));
        let reading = AbortOnDropHandle::new(tokio::spawn(async move { link.read(reader).await }));
        Ok(Self { peer, mask, reading, writing })
    }
}

/// A sandboxed server's first start may install its package, which the limit on a start has to cover.
async fn command_of(definition: Arc<Definition>, start: &ResolvedProcess) -> Result<ServerCommand> {
    if start.sandbox.is_none() {
        return ServerCommand::of(&definition, start);
    }
    let (limit, start) = (definition.options().start_limit(), start.clone());
    let command = definition.off_thread(move |definition| ServerCommand::of(definition, &start));
    let late = |_| {
        Problem::new(Cause::DidNotOpen(limit)).help("`mcpsel pin` installs its package with no time limit")
    };
    let command = tokio::time::timeout(limit, command).await.map_err(late).flatten();
    // Only the message reaches the client, and the advice has the installer's last lines.
    command.map_err(|problem| match problem.advice() {
        advice if advice.is_empty() => problem,
        advice => Problem::new(format!("{}: {}", problem.message(), advice.replace('\n', "; "))),
    })
}

/// A helper process gets its `instructions` before any message.
async fn write_input(mut writer: Writer, instructions: Option<Value>, mut input: Input) {
    if let Some(instructions) = &instructions {
        let _ = writer.record(instructions).await;
    }
    while let Some(frame) = input.recv().await
        && writer.frame(frame).await.is_ok()
    {}
}
