//! Listing many servers for a search or a merged list: a few at a time, and each is stopped again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, SetOnce};
use tokio::time::{Instant, timeout, timeout_at};

use super::upstream::Upstream;
use crate::base::sync::lock;
use crate::engine::cache::lists::Tools;
use crate::engine::cause::{Cause, Failure, StopReason};
use crate::wire::list::List;

const AT_ONCE: usize = 6;
/// A server that takes longer than this goes on beside the next ones, so that hung servers keep none waiting.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// How long a list of several servers waits for one of them. Its listing goes on after that.
const TOOLS_TIMEOUT: Duration = Duration::from_secs(10);

type Outcome = Result<Arc<Tools>, Failure>;

#[derive(Clone)]
struct Listing {
    deadline: Instant,
    outcome: Arc<SetOnce<Outcome>>,
}

#[derive(Clone)]
pub struct ListingQueue {
    turns: Arc<Semaphore>,
    /// By the address of the upstream.
    unfinished: Arc<Mutex<HashMap<usize, Listing>>>,
}

impl ListingQueue {
    pub fn new() -> Self {
        Self { turns: Arc::new(Semaphore::new(AT_ONCE)), unfinished: Arc::default() }
    }

    /// Starts no more servers.
    pub fn close(&self) {
        self.turns.close();
    }

    /// The server's tools. If it is too slow, its clients hear of a change when it has come. `wants_all` says
    /// that the client will ask for the other lists next, which must not start the server again.
    pub async fn tools(&self, upstream: &Arc<Upstream>, wants_all: bool) -> Outcome {
        if let Some(tools) = upstream.remembered_tools().filter(|_| upstream.opened().is_none()) {
            return Ok(tools);
        }
        let begin = || {
            let pending = Listing { deadline: Instant::now() + TOOLS_TIMEOUT, outcome: Arc::default() };
            tokio::spawn(self.clone().carry_out(pending.clone(), upstream.clone(), wants_all));
            pending
        };
        let pending =
            lock(&self.unfinished).entry(Arc::as_ptr(upstream).addr()).or_insert_with(begin).clone();
        match timeout_at(pending.deadline, pending.outcome.wait()).await {
            Ok(outcome) => outcome.clone(),
            Err(_) => Err(upstream.last_fault().map_or(Cause::StillStarting, Cause::TryingAgain).into()),
        }
    }

    async fn carry_out(self, pending: Listing, upstream: Arc<Upstream>, wants_all: bool) {
        let turn = if upstream.is_off() { Some(self.turns.acquire().await) } else { None };
        if matches!(turn, Some(Err(_))) {
            return;
        }
        let listing = self.list_and_stop(pending, &upstream, wants_all);
        tokio::pin!(listing);
        if timeout(LONGEST_TURN, &mut listing).await.is_err() {
            drop(turn);
            listing.await;
        }
    }

    async fn list_and_stop(&self, pending: Listing, upstream: &Arc<Upstream>, wants_all: bool) {
        let was_off = upstream.is_off();
        let outcome = upstream.tools().await;
        if was_off && wants_all && outcome.is_ok() {
            let is_offered =
                |list: &List| upstream.opened().is_some_and(|it| list.is_offered_by(&it.introduction));
            upstream.learn_lists(List::ALL.into_iter().skip(1).filter(is_offered)).await;
        }
        if outcome.is_ok() && Instant::now() >= pending.deadline {
            List::ANNOUNCED.iter().for_each(|list| upstream.state.announce(*list));
        }
        lock(&self.unfinished).remove(&Arc::as_ptr(upstream).addr());
        let _ = pending.outcome.set(outcome);
        let is_unused = upstream.state.activity.idle_since().is_some()
            && upstream.opened().is_some_and(|opened| !opened.is_used());
        if was_off && is_unused {
            upstream.stop(StopReason::OnlyListed).await;
        }
    }
}
