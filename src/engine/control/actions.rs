//! Carries out a control socket's requests: the servers' statuses, and starting, stopping or loading one.

use std::sync::Arc;

use futures::future::{join_all, try_join_all};

use crate::base::text::counted;
use crate::engine::cause::{Cause, Failure, StopReason};
use crate::engine::definition::Definition;
use crate::engine::pool::Pool;
use crate::engine::server::upstream::Upstream;
use crate::engine::servers::Server;
use crate::engine::session::{Session, View};
use crate::wire::control::{Action, Restart, ServerStatus};

pub fn statuses(pool: &Pool, sessions: &[Arc<Session>]) -> Vec<ServerStatus> {
    let everyone = pool.everyone();
    let each = everyone.keys().map(|name| ServerStatus {
        name: name.clone(),
        key: pool.server(name).definition().snapshot.key.clone(),
        is_loaded: sessions.iter().any(|session| session.shows(name)),
        is_shared: pool.server(name).definition().options().share.is_some(),
        is_sandboxed: pool.server(name).definition().options().sandbox.is_some(),
        processes: pool.upstreams_of(name).iter().map(|upstream| upstream.status()).collect(),
    });
    each.collect()
}

/// The sentence says what was done, or why it was not.
pub async fn act(
    pool: &Pool,
    sessions: &[Arc<Session>],
    name: &str,
    action: Action,
) -> Result<String, String> {
    let server = pool.find(name).ok_or("this session has no such server")?;
    let sessions: Vec<_> = sessions.iter().filter(|session| session.allowed().contains_key(name)).collect();
    let folded = sessions.iter().find(|session| session.view == View::Folded);
    let folded = folded.and_then(|session| Some((session, session.opening()?)));
    let explain = |failure: Failure| failure.to_string();
    match action {
        Action::Load => match folded {
            Some((session, opening)) => session.load(name, &opening).await.map_err(explain),
            None => Ok("its tools are loaded already".to_owned()),
        },
        Action::Start => {
            let upstreams = startable(pool, &sessions, name)?;
            try_join_all(upstreams.iter().map(|upstream| upstream.start())).await.map_err(explain)?;
            let Some((session, opening)) = folded else { return Ok("started".to_owned()) };
            session.load(name, &opening).await.map(|_| "started and loaded".to_owned()).map_err(explain)
        }
        Action::Stop | Action::Unload => {
            let is_unload = matches!(action, Action::Unload);
            if let Some((session, _)) = folded.filter(|_| is_unload) {
                session.change_loaded(indexmap::IndexMap::clear).await;
            }
            let others =
                join_all(pool.upstreams_of(name).iter().map(|upstream| upstream.leave(StopReason::Asked)))
                    .await;
            let others = others.into_iter().sum::<Result<u64, _>>().map_err(explain)?;
            Ok(match (is_unload, usize::try_from(others).unwrap_or(usize::MAX)) {
                (true, _) => "unloaded".to_owned(),
                (false, 0) => "stopped".to_owned(),
                (false, others) => {
                    format!("disconnected; it keeps running for {}", counted(others, "other session"))
                }
            })
        }
        Action::Restart(Restart { definition, restarted_hosts }) => {
            if server.machine.is_some() {
                return Err("it runs on another machine, so run `mcpsel restart` there".to_owned());
            }
            let upstreams = startable(pool, &sessions, name)?;
            let old = server.definition();
            let snapshot = definition.map_or_else(|| old.snapshot.clone(), |snapshot| *snapshot);
            let next = Definition { snapshot, ..(*old).clone() };
            restart(&server, &upstreams, next, restarted_hosts).await.map_err(explain)?;
            Ok("restarted".to_owned())
        }
        Action::Pause => {
            join_all(startable(pool, &sessions, name)?.iter().map(|upstream| pause(upstream))).await;
            Ok("paused".to_owned())
        }
    }
}

/// A hung call is the usual reason for a restart, so one is refused only for the calls of several clients.
fn has_several_clients(upstream: &Upstream) -> bool {
    upstream.state.audience.only_client().is_none()
}

async fn pause(upstream: &Upstream) {
    if upstream.await_calls(|_| true).await.is_ok() || !has_several_clients(upstream) {
        upstream.pause().await;
    }
}

/// Restarts the server by its `next` definition. A restart that is refused leaves the old one.
async fn restart(
    server: &Server,
    upstreams: &[Arc<Upstream>],
    next: Definition,
    mut restarted_hosts: Vec<u32>,
) -> Result<(), Failure> {
    try_join_all(upstreams.iter().map(|upstream| upstream.await_calls(|_| has_several_clients(upstream))))
        .await?;
    for upstream in upstreams {
        restarted_hosts.extend(upstream.restart_in_host(Arc::new(next.clone()), &restarted_hosts).await?);
    }
    let old = server.definition();
    server.redefine(next);
    let outcomes = join_all(upstreams.iter().map(|upstream| upstream.replace(&restarted_hosts))).await;
    let failure = outcomes.into_iter().find_map(Result::err);
    if failure.as_ref().is_some_and(|failure| matches!(failure.cause(), Cause::InUse)) {
        server.redefine((*old).clone());
    }
    failure.map_or(Ok(()), Err)
}

/// The upstreams that the server's present clients use. With no client, mcpsel opens the server itself.
fn startable(
    pool: &Pool,
    sessions: &[&Arc<Session>],
    name: &str,
) -> Result<Vec<Arc<Upstream>>, &'static str> {
    for session in sessions {
        session.opening().inspect(|opening| drop(session.upstream(name, opening)));
    }
    let mut upstreams = pool.upstreams_of(name);
    upstreams.retain(|upstream| !upstream.is_off() || !upstream.state.audience.clients().is_empty());
    if upstreams.is_empty() {
        upstreams.push(pool.unowned_upstream(name).ok_or("no client has connected to it yet")?);
    }
    Ok(upstreams)
}
