//! mcpsel as an MCP client of one server in its own process, for the console and for probes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::json;
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;

use super::session::client::{Outgoing, Output};
use super::session::{Request, Session, view};
use crate::base::problem::{Problem, Result};
use crate::wire::frame::{Frame, Id, Kind};
use crate::wire::list::List;
use crate::wire::revision::{Handshake, OpeningRequest};

/// It has at most one root, and refuses a server's other requests. Dropping a request's future cancels the request.
pub struct LocalClient {
    pub session: Arc<Session>,
    request_count: AtomicU64,
    notifications: broadcast::Sender<Frame>,
    _reading: AbortOnDropHandle<()>,
}

impl LocalClient {
    pub fn new((session, mut output): (Arc<Session>, Output), root: Option<&Path>) -> Self {
        let uri = root.and_then(|folder| url::Url::from_file_path(folder).ok());
        let roots = Vec::from_iter(uri.map(|uri| json!({ "uri": uri.as_str() })));
        let client = session.client.clone();
        client.note_handshake();
        client.ready.cancel();
        let notifications = broadcast::Sender::new(16);
        let passing_on = notifications.clone();
        let reading = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Outgoing { frame, .. }) = output.recv().await {
                let answer = match (frame.kind(), frame.method()) {
                    (Kind::Request, "roots/list") => Frame::result(&json!({ "roots": roots })),
                    (Kind::Request, _) => Frame::method_not_found(),
                    _ => {
                        let _ = passing_on.send(frame);
                        continue;
                    }
                };
                client.answered(answer.with_id(frame.id()));
            }
        }));
        Self { session, request_count: AtomicU64::new(1), notifications, _reading: reading }
    }

    /// The server's notifications from now on.
    pub fn notifications(&self) -> broadcast::Receiver<Frame> {
        self.notifications.subscribe()
    }

    /// The frame as this client's next request.
    pub fn request_of(&self, frame: Frame) -> Request {
        self.session.request_of(frame.with_id(&Id::from(self.request_count.fetch_add(1, Ordering::Relaxed))))
    }

    /// This starts the server only if its lists are not cached.
    pub async fn open(&self) -> Result<()> {
        self.result_of(OpeningRequest::own(json!({})).to_frame()).await.map(drop)
    }

    /// The answer, which may be an error. `on_progress` gets each of the server's notices about the request.
    pub async fn send(&self, frame: Frame, on_progress: impl Fn(&Frame)) -> Frame {
        let mut request = self.request_of(frame);
        let token = request.caller.id.as_json();
        request.frame = request.frame.with(&["_meta", "progressToken"], token);
        let mut notifications = self.notifications.subscribe();
        let reporting = async {
            loop {
                let notice = notifications.recv().await.ok();
                notice.filter(|notice| notice.get(&["progressToken"]) == Some(token)).inspect(&on_progress);
            }
        };
        tokio::select! { biased; never = reporting => never, answer = view::answer(&self.session, &request) => answer }
    }

    /// The JSON of each item on all of a list's pages.
    pub async fn list(&self, list: List) -> Result<Vec<Vec<u8>>> {
        let pages = Handshake::Initialize.all_pages(list, |request| self.result_of(request)).await?;
        let items = pages.iter().flat_map(|(_, page)| list.items(page));
        Ok(items.filter(|item| item.starts_with(b"{")).map(<[u8]>::to_vec).collect())
    }

    async fn result_of(&self, frame: Frame) -> Result<Frame> {
        let answer = view::answer(&self.session, &self.request_of(frame)).await;
        if answer.is_error() {
            let message = answer.text(&["message"]).filter(|message| !message.is_empty());
            return Err(Problem::of_lines(message.as_deref().unwrap_or("the server answered with an error")));
        }
        Ok(answer)
    }
}
