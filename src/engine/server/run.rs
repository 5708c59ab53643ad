//! The life of one server process: it is started, opened, brought to where its clients expect it, watched
//! and stopped. Each of those steps is written here and nowhere else.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use futures::future::{join, join_all};
use serde_json::{Map, Value, json};
use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::core::Core;
use super::ends::{Ends, Far};
use super::link::{Link, Roots};
use super::opened::{Opened, error_text};
use crate::base::mask::Mask;
use crate::engine::cause::{Cause, Failure, Stop};
use crate::engine::shared::join::Welcome;
use crate::state::log::Event;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::queue;
use crate::wire::revision::{Era, Hello, INITIALIZED, LISTEN, as_stateless, introduction, own_info};
use crate::wire::transport::Writer;

/// An old server may leave `server/discover` unanswered, so `initialize` follows it after this long.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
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
const LAST_WORDS: Duration = Duration::from_millis(250);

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
    Open(Arc<Opened>),
    /// It can be called too.
    Ready(Arc<Opened>),
    Ending,
    Ended(Failure, Instant),
}

pub struct Run {
    pub stage: watch::Sender<Stage>,
    pub started: SystemTime,
    pub pid: OnceLock<u32>,
    /// The host that runs the process, if the server is shared.
    pub host: OnceLock<Welcome>,
    /// This stays when the process has ended.
    opened: OnceLock<Arc<Opened>>,
    stop: SetOnce<Cause>,
}

impl Run {
    /// `client_waits` says that a client is opening the server just now, and has a time limit of its own.
    pub fn spawn(core: Arc<Core>, is_first: bool, client_waits: bool) -> Arc<Self> {
        let (stage, started) = (watch::Sender::new(Stage::Starting), SystemTime::now());
        let run = Arc::new(Self {
            stage,
            started,
            pid: OnceLock::new(),
            host: OnceLock::new(),
            opened: OnceLock::new(),
            stop: SetOnce::new(),
        });
        let (living, ending, events) = (run.clone(), run.clone(), core.events.clone());
        let life = tokio::spawn(async move { living.live(&core, is_first, client_waits).await });
        tokio::spawn(async move {
            // An engine that gets a signal ends at once, and drops this task.
            let unless_dropped = scopeguard::guard(&events, |events| {
                let cause = Cause::Stopped(Stop::Unused).to_string();
                ending.pid.get().inspect(|_| events.record_at_once(Event::Exit { cause, failed: false }));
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

    pub fn opened(&self) -> Option<Arc<Opened>> {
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
        self.reaches(|stage| if let Stage::Ended(failure, _) = stage { Some(failure.clone()) } else { None })
            .await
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

    async fn live(&self, core: &Arc<Core>, is_first: bool, client_waits: bool) -> Failure {
        let Ends { reader, writer, instructions, mask, mut far } = tokio::select! {
            ends = Ends::reach(core) => match ends { Ok(ends) => ends, Err(failure) => return failure },
            cause = self.stop.wait() => return cause.clone().into(),
        };
        match &far {
            Far::Process(process) => {
                process.id().inspect(|pid| _ = self.pid.set(*pid));
                core.events.record(Event::Start { pid: process.id() });
            }
            Far::Host(joined) => _ = self.host.set(joined.welcome.clone()),
            Far::Machine(_) => {}
        }

        let roots = core.terms.root.as_ref().and_then(|folder| url::Url::from_file_path(folder).ok());
        let roots = roots.map(|uri| Frame::result(&json!({ "roots": [{ "uri": uri.as_str() }] })));
        // Some servers ask though they were offered no roots. One session's must not become everybody's.
        let roots = roots.or_else(|| core.terms.given_start.is_some().then(Frame::method_not_found));
        let (link, input) = Link::new(core.audience.clone(), is_first && !core.terms.translates, roots);
        // A panic must not leave callers waiting.
        let link = scopeguard::guard_on_unwind(link, |link| _ = link.end(&Cause::Panicked.into()));
        let (writing, reading) = if let Far::Machine(session) = &far {
            (None, tokio::spawn(session.clone().carry(link.clone(), input, (reader, writer))))
        } else {
            let (link, writing) = (link.clone(), tokio::spawn(write_input(writer, instructions, input)));
            (Some(AbortOnDropHandle::new(writing)), tokio::spawn(async move { link.read(reader).await }))
        };
        let mut reading = AbortOnDropHandle::new(reading);
        let _watching = self.host.get().map(|host| {
            let (link, pid) = (link.clone(), host.pid);
            AbortOnDropHandle::new(tokio::spawn(async move { link.watch_host(pid).await }))
        });

        let cause = tokio::select! {
            biased;
            cause = self.stop.wait() => cause.clone(),
            cause = &mut reading => cause.unwrap_or(Cause::Panicked),
            () = far.exited() => Cause::Exited(None),
            cause = self.serve(core, &link, mask.clone(), client_waits) => cause,
        };
        self.advance(Stage::Ending);
        drop(writing);
        let is_patient = matches!(cause, Cause::Stopped(Stop::Idle | Stop::Asked | Stop::Restarted));
        let (status, mut last_output) =
            far.stop(if is_patient { PATIENT_GRACE } else { HURRIED_GRACE }).await;
        if !reading.is_finished() {
            let _ = timeout(LAST_WORDS, reading).await;
        }
        if self.opened.get().is_none() {
            last_output.extend(link.noise(&mask));
        }
        let failure = match cause {
            Cause::Stopped(_) => cause.into(),
            Cause::Exited(_) if self.host.get().is_some() => Cause::HostEnded.into(),
            Cause::Exited(_) => Failure::new(Cause::Exited(status), last_output),
            Cause::DidNotOpen(_) if link.has_garbled_a_message() => {
                Failure::new(Cause::UnreadableOutput, last_output)
            }
            other => Failure::new(other, last_output),
        };
        core.audience.process_ended(&failure, &link.end(&failure));
        core.activity.forget_tasks();
        if link.has_changed_a_list()
            && self.opened.get().is_some_and(|opened| opened.is_used())
            && core.memory.tools().is_some()
        {
            // What a call has changed has gone with the process.
            core.announce(List::Tools);
        }
        failure
    }

    /// Opens the server and keeps it, until there is a cause to stop it.
    async fn serve(&self, core: &Arc<Core>, link: &Arc<Link>, mask: Mask, client_waits: bool) -> Cause {
        let (began, options) = (Instant::now(), core.definition().snapshot.server.options.clone());
        let limit = if client_waits && options.start_timeout_ms.is_none() {
            Duration::MAX
        } else {
            options.start_limit()
        };
        let greeting = async {
            if core.terms.translates {
                open_in_either_era(core, link, &mask).await
            } else {
                self.open_as_client(core, link, &mask).await
            }
        };
        let greeted = match timeout(limit, greeting).await {
            Ok(Ok(greeted)) => greeted,
            Ok(Err(cause)) => return cause,
            Err(_) => return Cause::DidNotOpen(limit),
        };
        core.memory.learn_opening(greeted.1.clone());
        let opened = Arc::new(Opened::new(core.clone(), link.clone(), greeted, mask, began.elapsed()));
        restore(core, &opened);
        let _ = self.opened.set(opened.clone());
        self.advance(Stage::Open(opened.clone()));
        core.has_opened.notify_waiters();

        let others = core.memory.other_lists().into_iter();
        let listing = join_all(others.map(|list| opened.page(list, list.request(&Value::Null), None)));
        let watching = async {
            let _ = timeout(TIME_TO_SETTLE, settle(&opened)).await;
            self.advance(Stage::Ready(opened.clone()));
            tokio::select! {
                () = only_listed(core, &opened) => Stop::OnlyListed,
                () = idle(core, link, options.idle_limit()) => Stop::Idle,
            }
        };
        let listing = async { join(listing, std::future::pending::<Stop>()).await.1 };
        Cause::Stopped(tokio::select! { biased; never = listing => never, stop = watching => stop })
    }

    /// Sends the client's own opening request, and its next one if it tries again.
    async fn open_as_client(
        &self,
        core: &Core,
        link: &Arc<Link>,
        mask: &Mask,
    ) -> Result<(Hello, Frame), Cause> {
        let mut hellos = core.hello.subscribe();
        loop {
            let hello = hellos.borrow_and_update().clone();
            tokio::select! {
                biased;
                _ = hellos.changed() => {}
                answer = link.send(hello.opening(), None) => match answer {
                    // A stateless client need not open at all. If it has not, its requests get their own answers.
                    Ok(refusal) if refusal.is_error() && hello.request.is_none() && hello.era == Era::Stateless => {
                        let capabilities = json!({ "tools": {}, "prompts": {}, "resources": {} });
                        let opening = introduction(&hello, &capabilities, &own_info(), &Value::Null);
                        return Ok((hello, as_stateless("server/discover", opening)));
                    }
                    Ok(refusal) if refusal.is_error() => {
                        core.memory.note_refusal(&refusal);
                        self.advance(Stage::Refused { client: hello.identity(), text: error_text(&refusal, mask), refusal });
                        let _ = hellos.changed().await;
                    }
                    Ok(opening) => return Ok((hello, opening)),
                    Err(failure) => return Err(failure.cause().clone()),
                },
            }
            self.advance(Stage::Starting);
        }
    }
}

async fn write_input(mut writer: Writer, instructions: Option<Value>, mut input: queue::Receiver<Frame>) {
    if let Some(instructions) = &instructions {
        let _ = writer.record(instructions).await;
    }
    while let Some(frame) = input.recv().await
        && writer.frame(frame).await.is_ok()
    {}
}

/// Opens the server in the client's era if it can, and otherwise in the other.
async fn open_in_either_era(core: &Core, link: &Arc<Link>, mask: &Mask) -> Result<(Hello, Frame), Cause> {
    let hello = core.hello.borrow().clone();
    let attempt = async |hello: Hello| match link.send(hello.opening(), None).await {
        Ok(refusal) if refusal.is_error() => Err(Cause::RefusedToOpen(error_text(&refusal, mask))),
        Ok(opening) => Ok((hello, opening)),
        Err(failure) => Err(failure.cause().clone()),
    };
    let (first, second) = (attempt(hello.clone()), attempt(hello.in_other_era()));
    tokio::pin!(first, second);
    let patience = if hello.era == Era::Stateless { PROBE_PATIENCE } else { Duration::MAX };
    match timeout(patience, &mut first).await {
        Ok(Err(refusal)) if hello.era == Era::Handshake => second.await.map_err(|_| refusal),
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
fn restore(core: &Core, opened: &Opened) {
    if opened.hello.era == Era::Handshake {
        opened.link.tell(Frame::notification(INITIALIZED, &Value::Null));
        opened.apply_log_level();
        for uri in core.audience.subscriptions() {
            opened.ask_and_forget(Frame::request("resources/subscribe", &json!({ "uri": uri })));
        }
        return;
    }
    let may_change =
        |list: &List| opened.opening.value(&["capabilities", list.capability(), "listChanged"]) == true;
    let wanted: Map<_, _> =
        List::ALL.into_iter().filter(may_change).map(|list| (list.subscription_key(), true.into())).collect();
    if !wanted.is_empty() {
        opened.ask_and_forget(Frame::request(LISTEN, &json!({ "notifications": wanted })));
    }
}

/// Returns when the server has listed its tools and, if it has asked for roots by then, has applied them.
async fn settle(opened: &Opened) {
    let _ = opened.tools().await;
    let mut roots = opened.link.roots.subscribe();
    if *roots.borrow() != Roots::NotAsked {
        let _ = roots.wait_for(|roots| *roots == Roots::Sent).await;
        let _ = opened.ask(Frame::request("ping", &json!({}))).await;
        sleep(TIME_TO_TAKE_ROOTS).await;
    }
}

/// Returns when the server has not been used for `limit`. With no limit it never does.
async fn idle(core: &Core, link: &Link, limit: Option<Duration>) {
    let Some(limit) = limit else { return std::future::pending().await };
    loop {
        let is_needed = link.has_open_questions() || !core.audience.subscriptions().is_empty();
        match core.activity.idle_since().filter(|_| !is_needed).map(|since| since.elapsed()) {
            Some(idle) if idle >= limit => return,
            Some(idle) => sleep(limit.saturating_sub(idle)).await,
            None => sleep(limit.max(Duration::from_millis(20))).await,
        }
    }
}

/// Returns when a lazy server has been listed and nothing more, and the memory can answer for it.
async fn only_listed(core: &Core, opened: &Opened) {
    if core.terms.is_lazy {
        idle(core, &opened.link, Some(KEPT_AFTER_LISTING)).await;
        // Some servers add tools a while after they have started. Those would be lost.
        if !opened.is_used()
            && let (Ok(now), Some(first)) = (opened.tools().await, core.memory.tools())
            && now.is_same_as(&first)
            && !opened.is_used()
            && core.activity.idle_since().is_some()
        {
            return;
        }
    }
    std::future::pending().await
}
