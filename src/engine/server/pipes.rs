//! The two ends of a conversation with a server: the pipes of a process of our own, a socket to the host
//! of a shared one, or a stream to another machine.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;

use super::state::ServerState;
use super::tunnel::MachineSession;
use crate::base::mask::Mask;
use crate::base::problem::{Problem, Result};
use crate::engine::cache::Cache;
use crate::engine::cause::Failure;
use crate::engine::definition::{Definition, ResolvedProcess};
use crate::engine::process::Process;
use crate::engine::shared::join::{HostConfig, HostConnection, join, socket_of};
use crate::wire::transport::{Reader, Writer};

pub struct Pipes {
    pub reader: Reader,
    pub writer: Writer,
    /// What a helper process must be sent before any message.
    pub instructions: Option<Value>,
    pub mask: Mask,
    pub peer: Peer,
}

/// What is at the far end.
pub enum Peer {
    Process(Box<Process>),
    Host(HostConnection),
    Machine(MachineSession),
}

impl Peer {
    /// Returns when a process of ours has exited. A host's end shows only in its output.
    pub async fn exited(&mut self) {
        match self {
            Self::Process(process) => process.exited().await,
            Self::Host(_) | Self::Machine(_) => std::future::pending().await,
        }
    }

    /// See [`Process::stop`]. A host goes on for its other sessions.
    pub async fn stop(self, grace: Duration) -> (Option<ExitStatus>, Vec<String>) {
        match self {
            Self::Process(process) => process.stop(grace).await,
            Self::Host(_) | Self::Machine(_) => (None, Vec::new()),
        }
    }
}

impl Pipes {
    pub async fn reach(state: &ServerState) -> Result<Self, Failure> {
        if let Some(place) = state.definition().on_machine.clone() {
            let (session, reader, writer) = MachineSession::open(place).await?;
            return Ok(Self {
                reader,
                writer,
                instructions: None,
                mask: Mask::default(),
                peer: Peer::Machine(session),
            });
        }
        if let Some(start) = &state.terms.given_start {
            return Self::of_process(state, start.clone());
        }
        let Some(share) = state.definition().snapshot.server.options.share else {
            let (start, cache) = resolve(state, ResolvedProcess::of, |start| start).await?;
            state.known_lists.save_to(cache);
            return Self::of_process(state, start);
        };
        let (mut config, cache) =
            resolve(state, move |definition| HostConfig::of(definition, share), |config| &config.start)
                .await?;
        if state.terms.is_visit {
            state.known_lists.save_to(cache);
            return Self::of_process(state, config.start);
        }
        config.socket = socket_of(&state.definition().context, &config, &state.opening.borrow())?;
        let mask = config.start.mask();
        state.events.hide(&mask);
        let (reader, writer, joined) = join(&state.definition().context, &config).await?;
        // Only a server's first lists are cached, and another session may have called it already.
        state.known_lists.save_to(cache.filter(|_| !joined.greeting.was_used));
        Ok(Self { reader, writer, instructions: None, mask, peer: Peer::Host(joined) })
    }

    fn of_process(state: &ServerState, start: ResolvedProcess) -> Result<Self, Failure> {
        let mask = start.mask();
        state.events.hide(&mask);
        let (process, reader, writer) = Process::spawn(&start, &mask, &state.events)?;
        Ok(Self {
            reader,
            writer,
            instructions: start.instructions,
            mask,
            peer: Peer::Process(Box::new(process)),
        })
    }
}

/// Fills in the definition's references, off the runtime's thread since commands may take long. It also gives
/// the cache that the server's lists go to.
async fn resolve<T: Send + 'static>(
    state: &ServerState,
    describe: impl FnOnce(&Definition) -> Result<T> + Send + 'static,
    start_in: fn(&T) -> &ResolvedProcess,
) -> Result<(T, Option<Cache>)> {
    let definition = state.definition();
    let work = move || {
        let described = describe(&definition)?;
        let cache = Cache::of(&definition.context, &definition.snapshot)
            .map(|cache| cache.hiding_values_of(start_in(&described)));
        Ok((described, cache))
    };
    tokio::task::spawn_blocking(work).await.map_err(Problem::new).flatten()
}
