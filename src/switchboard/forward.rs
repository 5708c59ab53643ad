//! One request on its way to a server, with all that the server sends back while it works on it.

use rmcp::model::{CustomRequest, ErrorCode, ServerRequest};
use rmcp::service::PeerRequestOptions;
use rmcp::{ErrorData, Peer, RoleServer, ServiceError};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::client::{Connection, Event, Failure, Listener};
use crate::wire::message::Reply;
use crate::wire::{Era, Hello, INTERNAL_ERROR, LOG_LEVEL_KEY};

const ROUND_LIMIT: usize = 16;

/// The client's side of a request.
pub struct Caller {
    pub hello: Hello,
    pub peer: Peer<RoleServer>,
    pub session_id: u64,
    /// The request's `_meta`.
    pub meta: Value,
}

pub async fn notify(peer: &Peer<RoleServer>, method: &str, params: Value) {
    let message = if params.is_null() {
        json!({ "method": method })
    } else {
        json!({ "method": method, "params": params })
    };
    if let Ok(notification) = serde_json::from_value(message) {
        let _ = peer.send_notification(notification).await;
    }
}

/// Passes an event on. A request is sent before this returns, and answered whenever the client answers.
pub async fn to_client(event: Event, peer: &Peer<RoleServer>) {
    let (method, params, answer, cancelled) = match event {
        Event::Notification { method, params } => return notify(peer, &method, params).await,
        Event::Request { method, params, answer, cancelled } => (method, params, answer, cancelled),
    };
    let request = ServerRequest::CustomRequest(CustomRequest::new(
        method,
        Some(params).filter(|params| !params.is_null()),
    ));
    let Ok(mut handle) = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await
    else {
        return;
    };
    tokio::spawn(async move {
        let reply = match cancelled.run_until_cancelled(&mut handle.rx).await {
            Some(Ok(Ok(result))) => Reply::of(&result),
            Some(Ok(Err(ServiceError::McpError(error)))) => {
                Reply { result: None, error: Reply::of(&error).result }
            }
            Some(_) => Reply::error(INTERNAL_ERROR, "the client has gone"),
            None => return drop(handle.cancel(None).await),
        };
        let _ = answer.send(reply);
    });
}

impl Caller {
    /// The result and its size.
    pub async fn forward(
        &self,
        connection: &Connection,
        method: &str,
        mut params: Value,
    ) -> Result<(Value, usize), Failure> {
        if !self.meta.is_null() {
            params["_meta"] = self.meta.clone();
        }
        if self.hello.era == connection.hello.era || self.hello.era == Era::Stateless {
            return self.round(connection, method, params).await;
        }
        // A stateless server returns its questions, where this client expects to be sent them.
        for _ in 0..ROUND_LIMIT {
            let (mut result, size) = self.round(connection, method, params.clone()).await?;
            if result["resultType"] != "input_required" {
                return Ok((result, size));
            }
            let mut responses = Map::new();
            for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                responses.insert(key.clone(), self.ask(question).await?);
            }
            (params["inputResponses"], params["requestState"]) =
                (responses.into(), result["requestState"].take());
            params.as_object_mut().into_iter().for_each(|params| params.retain(|_, value| !value.is_null()));
        }
        Err(Failure::Down(format!("it asked for input more than {ROUND_LIMIT} times")))
    }

    async fn ask(&self, question: &Value) -> Result<Value, Failure> {
        let ((answer, answered), cancelled) = (oneshot::channel(), CancellationToken::new());
        let _if_dropped = cancelled.clone().drop_guard();
        let (method, params) =
            (question["method"].as_str().unwrap_or_default().to_owned(), question["params"].clone());
        to_client(Event::Request { method, params, answer, cancelled }, &self.peer).await;
        let reply: Reply = answered.await.unwrap_or_else(|_| Reply::not_found());
        if reply.error.is_some() { Err(Failure::Rpc(reply.error_value())) } else { Ok(reply.value()) }
    }

    async fn round(
        &self,
        connection: &Connection,
        method: &str,
        params: Value,
    ) -> Result<(Value, usize), Failure> {
        let (events, mut incoming) = mpsc::unbounded_channel();
        let request = connection.request(method, params, Some(Listener { owner: self.session_id, events }));
        let wants_logs = self.hello.era == Era::Handshake || !self.meta[LOG_LEVEL_KEY].is_null();
        // The channel closes with the request, so all its events go out before its result does.
        let events = async {
            while let Some(event) = incoming.recv().await {
                if wants_logs
                    || !matches!(&event, Event::Notification { method, .. } if method == "notifications/message")
                {
                    to_client(event, &self.peer).await;
                }
            }
        };
        futures::future::join(request, events).await.0
    }
}

/// A server's own error keeps its code and its data.
pub fn error_data(server: &str, failure: Failure) -> ErrorData {
    match failure {
        Failure::Rpc(error) => serde_json::from_value(error).unwrap_or_else(|_| {
            ErrorData::internal_error(format!("server `{server}` sent a malformed error"), None)
        }),
        Failure::Down(cause) => ErrorData::internal_error(format!("server `{server}`: {cause}"), None),
    }
}

pub fn not_found() -> ErrorData {
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None)
}
