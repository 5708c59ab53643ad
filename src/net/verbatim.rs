//! The HTTP side of rmcp's Streamable HTTP transport, with each message's own bytes.
//!
//! rmcp keeps the session, the protocol's headers and resumption, but its types drop the fields that they
//! do not know. So it is shown a typed copy, or a stand-in, and the message itself goes round it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ClientResult, CustomResult, GetExtensions, JsonRpcMessage,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_LAST_EVENT_ID, HEADER_SESSION_ID, JSON_MIME_TYPE,
};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sse_stream_of_rmcp::Sse;

use super::http::{self, Events, Fault, Sender};
use crate::base::sync::lock;
use crate::wire::lines::{line_of, write_out};
use crate::wire::message::{Message, Outcome, Reply, tree};
use crate::wire::{INVALID_PARAMS, name_of};

pub type Error = StreamableHttpError<Fault>;
/// After this one, rmcp does not try a stream again.
const FINAL: Error = Error::ServerDoesNotSupportSse;

type Headers = HashMap<HeaderName, HeaderValue>;

/// Rides along with the typed copy of a message.
#[derive(Clone)]
struct Original(Bytes);

/// A client's message as rmcp takes it.
pub fn outgoing(line: Vec<u8>) -> Option<ClientJsonRpcMessage> {
    let mut whole = tree(&line);
    let mut message = ClientJsonRpcMessage::deserialize(&whole).ok()?;
    let original = Original(line.into());
    match &mut message {
        JsonRpcMessage::Request(typed) => drop(typed.request.extensions_mut().insert(original)),
        JsonRpcMessage::Notification(typed) => drop(typed.notification.extensions_mut().insert(original)),
        JsonRpcMessage::Response(typed) => {
            typed.result = ClientResult::CustomResult(CustomResult(whole["result"].take()));
        }
        JsonRpcMessage::Error(_) => {}
    }
    Some(message)
}

fn bytes_of(message: &ClientJsonRpcMessage) -> Bytes {
    let original: Option<&Original> = match message {
        JsonRpcMessage::Request(typed) => typed.request.extensions().get(),
        JsonRpcMessage::Notification(typed) => typed.notification.extensions().get(),
        _ => None,
    };
    original.map_or_else(|| line_of(message).into(), |original| original.0.clone())
}

/// The session's own stream is tried again for good. A call's is tried after 1, 2 and 4 s, and then it fails.
const TRIES_FOR_A_CALL: u8 = 3;

#[derive(Default)]
struct Resuming {
    /// The last event of the session's own stream.
    standalone: Option<String>,
    /// The failed tries for calls' streams, by their last events.
    failures: HashMap<String, u8>,
}

#[derive(Clone)]
pub struct Verbatim {
    sender: Arc<Sender>,
    /// The answers whose stand-ins are on their way through rmcp.
    answers: Arc<Mutex<HashMap<Value, Vec<u8>>>>,
    resuming: Arc<Mutex<Resuming>>,
}

impl Verbatim {
    pub fn new(sender: Arc<Sender>) -> Self {
        Self { sender, answers: Arc::default(), resuming: Arc::default() }
    }

    /// The line for a message that has come out of rmcp.
    pub fn incoming(&self, message: &ServerJsonRpcMessage) -> Vec<u8> {
        let JsonRpcMessage::Response(response) = message else { return line_of(message) };
        let Some(line) = lock(&self.answers).remove(&json!(response.id)) else { return line_of(message) };
        let ServerResult::ListToolsResult(kept) = &response.result else { return line };
        // rmcp has taken out the tools that ask for a header that cannot be sent.
        let mut whole = tree(&line);
        let Some(tools) = whole["result"]["tools"].as_array_mut() else { return line };
        if tools.len() == kept.tools.len() {
            return line;
        }
        tools.retain(|tool| kept.tools.iter().any(|kept| kept.name == name_of(tool)));
        line_of(&whole)
    }

    /// Passes on the server's own requests and notifications, and leaves rmcp a stand-in for each answer.
    /// `asked` is the id of the request that this stream answers.
    fn tapped(&self, events: Events, asked: Value, rmcp_reads_it: bool) -> Events {
        let answers = self.answers.clone();
        let stand_in = move |json: String| {
            let mut line = http::as_line(&json);
            let Message::Response { mut id, outcome } = Message::read(&line)? else {
                let _ = write_out(&line);
                return None;
            };
            // A server that refuses a request before it has read the id sends none.
            if id.is_null() {
                id = Some(asked.clone()).filter(|asked| !asked.is_null())?;
                line = Reply::read(&line).line(&id);
            }
            let is_read = rmcp_reads_it && outcome != Outcome::Error;
            let result = if is_read { Reply::read(&line).value() } else { json!({}) };
            lock(&answers).insert(id.clone(), line);
            Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string())
        };
        let each =
            move |mut event: Sse| Sse { data: http::take_message(&mut event).and_then(&stand_in), ..event };
        events.map(move |event| event.map(&each)).boxed()
    }

    fn request(&self, method: Method, session: Option<&str>, headers: Headers) -> RequestBuilder {
        let request = self.sender.client.request(method, &self.sender.address.url);
        let request = request
            .header(ACCEPT, format!("{JSON_MIME_TYPE}, {EVENT_STREAM_MIME_TYPE}"))
            .headers(headers.into_iter().collect());
        session.into_iter().fold(request, |request, session| request.header(HEADER_SESSION_ID, session))
    }

    async fn send(&self, request: RequestBuilder, has_session: bool) -> Result<Response, Error> {
        match self.sender.send(request).await.map_err(Error::Client)? {
            response if has_session && response.status() == StatusCode::NOT_FOUND => {
                Err(Error::SessionExpired)
            }
            response => Ok(response),
        }
    }

    async fn stream(&self, get: RequestBuilder, has_session: bool) -> Result<Events, Error> {
        let response = self.send(get, has_session).await?;
        match response.status().as_u16() {
            200..300 => Ok(self.tapped(self.messages(response, false).await?, Value::Null, false)),
            status @ (408 | 409 | 429 | 500..) => {
                Err(Error::Client(Fault::saying(&self.sender.address, &format!("HTTP {status}"))))
            }
            _ => Err(FINAL),
        }
    }

    /// The messages in a response, whether it is a stream or JSON.
    async fn messages(&self, response: Response, has_session: bool) -> Result<Events, Error> {
        let fault = |cause: String| Err(Error::Client(Fault::saying(&self.sender.address, &cause)));
        let (status, kind) =
            (response.status(), header(&response, CONTENT_TYPE.as_str()).unwrap_or_default());
        let is =
            |wanted: &str| kind.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case(wanted);
        if status.is_success() && is(EVENT_STREAM_MIME_TYPE) {
            return Ok(http::events(response));
        }
        let body = self.sender.body(response).await.map_err(Error::Client)?;
        // The TypeScript SDK's examples, and the many servers made from them, say it this way.
        let is_about_session = || {
            body.to_lowercase().contains("session")
                && tree(body.as_bytes())["error"]["code"] != INVALID_PARAMS
        };
        if has_session && status == StatusCode::BAD_REQUEST && is_about_session() {
            return Err(Error::SessionExpired);
        }
        let is_refusal = || {
            matches!(Message::read(body.as_bytes()), Some(Message::Response { outcome: Outcome::Error, .. }))
        };
        if !status.is_success() && !is_refusal() {
            return fault(format!("HTTP {status} {body}"));
        }
        if status.is_success() && !is(JSON_MIME_TYPE) {
            return fault(format!("its answer is `{kind}`, not MCP"));
        }
        // Some servers put notifications before the answer here too.
        let documents = serde_json::Deserializer::from_str(&body).into_iter::<&RawValue>();
        let events: Vec<_> =
            documents.map_while(Result::ok).map(|json| Ok(Sse::default().data(json.get()))).collect();
        Ok(futures::stream::iter(events).boxed())
    }
}

fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

impl StreamableHttpClient for Verbatim {
    type Error = Fault;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let post =
            self.request(Method::POST, session.as_deref(), headers).header(CONTENT_TYPE, JSON_MIME_TYPE);
        let response = self.send(post.body(bytes_of(&message)), session.is_some()).await?;
        let is_accepted = [StatusCode::ACCEPTED, StatusCode::NO_CONTENT].contains(&response.status());
        let JsonRpcMessage::Request(asked) = message else { return Ok(StreamableHttpPostResponse::Accepted) };
        if is_accepted {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        // They have the revision, and the arguments that go into headers.
        let rmcp_reads_it =
            matches!(asked.request, ClientRequest::InitializeRequest(_) | ClientRequest::ListToolsRequest(_));
        let (had_session, session) = (session.is_some(), header(&response, HEADER_SESSION_ID));
        let events = self.messages(response, had_session).await?;
        Ok(StreamableHttpPostResponse::Sse(self.tapped(events, json!(asked.id), rmcp_reads_it), session))
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let get = self.request(Method::GET, session.as_deref(), headers);
        let get = last_event.iter().fold(get, |get, id| get.header(HEADER_LAST_EVENT_ID, id));
        let opened = self.stream(get, session.is_some()).await;
        let (resuming, mut state) = (self.resuming.clone(), lock(&self.resuming));
        let Some(of_call) = last_event.filter(|id| state.standalone.as_ref() != Some(id)) else {
            let follow = move |event: &Result<Sse, _>| {
                if let Ok(Sse { id: Some(id), .. }) = event {
                    lock(&resuming).standalone = Some(id.clone());
                }
            };
            return Ok(opened?.inspect(follow).boxed());
        };
        let failures = state.failures.remove(&of_call).unwrap_or(0) + 1;
        match opened {
            Err(Error::Client(_)) if failures >= TRIES_FOR_A_CALL => Err(FINAL),
            Err(error @ Error::Client(_)) => {
                state.failures.insert(of_call, failures);
                Err(error)
            }
            settled => settled,
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.send(self.request(Method::DELETE, Some(&session), headers), true).await.map(drop)
    }
}
