//! The hidden verb `host`: the detached engine that runs one shared server.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::host_config::{HostConfig, HostGreeting};
use super::join::JOIN_TIMEOUT;
use super::locks::{Locks, RETRY_PAUSE};
use crate::base::files::names_in;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::snapshot::Groups;
use crate::engine::control::sockets::Listener;
use crate::engine::definition::Definition;
use crate::engine::instance::Engine;
use crate::engine::mode::RunMode;
use crate::engine::pool::Setup;
use crate::engine::session::View;
use crate::wire::control::{ProcessState, Role, session_of_host};
use crate::wire::transport;

/// The host outlives its last session by this long, in case the agent is only being started again.
const LINGER: Duration = Duration::from_secs(2);

pub fn run(context: &Context) -> Result<()> {
    // It must not get the signals of the terminal in which its first session happened to start.
    rustix::process::setsid().map_err(Problem::new)?;
    close_inherited_descriptors();
    transport::block_on(async {
        let HostConfig { snapshot, mut start, root, socket } =
            transport::instructions(&mut transport::stdin()).await?;
        let locks = Locks::of(context, &socket);
        let taken = take_socket(&locks, &socket).await;
        // The session that started this host may have gone, and others may need it all the same.
        let _ = transport::stdout().record(&taken.as_ref().map(drop).map_err(Problem::message)).await;
        let Some((listener, life)) = taken? else { return Ok(()) };
        start.lock = Some(Arc::new(life));

        let pid = std::process::id();
        let name = snapshot.name.clone();
        let servers =
            vec![Definition { snapshot, context: context.clone(), inherited: Vec::new(), on_machine: None }];
        let mode = RunMode::Host { start: Arc::new(start), root };
        let setup = Setup { session: session_of_host(pid), servers, groups: Groups::new(), mode };
        let engine = Engine::new(context, Role::Host, setup);
        let serving = async {
            locks.outlast_predecessors().await;
            let mut sessions = JoinSet::new();
            let mut linger = LINGER;
            loop {
                let (reader, mut writer) = tokio::select! {
                    biased;
                    connection = listener.accept() => connection,
                    Some(_) = sessions.join_next() => {
                        let upstream = engine.pool.upstreams_of(&name).pop();
                        let is_stopped = upstream.is_some_and(|upstream| upstream.status().state == ProcessState::Off);
                        linger = if is_stopped { Duration::ZERO } else { LINGER };
                        continue;
                    }
                    () = sleep(linger), if sessions.is_empty() => return Ok(()),
                };
                let upstream = engine.pool.upstreams_of(&name).pop().filter(|upstream| !upstream.is_off());
                let was_running = upstream.is_some();
                let was_used = upstream.and_then(|it| it.opened()).is_some_and(|opened| opened.is_used());
                let greeting = HostGreeting { pid, was_running, was_used, socket: socket.clone() };
                let (connection, output) = engine.connect(engine.pool.whole_scope(), View::Shared, false);
                sessions.spawn(async move {
                    if writer.record(&greeting).await.is_ok() {
                        connection.carry(output, reader, writer).await;
                    }
                });
            }
        };
        let outcome = engine.run(serving).await;
        // The socket goes before the lock does, so that it is never a successor's that is removed.
        drop(listener);
        outcome
    })
}

/// The host's socket and its life lock, or `None` if another host has them. A host that is ending, or whose socket
/// was removed and is about to be bound again, is waited for.
async fn take_socket(locks: &Locks, socket: &Path) -> Result<Option<(Listener, File)>> {
    let taking = async {
        while UnixStream::connect(socket).await.is_err() {
            match locks.try_life()? {
                Some(life) => return Ok(Some((Listener::bind(socket.to_owned())?, life))),
                None => sleep(RETRY_PAUSE).await,
            }
        }
        Ok(None)
    };
    timeout(JOIN_TIMEOUT, taking).await.map_err(|_| Problem::new("the one before it has not ended"))?
}

/// The host outlives its first session, so it must not keep that one's files, pipes and locks open.
#[expect(unsafe_code, reason = "std closes only the descriptors that it has opened")]
fn close_inherited_descriptors() {
    let open: Vec<i32> = names_in(Path::new("/dev/fd")).filter_map(|name| name.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: this runs before the process opens anything of its own, so nothing uses the descriptor. That
        // of the listing above is closed already, and closing it again only fails.
        unsafe { libc::close(descriptor) };
    }
}
