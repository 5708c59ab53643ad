//! Which of a session's HTTP responses each message goes to, and what is kept for a client that reconnects.
//!
//! Each POST of requests has a stream, which ends with their last answer. The session has one stream more,
//! for messages that belong to no request. A stream outlives a broken response: a GET can take it up again.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::reply::{Event, Refusal};
use crate::wire::frame::{Frame, Id};

pub type StreamId = u64;
const OWN_STREAM: StreamId = 0;

const REQUEST_LIMIT: usize = 1024;
/// The bounds on what is kept for replay. The newest message is kept whatever its size.
const KEPT_BYTES: usize = 8 << 20;
const KEPT_MESSAGES: usize = 1024;
const KEPT_FOR: Duration = Duration::from_mins(2);

/// The writing end of an open response.
#[derive(Clone)]
pub struct Outlet {
    pub events: mpsc::Sender<Event>,
    /// Cancelling it ends the response at once.
    pub cut: CancellationToken,
}

impl Outlet {
    fn is_open(&self) -> bool {
        !self.events.is_closed() && !self.cut.is_cancelled()
    }
}

struct KeptMessage {
    number: u64,
    /// It is `None` while the message has found no open response.
    stream: Option<StreamId>,
    message: Frame,
    since: Instant,
}

impl KeptMessage {
    fn event(&self) -> Event {
        let id = self.stream.map(|stream| format!("{stream}-{}", self.number));
        Event { id, message: Some(self.message.clone()) }
    }
}

#[derive(Default)]
pub struct Streams {
    /// The requests that wait for an answer.
    requests: HashMap<Id, StreamId>,
    outlets: HashMap<StreamId, Outlet>,
    kept: VecDeque<KeptMessage>,
    /// Streams and events take their numbers from it.
    count: u64,
}

impl Streams {
    /// A new stream for the answers to these requests.
    pub fn open(&mut self, ids: &[Id]) -> Result<(StreamId, impl Stream<Item = Event> + use<>), Refusal> {
        if self.requests.len() + ids.len() > REQUEST_LIMIT {
            let why = format!("at most {REQUEST_LIMIT} requests may wait for an answer at once");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, &why));
        }
        if (0..ids.len()).any(|at| self.requests.contains_key(&ids[at]) || ids[..at].contains(&ids[at])) {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "a request with this id is still in flight"));
        }
        self.count += 1;
        let stream = self.count;
        self.requests.extend(ids.iter().map(|id| (id.clone(), stream)));
        Ok((stream, self.attach(stream, u64::MAX)))
    }

    /// The response to a GET: the rest of the stream that had `last_event`, or else the session's own.
    pub fn resume(&mut self, last_event: Option<&str>) -> Result<impl Stream<Item = Event> + use<>, Refusal> {
        let gone = || Refusal::new(StatusCode::GONE, "there is nothing more after this Last-Event-ID");
        let parse = |id: &str| id.split_once('-').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let (stream, after) = last_event.map_or(Some((OWN_STREAM, u64::MAX)), parse).ok_or_else(gone)?;
        let has_more = self.kept.iter().any(|kept| kept.stream == Some(stream) && kept.number > after);
        if !has_more && !self.goes_on(stream) {
            return Err(gone());
        }
        Ok(self.attach(stream, after))
    }

    /// Gives the stream a new response in the place of any other. It starts with the stream's events after
    /// that number, and with the messages that had found no response.
    fn attach(&mut self, stream: StreamId, after: u64) -> impl Stream<Item = Event> + use<> {
        let is_due =
            |kept: &&mut KeptMessage| kept.stream.is_none_or(|it| it == stream && kept.number > after);
        let due = self.kept.iter_mut().filter(is_due).map(|kept| {
            kept.stream = Some(stream);
            kept.event()
        });
        let due: Vec<_> = due.collect();
        let (events, mut receiver) = mpsc::channel(1);
        let cut = CancellationToken::new();
        if let Some(old) = self.outlets.insert(stream, Outlet { events, cut: cut.clone() }) {
            old.cut.cancel();
        }
        self.close_if_done(stream);
        let live = stream::poll_fn(move |context| receiver.poll_recv(context));
        stream::iter(due).chain(live).take_until(cut.cancelled_owned())
    }

    /// Files a message for the client, and says where to write it. `about` is the request that it belongs to.
    pub fn route(&mut self, message: Frame, about: Option<&Id>) -> Option<(Outlet, Event)> {
        let stream = if message.is_answer() {
            Some(self.requests.remove(message.id())?)
        } else {
            about.and_then(|id| self.requests.get(id).copied()).or_else(|| self.any_open())
        };
        self.count += 1;
        let kept = KeptMessage { number: self.count, stream, message, since: Instant::now() };
        let event = kept.event();
        self.kept.push_back(kept);
        while self.kept.len() > KEPT_MESSAGES || (self.kept.len() > 1 && self.kept_bytes() > KEPT_BYTES) {
            self.kept.pop_front();
        }
        let outlet = self.outlets.get(&stream?).cloned();
        self.close_if_done(stream?);
        outlet.map(|outlet| (outlet, event))
    }

    /// The session's own stream if it is open. A client need not open it, so else the oldest open one.
    fn any_open(&self) -> Option<StreamId> {
        self.outlets.iter().filter(|(_, outlet)| outlet.is_open()).map(|(stream, _)| *stream).min()
    }

    /// A cancelled request gets no answer, so its stream must not wait for one.
    pub fn cancel(&mut self, id: &Id) {
        if let Some(stream) = self.requests.remove(id) {
            self.close_if_done(stream);
        }
    }

    fn goes_on(&self, stream: StreamId) -> bool {
        stream == OWN_STREAM || self.requests.values().any(|other| *other == stream)
    }

    fn close_if_done(&mut self, stream: StreamId) {
        if !self.goes_on(stream) {
            self.outlets.remove(&stream);
        }
    }

    pub fn has_open_response(&self) -> bool {
        self.any_open().is_some()
    }

    fn kept_bytes(&self) -> usize {
        self.kept.iter().map(|kept| kept.message.size()).sum()
    }

    /// Drops the events of a stream that was sent as plain JSON, which has no ids to resume from.
    pub fn forget(&mut self, stream: StreamId) {
        self.kept.retain(|kept| kept.stream != Some(stream));
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.kept.retain(|kept| now.duration_since(kept.since) < KEPT_FOR);
    }
}

/// An event with no message, which lets a client resume a stream that breaks before its first message.
pub fn opening_event(stream: StreamId) -> Event {
    Event { id: Some(format!("{stream}-0")), message: None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Frame, Instant, KEPT_BYTES, KEPT_FOR, KEPT_MESSAGES, Streams};

    #[test]
    fn what_is_kept_for_a_client_that_is_away_is_bounded_in_size_number_and_age() {
        let mut streams = Streams::default();
        for size in [100_000, 1] {
            let note = Frame::notification("note", &json!({ "text": "x".repeat(size) }));
            for _ in 0..2 * KEPT_MESSAGES {
                assert!(streams.route(note.clone(), None).is_none());
                assert!(streams.kept_bytes() <= KEPT_BYTES && streams.kept.len() <= KEPT_MESSAGES);
            }
        }
        assert_eq!(streams.kept.len(), KEPT_MESSAGES);
        streams.forget_old(Instant::now() + KEPT_FOR);
        assert_eq!((streams.kept.len(), streams.kept_bytes()), (0, 0));
    }
}
