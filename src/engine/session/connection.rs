//! Receives a client's frames. Each request becomes a task, so a slow server delays only its own calls.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::client::{Caller, NamedSession, Output};
use super::start_report::StartReport;
use super::{Session, View, view};
use crate::base::sync::lock;
use crate::wire::frame::{CANCELLED, Frame, INTERNAL_ERROR, INVALID_REQUEST, Id, Kind};
use crate::wire::json;
use crate::wire::revision::{INITIALIZED, LISTEN};
use crate::wire::transport::{OVER_THE_LIMIT, Reader, Writer};

/// A session's unanswered requests may have this many KiB together. Then the client has to wait.
const ROOM_KIB: u32 = 256 << 10;
/// What even the smallest request counts for.
const LEAST_KIB: u32 = 16;
/// While the client waits it is not read, so neither its cancellations nor its departure would be seen. If no
/// room comes within this time, its requests are refused instead.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
const NO_ROOM: &str =
    "this request was not sent, because too many are unanswered; the limit is 16,384, or 256 MiB";

/// How long answers are still passed on after a client has closed its side.
const LAST_ANSWERS_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it ends the session, and cancels its requests.
pub struct Connection {
    pub start_report: Option<Arc<StartReport>>,
    session: Arc<Session>,
    room: Arc<Semaphore>,
    /// The last frame found no room, so the next does not wait for any.
    is_stalled: AtomicBool,
    in_flight: Arc<Mutex<HashMap<Id, RequestInFlight>>>,
    /// The tasks of the requests that are due to be answered, which a subscription never is.
    answering: TaskTracker,
}

struct RequestInFlight {
    caller: Arc<Caller>,
    task: AbortOnDropHandle<()>,
}

impl Connection {
    pub fn new(session: Arc<Session>) -> Self {
        let room = Arc::new(Semaphore::new(ROOM_KIB as usize));
        Self {
            start_report: None,
            session,
            room,
            is_stalled: AtomicBool::new(false),
            in_flight: Arc::default(),
            answering: TaskTracker::new(),
        }
    }

    pub fn name_session(&self, session: NamedSession) {
        let _ = self.session.client.named_session.set(session);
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
        let request = session.request_of(frame);
        let caller = request.caller.clone();
        let is_subscription = request.frame.method() == LISTEN;
        let in_flight = self.in_flight.clone();
        let start_report = self.start_report.clone();
        let work = async move {
            // A bug of ours ends this session, and no other.
            let client = scopeguard::guard_on_unwind(session.client.clone(), |client| client.ended.cancel());
            let answer = match start_report.filter(|report| !report.is_sent()) {
                Some(report) => Box::pin(report.answer(&session, &request)).await,
                None => view::answer(&session, &request).await,
            };
            let id = &request.caller.id;
            client.send(answer.with_id(id), Some(id.clone()));
            if let Entry::Occupied(own) = lock(&in_flight).entry(id.clone())
                && Arc::ptr_eq(&own.get().caller, &request.caller)
            {
                own.remove();
            }
            drop(room);
        };
        let task = if is_subscription { tokio::spawn(work) } else { self.answering.spawn(work) };
        let flight = RequestInFlight { caller: caller.clone(), task: AbortOnDropHandle::new(task) };
        if let Some(earlier) = lock(&self.in_flight).insert(caller.id.clone(), flight) {
            // The client has used an id twice. Both requests are answered, and only the later can be cancelled.
            earlier.task.detach();
        }
    }

    fn cancel(&self, notice: Frame) {
        let flight = notice.cancelled_id().and_then(|id| lock(&self.in_flight).remove(&id));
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

    /// Passes frames both ways until the client goes.
    pub async fn carry(self, mut output: Output, reader: Reader, mut writer: Writer) {
        let writing = async move {
            while let Some(outgoing) = output.recv().await
                && writer.frame(outgoing.frame).await.is_ok()
            {}
        };
        // As tasks, each is woken alone, and at once.
        let tasks = [tokio::spawn(self.read(reader)), tokio::spawn(writing)];
        let _ = futures::future::select_all(tasks.map(AbortOnDropHandle::new)).await;
    }

    async fn read(self, mut reader: Reader) {
        while let Some(line) = reader.line().await {
            let Ok(line) = line else {
                self.refuse(Frame::error(INVALID_REQUEST, OVER_THE_LIMIT));
                continue;
            };
            let frames = Frame::read_all(line.clone());
            if frames.is_empty() && !line.trim_ascii().is_empty() {
                let id = json::get(&line, &["id"]).map_or(Id::NULL, Id::read);
                self.refuse(Frame::error(INVALID_REQUEST, "Invalid request").with_id(&id));
            }
            for frame in frames {
                self.send(frame).await;
            }
        }
        // A client may still read answers after closing its side. mcpsel's own clients of a host or a hub do not.
        if self.session.view != View::Shared && self.session.client.named_session.get().is_none() {
            self.answering.close();
            let _ = tokio::time::timeout(LAST_ANSWERS_TIMEOUT, self.answering.wait()).await;
        }
        drop(self);
        // The client may have gone without reading what is left.
        tokio::time::sleep(LAST_ANSWERS_TIMEOUT).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.in_flight).clear();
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
