//! One server as its clients use it: started when it is needed, and again after it has ended.

pub mod control;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::audience::Member;
use super::initialized::Initialized;
use super::run::{Run, Stage};
use super::state::ServerState;
use crate::base::sync::lock;
use crate::engine::cache::Cache;
use crate::engine::cache::lists::{Lists, Tools};
use crate::engine::cause::{Cause, Failure, StopReason};
use crate::engine::session::client::Caller;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::{Handshake, OpeningRequest};

/// After this many processes in a row have failed without answering a call, starts are spaced out.
const FAILURES_BEFORE_PAUSE: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A slow list of prompts or resources must not cost the tools.
pub const OTHER_LISTS_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Upstream {
    pub state: Arc<ServerState>,
    runs: Mutex<Runs>,
    /// Calls take this in the order in which they came, so they reach a starting server in that order.
    turn: tokio::sync::Mutex<()>,
    calls: AtomicU64,
    /// No process is started before this time; see [`Self::pause`].
    paused_until: watch::Sender<Option<Instant>>,
    /// The same server's upstreams for other clients; see [`Self::succeed`].
    predecessors: Mutex<Vec<Weak<Upstream>>>,
}

#[derive(Default)]
struct Runs {
    latest: Option<Arc<Run>>,
    /// How many runs before the latest have failed in a row, and the last such failure.
    failures: u32,
    last_fault: Option<Failure>,
}

impl Runs {
    /// Why and when the latest run failed, if it has.
    fn fault(&self) -> Option<(Failure, Instant)> {
        self.latest.as_ref()?.stage.borrow().end().filter(|(failure, _)| failure.is_fault())
    }
}

/// How far a request needs the server to be.
#[derive(Clone, Copy, PartialEq)]
enum Readiness {
    /// It is the client's opening request, which gets the server's refusal as it is.
    Opening,
    Listing,
    Calling,
}

enum Reached {
    Initialized(Arc<Initialized>),
    Refusal(Frame),
}

impl Upstream {
    pub fn new(state: ServerState) -> Arc<Self> {
        Arc::new(Self {
            state: Arc::new(state),
            runs: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            calls: AtomicU64::new(0),
            paused_until: watch::Sender::new(None),
            predecessors: Mutex::default(),
        })
    }

    fn latest(&self) -> Option<Arc<Run>> {
        lock(&self.runs).latest.clone()
    }

    /// The process, if one is open now.
    pub fn opened(&self) -> Option<Arc<Initialized>> {
        self.latest()?.opened()
    }

    pub fn is_off(&self) -> bool {
        self.latest().is_none_or(|run| run.is_going())
    }

    pub fn last_fault(&self) -> Option<Failure> {
        let runs = lock(&self.runs);
        runs.fault().map(|(failure, _)| failure).or_else(|| runs.last_fault.clone())
    }

    /// Says how the server is to be opened from now on.
    pub fn introduce(&self, opening: OpeningRequest) {
        let has_other_handshake = self.opened().is_some_and(|it| it.opening.handshake != opening.handshake);
        if let Some(run) = self.latest().filter(|_| has_other_handshake) {
            run.stop(Cause::Stopped(StopReason::Restarted));
        }
        self.state.opening.send_replace(opening);
        self.recall();
    }

    /// Makes the known lists hold what this kind of client was told before.
    pub fn recall(&self) {
        let opening = self.state.opening.borrow().clone();
        let definition = self.state.definition();
        if !self.state.known_lists.is_for(&opening) {
            let cache =
                self.state.mode.is_lazy().then(|| Cache::of(&definition.context, &definition.snapshot));
            // A view that translates cannot use a refusal, and one that does not cannot use the other era.
            let fits = |Lists { introduction, .. }: &Lists| match introduction.is_error() {
                is_refusal if self.state.mode.translates() => !is_refusal,
                is_refusal => is_refusal || Handshake::of_introduction(introduction) == opening.handshake,
            };
            let cached = cache.flatten().and_then(|cache| cache.read(&opening)).filter(fits);
            self.state.known_lists.switch_client(opening, cached);
        }
    }

    /// Names the same server's other upstreams. Those whose clients have all gone end before this one starts.
    pub fn succeed(&self, others: &[Arc<Self>]) {
        // Stateless clients come and go with each request, and their process is not left behind by that.
        let has_sessions =
            |other: &&Arc<Self>| other.state.opening.borrow().handshake == Handshake::Initialize;
        *lock(&self.predecessors) = others.iter().filter(has_sessions).map(Arc::downgrade).collect();
    }

    async fn end_predecessors(&self) {
        let mut left: Vec<_> = lock(&self.predecessors).iter().filter_map(Weak::upgrade).collect();
        left.retain(|other| {
            !std::ptr::eq(&raw const **other, self) && other.state.audience.clients().is_empty()
        });
        join_all(left.iter().map(|other| other.stop(StopReason::Unused))).await;
    }

    /// The live run, which is started if need be.
    async fn run(&self, need: Readiness) -> Result<Arc<Run>, Failure> {
        loop {
            let going = match self.latest() {
                Some(run) if !run.is_going() => return Ok(run),
                going => going,
            };
            // The new process may need the old one's port or lock.
            if let Some(run) = &going {
                run.ended().await;
            }
            self.await_end_of_pause().await;
            self.end_predecessors().await;
            self.recall();
            let mut runs = lock(&self.runs);
            if runs.latest.as_ref().map(Arc::as_ptr) != going.as_ref().map(Arc::as_ptr) {
                continue;
            }
            let has_worked = going.as_ref().is_some_and(|run| run.has_answered_a_call());
            runs.failures = match runs.fault() {
                Some((last, at)) => {
                    // Trying a machine costs nothing, and it must be usable the moment that it is back.
                    let is_tunnels = matches!(last.cause(), Cause::Tunnel { .. });
                    let failures = if has_worked || is_tunnels { 0 } else { runs.failures + 1 };
                    let pause = pause_after(failures);
                    if at.elapsed() < pause {
                        return Err(Cause::KeepsFailing { pause, last }.into());
                    }
                    runs.last_fault = Some(last);
                    failures
                }
                None => 0,
            };
            let client_waits = need == Readiness::Opening && !self.state.mode.translates();
            let run = Run::spawn(self.state.clone(), going.is_none(), client_waits);
            return Ok(runs.latest.insert(run).clone());
        }
    }

    async fn reach(&self, need: Readiness) -> Result<Reached, Failure> {
        loop {
            let run = self.run(need).await?;
            let is_decided = |stage: &Stage| match stage {
                Stage::Starting | Stage::Ending => false,
                Stage::Refused { client, .. } => *client == self.state.opening.borrow().identity(),
                Stage::Open(_) => need != Readiness::Calling,
                Stage::Ready(_) | Stage::Ended(..) => true,
            };
            match run.reaches(|stage| is_decided(stage).then(|| stage.clone())).await {
                Stage::Open(opened) | Stage::Ready(opened) => return Ok(Reached::Initialized(opened)),
                Stage::Refused { refusal, .. } if need == Readiness::Opening => {
                    return Ok(Reached::Refusal(refusal));
                }
                Stage::Refused { text, .. } => {
                    self.state.known_lists.forget();
                    run.stop(Cause::RefusedToOpen(text));
                    return Err(run.ended().await);
                }
                Stage::Ended(end, _) => match end.cause() {
                    // Nothing has been sent yet, so the request can go to the next process.
                    Cause::Stopped(StopReason::Restarted | StopReason::Idle | StopReason::OnlyListed) => {}
                    _ => return Err(end),
                },
                Stage::Starting | Stage::Ending => {}
            }
        }
    }

    async fn reach_opened(&self, need: Readiness) -> Result<Arc<Initialized>, Failure> {
        match self.reach(need).await? {
            Reached::Initialized(opened) => Ok(opened),
            Reached::Refusal(_) => Err(Cause::Panicked.into()),
        }
    }

    /// The open process, which is started if need be.
    pub async fn open(&self) -> Result<Arc<Initialized>, Failure> {
        let _in_use = self.state.activity.begin();
        self.reach_opened(Readiness::Listing).await
    }

    /// The server's answer to the opening request. It is started only if nothing is remembered.
    pub async fn introduction(&self) -> Result<Frame, Failure> {
        let _in_use = self.state.activity.begin();
        self.recall();
        match self.state.known_lists.introduction() {
            Some(introduction) => Ok(introduction),
            None => match self.reach(Readiness::Opening).await? {
                Reached::Initialized(opened) => Ok(opened.introduction.clone()),
                Reached::Refusal(refusal) => Ok(refusal),
            },
        }
    }

    pub fn remembered_tools(&self) -> Option<Arc<Tools>> {
        self.recall();
        self.state.known_lists.tools()
    }

    /// The tools: the live ones if it runs, else the remembered ones, else those of a new process.
    pub async fn tools(&self) -> Result<Arc<Tools>, Failure> {
        let _in_use = self.state.activity.begin();
        match self.remembered_tools().filter(|_| self.opened().is_none()) {
            Some(tools) => Ok(tools),
            None => self.open().await?.tools().await,
        }
    }

    /// The same for one page of any list.
    pub async fn page(
        &self,
        list: List,
        request: Frame,
        caller: Option<&Arc<Caller>>,
    ) -> Result<Frame, Failure> {
        let _in_use = self.state.activity.begin();
        self.recall();
        let remembered = self.state.known_lists.page(list, &request.value(&["cursor"]));
        match remembered.filter(|_| self.opened().is_none()) {
            Some(page) => Ok(page),
            None => self.open().await?.page(list, request, caller).await,
        }
    }

    /// Fetches the first page of each of these lists, so that it is known when the server is off.
    pub async fn learn_lists(&self, lists: impl IntoIterator<Item = List>) {
        let pages = lists.into_iter().map(|list| self.page(list, list.request(&Value::Null), None));
        let _ = tokio::time::timeout(OTHER_LISTS_TIMEOUT, join_all(pages)).await;
    }

    /// Sends a client's request, and returns the answer. Dropping the future cancels the request.
    pub async fn call(&self, request: Frame, caller: &Arc<Caller>) -> Result<Frame, Failure> {
        let _in_use = self.state.activity.begin();
        let came = Instant::now();
        let turn = self.turn.lock().await;
        let is_tool_call = request.method() == "tools/call";
        let opened = loop {
            if let Some(run) = self.latest().filter(|run| run.is_going()) {
                run.ended().await;
            }
            let take_crash = |member: &mut Member| member.unreported_crash.take_if(|_| is_tool_call);
            if let Some(crash) = self.state.audience.member(&caller.client, take_crash) {
                return Err(Cause::StateLost(crash).into());
            }
            // Calls that have waited behind a start share its failure, and do not each try again.
            if let Some((failure, _)) = lock(&self.runs).fault().filter(|(_, at)| *at > came) {
                return Err(failure);
            }
            let opened = self.reach_opened(Readiness::Calling).await?;
            opened.link.room().await;
            if self.opened().is_some_and(|now| Arc::ptr_eq(&now, &opened)) {
                break opened;
            }
        };
        self.calls.fetch_add(is_tool_call.into(), Ordering::Relaxed);
        self.state.audience.member(&caller.client, |member| member.has_called |= is_tool_call);
        let answer = opened.call(request, caller.clone());
        drop(turn);
        answer.await
    }

    /// Passes on a notification after the calls that came before it. A server that is off has no use for one.
    pub async fn notify(&self, notification: Frame) {
        let _turn = self.turn.lock().await;
        if let Some(opened) = self.opened() {
            opened.link.room().await;
            opened.link.tell(notification);
        }
    }

    /// Returns when a process is open. It starts none.
    pub async fn next_process(&self) {
        if self.opened().is_none() {
            self.state.has_opened.notified().await;
        }
    }

    /// Returns when the server's whole group has ended. Calls in flight fail.
    pub async fn stop(&self, stop: StopReason) {
        if let Some(run) = self.latest() {
            run.stop(Cause::Stopped(stop));
            run.ended().await;
        }
    }

    /// Stops a server that is of no use, and returns the failure with the last of its stderr.
    pub async fn abandon(&self, failure: Failure) -> Failure {
        let Some(run) = self.latest() else { return failure };
        run.stop(failure.cause().clone());
        run.ended().await
    }
}

/// It doubles from one second.
fn pause_after(failures: u32) -> Duration {
    failures
        .checked_sub(FAILURES_BEFORE_PAUSE)
        .map_or(Duration::ZERO, |extra| Duration::from_secs(1 << extra.min(5)).min(LONGEST_PAUSE))
}
