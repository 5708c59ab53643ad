//! One of the hub's sessions on the machine. It outlives a lost link, so that its server keeps its state.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{RwLock, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::base::sync::lock;
use crate::engine::session::client::Output;
use crate::engine::session::connection::Connection;
use crate::hub::messages::{OpenOutcome, SESSION_OUTLASTS_LINK};
use crate::wire::frame::{CANCELLED, Frame, INTERNAL_ERROR, INVALID_PARAMS, Id, Kind};
use crate::wire::json::{self, Scanner};
use crate::wire::list::List;
use crate::wire::revision::{LISTEN, is_opening};
use crate::wire::transport::{Reader, Writer};

/// Both the end of a link and the hub's own close end a stream. The first is known within this time.
const TIME_TO_TELL: Duration = Duration::from_millis(200);
/// The hub may notice a dead link this much later than we do.
const HUBS_DELAY: Duration = Duration::from_secs(30);

pub struct Stream {
    pub reader: Reader,
    pub writer: Writer,
    pub link_ended: CancellationToken,
}

/// Each of a machine's sessions holds this for reading from the end of a stream until it knows whether the hub has
/// closed it. A session that opens waits for them, so that the server of one that is over ends before its own starts.
pub type ClosingSessions = Arc<RwLock<()>>;

pub struct Session {
    closing: ClosingSessions,
    connection: Connection,
    /// The requests that the hub waits for. A subscription is not among them, since it outlives a link.
    in_flight: Mutex<HashSet<Id>>,
    /// The server's requests that the hub was sent. It may answer no other, least of all one for roots.
    questions: Mutex<HashSet<Id>>,
}

impl Session {
    /// Serves each stream in turn, until the hub closes one or stays away.
    pub async fn run(
        (connection, mut output): (Connection, Output),
        mut streams: mpsc::Receiver<Stream>,
        closing: ClosingSessions,
    ) {
        let session = Self {
            closing: closing.clone(),
            connection,
            in_flight: Mutex::default(),
            questions: Mutex::default(),
        };
        let mut missed = Missed::new();
        loop {
            let next = tokio::select! {
                biased;
                next = timeout(SESSION_OUTLASTS_LINK + HUBS_DELAY, streams.recv()) => next.ok().flatten(),
                () = session.discard(&mut output, &mut missed) => None,
            };
            let Some(Stream { reader, writer, link_ended }) = next else { return };
            tokio::select! {
                () = link_ended.cancelled() => {}
                () = session.take_input(reader) => {}
                _ = session.give_output(writer, &mut output, std::mem::take(&mut missed)) => {}
            }
            let _closing = closing.read().await;
            session.cancel_requests().await;
            if timeout(TIME_TO_TELL, link_ended.cancelled()).await.is_err() {
                return drop(session);
            }
        }
    }

    async fn take_input(&self, mut reader: Reader) {
        while let Some(Ok(line)) = reader.line().await {
            for frame in Frame::read_all(line) {
                if frame.is_answer() && !lock(&self.questions).remove(frame.id()) {
                    continue;
                }
                if frame.kind() == Kind::Request && frame.repeats("inputResponses") {
                    let refusal = Frame::error(INVALID_PARAMS, "`inputResponses` is given twice");
                    self.connection.refuse(refusal.with_id(frame.id()));
                    continue;
                }
                if is_opening(frame.method()) {
                    drop(self.closing.write().await);
                }
                if frame.kind() == Kind::Request && frame.method() != LISTEN {
                    lock(&self.in_flight).insert(frame.id().clone());
                } else if let Some(id) = frame.cancelled_id() {
                    lock(&self.in_flight).remove(&id);
                }
                self.connection.send(without_roots(frame)).await;
            }
        }
    }

    async fn give_output(&self, mut writer: Writer, output: &mut Output, missed: Missed) -> Option<()> {
        writer.record(&OpenOutcome::Ready).await.ok()?;
        for notice in missed.into_values() {
            writer.frame(notice).await.ok()?;
        }
        loop {
            let frame = output.recv().await?.frame;
            if is_for_roots(&frame) {
                self.connection.send(no_roots().with_id(frame.id())).await;
                continue;
            }
            if frame.is_answer() {
                lock(&self.in_flight).remove(frame.id());
            } else if frame.kind() == Kind::Request {
                lock(&self.questions).insert(frame.id().clone());
            } else if let Some(id) = frame.cancelled_id() {
                lock(&self.questions).remove(&id);
            }
            writer.frame(frame).await.ok()?;
        }
    }

    /// The hub has failed these requests, so nobody wants their work any more.
    async fn cancel_requests(&self) {
        let ids = std::mem::take(&mut *lock(&self.in_flight));
        for id in ids {
            let notice = Frame::notification(CANCELLED, &json!({ "reason": "the link to the hub was lost" }));
            self.connection.send(notice.with(&["requestId"], id.as_json())).await;
        }
    }

    /// Takes the output while there is no stream. A late answer must not pass for that of a later request.
    async fn discard(&self, output: &mut Output, missed: &mut Missed) {
        while let Some(frame) = output.recv().await.map(|outgoing| outgoing.frame) {
            if let Some(list) = List::changed_by(frame.method()) {
                missed.insert(list, frame);
            } else if frame.kind() == Kind::Request {
                let offline = || Frame::error(INTERNAL_ERROR, "the link to the hub is down");
                let answer = if is_for_roots(&frame) { no_roots() } else { offline() };
                self.connection.send(answer.with_id(frame.id())).await;
            }
        }
    }
}

/// The last notice of each list's change that the hub has not had.
type Missed = BTreeMap<List, Frame>;

fn is_for_roots(frame: &Frame) -> bool {
    frame.kind() == Kind::Request && frame.method() == "roots/list"
}

/// A client's roots are folders of another machine. A server such as `filesystem` puts them in the place of
/// the folders that it was given, so with them the hub could choose what it may read here.
fn no_roots() -> Frame {
    Frame::result(&json!({ "roots": [] }))
}

/// The same for the stateless era, where roots come with a request.
fn without_roots(request: Frame) -> Frame {
    let Some(given) = request.get(&["inputResponses"]).map(<[u8]>::to_vec) else { return request };
    let mut kept = b"{}".to_vec();
    for member in Scanner::new(&given).members().unwrap_or_default() {
        let key = json::text(&given[member.key]).unwrap_or_default();
        let value = &given[member.value];
        let fields = Scanner::new(value).members().unwrap_or_default();
        let has_roots = fields.iter().any(|field| field.is_named(value, "roots"));
        kept = json::with(&kept, &[&key], Some(if has_roots { br#"{"roots":[]}"# } else { value }));
    }
    request.with(&["inputResponses"], &kept)
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::engine::instance::Engine;

    #[tokio::test(start_paused = true)]
    async fn a_session_without_a_stream_lasts_longer_than_the_hub_waits_for_it() {
        let (_hub, streams) = mpsc::channel(1);
        let began = Instant::now();
        Session::run(Engine::empty().connect_to_suite(), streams, ClosingSessions::default()).await;
        assert_eq!(began.elapsed(), Duration::from_secs(150));
    }
}
