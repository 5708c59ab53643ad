//! The way in for a client's frames. Each request becomes a task, so a slow server delays only its own calls.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;

use super::client::{Caller, NamedSession};
use super::{Request, Session, View, view};
use crate::base::sync::lock;
use crate::wire::frame::{CANCELLED, Frame, INTERNAL_ERROR, Id, Kind};
use crate::wire::revision::{Handshake, INITIALIZED, LISTEN, LOG_LEVEL_KEY, is_opening};

/// A session's unanswered requests may have this many KiB together. Then the client has to wait.
const ROOM_KIB: u32 = 256 << 10;
/// What even the smallest request counts for.
const LEAST_KIB: u32 = 16;
/// While the client waits it is not read, so neither its cancellations nor its departure would be seen. If no
/// room comes within this time, its requests are refused instead.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
const NO_ROOM: &str =
    "this request was not sent, because too many are unanswered; the limit is 16,384, or 256 MiB";

/// Dropping it ends the session, and cancels its requests.
pub struct Connection {
    session: Arc<Session>,
    room: Arc<Semaphore>,
    /// The last frame found no room, so the next does not wait for any.
    is_stalled: AtomicBool,
    in_flight: Arc<InFlight>,
}

#[derive(Default)]
struct InFlight {
    requests: Mutex<HashMap<Id, RequestInFlight>>,
    has_shrunk: Notify,
}

struct RequestInFlight {
    caller: Arc<Caller>,
    is_subscription: bool,
    task: AbortOnDropHandle<()>,
}

impl Connection {
    pub fn new(session: Arc<Session>) -> Self {
        let room = Arc::new(Semaphore::new(ROOM_KIB as usize));
        Self { session, room, is_stalled: AtomicBool::new(false), in_flight: Arc::default() }
    }

    pub fn name_session(&self, session: NamedSession) {
        let _ = self.session.client.named_session.set(session);
    }

    /// Whether the client may still read answers after closing its side. mcpsel's own clients of a host or a hub do not.
    pub fn awaits_last_answers(&self) -> bool {
        self.session.view != View::Shared && self.session.client.named_session.get().is_none()
    }

    async fn room_for(&self, frame: &Frame) -> Option<OwnedSemaphorePermit> {
        let size = u32::try_from(frame.size() >> 10).unwrap_or(ROOM_KIB).clamp(LEAST_KIB, ROOM_KIB);
        let mut room = self.room.clone().try_acquire_many_owned(size).ok();
        if room.is_none() && !self.is_stalled.load(Ordering::Relaxed) {
            let waiting = tokio::time::timeout(WAIT_FOR_ROOM, self.room.clone().acquire_many_owned(size));
            room = waiting.await.ok().and_then(Result::ok);
        }
        self.is_stalled.store(room.is_none(), Ordering::Relaxed);
        room
    }

    /// Takes one of the client's frames. It waits only if too much is unanswered.
    pub async fn send(&self, frame: Frame) {
        let client = &self.session.client;
        match (frame.kind(), frame.method()) {
            (Kind::Result | Kind::Error, _) => return client.answered(frame),
            (Kind::Notification, INITIALIZED) => return client.ready.cancel(),
            (Kind::Notification, CANCELLED) => return self.cancel(frame),
            _ => {}
        }
        let Some(room) = self.room_for(&frame).await else {
            if frame.kind() == Kind::Request {
                let refusal = Frame::error(INTERNAL_ERROR, NO_ROOM).with_id(frame.id());
                client.send(refusal, Some(frame.id().clone()));
            }
            return;
        };
        let session = self.session.clone();
        if frame.kind() == Kind::Notification {
            tokio::spawn(async move {
                view::notify(&session, frame).await;
                drop(room);
            });
            return;
        }
        let request = self.request_of(frame);
        let (caller, is_subscription) = (request.caller.clone(), request.frame.method() == LISTEN);
        let in_flight = self.in_flight.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            // A bug of ours ends this session, and no other.
            let client = scopeguard::guard_on_unwind(session.client.clone(), |client| client.ended.cancel());
            let (answer, id) = (view::answer(&session, &request).await, &request.caller.id);
            client.send(answer.with_id(id), Some(id.clone()));
            if let Entry::Occupied(own) = lock(&in_flight.requests).entry(id.clone())
                && Arc::ptr_eq(&own.get().caller, &request.caller)
            {
                own.remove();
            }
            in_flight.has_shrunk.notify_waiters();
            drop(room);
        }));
        let flight = RequestInFlight { caller: caller.clone(), is_subscription, task };
        if let Some(earlier) = lock(&self.in_flight.requests).insert(caller.id.clone(), flight) {
            // The client has used an id twice. Both requests are answered, and only the later can be cancelled.
            earlier.task.detach();
        }
    }

    fn request_of(&self, frame: Frame) -> Request {
        let (opening, client) = (self.session.opening_of(&frame), self.session.client.clone());
        if !is_opening(frame.method()) && frame.method() != "ping" {
            client.ready.cancel();
        }
        let wants_logs =
            opening.handshake == Handshake::Initialize || frame.get(&["_meta", LOG_LEVEL_KEY]).is_some();
        let caller = Caller {
            client,
            id: frame.id().clone(),
            handshake: opening.handshake,
            wants_logs,
            cancellation: OnceLock::new(),
        };
        Request { frame, opening, caller: Arc::new(caller) }
    }

    fn cancel(&self, notice: Frame) {
        let flight = notice.cancelled_id().and_then(|id| lock(&self.in_flight.requests).remove(&id));
        if let Some(flight) = flight {
            let _ = flight.caller.cancellation.set(notice);
        }
    }

    /// The `inputSchema` of the server's tool that a request calls, if it calls one.
    pub async fn input_schema(&self, request: &Frame) -> Option<Vec<u8>> {
        view::input_schema(&self.session, request).await
    }

    /// Sends the client a frame that no request asked for, such as the refusal of a line that is no message.
    pub fn refuse(&self, refusal: Frame) {
        self.session.client.send(refusal, None);
    }

    /// Returns when every request but the subscriptions has been answered.
    pub async fn drained(&self) {
        while lock(&self.in_flight.requests).values().any(|flight| !flight.is_subscription) {
            self.in_flight.has_shrunk.notified().await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.in_flight.requests).clear();
        self.session.client.ended.cancel();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::instance::Engine;
    use crate::wire::frame::{Frame, Id};

    #[tokio::test]
    async fn a_panic_ends_its_own_session_and_no_other() {
        let engine = Engine::empty();
        let mut sessions = [(); 2].map(|()| engine.connect_to_suite());
        let mut answers = Vec::new();
        for ((connection, output), method) in sessions.iter_mut().zip(["test/panic", "ping"]) {
            connection.send(Frame::request(method, &json!({})).with_id(&Id::from(1))).await;
            answers.push(output.recv().await.map(|answer| answer.frame.value(&[])));
        }
        assert_eq!(answers, [None, Some(json!({}))]);
    }
}
