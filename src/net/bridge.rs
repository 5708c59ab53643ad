//! The hidden verb that makes a remote server a stdio one. The client and the server still negotiate
//! with each other: the bridge only carries their messages.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use serde_json::Value;
use tokio::sync::mpsc;

use super::calls::Calls;
use super::http::{Fault, Sender};
use super::sse;
use super::verbatim::{self, Verbatim};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::server::Kind;
use crate::engine::Address;
use crate::wire::lines::{self, write_out};
use crate::wire::message::{self, Message, Reply};
use crate::wire::{self, INITIALIZED, INVALID_REQUEST};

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
    wire::block_on(async {
        let (protocol, sender) = (address.protocol, Sender::new(context, address).await?);
        // A refused opening ends rmcp's transport, and a client may try the other era next.
        while let Some(first) = input.recv().await {
            let Some(Message::Request { id, method, .. }) = Message::read(&first) else { continue };
            let over_http = match protocol {
                Some(Kind::Sse) => Err(Refusal::Failed(Fault::Other(String::new()))),
                _ => streamable(&sender, &first, &mut input).await,
            };
            let reply = match over_http {
                Ok(outcome) => return outcome,
                Err(Refusal::Failed(Fault::Other(_))) if method == "server/discover" => Reply::not_found(),
                // The next bridge reads the credentials anew.
                Err(Refusal::Failed(Fault::Unauthorized(cause))) if method == "tools/call" => {
                    return Err(Problem::new(cause));
                }
                Err(refusal @ Refusal::Failed(Fault::Unauthorized(_) | Fault::Forbidden(_))) => {
                    refusal.reply()
                }
                Err(refusal) if method != "initialize" || protocol == Some(Kind::Http) => refusal.reply(),
                Err(refusal) => match sse::Stream::open(sender.clone()).await {
                    Ok(stream) => return stream.carry(first, &mut input).await,
                    Err(fault) if protocol == Some(Kind::Sse) => fault.reply(),
                    Err(_) => refusal.reply(),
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
    Failed(Fault),
}

impl Refusal {
    fn invalid() -> Self {
        Self::Answered(Reply::error(INVALID_REQUEST, "Invalid request"))
    }

    fn reply(self) -> Reply {
        match self {
            Self::Answered(reply) => reply,
            Self::Failed(fault) => fault.reply(),
        }
    }
}

/// Carries the session over Streamable HTTP, if the server takes its first request.
async fn streamable(sender: &Arc<Sender>, first: &[u8], input: &mut Input) -> Result<Result<()>, Refusal> {
    let (address, client) = (&sender.address, Verbatim::new(sender.clone()));
    let mut config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str());
    // One slow call must not hold up the others.
    config.max_concurrent_requests = 1024;
    // A new session would get the call again. The bridge ends instead, and the next call opens one.
    config.reinit_on_expired_session = false;
    let mut retries = ExponentialBackoff::default();
    retries.max_delay = Some(Duration::from_secs(30));
    config.retry_config = Arc::new(retries);
    let calls = Arc::new(Calls::default());
    let mut transport = StreamableHttpClientTransport::with_client(client.clone(), config);
    let opening = verbatim::outgoing(first.to_vec()).ok_or_else(Refusal::invalid)?;
    Transport::<RoleClient>::send(&mut transport, opening)
        .await
        .map_err(|error| Refusal::Failed(fault_of(address, error)))?;
    let no_answer = || Refusal::Failed(Fault::saying(address, "it gave no answer in MCP"));
    let mut answer = client.incoming(&transport.receive().await.ok_or_else(no_answer)?);
    if Reply::read(&answer).error.is_some() {
        return Err(Refusal::Answered(Reply::read(&answer)));
    }
    // rmcp takes whatever follows `initialize` for `initialized`, though a client may ping first.
    let is_initialize =
        matches!(Message::read(first), Some(Message::Request { method, .. }) if method == "initialize");
    let mut initialized = is_initialize.then(|| message::notification(INITIALIZED, &Value::Null));
    while calls.deliver(&std::mem::take(&mut answer)).is_ok() {
        tokio::select! {
            biased;
            problem = calls.ended() => return Ok(Err(problem)),
            message = transport.receive() => match message {
                Some(message) => answer = client.incoming(&message),
                None => return Ok(Err(Problem::new("the remote server ended the session"))),
            },
            line = input.recv() => {
                let Some(line) = line else { break };
                if let Some(first) = initialized.take().and_then(verbatim::outgoing) {
                    let _ = transport.send(first).await;
                }
                if !matches!(Message::read(&line), Some(Message::Notification { method }) if method == INITIALIZED) {
                    let id = calls.sent(&line);
                    let sending = verbatim::outgoing(line).map(|message| transport.send(message));
                    tokio::spawn(settle(sending, id, sender.clone(), calls.clone()));
                }
            }
        }
    }
    let _ = transport.close().await;
    Ok(Ok(()))
}

fn fault_of(address: &Address, error: verbatim::Error) -> Fault {
    match error {
        verbatim::Error::Client(fault) => fault,
        other => Fault::of(address, &other),
    }
}

/// Waits until a message is sent, and answers a request that could not be.
async fn settle(
    sending: Option<impl Future<Output = Result<(), verbatim::Error>>>,
    id: Option<Value>,
    sender: Arc<Sender>,
    calls: Arc<Calls>,
) {
    match (futures::future::OptionFuture::from(sending).await, id) {
        (Some(Err(verbatim::Error::SessionExpired)), _) => {
            calls.end("the remote session has expired; the next call opens a new one".to_owned());
        }
        (Some(Err(error)), Some(id)) => calls.failed(&id, fault_of(&sender.address, error)),
        (None, Some(id)) => drop(calls.deliver(&Refusal::invalid().reply().line(&id))),
        _ => {}
    }
}
