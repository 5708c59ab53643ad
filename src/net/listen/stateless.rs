//! A request of the stateless era. It has a connection to the engine of its own, so when the client
//! closes the response, the request is cancelled.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::json;

use super::reply::{self, Event, Refusal};
use crate::engine::session::client::Output;
use crate::engine::session::connection::Connection;
use crate::net::headers::{self, HEADER_MISMATCH, HeaderArgument, PROTOCOL_VERSION, SESSION_ID};
use crate::wire::frame::{Frame, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Kind, METHOD_NOT_FOUND};
use crate::wire::json;
use crate::wire::revision::{
    CAPABILITIES_KEY, HANDSHAKE_REVISIONS, STATELESS_REVISION, VERSION_KEY, stateless_revision,
};

const MISSING_CAPABILITY: i32 = -32021;
const UNSUPPORTED_VERSION: i32 = -32022;
const HANDSHAKE_ONLY: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];
/// The status depends on the answer, so the response waits this long for it before it becomes a stream.
const WAIT_FOR_STATUS: Duration = Duration::from_secs(15);

/// Whether a message is meant for this era, however badly it is made.
pub fn is_stateless(headers: &HeaderMap, message: &Frame) -> bool {
    let names_revision = message.get(&["_meta", VERSION_KEY]).is_some();
    let header_is_new = headers.get(PROTOCOL_VERSION).is_some_and(|revision| revision >= STATELESS_REVISION);
    match message.method() {
        _ if stateless_revision(message).is_some() => true,
        "initialize" => false,
        _ => header_is_new || (names_revision && !headers.contains_key(SESSION_ID)),
    }
}

pub async fn post(
    headers: &HeaderMap,
    message: Frame,
    (connection, output): (Connection, Output),
) -> Result<Response, Refusal> {
    if message.is_answer() {
        return Err(Refusal::bad_request(INVALID_REQUEST, "this revision has no requests to answer"));
    }
    if message.kind() == Kind::Notification {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let answering = |refusal: Refusal| refusal.answering(message.id());
    check_revision(headers, &message).map_err(answering)?;
    let arguments = connection.input_schema(&message).await.and_then(|it| headers::header_arguments(&it));
    check_repeated(headers, &message, &arguments.unwrap_or_default()).map_err(answering)?;
    Ok(answer(message, connection, output).await)
}

fn check_revision(headers: &HeaderMap, request: &Frame) -> Result<(), Refusal> {
    let has_capabilities = request.value(&["_meta", CAPABILITIES_KEY]).is_object();
    let Some(revision) = request.text(&["_meta", VERSION_KEY]).filter(|_| has_capabilities) else {
        let why = format!("`params._meta` needs `{VERSION_KEY}` and `{CAPABILITIES_KEY}`");
        return Err(Refusal::bad_request(INVALID_PARAMS, &why));
    };
    if !headers.get_all(PROTOCOL_VERSION).iter().eq([&revision]) {
        return Err(mismatch(&PROTOCOL_VERSION));
    }
    if revision != STATELESS_REVISION {
        let all = [STATELESS_REVISION].into_iter().chain(HANDSHAKE_REVISIONS);
        let data = json!({ "supported": Vec::from_iter(all.filter(|known| *known != revision)), "requested": revision });
        let error = Frame::error(UNSUPPORTED_VERSION, "Unsupported protocol version");
        return Err(Refusal(StatusCode::BAD_REQUEST, error.with(&["data"], &json::of(&data))));
    }
    if HANDSHAKE_ONLY.contains(&request.method()) {
        return Err(Refusal(StatusCode::NOT_FOUND, Frame::method_not_found()));
    }
    Ok(())
}

/// A gateway in front may have allowed the request by its headers, so they must say what the body says.
fn check_repeated(headers: &HeaderMap, request: &Frame, arguments: &[HeaderArgument]) -> Result<(), Refusal> {
    for (name, expected) in headers::repeated(request, arguments) {
        match (Vec::from_iter(headers.get_all(&name)).as_slice(), expected) {
            ([], None) => {}
            ([sent], Some(expected)) if headers::carries(sent, &expected) => {}
            _ => return Err(mismatch(&name)),
        }
    }
    Ok(())
}

fn mismatch(header: &HeaderName) -> Refusal {
    let why = format!("the header `{header}` is missing or does not match the body");
    Refusal::bad_request(HEADER_MISMATCH, &why)
}

async fn answer(request: Frame, connection: Connection, output: Output) -> Response {
    let id = request.id().clone();
    connection.send(request).await;
    let messages = stream::unfold(Some((connection, output, id)), |open| async move {
        let (connection, mut output, id) = open?;
        let ended = || Frame::error(INTERNAL_ERROR, "the request ended without an answer").with_id(&id);
        let message = output.recv().await.map_or_else(ended, |outgoing| outgoing.frame);
        let is_last = message.is_answer();
        Some((message, (!is_last).then_some((connection, output, id))))
    });
    let mut messages = messages.boxed();
    match tokio::time::timeout(WAIT_FOR_STATUS, messages.next()).await.ok().flatten() {
        Some(answer) if answer.is_answer() => reply::json(status_of(&answer), answer),
        first => {
            let event = |message| Event { id: None, message: Some(message) };
            reply::event_stream(stream::iter(first).chain(messages).map(event))
        }
    }
}

fn status_of(answer: &Frame) -> StatusCode {
    match answer.error_code() {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
