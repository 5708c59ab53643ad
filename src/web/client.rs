//! An MCP client of one server in the console's own engine.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::engine::session::client::Output;
use crate::engine::session::connection::Connection;
use crate::wire::frame::{Frame, INTERNAL_ERROR, Id, Kind};
use crate::wire::list::{List, MOST_PAGES};
use crate::wire::revision::{Handshake, INITIALIZED, OpeningRequest};

type Waiting = Arc<Mutex<HashMap<Id, mpsc::UnboundedSender<Frame>>>>;

pub struct Client {
    connection: Arc<Connection>,
    waiting: Waiting,
    request_count: AtomicU64,
    _reading: AbortOnDropHandle<()>,
}

impl Client {
    pub fn new((connection, mut output): (Connection, Output)) -> Self {
        let (connection, waiting) = (Arc::new(connection), Waiting::default());
        let (replying, answering) = (connection.clone(), waiting.clone());
        let reading = tokio::spawn(async move {
            while let Some(frame) = output.recv().await.map(|outgoing| outgoing.frame) {
                match frame.kind() {
                    // The console offers no roots, sampling or elicitation.
                    Kind::Request => replying.send(Frame::method_not_found().with_id(frame.id())).await,
                    Kind::Notification => {
                        let token = frame.get(&["progressToken"]).map(Id::read);
                        let _ = token.and_then(|token| Some(lock(&answering).get(&token)?.send(frame)));
                    }
                    Kind::Result | Kind::Error => {
                        let asker = lock(&answering).remove(frame.id());
                        let _ = asker.map(|asker| asker.send(frame));
                    }
                }
            }
            lock(&answering).clear();
        });
        Self {
            connection,
            waiting,
            request_count: AtomicU64::new(0),
            _reading: AbortOnDropHandle::new(reading),
        }
    }

    /// This starts the server only if its lists are not cached.
    pub async fn open(&self) -> Result<()> {
        succeeded(self.request(OpeningRequest::own(json!({})).to_frame(), None).await)?;
        self.connection.send(Frame::notification(INITIALIZED, &json!({}))).await;
        Ok(())
    }

    /// Dropping the future cancels the request. `on_progress` gets each of the server's notices about it.
    pub async fn request(&self, mut request: Frame, on_progress: Option<&(dyn Fn(&Frame) + Sync)>) -> Frame {
        let (id, (sender, mut frames)) =
            (Id::from(self.request_count.fetch_add(1, Ordering::Relaxed)), mpsc::unbounded_channel());
        if on_progress.is_some() {
            request = request.with(&["_meta", "progressToken"], id.as_json());
        }
        lock(&self.waiting).insert(id.clone(), sender);
        let _cancel = scopeguard::guard((), |()| {
            if lock(&self.waiting).remove(&id).is_some() {
                let notice = Frame::cancellation(&id);
                let connection = self.connection.clone();
                tokio::spawn(async move { connection.send(notice).await });
            }
        });
        self.connection.send(request.with_id(&id)).await;
        while let Some(frame) = frames.recv().await {
            if frame.kind() != Kind::Notification {
                return frame;
            }
            on_progress.inspect(|report| report(&frame));
        }
        Frame::error(INTERNAL_ERROR, "the connection to the server has ended")
    }

    /// The JSON of each item on all of a list's pages.
    pub async fn list(&self, list: List) -> Result<Vec<Vec<u8>>> {
        let (mut items, mut cursor) = (Vec::new(), Value::Null);
        for _ in 0..MOST_PAGES {
            let page = succeeded(self.request(list.request(&cursor), None).await)?;
            let objects = list.items(&page).into_iter().filter(|item| item.starts_with(b"{"));
            items.extend(objects.map(<[u8]>::to_vec));
            let Some(next) = Handshake::Initialize.next_cursor(&page, &cursor) else { break };
            cursor = next;
        }
        Ok(items)
    }
}

fn succeeded(answer: Frame) -> Result<Frame> {
    if !answer.is_error() {
        return Ok(answer);
    }
    let message = answer.text(&["message"]).unwrap_or_default();
    let mut lines = message.lines();
    Err(Problem::new(lines.next().unwrap_or("the server answered with an error")).help_lines(lines))
}
