//! Starting, restarting and stopping a server on a user's or a model's request, and reporting its status.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::Upstream;
use crate::base::sync::lock;
use crate::engine::cause::{Cause, Failure, StopReason};
use crate::engine::definition::Definition;
use crate::engine::server::initialized::Initialized;
use crate::engine::server::run::Stage;
use crate::engine::session::client::{Caller, Client};
use crate::engine::shared::join::{HostConfig, HostGreeting, IN_USE, RESTART, START, STOP, socket_of};
use crate::wire::control::{ProcessState, ProcessStatus};
use crate::wire::frame::Frame;
use crate::wire::revision::Handshake;

/// How long a restart waits for other clients' calls.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(10);
/// A pause ends by itself after this long, in case the command that asked for it was killed.
const LONGEST_WAIT_FOR_RESTART: Duration = Duration::from_secs(30);
const WAIT_FOR_FALLBACK: Duration = Duration::from_secs(10);

impl Upstream {
    /// Starts the server on somebody's word, however often it has failed, and keeps it running.
    pub async fn start(&self) -> Result<(), Failure> {
        let _in_use = self.state.activity.begin();
        lock(&self.runs).failures = 0;
        self.await_fallback().await?;
        let opened = self.open().await?;
        if self.host().is_some() {
            // A host whose server is off lists what it remembers, so joining it starts nothing.
            tell_host(&opened, START).await?;
        }
        let _ = opened.tools().await;
        // A host keeps its server anyway, and its relays may cache the lists until there has been a call.
        if !self.state.mode.is_host() {
            opened.mark_used();
        }
        Ok(())
    }

    /// Replaces the process of `unowned`, which was started for no client, by one that is opened as this
    /// upstream's client opens it. The old one ends first, since the new one may need its port or lock.
    pub fn take_over_from(self: &Arc<Self>, unowned: &Self) {
        let Some(run) = unowned.latest() else { return };
        let was_running = !run.is_going();
        run.stop(Cause::Stopped(StopReason::Asked));
        lock(&self.runs).latest.get_or_insert(run);
        if was_running {
            let upstream = self.clone();
            tokio::spawn(async move { upstream.start().await });
        }
    }

    /// An agent first tries the stateless era, which most servers refuse, and then falls back to `initialize`.
    /// A start by hand that comes in between must not take that refusal for the server's failure.
    async fn await_fallback(&self) -> Result<(), Failure> {
        let mut openings = self.state.opening.subscribe();
        let is_trying = !self.state.mode.translates() && openings.borrow().handshake == Handshake::Stateless;
        if is_trying && self.introduction().await?.is_error() {
            let _ = tokio::time::timeout(WAIT_FOR_FALLBACK, openings.changed()).await;
        }
        Ok(())
    }

    /// Stops the server and starts it again, as this client asks. Its own calls in flight fail, and later ones wait
    /// for the new process. The restart waits for other clients' calls, and is refused if they go on.
    pub async fn restart_for(&self, client: &Client) -> Result<(), Failure> {
        self.await_calls(|caller| caller.client.number != client.number).await?;
        let restarted = self.restart_in_host(self.state.definition(), &[]).await?;
        self.replace(restarted.as_slice()).await
    }

    /// Holds back new calls until these are over, and fails if they go on.
    pub async fn await_calls(&self, is_awaited: impl Fn(&Caller) -> bool) -> Result<(), Failure> {
        let _in_use = self.state.activity.begin();
        let has_calls = || {
            self.opened().is_some_and(|opened| opened.link.callers().iter().any(|caller| is_awaited(caller)))
        };
        if has_calls() {
            let drained = async {
                let _no_new_calls = self.turn.lock().await;
                while has_calls() {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            };
            tokio::time::timeout(WAIT_FOR_OTHERS, drained).await.map_err(|_| Cause::InUse)?;
        }
        Ok(())
    }

    /// If a shared server stays with its host under the `next` definition, has that host restart it, and returns
    /// the host's pid. The host may refuse, so this comes before anything here is changed.
    pub async fn restart_in_host(
        &self,
        next: Arc<Definition>,
        restarted_hosts: &[u32],
    ) -> Result<Option<u32>, Failure> {
        // A relay that waits for its host is not idle.
        let _in_use = self.state.activity.begin();
        let host = self.host().filter(|host| !restarted_hosts.contains(&host.pid));
        let Some((host, opened)) = host.zip(self.opened()) else { return Ok(None) };
        let Some(share) = next.options().share else { return Ok(None) };
        let opening = self.state.opening.borrow().clone();
        let find = move |next: &Definition| socket_of(&next.context, &HostConfig::of(next, share)?, &opening);
        if next.off_thread(find).await? != host.socket {
            return Ok(None);
        }
        tell_host(&opened, RESTART).await.map(|()| Some(host.pid))
    }

    /// The rest of a restart: the process is replaced by one of the present definition.
    pub async fn replace(&self, restarted_hosts: &[u32]) -> Result<(), Failure> {
        let _in_use = self.state.activity.begin();
        let left = self.opened().and(self.host()).filter(|host| !restarted_hosts.contains(&host.pid));
        if left.is_some() {
            let _ = self.leave(StopReason::Restarted).await;
        } else {
            self.stop(StopReason::Restarted).await;
        }
        self.paused_until.send_replace(None);
        if left.is_none() && !self.state.mode.is_host() && self.state.definition().options().share.is_some() {
            // Which host has the server is known only after joining it.
            let opened = self.open().await?;
            if self.host().is_some_and(|host| host.was_running && !restarted_hosts.contains(&host.pid)) {
                let restarted = tell_host(&opened, RESTART).await;
                // The new process may have other tools, which are fetched on joining.
                self.stop(StopReason::Restarted).await;
                restarted?;
            }
        }
        self.start().await
    }

    /// Leaves a shared server's host, and joins none until the restart that follows. When all sessions do this
    /// first, the old process has gone before any of them starts the new one.
    pub async fn pause(&self) {
        self.paused_until.send_replace(Some(Instant::now() + LONGEST_WAIT_FOR_RESTART));
        let _ = self.leave(StopReason::Restarted).await;
    }

    pub(super) async fn await_end_of_pause(&self) {
        let mut pauses = self.paused_until.subscribe();
        let Some(until) = *pauses.borrow() else { return };
        let _ = tokio::time::timeout_at(until, pauses.wait_for(Option::is_none)).await;
    }

    fn host(&self) -> Option<HostGreeting> {
        self.latest().filter(|run| !run.is_going())?.host.get().cloned()
    }

    /// Stops the server. A shared one goes on for its other sessions, whose number this returns.
    pub async fn leave(&self, stop: StopReason) -> Result<u64, Failure> {
        let mut others = Ok(0);
        if let Some(opened) = self.opened().filter(|_| self.host().is_some()) {
            others = match opened.ask(Frame::request(STOP, &json!({}))).await {
                Ok(answer) => Ok(answer.value(&["otherSessions"]).as_u64().unwrap_or(0)),
                Err(failure) if matches!(failure.cause(), Cause::HostSuspended(_)) => Err(failure),
                Err(_) => Ok(0),
            };
        }
        self.stop(stop).await;
        others
    }

    pub fn status(&self) -> ProcessStatus {
        let run = self.latest();
        let state = run.as_ref().map_or(ProcessState::Off, |run| match &*run.stage.borrow() {
            Stage::Starting | Stage::Refused { .. } => ProcessState::Starting,
            Stage::Ending if !run.has_opened() => ProcessState::Starting,
            Stage::Open(_) | Stage::Ready(_) | Stage::Ending => ProcessState::Running,
            Stage::Ended(failure, _) if failure.is_fault() => ProcessState::Failed,
            Stage::Ended(..) => ProcessState::Off,
        });
        let run = run.filter(|_| matches!(state, ProcessState::Starting | ProcessState::Running));
        ProcessStatus {
            state,
            pid: run.as_ref().and_then(|run| run.pid.get().copied()),
            host: self.host().map(|host| host.pid),
            started: run.map(|run| run.started),
            calls: self.calls.load(Ordering::Relaxed),
            last_error: self.last_fault().map(|failure| failure.to_string()),
        }
    }
}

/// Has the host of a shared server start or restart it.
async fn tell_host(host: &Initialized, method: &str) -> Result<(), Failure> {
    let answer = host.ask(Frame::request(method, &json!({}))).await?;
    match answer.error_code() {
        Some(IN_USE) => Err(Cause::InUse.into()),
        _ if answer.is_error() => Err(host.masked_error(&answer).into()),
        _ => Ok(()),
    }
}
