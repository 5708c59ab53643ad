//! The POST, GET and DELETE of Streamable HTTP, at `/mcp` and `/mcp/NAME`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State, rejection::BytesRejection};
use axum::response::Response;
use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::reply::Refusal;
use super::session::Session;
use super::stateless;
use crate::base::files::random_key;
use crate::base::sync::lock;
use crate::engine::instance::Engine;
use crate::engine::servers::ServerScope;
use crate::engine::session::View;
use crate::net::client::has_media_type;
use crate::net::headers::{EVENT_STREAM, JSON, PROTOCOL_VERSION, SESSION_ID};
use crate::wire::frame::{Frame, INVALID_REQUEST, Kind};
use crate::wire::json;
use crate::wire::revision::HANDSHAKE_REVISIONS;
use crate::wire::transport::{LINE_LIMIT, OVER_THE_LIMIT};

const PARSE_ERROR: i32 = -32700;
/// Many clients never delete their sessions, so past this number the one that has been idle longest ends.
const SESSION_LIMIT: usize = 1000;
const PATHS: &str = "the paths are /mcp, and /mcp/NAME for a server or group in the selection. \
    A hub also has /mcp/@MACHINE and /mcp/NAME@MACHINE, for the machines and servers in `mcpsel hub list`";

struct Endpoint {
    engine: Arc<Engine>,
    view: View,
    sessions: Mutex<HashMap<HeaderValue, Arc<Session>>>,
}

/// The `NAME` of `/mcp/NAME`.
type PathName = Option<Path<String>>;

pub fn router(engine: Arc<Engine>, view: View) -> Router {
    let methods = axum::routing::post(post).get(get).delete(delete).head(StatusCode::METHOD_NOT_ALLOWED);
    let paths = ["/mcp", "/mcp/", "/mcp/{name}", "/mcp/{name}/"].into_iter();
    paths
        .fold(Router::new(), |router, path| router.route(path, methods.clone()))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, PATHS))
        .layer(DefaultBodyLimit::max(LINE_LIMIT))
        .with_state(Arc::new(Endpoint { engine, view, sessions: Mutex::default() }))
}

async fn post(
    State(endpoint): State<Arc<Endpoint>>,
    name: PathName,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let name = name.map(|Path(name)| name);
    check_accepts(&headers, &[JSON, EVENT_STREAM])?;
    if !has_media_type(&headers, JSON) {
        let why = "Content-Type must be application/json";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    let body = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => Refusal::new(status, OVER_THE_LIMIT),
        status => Refusal::new(status, "the body could not be read"),
    })?;
    let messages = messages_in(body)?;
    let is_alone = |message: &Frame| stateless::is_stateless(&headers, message) || opens_session(message);
    match messages.as_slice() {
        [message] if stateless::is_stateless(&headers, message) => {
            let servers = endpoint.servers(name.as_deref())?;
            let connected = endpoint.engine.connect(servers, endpoint.view, true);
            stateless::post(&headers, message.clone(), connected).await
        }
        [message] if opens_session(message) => endpoint.initialize(name, message.clone()).await,
        batch if batch.iter().any(is_alone) => {
            Err(Refusal::bad_request(INVALID_REQUEST, "this request cannot be part of a batch"))
        }
        all => {
            let answering = |refusal: Refusal| match all {
                [only] if only.kind() == Kind::Request => refusal.answering(only.id()),
                _ => refusal,
            };
            let session = endpoint.session(name.as_deref(), &headers).map_err(answering)?;
            let takes_empty_event = headers.get(PROTOCOL_VERSION).is_some_and(|it| it >= "2025-11-25");
            session.post(messages.clone(), takes_empty_event).await
        }
    }
}

async fn get(
    State(endpoint): State<Arc<Endpoint>>,
    name: PathName,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let session = endpoint.session_to_follow(name, &headers)?;
    check_accepts(&headers, &[EVENT_STREAM])?;
    session.get(headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default()))
}

async fn delete(
    State(endpoint): State<Arc<Endpoint>>,
    name: PathName,
    headers: HeaderMap,
) -> Result<StatusCode, Refusal> {
    endpoint.session_to_follow(name, &headers)?.ended.cancel();
    Ok(StatusCode::NO_CONTENT)
}

fn opens_session(message: &Frame) -> bool {
    message.kind() == Kind::Request && message.method() == "initialize"
}

/// One message, or a batch as revision 2025-03-26 has them.
#[expect(clippy::needless_pass_by_value, reason = "a large body is freed before its request is served")]
fn messages_in(body: Bytes) -> Result<Vec<Frame>, Refusal> {
    let parts = json::items(&body).unwrap_or_else(|| vec![&body]);
    let messages: Option<Vec<_>> = parts.into_iter().map(Frame::read_json).collect();
    messages.filter(|messages| !messages.is_empty()).ok_or_else(|| {
        if json::is_valid(&body) {
            return Refusal::bad_request(INVALID_REQUEST, "the body is not a JSON-RPC message");
        }
        Refusal::bad_request(PARSE_ERROR, "the body is not JSON")
    })
}

/// A request with no `Accept` accepts anything.
fn check_accepts(headers: &HeaderMap, media_types: &[&str]) -> Result<(), Refusal> {
    let values = headers.get_all(ACCEPT).iter().map(|value| value.to_str().unwrap_or_default());
    let ranges = values.flat_map(|value| value.split(',')).filter_map(|range| range.split(';').next());
    let ranges: Vec<_> = ranges.map(|range| range.trim().to_lowercase()).collect();
    let covers = |range: &str, wanted: &str| {
        range == wanted || range == "*/*" || range.strip_suffix('*').is_some_and(|it| wanted.starts_with(it))
    };
    let accepts = |wanted: &&str| ranges.iter().any(|range| covers(range, wanted));
    if headers.contains_key(ACCEPT) && !media_types.iter().all(accepts) {
        let why = format!("Accept must have {}", media_types.join(" and "));
        return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, &why));
    }
    Ok(())
}

impl Endpoint {
    fn servers(&self, name: Option<&str>) -> Result<ServerScope, Refusal> {
        self.engine.pool.scope(name).ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, PATHS))
    }

    async fn initialize(self: Arc<Self>, name: Option<String>, request: Frame) -> Result<Response, Refusal> {
        let (connection, output) = self.engine.connect(self.servers(name.as_deref())?, self.view, true);
        self.make_room()?;
        let id = random_key().ok().and_then(|key| HeaderValue::try_from(key).ok());
        let id =
            id.ok_or_else(|| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "no random id can be made"))?;
        let session = Session::new(name, connection);
        lock(&self.sessions).insert(id.clone(), session.clone());
        let running = session.clone();
        let key = id.clone();
        tokio::spawn(async move {
            running.run(output).await;
            lock(&self.sessions).remove(&key);
        });
        // A client that goes before it has the id can never use the session.
        let unclaimed = session.ended.clone().drop_guard();
        let mut response = session.post(vec![request], false).await?;
        unclaimed.disarm();
        response.headers_mut().insert(SESSION_ID, id);
        Ok(response)
    }

    fn make_room(&self) -> Result<(), Refusal> {
        let mut sessions = lock(&self.sessions);
        if sessions.len() >= SESSION_LIMIT {
            let idle = sessions.iter().filter_map(|(id, session)| Some((session.idle_time()?, id.clone())));
            let longest_idle = idle.max().and_then(|(_, id)| sessions.remove(&id));
            let why = format!("all {SESSION_LIMIT} sessions are in use");
            longest_idle.ok_or_else(|| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, &why))?.ended.cancel();
        }
        Ok(())
    }

    fn session(&self, name: Option<&str>, headers: &HeaderMap) -> Result<Arc<Session>, Refusal> {
        if headers.get(PROTOCOL_VERSION).is_some_and(|sent| HANDSHAKE_REVISIONS.iter().all(|it| sent != it)) {
            let why = format!("MCP-Protocol-Version must be one of {}", HANDSHAKE_REVISIONS.join(", "));
            return Err(Refusal::bad_request(INVALID_REQUEST, &why));
        }
        let no_id =
            || Refusal::bad_request(INVALID_REQUEST, "Mcp-Session-Id is missing; send `initialize` first");
        let session = lock(&self.sessions).get(headers.get(SESSION_ID).ok_or_else(no_id)?).cloned();
        session
            .filter(|session| session.name.as_deref() == name && !session.ended.is_cancelled())
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such session; send `initialize`"))
    }

    /// The session of a GET or a DELETE. Without a session there is nothing but POST, as in the stateless era.
    fn session_to_follow(&self, name: PathName, headers: &HeaderMap) -> Result<Arc<Session>, Refusal> {
        if !headers.contains_key(SESSION_ID) {
            let why = "without Mcp-Session-Id there is only POST";
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, why));
        }
        self.session(name.map(|Path(name)| name).as_deref(), headers)
    }
}
