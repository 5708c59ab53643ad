//! A client of the handshake era, from its `initialize` until it deletes its session or stays away.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use http::StatusCode;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::reply::{self, Refusal};
use super::streams::{Streams, opening_event};
use crate::base::sync::lock;
use crate::engine::session::client::{Outgoing, Output};
use crate::engine::session::connection::Connection;
use crate::wire::frame::{Frame, Kind};

/// A session ends when it has had no request and no open response for this long.
const IDLE_LIFE: Duration = Duration::from_hours(1);
const TIDY_EVERY: Duration = Duration::from_mins(1);
/// An answer that comes within this time is sent as plain JSON. A slower one gets a stream, which can be resumed.
const QUICK: Duration = Duration::from_secs(1);
/// A response that takes nothing for this long is cut, since it holds up the session's other responses.
const STALLED_AFTER: Duration = Duration::from_secs(30);

pub struct Session {
    /// The server or group in the path at which it was opened. It cannot be used at another path.
    pub name: Option<String>,
    pub ended: CancellationToken,
    connection: Connection,
    streams: Mutex<Streams>,
    last_active: Mutex<Instant>,
}

impl Session {
    pub fn new(name: Option<String>, connection: Connection) -> Arc<Self> {
        let ended = CancellationToken::new();
        let streams = Mutex::default();
        let last_active = Instant::now().into();
        Arc::new(Self { name, ended, connection, streams, last_active })
    }

    /// Passes the engine's messages on to the client's responses, until the session ends for any reason.
    pub async fn run(&self, output: Output) {
        tokio::select! {
            () = self.ended.cancelled() => {}
            () = self.pass_on(output) => {}
            () = self.expire() => {}
        }
        self.ended.cancel();
    }

    /// While it waits for a slow response it reads no output, so the engine sees that this client is behind.
    async fn pass_on(&self, mut output: Output) {
        while let Some(Outgoing { frame, about }) = output.recv().await {
            let Some((outlet, event)) = lock(&self.streams).route(frame, about.as_ref()) else { continue };
            let writing = outlet.cut.run_until_cancelled(outlet.events.send(event));
            if tokio::time::timeout(STALLED_AFTER, writing).await.is_err() {
                outlet.cut.cancel();
            }
        }
    }

    async fn expire(&self) {
        while self.idle_time().is_none_or(|idle| idle < IDLE_LIFE) {
            tokio::time::sleep(TIDY_EVERY).await;
            lock(&self.streams).forget_old(Instant::now());
        }
    }

    /// It is `None` while a response is open.
    pub fn idle_time(&self) -> Option<Duration> {
        if lock(&self.streams).has_open_response() {
            self.note_activity();
            return None;
        }
        Some(lock(&self.last_active).elapsed())
    }

    fn note_activity(&self) {
        *lock(&self.last_active) = Instant::now();
    }

    /// The response to a POST. `takes_empty_event` says that the client's revision allows an event with no data.
    pub async fn post(
        self: &Arc<Self>,
        messages: Vec<Frame>,
        takes_empty_event: bool,
    ) -> Result<Response, Refusal> {
        self.note_activity();
        let requests = messages.iter().filter(|message| message.kind() == Kind::Request);
        let ids: Vec<_> = requests.map(|request| request.id().clone()).collect();
        let opened = (!ids.is_empty()).then(|| lock(&self.streams).open(&ids)).transpose()?;
        // In a task of its own, so that each request that is noted as waiting is sent, even if the client goes.
        let sending = tokio::spawn(self.clone().send(messages));
        let Some((stream, events)) = opened else {
            let _ = sending.await;
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        let mut events = events.take_until(self.ended.clone().cancelled_owned()).fuse().boxed();
        let first = tokio::time::timeout(QUICK, events.next()).await.ok().flatten();
        match first.as_ref().and_then(|event| event.message.clone()) {
            Some(answer) if ids.len() == 1 && answer.is_answer() => {
                lock(&self.streams).forget(stream);
                Ok(reply::json(StatusCode::OK, answer))
            }
            _ => {
                let first = first.or_else(|| takes_empty_event.then(|| opening_event(stream)));
                Ok(reply::event_stream(stream::iter(first).chain(events)))
            }
        }
    }

    async fn send(self: Arc<Self>, messages: Vec<Frame>) {
        for message in messages {
            if let Some(id) = message.cancelled_id() {
                lock(&self.streams).cancel(&id);
            }
            self.ended.run_until_cancelled(self.connection.send(message)).await;
        }
    }

    pub fn get(&self, last_event: Option<&str>) -> Result<Response, Refusal> {
        self.note_activity();
        let events = lock(&self.streams).resume(last_event)?;
        Ok(reply::event_stream(events.take_until(self.ended.clone().cancelled_owned())))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{Instant, timeout};

    use super::Session;
    use crate::engine::instance::Engine;

    #[tokio::test(start_paused = true)]
    async fn a_session_that_is_not_used_ends_after_an_hour() {
        let (connection, output) = Engine::empty().connect_to_suite();
        let session = Session::new(None, connection);
        let began = Instant::now();
        session.run(output).await;
        assert_eq!(began.elapsed(), Duration::from_hours(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_session_with_an_open_response_does_not_end() {
        let (connection, output) = Engine::empty().connect_to_suite();
        let session = Session::new(None, connection);
        let _response = session.get(None).ok().unwrap();
        assert!(timeout(Duration::from_hours(24), session.run(output)).await.is_err());
    }
}
