//! The listener's responses: a refusal, one message as JSON, or a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::StatusCode;

use crate::net::headers::{EVENT_STREAM, JSON};
use crate::wire::frame::{Frame, INVALID_REQUEST, Id};

/// A quiet stream gets a comment this often, so that proxies keep it and a client that has gone is noticed.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// An HTTP error, with a JSON-RPC error as its body.
pub struct Refusal(pub StatusCode, pub Frame);

impl Refusal {
    pub fn new(status: StatusCode, why: &str) -> Self {
        Self(status, Frame::error(INVALID_REQUEST, why))
    }

    pub fn bad_request(code: i32, why: &str) -> Self {
        Self(StatusCode::BAD_REQUEST, Frame::error(code, why))
    }

    pub fn answering(self, id: &Id) -> Self {
        Self(self.0, self.1.with_id(id))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json(self.0, self.1)
    }
}

pub fn json(status: StatusCode, message: Frame) -> Response {
    (status, [("content-type", JSON)], message.into_line()).into_response()
}

#[derive(Clone)]
pub struct Event {
    /// What a client names in `Last-Event-ID` to go on after this event.
    pub id: Option<String>,
    /// An event without a message only gives the client an id.
    pub message: Option<Frame>,
}

impl Event {
    /// The message is a chunk of its own, so that a large one is not copied.
    fn into_chunks(self) -> [Bytes; 3] {
        let id = self.id.map(|id| format!("id: {id}\n")).unwrap_or_default();
        let mut line = self.message.map_or(Bytes::from_static(b"\n"), Frame::into_line);
        // A carriage return between JSON's tokens would end the event's line.
        if memchr::memchr(b'\r', &line).is_some() {
            line = line.iter().map(|&byte| if byte == b'\r' { b' ' } else { byte }).collect();
        }
        [format!("{id}data: ").into(), line, Bytes::from_static(b"\n")]
    }
}

/// `events` is read only as fast as the client reads, and is dropped when the client goes.
pub fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let comment = || Bytes::from_static(b":\n\n");
    let chunks = stream::unfold(events.boxed(), move |mut events| async move {
        let chunks = match tokio::time::timeout(KEEP_ALIVE, events.next()).await {
            Ok(event) => event?.into_chunks().to_vec(),
            Err(_) => vec![comment()],
        };
        Some((stream::iter(chunks), events))
    });
    // Some clients and proxies hold the headers back until the body starts.
    let chunks = stream::iter([comment()]).chain(chunks.flatten());
    let headers =
        [("content-type", EVENT_STREAM), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(chunks.map(Ok::<_, Infallible>))).into_response()
}
