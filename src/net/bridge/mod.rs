//! The hidden verb that makes a remote server a stdio one. The client and the server still negotiate
//! with each other: the bridge only carries their messages, and does not change their bytes.
//!
//! It ends, with the cause on stderr, when only a new bridge can help: one that opens a new session, or
//! has the entry's secrets read anew. The engine starts that at the next call.

pub mod knock;
mod legacy;
mod pending;
mod remote;
mod response;
mod streamable;
mod tool_headers;

use std::sync::Arc;

use super::fault::Fault;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::server::Kind as Protocol;
use crate::engine::definition::ResolvedRemote;
use crate::wire::frame::{Frame, INVALID_REQUEST, Kind};
use crate::wire::transport::{self, Reader};
use legacy::LegacySse;
use pending::Pending;
use remote::RemoteServer;
use streamable::Streamable;

pub fn run(context: &Context) -> Result<()> {
    // The end of stdin comes first, and leaves time to close the session.
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::default()).map_err(Problem::new)?;
    transport::block_on(async {
        let mut stdin = transport::stdin();
        let address: ResolvedRemote = transport::instructions(&mut stdin).await?;
        let pending = Arc::new(Pending::new(RemoteServer::new(context, address)?));
        tokio::select! {
            () = carry(&pending, stdin) => Ok(()),
            problem = pending.bridge_ended() => Err(problem),
        }
    })
}

/// Sends each message by Streamable HTTP, unless `initialize` shows the server to be a legacy one.
async fn carry(pending: &Arc<Pending>, mut input: Reader) {
    let streamable = Arc::new(Streamable::new(pending.clone()));
    let is_known_legacy = pending.server.address.protocol == Some(Protocol::Sse);
    let mut legacy: Option<LegacySse> = None;
    while let Some(line) = input.line().await {
        for frame in line.map(Frame::read_all).unwrap_or_default() {
            match (&legacy, frame.kind(), frame.method()) {
                (Some(legacy), ..) => legacy.send(frame).await,
                (None, Kind::Request, "initialize") => {
                    let opened = if is_known_legacy {
                        LegacySse::open(pending).await
                    } else {
                        let Err(fault) = streamable.initialize(&frame).await else { continue };
                        try_legacy(pending, &fault).await.ok_or(fault)
                    };
                    match opened {
                        Ok(opened) => legacy.insert(opened).send(frame).await,
                        Err(fault) => pending.refuse(&frame, &fault),
                    }
                }
                (None, Kind::Request, method) if is_known_legacy => {
                    let refusal = match method {
                        "server/discover" => Frame::method_not_found(),
                        _ => Frame::error(INVALID_REQUEST, "this server needs `initialize` first"),
                    };
                    pending.deliver(refusal.with_id(frame.id()));
                }
                (None, ..) if is_known_legacy => {}
                (None, ..) => streamable.send(frame).await,
            }
        }
    }
    streamable.close().await;
}

/// VS Code tries legacy SSE even for `"type": "http"`, so entries of that type can name such a server.
async fn try_legacy(pending: &Arc<Pending>, fault: &Fault) -> Option<LegacySse> {
    // A Streamable HTTP server may answer the GET with a stream that stays silent.
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);
    matches!(fault, Fault::Status(..) | Fault::NotMcp(_)).then_some(())?;
    tokio::time::timeout(TIMEOUT, LegacySse::open(pending)).await.ok()?.ok()
}
