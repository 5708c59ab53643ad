//! The two ends of a conversation with a server: the pipes of a process of our own, a socket to the host
//! of a shared one, or a stream to another machine.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;

use super::core::Core;
use crate::base::mask::Mask;
use crate::base::problem::{Problem, Result};
use crate::engine::cache::Cache;
use crate::engine::cause::Failure;
use crate::engine::process::Process;
use crate::engine::process::start::{Definition, Start};
use crate::engine::shared::join::{Joined, Orders, join, socket_of};
use crate::engine::tunnel::FarSession;
use crate::wire::transport::{Reader, Writer};

pub struct Ends {
    pub reader: Reader,
    pub writer: Writer,
    /// What a helper process must be sent before any message.
    pub instructions: Option<Value>,
    pub mask: Mask,
    pub far: Far,
}

/// What is at the far end.
pub enum Far {
    Process(Box<Process>),
    Host(Joined),
    Machine(FarSession),
}

impl Far {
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

impl Ends {
    pub async fn reach(core: &Core) -> Result<Self, Failure> {
        if let Some(place) = core.definition().on_machine.clone() {
            let (session, reader, writer) = FarSession::open(place).await?;
            return Ok(Self {
                reader,
                writer,
                instructions: None,
                mask: Mask::default(),
                far: Far::Machine(session),
            });
        }
        if let Some(start) = &core.terms.given_start {
            return Self::of_process(core, start.clone());
        }
        let Some(share) = core.definition().snapshot.server.options.share else {
            let (start, cache) = resolve(core, Start::of, |start| start).await?;
            core.memory.save_to(cache);
            return Self::of_process(core, start);
        };
        let (mut orders, cache) =
            resolve(core, move |definition| Orders::of(definition, share), |orders| &orders.start).await?;
        if core.terms.is_visit {
            core.memory.save_to(cache);
            return Self::of_process(core, orders.start);
        }
        orders.socket = socket_of(&core.definition().context, &orders, &core.hello.borrow())?;
        let mask = orders.start.mask();
        core.events.hide(&mask);
        let (reader, writer, joined) = join(&core.definition().context, &orders).await?;
        // Only a server's first lists are cached, and another session may have called it already.
        core.memory.save_to(cache.filter(|_| !joined.welcome.was_used));
        Ok(Self { reader, writer, instructions: None, mask, far: Far::Host(joined) })
    }

    fn of_process(core: &Core, start: Start) -> Result<Self, Failure> {
        let mask = start.mask();
        core.events.hide(&mask);
        let (process, reader, writer) = Process::spawn(&start, &mask, &core.events)?;
        Ok(Self {
            reader,
            writer,
            instructions: start.instructions,
            mask,
            far: Far::Process(Box::new(process)),
        })
    }
}

/// Fills in the definition's references, off the runtime's thread since commands may take long. It also gives
/// the cache that the server's lists go to.
async fn resolve<T: Send + 'static>(
    core: &Core,
    describe: impl FnOnce(&Definition) -> Result<T> + Send + 'static,
    start_in: fn(&T) -> &Start,
) -> Result<(T, Option<Cache>)> {
    let definition = core.definition();
    let work = move || {
        let described = describe(&definition)?;
        let cache = Cache::of(&definition.context, &definition.snapshot)
            .map(|cache| cache.hiding_values_of(start_in(&described)));
        Ok((described, cache))
    };
    tokio::task::spawn_blocking(work).await.map_err(Problem::new).flatten()
}
