//! Sends requests to one server process, and matches its answers to them.

mod requests;
mod routing;
pub mod stray_output;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use tokio::sync::{SetOnce, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::audience::Audience;
use crate::base::sync::lock;
use crate::engine::cause::{Cause, Failure};
use crate::engine::control::suspension::stays_suspended;
use crate::engine::session::client::Caller;
use crate::wire::frame::{Frame, Id, Kind};
use crate::wire::queue;
use crate::wire::revision::{LISTEN, is_opening};
use crate::wire::transport::Reader;
use requests::{Pending, Requests};

/// Our own ids are numbers, since some servers take no other. They start far above any client's.
const FIRST_OWN_ID: u64 = 1_000_000_000;
const PROGRESS_TOKEN: [&str; 2] = ["_meta", "progressToken"];

#[derive(Default)]
struct Conversation {
    sent: u64,
    requests: Requests,
    /// The server's own requests that a client is working on.
    questions: HashMap<Id, AbortOnDropHandle<()>>,
    tool_changes: u64,
    has_changed_a_list: bool,
    /// The first of its output that was no message.
    stray_output: Vec<u8>,
}

/// How far the server has got with its first request for the client's roots.
#[derive(Clone, Copy, PartialEq)]
pub enum Roots {
    NotAsked,
    Asked,
    Sent,
}

/// The frames that are to be written to the server.
pub type Input = queue::Receiver<Frame>;

pub struct Link {
    audience: Arc<Audience>,
    input: queue::Sender<Frame>,
    state: Mutex<Conversation>,
    ended: SetOnce<Failure>,
    pub roots: watch::Sender<Roots>,
    /// Whether the ids of the server's own requests can reach the client unchanged.
    keeps_question_ids: bool,
    /// The answer to `roots/list` for a server whose roots are not any one client's.
    fixed_roots: Option<Frame>,
}

impl Link {
    pub fn new(
        audience: Arc<Audience>,
        keeps_question_ids: bool,
        fixed_roots: Option<Frame>,
    ) -> (Arc<Self>, Input) {
        let (input, frames) = queue::channel();
        let roots = watch::Sender::new(Roots::NotAsked);
        let state = Mutex::default();
        let ended = SetOnce::new();
        (Arc::new(Self { audience, input, state, ended, roots, keeps_question_ids, fixed_roots }), frames)
    }

    /// Sends a notification or an answer.
    pub fn tell(&self, frame: Frame) {
        let size = frame.size();
        self.input.push(frame, size);
    }

    /// Returns when the server has read most of what it was sent.
    pub async fn room(&self) {
        self.input.room().await;
    }

    /// Sends the request at once. The future gives its answer, and dropping the future cancels the request.
    /// An only client's request keeps its id, if it has one that is free.
    pub fn send(
        self: &Arc<Self>,
        mut request: Frame,
        caller: Option<&Arc<Caller>>,
    ) -> impl Future<Output = Result<Frame, Failure>> + use<> {
        let (sender, answer) = oneshot::channel();
        let mut state = lock(&self.state);
        state.sent += 1;
        let keeps_id = caller.is_some() && self.audience.is_exclusive() && *request.id() != Id::NULL;
        let free_id = Some(request.id()).filter(|id| keeps_id && state.requests.get(id).is_none());
        let id = free_id.cloned().unwrap_or_else(|| Id::from(FIRST_OWN_ID + state.sent));
        let mut progress = request.get(&PROGRESS_TOKEN).map(Id::read).map(|token| (token.clone(), token));
        if let Some((sent, _)) = progress.as_mut().filter(|_| !self.audience.is_exclusive()) {
            *sent = id.clone();
            request = request.with(&PROGRESS_TOKEN, id.as_json());
        }
        let method = request.method().to_owned();
        let may_be_cancelled = !is_opening(request.method());
        if self.ended.get().is_none() {
            let pending =
                Pending { answer: sender, caller: caller.cloned(), progress, method, order: state.sent };
            state.requests.insert(id.clone(), pending);
            self.tell(request.with_id(&id));
        }
        let order = state.sent;
        let link = scopeguard::guard(self.clone(), move |link| link.withdraw(&id, order, may_be_cancelled));
        async move {
            match answer.await {
                Ok(outcome) => outcome,
                Err(_) => Err(link.ended.wait().await.clone()),
            }
        }
    }

    /// Forgets a request whose answer nobody waits for any more.
    fn withdraw(&self, id: &Id, order: u64, tells_server: bool) {
        let mut state = lock(&self.state);
        if state.requests.get(id).is_some_and(|pending| pending.order == order)
            && let Some(pending) = state.requests.remove(id)
            && tells_server
        {
            if !self.audience.is_exclusive() {
                state.requests.abandon(id, &pending);
            }
            let notice = pending.caller.and_then(|caller| caller.cancellation.get().cloned());
            self.tell(notice.unwrap_or_else(|| Frame::cancellation(id)).with(&["requestId"], id.as_json()));
        }
    }

    /// The clients' requests in flight, the latest last. A subscription is not one, since it never ends.
    pub fn callers(&self) -> Vec<Arc<Caller>> {
        lock(&self.state).requests.callers()
    }

    pub fn has_open_questions(&self) -> bool {
        !lock(&self.state).questions.is_empty()
    }

    /// How often the server has said that its tools have changed.
    pub fn tool_changes(&self) -> u64 {
        lock(&self.state).tool_changes
    }

    pub fn has_changed_a_list(&self) -> bool {
        lock(&self.state).has_changed_a_list
    }

    /// Fails all that is in flight, and returns the clients that learn of the end that way. Nothing is ever
    /// sent again, since a call may have had its effect.
    pub fn end(&self, failure: &Failure) -> HashSet<u64> {
        let _ = self.ended.set(failure.clone());
        let state = &mut *lock(&self.state);
        state.questions.clear();
        let calls =
            state.requests.remove_all(|_| true).into_iter().filter(|pending| pending.method == "tools/call");
        calls.filter_map(|pending| Some(pending.caller?.client.number)).collect()
    }

    /// Fails the requests in flight, though the server goes on. Subscriptions stay.
    pub fn fail_requests(&self, failure: &Failure) {
        for pending in lock(&self.state).requests.remove_all(|pending| pending.method != LISTEN) {
            let _ = pending.answer.send(Err(failure.clone()));
        }
    }

    /// Fails the requests that a suspended host holds up. It never returns, so the session keeps the host.
    pub async fn watch_host(&self, pid: u32) {
        loop {
            stays_suspended(Some(pid), || lock(&self.state).requests.awaits_an_answer()).await;
            self.fail_requests(&Cause::HostSuspended(pid).into());
        }
    }

    pub fn awaits(&self, id: &Id) -> bool {
        lock(&self.state).requests.get(id).is_some()
    }

    /// Handles the server's messages until its output ends.
    pub async fn read(self: &Arc<Self>, mut output: Reader) -> Cause {
        while let Some(line) = output.line().await {
            // There is no telling which request such a line answers.
            let Ok(line) = line else { return Cause::MessageTooLong };
            let mut frames = Frame::read_all(line.clone());
            if frames.is_empty() {
                frames.extend(self.on_unreadable(&line));
            }
            for frame in frames {
                let is_answer = frame.is_answer();
                if let Some(client) = self.audience.only_client().filter(|_| self.audience.is_exclusive()) {
                    client.room().await;
                }
                self.receive(frame);
                if is_answer && output.has_more() {
                    // The answer goes out through its request's task, and must not be overtaken.
                    tokio::task::yield_now().await;
                }
                tokio::task::coop::consume_budget().await;
            }
        }
        self.keep_stray_output(output.unfinished_line());
        Cause::ClosedOutput
    }

    fn receive(self: &Arc<Self>, frame: Frame) {
        match frame.kind() {
            Kind::Request => self.on_question(frame),
            Kind::Notification => self.on_notification(frame),
            Kind::Result | Kind::Error => {
                let pending = lock(&self.state).requests.remove(frame.id());
                if let Some(pending) = pending {
                    let _ = pending.answer.send(Ok(frame));
                } else if self.audience.is_exclusive() && *frame.id() == Id::NULL {
                    self.audience.broadcast(&frame);
                }
            }
        }
    }
}
