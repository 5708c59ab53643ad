//! The client's side of Streamable HTTP, in both eras.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;

use super::pending::Pending;
use super::remote::RemoteServer;
use super::response::{Body, Events, in_session, messages_of};
use super::tool_headers::ToolHeaders;
use crate::base::sync::lock;
use crate::net::fault::Fault;
use crate::net::headers::{self, HEADER_MISMATCH, JSON, PROTOCOL_VERSION, SESSION_ID};
use crate::wire::frame::{Frame, Id, Kind};
use crate::wire::json;
use crate::wire::list::List;
use crate::wire::revision::{CAPABILITIES_KEY, Handshake, INITIALIZED, VERSION_KEY, stateless_revision};

/// A call's broken stream is tried again this often: after 1, 2 and 4 s, unless the server names a pause.
const TRIES_FOR_A_CALL: u32 = 3;

pub struct Streamable {
    server: Arc<RemoteServer>,
    pending: Arc<Pending>,
    /// The session's id and revision. There are none before `initialize`, nor in the stateless era.
    session: Mutex<HeaderMap>,
    tool_headers: ToolHeaders,
}

/// Where a stream has got to, so that it can be taken up again.
#[derive(Default)]
struct StreamPosition {
    last_event: Option<HeaderValue>,
    /// The pause that the server asked for.
    retry: Option<Duration>,
    failures: u32,
}

impl StreamPosition {
    async fn pause(&self) {
        let first = self.retry.unwrap_or(Duration::from_secs(1)).max(Duration::from_millis(50));
        let longest = first.max(Duration::from_secs(30));
        tokio::time::sleep(first.saturating_mul(1 << self.failures.min(10)).min(longest)).await;
    }
}

impl Streamable {
    pub fn new(pending: Arc<Pending>) -> Self {
        let server = pending.server.clone();
        Self { server, pending, session: Mutex::default(), tool_headers: ToolHeaders::default() }
    }

    /// Opens a session. A refusal is the caller's to answer, since legacy SSE may yet work.
    pub async fn initialize(self: &Arc<Self>, request: &Frame) -> Result<(), Fault> {
        lock(&self.session).clear();
        let response = self.server.send(self.post(request)).await?;
        lock(&self.session).extend(response.headers().get(SESSION_ID).map(|id| (SESSION_ID, id.clone())));
        let body = Body::of(response).await?;
        let this = self.clone();
        let asked = request.clone();
        self.pending.spawn(request.clone(), async move { this.read_answer(&asked, body).await });
        Ok(())
    }

    pub async fn send(self: &Arc<Self>, message: Frame) {
        let this = self.clone();
        if message.kind() == Kind::Request {
            return self.pending.spawn(message.clone(), async move { this.exchange(&message).await });
        }
        // In the stateless era, the end of a request's response is its cancellation.
        if self.pending.note_cancellation(&message) && lock(&self.session).is_empty() {
            return;
        }
        match self.server.send_in_order(self.post(&message)).await.map_err(|fault| self.judge(fault)) {
            Err(expired @ Fault::SessionExpired) => self.pending.end_bridge(&expired),
            _ if message.method() == INITIALIZED => drop(tokio::spawn(async move { this.listen().await })),
            _ => {}
        }
    }

    pub async fn close(&self) {
        if lock(&self.session).contains_key(SESSION_ID) {
            let _ = self.server.send(self.request(Method::DELETE).timeout(Duration::from_secs(1))).await;
        }
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.server.client.request(method, &self.server.address.url);
        request.header(ACCEPT, "application/json, text/event-stream").headers(lock(&self.session).clone())
    }

    fn post(&self, message: &Frame) -> RequestBuilder {
        let mut extra = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(JSON))]);
        if let Some(revision) = stateless_revision(message) {
            let repeated = headers::repeated(message, &self.tool_headers.for_request(message));
            let all = repeated.into_iter().chain([(PROTOCOL_VERSION, Some(revision.into()))]);
            extra.extend(all.filter_map(|(name, value)| Some((name, headers::encode(&value?)?))));
        }
        self.request(Method::POST).headers(extra).body(message.clone().into_line())
    }

    /// Tells an expired session from other faults.
    fn judge(&self, fault: Fault) -> Fault {
        if lock(&self.session).contains_key(SESSION_ID) { in_session(fault) } else { fault }
    }

    async fn exchange(&self, request: &Frame) -> Result<(), Fault> {
        let response = self.post_request(request).await.map_err(|fault| self.judge(fault))?;
        self.read_answer(request, Body::of(response).await?).await
    }

    /// A call that is refused for its headers has not run, so it is sent again with the tool's current ones.
    async fn post_request(&self, request: &Frame) -> Result<Response, Fault> {
        let is_mismatch =
            |fault: &Fault| fault.json_rpc_error().and_then(|it| it.error_code()) == Some(HEADER_MISMATCH);
        match self.server.send(self.post(request)).await {
            Err(fault) if request.method() == "tools/call" && is_mismatch(&fault) => {
                self.learn_tools(request).await.ok_or(fault)?;
                self.server.send(self.post(request)).await
            }
            outcome => outcome,
        }
    }

    /// Lists the tools in the name of the client that made this call, and shows it nothing.
    async fn learn_tools(&self, call: &Frame) -> Option<()> {
        let [version, capabilities] = [VERSION_KEY, CAPABILITIES_KEY].map(|key| call.value(&["_meta", key]));
        let meta = json::of(&json!({ VERSION_KEY: version, CAPABILITIES_KEY: capabilities }));
        let fetch = |request: Frame| {
            let post = self.post(&request.with(&["_meta"], &meta).with_id(call.id()));
            async {
                let body = Body::of(self.server.send(post).await?).await?;
                body.result().await.map(|page| self.tool_headers.learn(page)).ok_or(Fault::Unanswered)
            }
        };
        Handshake::Stateless.all_pages(List::Tools, fetch).await.ok().map(drop)
    }

    /// Passes on what the response holds, and takes its stream up again if that breaks before the answer.
    async fn read_answer(&self, request: &Frame, body: Body) -> Result<(), Fault> {
        let mut position = StreamPosition::default();
        let mut outcome = Ok(());
        match body {
            Body::Accepted if stateless_revision(request).is_none() => return Ok(()),
            Body::Accepted => {}
            Body::Messages(messages) => messages.into_iter().for_each(|it| self.deliver(it, Some(request))),
            Body::Events(events) => outcome = self.pass_on(events, Some(request), &mut position).await,
        }
        while self.pending.is_waiting(request.id()) {
            let can_resume = position.last_event.is_some() && stateless_revision(request).is_none();
            let may_pass = outcome.as_ref().err().is_none_or(Fault::may_pass);
            if !can_resume || !may_pass || position.failures >= TRIES_FOR_A_CALL {
                return outcome.and(Err(Fault::Unanswered));
            }
            position.pause().await;
            outcome = self.resume(Some(request), &mut position).await;
        }
        Ok(())
    }

    /// Follows the session's own stream for as long as the server offers one.
    async fn listen(&self) {
        let mut position = StreamPosition::default();
        while self.resume(None, &mut position).await.err().is_none_or(|fault| fault.may_pass()) {
            position.pause().await;
        }
    }

    /// Opens a stream from where it had got to, and reads it to its end.
    async fn resume(&self, request: Option<&Frame>, position: &mut StreamPosition) -> Result<(), Fault> {
        // It counts as a failure until an event comes.
        position.failures += 1;
        let get = self.request(Method::GET);
        let get = position.last_event.iter().fold(get, |get, id| get.header("last-event-id", id));
        let response = self.server.send(get).await.map_err(|fault| self.judge(fault))?;
        let Body::Events(events) = Body::of(response).await? else { return Err(Fault::Unanswered) };
        self.pass_on(events, request, position).await
    }

    async fn pass_on(
        &self,
        mut events: Events,
        request: Option<&Frame>,
        position: &mut StreamPosition,
    ) -> Result<(), Fault> {
        while let Some(event) = events.next().await? {
            messages_of(&event).into_iter().for_each(|message| self.deliver(message, request));
            position.failures = 0;
            position.retry = event.retry.map(Duration::from_millis).or(position.retry);
            if let Some(id) = event.id {
                position.last_event = HeaderValue::try_from(id).ok().filter(|id| !id.is_empty());
            }
        }
        Ok(())
    }

    /// `request` is the one in whose response the message came.
    fn deliver(&self, mut message: Frame, request: Option<&Frame>) {
        match (request, message.kind()) {
            // A server that refuses a request before it has read the id sends none.
            (Some(request), Kind::Error) if *message.id() == Id::NULL => {
                message = message.with_id(request.id())
            }
            (Some(request), Kind::Result) if request.method() == "initialize" => {
                let revision = message.text(&["protocolVersion"]).and_then(|text| text.try_into().ok());
                lock(&self.session).extend(revision.map(|it: HeaderValue| (PROTOCOL_VERSION, it)));
            }
            (Some(request), Kind::Result)
                if request.method() == "tools/list" && stateless_revision(request).is_some() =>
            {
                message = self.tool_headers.learn(message);
            }
            _ => {}
        }
        self.pending.deliver(message);
    }
}
