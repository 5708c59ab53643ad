//! The life of one server process: it is started, opened, brought to where its clients expect it, watched
//! and stopped. Each of those steps is written here and nowhere else.

use std::future::pending;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::join_all;
use serde_json::{Map, Value, json};
use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep, timeout};

use super::initialized::{Initialized, error_text};
use super::link::{Link, Roots};
use super::pipes::{Peer, Pipes};
use super::state::ServerState;
use crate::base::mask::Mask;
use crate::engine::cause::{Cause, Failure, StopReason};
use crate::engine::mode::RunMode;
use crate::engine::shared::join::HostGreeting;
use crate::state::log::Event;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::{
    Handshake, INITIALIZED, LISTEN, OpeningRequest, as_stateless, own_info, own_introduction,
};

/// An old server may leave `server/discover` unanswered, so `initialize` follows it after this long.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(2);
/// Under an agent, a server has long since had its roots, which may restrict it, when the first call comes.
/// A call that has started a server waits up to this long for it to get there.
const TIME_TO_SETTLE: Duration = Duration::from_secs(10);
/// A ping shows that the server has read its roots. Nothing shows that it has applied them, so it gets this long.
const TIME_TO_TAKE_ROOTS: Duration = Duration::from_millis(250);
/// A lazy server that was started only to be listed is stopped after this long without a request.
const KEPT_AFTER_LISTING: Duration = Duration::from_secs(3);
/// How long a server gets at each step of stopping. When nobody waits for it to go, it has time to save its work.
const PATIENT_GRACE: Duration = Duration::from_secs(5);
const HURRIED_GRACE: Duration = Duration::from_secs(1);
/// How long the rest of its output is read once it has gone. A process that left the group may hold the pipe.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub enum Stage {
    Starting,
    /// It has refused to open for this client, which may yet try the other era.
    Refused {
        client: String,
        refusal: Frame,
        text: String,
    },
    /// It can be listed.
    Open(Arc<Initialized>),
    /// It can be called too.
    Ready(Arc<Initialized>),
    Ending,
    Ended(Failure, Instant),
}

impl Stage {
    /// Why and when the process ended, if it has.
    pub fn end(&self) -> Option<(Failure, Instant)> {
        let Self::Ended(failure, at) = self else { return None };
        Some((failure.clone(), *at))
    }
}

pub struct Run {
    pub stage: watch::Sender<Stage>,
    pub started: SystemTime,
    pub pid: OnceLock<u32>,
    /// The host that runs the process, if the server is shared.
    pub host: OnceLock<HostGreeting>,
    /// This stays when the process has ended.
    opened: OnceLock<Arc<Initialized>>,
    stop: SetOnce<Cause>,
}

impl Run {
    /// `client_waits` says that a client is opening the server just now, and has a time limit of its own.
    pub fn spawn(state: Arc<ServerState>, is_first: bool, client_waits: bool) -> Arc<Self> {
        let run = Arc::new(Self {
            stage: watch::Sender::new(Stage::Starting),
            started: SystemTime::now(),
            pid: OnceLock::new(),
            host: OnceLock::new(),
            opened: OnceLock::new(),
            stop: SetOnce::new(),
        });
        let living = run.clone();
        let ending = run.clone();
        let events = state.server.events.clone();
        let life = tokio::spawn(async move { living.live(&state, is_first, client_waits).await });
        tokio::spawn(async move {
            // An engine that gets a signal ends at once, and drops this task.
            let unless_dropped = scopeguard::guard(&events, |events| {
                let cause = Cause::Stopped(StopReason::Unused).to_string();
                ending.pid.get().inspect(|_| events.record(Event::Exit { cause, failed: false }));
            });
            let failure = life.await.unwrap_or_else(|_| Cause::Panicked.into());
            scopeguard::ScopeGuard::into_inner(unless_dropped);
            // A host records its server's starts and stops itself.
            if failure.is_fault() || ending.host.get().is_none() {
                events.record(Event::Exit { cause: failure.cause().to_string(), failed: failure.is_fault() });
            }
            ending.stage.send_replace(Stage::Ended(failure, Instant::now()));
        });
        run
    }

    pub fn opened(&self) -> Option<Arc<Initialized>> {
        match &*self.stage.borrow() {
            Stage::Open(opened) | Stage::Ready(opened) => Some(opened.clone()),
            _ => None,
        }
    }

    pub fn has_opened(&self) -> bool {
        self.opened.get().is_some()
    }

    pub fn has_answered_a_call(&self) -> bool {
        self.opened.get().is_some_and(|opened| opened.has_answered_a_call())
    }

    pub fn is_going(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Ending | Stage::Ended(..))
    }

    /// Waits until `look` finds something in the stage.
    pub async fn reaches<T>(&self, mut look: impl FnMut(&Stage) -> Option<T>) -> T {
        let mut stages = self.stage.subscribe();
        loop {
            if let Some(found) = look(&stages.borrow_and_update()) {
                return found;
            }
            let _ = stages.changed().await;
        }
    }

    /// Returns when the server's whole group has ended.
    pub async fn ended(&self) -> Failure {
        self.reaches(|stage| stage.end().map(|(failure, _)| failure)).await
    }

    /// Begins to stop it. It takes no more requests from here on.
    pub fn stop(&self, cause: Cause) {
        let _ = self.stop.set(cause);
        self.advance(Stage::Ending);
    }

    fn advance(&self, stage: Stage) {
        if !self.is_going() {
            self.stage.send_replace(stage);
        }
    }

    async fn live(&self, state: &Arc<ServerState>, is_first: bool, client_waits: bool) -> Failure {
        let (link, input) =
            Link::new(state.audience.clone(), is_first && !state.mode.translates(), fixed_roots(state));
        // A panic must not leave callers waiting.
        let link = scopeguard::guard_on_unwind(link, |link| _ = link.end(&Cause::Panicked.into()));
        let Pipes { mut peer, mask, mut reading, writing } = tokio::select! {
            pipes = Pipes::open(state, link.clone(), input) => match pipes {
                Ok(pipes) => pipes,
                Err(problem) => return problem.into(),
            },
            cause = self.stop.wait() => return cause.clone().into(),
        };
        match &peer {
            Peer::Process(process) => {
                process.id().inspect(|pid| _ = self.pid.set(*pid));
                state.server.events.record(Event::Start { pid: process.id() });
            }
            Peer::Host(host) => _ = self.host.set(host.greeting.clone()),
            Peer::Machine => {}
        }

        let cause = tokio::select! {
            biased;
            cause = self.stop.wait() => cause.clone(),
            cause = &mut reading => cause.unwrap_or(Cause::Panicked),
            () = peer.watch(&link) => Cause::ClosedOutput,
            cause = self.serve(state, &link, mask.clone(), client_waits) => cause,
        };
        self.advance(Stage::Ending);
        drop(writing);
        let is_patient =
            matches!(cause, Cause::Stopped(StopReason::Idle | StopReason::Asked | StopReason::Restarted));
        let (status, mut last_output) =
            peer.stop(if is_patient { PATIENT_GRACE } else { HURRIED_GRACE }).await;
        if !reading.is_finished() {
            let _ = timeout(LAST_OUTPUT_TIMEOUT, reading).await;
        }
        if self.opened.get().is_none() {
            last_output.extend(link.stray_output(&mask));
        }
        let said = last_output.join("\n");
        if let Some(sandbox) = &state.definition().options().sandbox {
            let has_failed_to_start = self.opened.get().is_none() && matches!(cause, Cause::ClosedOutput);
            let advice = if has_failed_to_start {
                Some(sandbox.advice_on_start(&said))
            } else {
                sandbox.advice(&said)
            };
            last_output.extend(advice);
        }
        let failure = match cause {
            Cause::Stopped(_) => cause.into(),
            Cause::ClosedOutput if self.host.get().is_some() => Cause::HostEnded.into(),
            Cause::ClosedOutput => Failure::new(status.map_or(cause, Cause::Exited), last_output),
            Cause::DidNotOpen(_) if link.has_garbled_a_message() => {
                Failure::new(Cause::UnreadableOutput, last_output)
            }
            other => Failure::new(other, last_output),
        };
        state.audience.process_ended(&failure, &link.end(&failure));
        state.activity.forget_tasks();
        if link.has_changed_a_list()
            && self.opened.get().is_some_and(|opened| opened.is_used())
            && state.known_lists.tools().is_some()
        {
            // What a call has changed has gone with the process.
            state.announce(List::Tools);
        }
        failure
    }

    /// Opens the server and keeps it, until there is a cause to stop it.
    async fn serve(
        &self,
        state: &Arc<ServerState>,
        link: &Arc<Link>,
        mask: Mask,
        client_waits: bool,
    ) -> Cause {
        let began = Instant::now();
        let options = state.definition().options().clone();
        let has_no_limit = client_waits && options.start_timeout_ms.is_none();
        let limit = if has_no_limit { Duration::MAX } else { options.start_limit() };
        let greeting = async {
            if state.mode.translates() {
                open_with_either_handshake(state, link, &mask).await
            } else {
                self.open_as_client(state, link, &mask).await
            }
        };
        let greeted = match timeout(limit, greeting).await {
            Ok(Ok(greeted)) => greeted,
            Ok(Err(cause)) => return cause,
            Err(_) => return Cause::DidNotOpen(limit),
        };
        state.known_lists.learn_introduction(greeted.1.clone());
        let opened = Arc::new(Initialized::new(state.clone(), link.clone(), greeted, mask, began.elapsed()));
        restore(state, &opened);
        let _ = self.opened.set(opened.clone());
        self.advance(Stage::Open(opened.clone()));
        state.has_opened.notify_waiters();

        let others = state.known_lists.other_lists().into_iter();
        let listing = join_all(others.map(|list| opened.page(list, list.request(&Value::Null), None)));
        let watching = async {
            let _ = timeout(TIME_TO_SETTLE, settle(&opened)).await;
            self.advance(Stage::Ready(opened.clone()));
            tokio::select! {
                () = only_listed(state, &opened) => StopReason::OnlyListed,
                () = idle(state, link, options.idle_limit()) => StopReason::Idle,
            }
        };
        Cause::Stopped(
            tokio::select! { biased; never = listing.then(|_| pending()) => never, stop = watching => stop },
        )
    }

    /// Sends the client's own opening request, and its next one if it tries again.
    async fn open_as_client(
        &self,
        state: &ServerState,
        link: &Arc<Link>,
        mask: &Mask,
    ) -> Result<(OpeningRequest, Frame), Cause> {
        let mut openings = state.opening.subscribe();
        loop {
            let opening = openings.borrow_and_update().clone();
            tokio::select! {
                biased;
                _ = openings.changed() => {}
                answer = link.send(opening.to_frame(), None) => match answer {
                    // A stateless client need not open at all. If it has not, its requests get their own answers.
                    Ok(refusal) if refusal.is_error() && opening.request.is_none() && opening.handshake == Handshake::Stateless => {
                        let capabilities = json!({ "tools": {}, "prompts": {}, "resources": {} });
                        let introduction = own_introduction(&opening, &capabilities, &own_info(), &Value::Null);
                        return Ok((opening, as_stateless("server/discover", introduction)));
                    }
                    Ok(refusal) if refusal.is_error() => {
                        state.known_lists.note_refusal(&refusal);
                        self.advance(Stage::Refused { client: opening.identity(), text: error_text(&refusal, mask), refusal });
                        let _ = openings.changed().await;
                    }
                    Ok(introduction) => return Ok((opening, introduction)),
                    Err(failure) => return Err(failure.cause().clone()),
                },
            }
            self.advance(Stage::Starting);
        }
    }
}

/// A shared server's answer to `roots/list`. Some ask though they were offered no roots, and one session's must not
/// become everybody's.
fn fixed_roots(state: &ServerState) -> Option<Frame> {
    let RunMode::Host { root, .. } = &state.mode else { return None };
    let uri = root.as_ref().and_then(|folder| url::Url::from_file_path(folder).ok());
    let answer = uri.map(|uri| Frame::result(&json!({ "roots": [{ "uri": uri.as_str() }] })));
    Some(answer.unwrap_or_else(Frame::method_not_found))
}

/// Opens the server with the client's handshake if it can, and otherwise with the other.
async fn open_with_either_handshake(
    state: &ServerState,
    link: &Arc<Link>,
    mask: &Mask,
) -> Result<(OpeningRequest, Frame), Cause> {
    let opening = state.opening.borrow().clone();
    let attempt = async |opening: OpeningRequest| match link.send(opening.to_frame(), None).await {
        Ok(refusal) if refusal.is_error() => Err(Cause::RefusedToOpen(error_text(&refusal, mask))),
        Ok(introduction) => Ok((opening, introduction)),
        Err(failure) => Err(failure.cause().clone()),
    };
    let first = attempt(opening.clone());
    let second = attempt(opening.with_other_handshake());
    tokio::pin!(first, second);
    let limit = if opening.handshake == Handshake::Stateless { DISCOVER_TIMEOUT } else { Duration::MAX };
    match timeout(limit, &mut first).await {
        Ok(Err(refusal)) if opening.handshake == Handshake::Initialize => second.await.map_err(|_| refusal),
        Ok(Err(_)) => second.await,
        Ok(opened) => opened,
        Err(_) => tokio::select! {
            biased;
            outcome = &mut first => if outcome.is_ok() { outcome } else { second.await },
            outcome = &mut second => if outcome.is_ok() { outcome } else { first.await },
        },
    }
}

/// Ends the handshake, and tells a new process what its clients have asked of the one before.
fn restore(state: &ServerState, opened: &Initialized) {
    if opened.opening.handshake == Handshake::Initialize {
        opened.link.tell(Frame::notification(INITIALIZED, &Value::Null));
        opened.apply_log_level();
        for uri in state.audience.subscriptions() {
            opened.ask_and_forget(Frame::request("resources/subscribe", &json!({ "uri": uri })));
        }
        return;
    }
    let may_change =
        |list: &List| opened.introduction.value(&["capabilities", list.capability(), "listChanged"]) == true;
    let wanted: Map<_, _> =
        List::ALL.into_iter().filter(may_change).map(|list| (list.subscription_key(), true.into())).collect();
    if !wanted.is_empty() {
        opened.ask_and_forget(Frame::request(LISTEN, &json!({ "notifications": wanted })));
    }
}

/// Returns when the server has listed its tools and, if it has asked for roots by then, has applied them.
async fn settle(opened: &Initialized) {
    let _ = opened.tools().await;
    let mut roots = opened.link.roots.subscribe();
    if *roots.borrow() != Roots::NotAsked {
        let _ = roots.wait_for(|roots| *roots == Roots::Sent).await;
        let _ = opened.ask(Frame::request("ping", &json!({}))).await;
        sleep(TIME_TO_TAKE_ROOTS).await;
    }
}

/// Returns when the server has not been used for `limit`. With no limit it never does.
async fn idle(state: &ServerState, link: &Link, limit: Option<Duration>) {
    let Some(limit) = limit else { return pending().await };
    loop {
        let is_needed = link.has_open_questions() || !state.audience.subscriptions().is_empty();
        match state.activity.idle_since().filter(|_| !is_needed).map(|since| since.elapsed()) {
            Some(idle) if idle >= limit => return,
            Some(idle) => sleep(limit.saturating_sub(idle)).await,
            None => sleep(limit.max(Duration::from_millis(20))).await,
        }
    }
}

/// Returns when a lazy server has been listed and nothing more, and its known lists can answer for it.
async fn only_listed(state: &ServerState, opened: &Initialized) {
    if state.mode.is_lazy() {
        idle(state, &opened.link, Some(KEPT_AFTER_LISTING)).await;
        // Some servers add tools a while after they have started. Those would be lost.
        if !opened.is_used()
            && let (Ok(now), Some(first)) = (opened.tools().await, state.known_lists.tools())
            && now.is_same_as(&first)
            && !opened.is_used()
            && state.activity.idle_since().is_some()
        {
            return;
        }
    }
    pending().await
}
