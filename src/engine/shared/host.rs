//! The hidden verb `host`: the detached engine that runs one shared server.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::terms::{Orders, Welcome};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::snapshot::Groups;
use crate::engine::core::Terms;
use crate::engine::instance::{Engine, Setup};
use crate::engine::pool::Clients;
use crate::engine::session::View;
use crate::engine::sockets::Listener;
use crate::engine::start::Definition;
use crate::wire::control::{Role, session_of_host};
use crate::wire::transport;

/// The host outlives its last session by this long, in case the agent is only being started again.
const LINGER: Duration = Duration::from_secs(2);

pub fn run(context: &Context) -> Result<()> {
    // It must not get the signals of the terminal in which its first session happened to start.
    rustix::process::setsid().map_err(Problem::new)?;
    transport::block_on(async {
        let Orders { snapshot, start, root, socket } =
            transport::instructions(&mut transport::stdin()).await?;
        let listener = Listener::bind(socket)?;
        transport::stdout().record(&"ready").await.map_err(Problem::new)?;

        let (session, name) = (session_of_host(std::process::id()), snapshot.name.clone());
        let servers =
            vec![Definition { snapshot, context: context.clone(), inherited: Vec::new(), on_machine: None }];
        let terms = Terms { translates: true, given_start: Some(start), root, ..Terms::default() };
        let setup = Setup {
            role: Role::Host,
            session,
            servers,
            groups: Groups::new(),
            clients: Clients::Relays,
            terms,
        };
        let engine = Engine::new(context, setup);
        let serving = async {
            let mut sessions = JoinSet::new();
            loop {
                let (reader, mut writer) = tokio::select! {
                    biased;
                    connection = listener.accept() => connection,
                    Some(_) = sessions.join_next() => continue,
                    () = sleep(LINGER), if sessions.is_empty() => return Ok(()),
                };
                let upstream = engine.pool.upstreams_of(&name).pop().filter(|upstream| !upstream.is_off());
                let was_used = upstream
                    .as_ref()
                    .and_then(|upstream| upstream.opened())
                    .is_some_and(|opened| opened.is_used());
                let (welcome, engine) = (
                    Welcome { pid: std::process::id(), was_running: upstream.is_some(), was_used },
                    engine.clone(),
                );
                sessions.spawn(async move {
                    if writer.record(&welcome).await.is_ok() {
                        engine.serve(engine.pool.whole_reach(), (reader, writer), View::Shared, false).await;
                    }
                });
            }
        };
        // The listener stays until the server has gone, so that no new host starts beside the old process.
        engine.run(serving).await
    })
}
