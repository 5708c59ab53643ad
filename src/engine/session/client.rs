//! One MCP client as servers see it: the queue of frames for it, its subscriptions and its log level.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::base::problem::Problem;
use crate::base::sync::lock;
use crate::wire::frame::{Frame, INTERNAL_ERROR, Id};
use crate::wire::list::List;
use crate::wire::queue;
use crate::wire::revision::{Handshake, SUBSCRIPTION_KEY};

/// A client that leaves this much unread is cut off. It is more than the largest message.
const MOST_UNREAD: usize = 160 << 20;
/// The levels of log messages, the most talkative first.
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A frame for the client. `about` is the client's request that it answers or belongs to.
pub struct Outgoing {
    pub frame: Frame,
    pub about: Option<Id>,
}

/// The frames for a client, in order.
pub struct Output {
    queue: queue::Receiver<Outgoing>,
    ended: CancellationToken,
}

impl Output {
    /// It is `None` once the session has ended and all its frames have been received.
    pub async fn recv(&mut self) -> Option<Outgoing> {
        if let Some(next) = self.ended.run_until_cancelled(self.queue.recv()).await {
            return next;
        }
        self.queue.close();
        self.queue.recv().await
    }
}

/// The client's side of one request.
pub struct Caller {
    pub client: Arc<Client>,
    pub id: Id,
    pub handshake: Handshake,
    /// A stateless client gets log messages only if its request asks for them.
    pub wants_logs: bool,
    /// The client's own notice, if it has cancelled the request.
    pub cancellation: OnceLock<Frame>,
}

/// A session whose number a client on the hub's computer has chosen, so that it outlasts the hub's process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NamedSession {
    pub number: u64,
    /// Whether an earlier hub has opened it.
    pub resumes: bool,
}

impl NamedSession {
    /// The numbers that a hub chooses count up from zero, and never get here.
    pub const LOWEST: u64 = 1 << 63;

    pub fn new() -> Result<Self, Problem> {
        Ok(Self { number: Self::LOWEST | getrandom::u64().map_err(Problem::new)?, resumes: false })
    }
}

pub struct Client {
    pub number: u64,
    /// Cancelled when the client's handshake is over. It cannot be asked anything before that.
    pub ready: CancellationToken,
    pub ended: CancellationToken,
    /// It is set for an mcpsel process on a hub's own computer. That process logs its calls itself.
    pub named_session: OnceLock<NamedSession>,
    queue: queue::Sender<Outgoing>,
    state: Mutex<ClientProtocolState>,
}

#[derive(Default)]
struct ClientProtocolState {
    has_handshake: bool,
    log_level: Option<String>,
    /// A stateless client's open subscriptions, each with what it asked to hear of.
    subscriptions: HashMap<Id, Subscription>,
    questions: HashMap<Id, oneshot::Sender<Frame>>,
    question_count: u64,
    /// Changes of lists that were announced while the queue was full. Once is enough.
    announced_when_full: HashSet<&'static str>,
}

struct Subscription {
    wanted: Value,
    is_acknowledged: bool,
}

impl Client {
    pub fn new() -> (Arc<Self>, Output) {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (queue, receiver) = queue::channel();
        let ended = CancellationToken::new();
        let client = Self {
            number: COUNT.fetch_add(1, Ordering::Relaxed),
            ready: CancellationToken::new(),
            ended: ended.clone(),
            named_session: OnceLock::new(),
            queue,
            state: Mutex::default(),
        };
        (Arc::new(client), Output { queue: receiver, ended })
    }

    /// Sends what must not be lost, even if the client is behind.
    pub fn send(&self, frame: Frame, about: Option<Id>) {
        if self.queue.waiting_bytes() > MOST_UNREAD {
            return self.ended.cancel();
        }
        let size = frame.size();
        self.queue.push(Outgoing { frame, about }, size);
    }

    pub async fn room(&self) {
        self.queue.room().await;
    }

    /// Sends a notification, unless the client is behind and `may_drop` says that it is to miss it.
    pub fn notify(&self, frame: Frame, about: Option<Id>, may_drop: bool) {
        if frame.method() == "notifications/subscriptions/acknowledged" {
            // A subscription is renewed with each new process, and the client expects one acknowledgement.
            let subscriptions = &mut lock(&self.state).subscriptions;
            let subscription = about.as_ref().and_then(|id| subscriptions.get_mut(id));
            if subscription.is_some_and(|known| std::mem::replace(&mut known.is_acknowledged, true)) {
                return;
            }
        }
        if !(may_drop && self.queue.is_full()) {
            self.send(frame, about);
        }
    }

    /// Tells the client that a list has changed, in the way of its era.
    pub fn announce(&self, list: List, notice: &Frame) {
        let mut state = lock(&self.state);
        if !self.queue.is_full() {
            state.announced_when_full.clear();
        } else if !state.announced_when_full.insert(list.capability()) {
            return;
        }
        if state.has_handshake && self.ready.is_cancelled() {
            self.send(notice.clone().without(&["_meta", SUBSCRIPTION_KEY]), None);
        }
        for (id, _) in
            state.subscriptions.iter().filter(|(_, known)| known.wanted[list.subscription_key()] == true)
        {
            self.send(notice.clone().with(&["_meta", SUBSCRIPTION_KEY], id.as_json()), Some(id.clone()));
        }
    }

    pub fn note_handshake(&self) {
        lock(&self.state).has_handshake = true;
    }

    pub fn has_handshake(&self) -> bool {
        lock(&self.state).has_handshake
    }

    pub fn subscribe(&self, id: &Id, wanted: Value) {
        lock(&self.state).subscriptions.insert(id.clone(), Subscription { wanted, is_acknowledged: false });
    }

    pub fn unsubscribe(&self, id: &Id) {
        lock(&self.state).subscriptions.remove(id);
    }

    pub fn set_log_level(&self, level: Option<String>) {
        lock(&self.state).log_level = level;
    }

    pub fn log_level(&self) -> Option<String> {
        lock(&self.state).log_level.clone()
    }

    /// Whether a log message is at least of the level that this client has set.
    pub fn wants_log(&self, message: &Frame) -> bool {
        let level = || message.text(&["level"]).map(|level| log_rank(&level));
        self.log_level().is_none_or(|wanted| level().is_none_or(|level| level >= log_rank(&wanted)))
    }

    /// Passes on a server's request, and returns the answer. Dropping the future cancels the request.
    ///
    /// Ids of several servers, or of a server's several processes, would collide, so unless `keeps_id` says
    /// that there is only one, the request gets a new id.
    pub async fn ask(&self, request: Frame, about: Option<Id>, keeps_id: bool) -> Frame {
        self.ready.cancelled().await;
        let (sender, answer) = oneshot::channel();
        let id = {
            let mut state = lock(&self.state);
            state.question_count += 1;
            let own_id = || Id::read(format!("\"mcpsel-{}\"", state.question_count).as_bytes());
            let id = if keeps_id { request.id().clone() } else { own_id() };
            state.questions.insert(id.clone(), sender);
            id
        };
        let _cancel = scopeguard::guard((), |()| {
            if lock(&self.state).questions.remove(&id).is_some() {
                self.send(Frame::cancellation(&id), about.clone());
            }
        });
        self.send(request.with_id(&id), about.clone());
        let answer = self.ended.run_until_cancelled(answer).await.and_then(Result::ok);
        answer.unwrap_or_else(|| Frame::error(INTERNAL_ERROR, "the client has gone"))
    }

    /// Takes the client's answer to a request of [`Self::ask`].
    pub fn answered(&self, answer: Frame) {
        if let Some(asker) = lock(&self.state).questions.remove(answer.id()) {
            let _ = asker.send(answer);
        }
    }
}

/// An unknown level counts as the most talkative.
pub fn log_rank(level: &str) -> usize {
    LOG_LEVELS.iter().position(|known| *known == level).unwrap_or(0)
}
