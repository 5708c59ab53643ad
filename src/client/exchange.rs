//! Requests and their answers over one server process's pipes.
//!
//! Messages stay plain JSON here. rmcp's client would drop fields that it does not know, fail on a new
//! kind of content, and put a progress token into every request.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::engine::{Pipes, Running};
use crate::wire::lines::{Lines, OVER_THE_LIMIT, widen_for};
use crate::wire::message::{self, Message, Reply, tree};
use crate::wire::{INTERNAL_ERROR, SUBSCRIPTION_KEY, TIME_TO_SETTLE, TIME_TO_TAKE_ROOTS};

#[derive(Clone)]
pub enum Failure {
    /// The server's JSON-RPC error.
    Rpc(Value),
    /// The server could not be started, or has ended.
    Down(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rpc(error) => f.write_str(error["message"].as_str().unwrap_or("an error with no message")),
            Self::Down(cause) => f.write_str(cause),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Down(problem.message().to_owned())
    }
}

/// Something that the server sends by itself.
pub enum Event {
    Notification { method: String, params: Value },
    Request { method: String, params: Value, answer: oneshot::Sender<Reply>, cancelled: CancellationToken },
}

/// Where the events that belong to a request go. `owner` tells one client's requests from another's.
#[derive(Clone)]
pub struct Listener {
    pub owner: u64,
    pub events: mpsc::UnboundedSender<Event>,
}

struct Pending {
    answer: oneshot::Sender<Result<(Value, usize), Failure>>,
    listener: Option<Listener>,
    /// The caller's own token; the server gets the request's id, which is unique.
    progress_token: Value,
    is_subscription: bool,
}

#[derive(Default)]
struct State {
    last_id: u64,
    pending: BTreeMap<u64, Pending>,
    asked: HashMap<Value, CancellationToken>,
    /// Cancelled when the server has had its first roots.
    has_roots: Option<CancellationToken>,
    /// Why it is over, once it is.
    ended: Option<String>,
    stop_reason: Option<String>,
}

pub struct Exchange {
    pub running: Running,
    state: Mutex<State>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    closing: CancellationToken,
    closed: CancellationToken,
}

impl Exchange {
    /// Events that belong to no request go to `events`.
    pub fn over(running: Running, pipes: Pipes, events: mpsc::UnboundedSender<Event>) -> Result<Arc<Self>> {
        let mut input = pipe::Sender::from_owned_fd(pipes.input).map_err(Problem::new)?;
        let output = pipe::Receiver::from_owned_fd(pipes.output).map_err(Problem::new)?;
        let gone = pipe::Receiver::from_owned_fd(pipes.gone).map_err(Problem::new)?;
        let (outgoing, mut queue) = mpsc::unbounded_channel();
        let _ = outgoing.send(pipes.preamble);
        let [closing, closed] = [(); 2].map(|()| CancellationToken::new());
        tokio::spawn(closing.clone().run_until_cancelled_owned(async move {
            while let Some(line) = queue.recv().await {
                let _ = input.write_all(&line).await;
            }
        }));
        let exchange = Arc::new(Self { running, state: Mutex::default(), outgoing, closing, closed });
        tokio::spawn(exchange.clone().read(output, gone, events));
        Ok(exchange)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn is_open(&self) -> bool {
        !self.closing.is_cancelled()
    }

    /// Starts to stop the server. Requests in flight fail with this reason.
    pub fn abandon(&self, reason: &str) {
        self.state().stop_reason.get_or_insert_with(|| reason.to_owned());
        self.closing.cancel();
    }

    /// Returns when the server's whole group has ended, with the reason and the last of its stderr.
    pub async fn close(&self, reason: &str) -> String {
        if self.is_open() {
            self.abandon(reason);
        }
        self.closed.cancelled().await;
        self.state().ended.clone().unwrap_or_default()
    }

    pub fn notify(&self, method: &str, params: &Value) {
        let _ = self.outgoing.send(message::notification(method, params));
    }

    /// The result and its size. Dropping the future cancels the request.
    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        listener: Option<Listener>,
    ) -> Result<(Value, usize), Failure> {
        struct Cancel<'a>(&'a Exchange, u64, bool);
        impl Drop for Cancel<'_> {
            fn drop(&mut self) {
                if self.0.state().pending.remove(&self.1).is_some() && self.2 {
                    self.0.notify("notifications/cancelled", &json!({ "requestId": self.1 }));
                }
            }
        }
        let has_roots =
            self.state().has_roots.clone().filter(|has| listener.is_some() && !has.is_cancelled());
        if let Some(has_roots) = has_roots {
            let _ = tokio::time::timeout(TIME_TO_SETTLE, has_roots.cancelled()).await;
            has_roots.cancel();
        }
        let (answer, answered) = oneshot::channel();
        let id = {
            let mut state = self.state();
            if let Some(cause) = &state.ended {
                return Err(Failure::Down(cause.clone()));
            }
            state.last_id += 1;
            let id = state.last_id;
            let token =
                params.pointer_mut("/_meta/progressToken").map(|token| std::mem::replace(token, id.into()));
            let is_subscription = method == "subscriptions/listen";
            state.pending.insert(
                id,
                Pending { answer, listener, progress_token: token.unwrap_or_default(), is_subscription },
            );
            id
        };
        let _cancel = Cancel(self, id, !["initialize", "server/discover"].contains(&method));
        let _ = self.outgoing.send(message::request(&id.into(), method, &params));
        drop(params);
        answered.await.unwrap_or_else(|_| Err(Failure::Down("it was stopped".to_owned())))
    }

    async fn read(
        self: Arc<Self>,
        mut output: pipe::Receiver,
        mut gone: pipe::Receiver,
        events: mpsc::UnboundedSender<Event>,
    ) {
        let mut lines = Lines::default();
        while tokio::select! {
            biased;
            () = self.closing.cancelled() => false,
            read = output.read_buf(lines.space()) => matches!(read, Ok(1..)),
            _ = gone.read_u8() => false,
        } {
            while let Some(line) = lines.next() {
                match line {
                    Ok(line) => self.receive(tree_or_error(line), line.len(), &events),
                    Err(_) => self.abandon(OVER_THE_LIMIT),
                }
            }
            widen_for(lines.pending(), &output);
        }
        self.closing.cancel();
        let running = self.running.clone();
        let _ = tokio::task::spawn_blocking(move || running.stop()).await;
        let mut state = self.state();
        let cause = self.running.explain(state.stop_reason.as_deref());
        state.asked.drain().for_each(|(_, asked)| asked.cancel());
        for (_, pending) in std::mem::take(&mut state.pending) {
            let _ = pending.answer.send(Err(Failure::Down(cause.clone())));
        }
        state.ended = Some(cause);
        self.closed.cancel();
    }

    fn receive(self: &Arc<Self>, mut message: Value, size: usize, events: &mpsc::UnboundedSender<Event>) {
        // Banners and logs on stdout are dropped.
        let Some(fields) = message.as_object_mut().filter(|fields| fields.contains_key("jsonrpc")) else {
            return;
        };
        let [id, method, mut params, result, error] = ["id", "method", "params", "result", "error"]
            .map(|key| fields.swap_remove(key).unwrap_or_default());
        let mut state = self.state();
        let Value::String(method) = method else {
            if let Some(pending) = id.as_u64().and_then(|id| state.pending.remove(&id)) {
                let _ = pending.answer.send(if error.is_null() {
                    Ok((result, size))
                } else {
                    Err(Failure::Rpc(error))
                });
            }
            return;
        };
        let named = |id: &Value| state.pending.get(&id.as_u64()?);
        let listener = match method.as_str() {
            "ping" if !id.is_null() => return drop(self.outgoing.send(Reply::of(&json!({})).line(&id))),
            "notifications/cancelled" => {
                return state.asked.remove(&params["requestId"]).iter().for_each(CancellationToken::cancel);
            }
            "notifications/progress" => {
                let Some(pending) = named(&params["progressToken"]) else { return };
                params["progressToken"] = pending.progress_token.clone();
                pending.listener.clone()
            }
            _ if id.is_null() && method != "notifications/message" => {
                named(&params["_meta"][SUBSCRIPTION_KEY]).and_then(|p| p.listener.clone())
            }
            // Nothing says which call these are about, so the latest is taken, if all are one client's.
            _ => {
                let calls = state.pending.values().filter(|pending| !pending.is_subscription);
                let listeners: Vec<_> = calls.filter_map(|pending| pending.listener.as_ref()).collect();
                if listeners.iter().any(|listener| listener.owner != listeners[0].owner) {
                    let refusal = Reply::error(
                        INTERNAL_ERROR,
                        "several clients have calls in flight, so there is no telling whom to ask",
                    );
                    return drop((!id.is_null()).then(|| self.outgoing.send(refusal.line(&id))));
                }
                listeners.last().copied().cloned()
            }
        };
        let event = if id.is_null() {
            Event::Notification { method, params }
        } else {
            self.asked(&mut state, id, method, params)
        };
        let _ = listener.as_ref().map_or(events, |listener| &listener.events).send(event);
    }

    /// The event for a request of the server's, whose answer is sent back when it comes.
    fn asked(self: &Arc<Self>, state: &mut State, id: Value, method: String, params: Value) -> Event {
        let ((answer, answered), cancelled) = (oneshot::channel::<Reply>(), CancellationToken::new());
        state.asked.insert(id.clone(), cancelled.clone());
        let exchange = self.clone();
        let has_roots =
            (method == "roots/list").then(|| state.has_roots.get_or_insert_default().clone().drop_guard());
        tokio::spawn(cancelled.clone().run_until_cancelled_owned(async move {
            let reply = answered.await.unwrap_or_else(|_| Reply::not_found());
            exchange.state().asked.remove(&id);
            let _ = exchange.outgoing.send(reply.line(&id));
            if has_roots.as_ref().is_some_and(|guard| !guard.token().is_cancelled()) {
                let _ =
                    tokio::time::timeout(TIME_TO_SETTLE, exchange.request("ping", Value::Null, None)).await;
                tokio::time::sleep(TIME_TO_TAKE_ROOTS).await;
            }
        }));
        Event::Request { method, params, answer, cancelled }
    }
}

/// An answer that is JSON, but nested too deep to hold, still ends its request.
fn tree_or_error(line: &[u8]) -> Value {
    let message = tree(line);
    match message.is_null().then(|| Message::read(line)) {
        Some(Some(Message::Response { id, .. })) => {
            tree(&Reply::error(INTERNAL_ERROR, "the server's answer is nested too deep").line(&id))
        }
        _ => message,
    }
}
