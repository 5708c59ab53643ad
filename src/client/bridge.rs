//! The hidden verb that makes a remote server a stdio one. The client and the server still negotiate
//! with each other: the bridge only carries their messages.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{http, oauth, sse};
use crate::config::server::Kind;
use crate::paths::Context;
use crate::problem::{Problem, Result};
use crate::protocol::lines::{self, LINE_LIMIT, line_of, write_out};
use crate::protocol::message::{Message, Reply};
use crate::protocol::{self, INTERNAL_ERROR, INVALID_REQUEST};
use crate::server::Address;

pub type Input = mpsc::Receiver<Vec<u8>>;

pub fn run(context: &Context) -> Result<()> {
    let (address, lines) = lines::instructions::<Address>()?;
    // The end of stdin comes first, and leaves time to close the session.
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::default()).map_err(Problem::new)?;
    let (sender, mut input) = mpsc::channel(16);
    std::thread::spawn(move || {
        lines::for_each_input(lines, |line| {
            line.is_ok_and(|line| sender.blocking_send(line.to_vec()).is_ok())
        })
    });
    protocol::block_on(async {
        let client = http::client(&address)?;
        let login =
            oauth::resume(context, &address).await?.map(|manager| AuthClient::new(client.clone(), manager));
        // A refused opening ends rmcp's transport, and a client may try the other era next.
        while let Some(first) = input.recv().await {
            let Some(Message::Request { id, method, .. }) = Message::read(&first) else { continue };
            let over_http = match (address.protocol, &login) {
                (Some(Kind::Sse), _) => Err(Refusal::Other(String::new())),
                (_, Some(login)) => streamable(login.clone(), &address, &first, &mut input).await,
                (_, None) => streamable(client.clone(), &address, &first, &mut input).await,
            };
            let reply = match over_http {
                Ok(outcome) => return outcome,
                Err(Refusal::Answered(reply)) if method != "initialize" || address.protocol.is_some() => {
                    reply
                }
                Err(Refusal::Other(_)) if method != "initialize" => Reply::not_found(),
                Err(Refusal::Access) => Reply::error(INTERNAL_ERROR, &http::login_needed(&address)),
                Err(refusal) if address.protocol == Some(Kind::Http) => refusal.reply(&address),
                Err(refusal) => match sse::Stream::open(&client, login.as_ref(), &address).await {
                    Ok(stream) => return stream.carry(first, &mut input).await,
                    Err(cause) if address.protocol == Some(Kind::Sse) => Reply::error(INTERNAL_ERROR, &cause),
                    Err(_) => refusal.reply(&address),
                },
            };
            write_out(&reply.line(&id)).map_err(Problem::new)?;
        }
        Ok(())
    })
}

enum Refusal {
    /// The server answered with a JSON-RPC error.
    Answered(Reply),
    Access,
    Other(String),
}

impl Refusal {
    fn of(address: &Address, error: &StreamableHttpError<reqwest::Error>) -> Self {
        match error {
            StreamableHttpError::AuthRequired(_)
            | StreamableHttpError::InsufficientScope(_)
            | StreamableHttpError::Auth(
                AuthError::AuthorizationRequired
                | AuthError::TokenRefreshRejected(_)
                | AuthError::TokenExpired,
            ) => Self::Access,
            StreamableHttpError::HttpStatus(status) if [401, 403].contains(&status.status) => Self::Access,
            StreamableHttpError::Client(error) => Self::Other(http::cause(address, error)),
            other => Self::Other(http::cause(address, other)),
        }
    }

    fn reply(self, address: &Address) -> Reply {
        match self {
            Self::Answered(reply) => reply,
            Self::Access => Reply::error(INTERNAL_ERROR, &http::login_needed(address)),
            Self::Other(cause) => Reply::error(INTERNAL_ERROR, &cause),
        }
    }
}

/// Carries the session over Streamable HTTP, if the server takes its first request.
async fn streamable<C>(
    client: C,
    address: &Address,
    first: &[u8],
    input: &mut Input,
) -> Result<Result<()>, Refusal>
where
    C: StreamableHttpClient<Error = reqwest::Error>,
{
    let mut config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str());
    (config.max_sse_event_size, config.max_json_response_size) = (LINE_LIMIT, LINE_LIMIT);
    // One slow call must not hold up the others.
    config.max_concurrent_requests = 1024;
    // A new session would get the call again. The bridge ends instead, and the next call opens one.
    config.reinit_on_expired_session = false;
    let expired = CancellationToken::new();
    let mut transport = StreamableHttpClientTransport::with_client(client, config);
    let invalid = || Reply::error(INVALID_REQUEST, "Invalid request");
    let opening: ClientJsonRpcMessage =
        serde_json::from_slice(first).map_err(|_| Refusal::Answered(invalid()))?;
    Transport::<RoleClient>::send(&mut transport, opening)
        .await
        .map_err(|error| Refusal::of(address, &error))?;
    let no_answer = || {
        Refusal::Other(format!("{}: it gave no answer in MCP", crate::config::server::origin(&address.url)))
    };
    let mut answer = line_of(&transport.receive().await.ok_or_else(no_answer)?);
    if Reply::read(&answer).error.is_some() {
        return Err(Refusal::Answered(Reply::read(&answer)));
    }
    while write_out(&std::mem::take(&mut answer)).is_ok() {
        tokio::select! {
            message = transport.receive() => match message {
                Some(message) => answer = line_of(&message),
                None => return Ok(Err(Problem::new("the remote server ended the session"))),
            },
            () = expired.cancelled() => return Ok(Err(Problem::new("the remote session has expired; the next call opens a new one"))),
            line = input.recv() => {
                let Some(line) = line else { break };
                let id = if let Some(Message::Request { id, .. }) = Message::read(&line) { id } else { Value::Null };
                let (sending, address) = (serde_json::from_slice(&line).map(|message| transport.send(message)), address.clone());
                let expired = expired.clone();
                tokio::spawn(async move {
                    let refusal = match sending {
                        Ok(sending) => match sending.await {
                            Err(StreamableHttpError::SessionExpired) => return expired.cancel(),
                            sent => sent.err().map(|error| Refusal::of(&address, &error).reply(&address)),
                        },
                        Err(_) => Some(invalid()),
                    };
                    let _ = refusal.filter(|_| !id.is_null()).map(|refusal| write_out(&refusal.line(&id)));
                });
            }
        }
    }
    let _ = transport.close().await;
    Ok(Ok(()))
}
