//! The tunnel's listener. It takes a machine's WebSocket, and serves nothing else.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use http::{HeaderValue, StatusCode};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::machines::Machines;
use crate::base::problem::Result;
use crate::hub::link::websocket_config;
use crate::hub::messages::{MACHINE_HEADER, PROTOCOL, REFUSAL_HEADER};
use crate::hub::tls::Identity;
use crate::net::listen;

/// A connection gets this long to show a token.
const TIME_TO_AUTHENTICATE: Duration = Duration::from_secs(10);
/// Past this many that have not, the oldest is dropped, so that idle connections cannot keep machines out.
const UNAUTHENTICATED_LIMIT: usize = 128;
/// The first byte of a TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

pub struct TunnelListener {
    listener: TcpListener,
    tls: TlsAcceptor,
    pub address: SocketAddr,
}

impl TunnelListener {
    pub async fn bind(address: SocketAddr, identity: Identity) -> Result<Self> {
        let (listener, address) = listen::bind(address).await?;
        Ok(Self { listener, tls: Arc::new(identity.into_server_config()?).into(), address })
    }

    /// It never returns.
    pub async fn serve(self, machines: Arc<Machines>) {
        let mut unauthenticated: VecDeque<AbortOnDropHandle<_>> = VecDeque::new();
        loop {
            let Ok((stream, peer)) = self.listener.accept().await else {
                // Out of descriptors, most likely; some will be freed.
                unauthenticated.pop_front();
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            unauthenticated.retain(|task| !task.is_finished());
            if unauthenticated.len() >= UNAUTHENTICATED_LIMIT {
                unauthenticated.pop_front();
            }
            let admission = admit(stream, peer, self.tls.clone(), machines.clone());
            let task = tokio::spawn(tokio::time::timeout(TIME_TO_AUTHENTICATE, admission));
            unauthenticated.push_back(AbortOnDropHandle::new(task));
        }
    }
}

/// Hands the connection to its machine, if it shows that machine's token.
async fn admit(stream: TcpStream, peer: SocketAddr, tls: TlsAcceptor, machines: Arc<Machines>) -> Option<()> {
    let mut first = [0];
    stream.set_nodelay(true).and(stream.peek(&mut first).await).ok()?;
    let stream = match first {
        [TLS_HANDSHAKE] => Either::Left(tls.accept(stream).await.ok()?),
        // A reverse proxy on this machine has ended TLS already.
        _ if peer.ip().to_canonical().is_loopback() => Either::Right(stream),
        _ => return None,
    };
    let mut admitted = None;
    let check = |request: &Request, mut response: Response| {
        let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
        let token = header(AUTHORIZATION.as_str()).and_then(|value| value.strip_prefix("Bearer "));
        admitted = header(MACHINE_HEADER).zip(token).and_then(|(name, token)| machines.admit(name, token));
        if admitted.is_none() {
            return Err(refusal(StatusCode::UNAUTHORIZED));
        }
        if header(SEC_WEBSOCKET_PROTOCOL.as_str()) != Some(PROTOCOL) {
            return Err(refusal(StatusCode::BAD_REQUEST));
        }
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(PROTOCOL));
        Ok(response)
    };
    let socket =
        tokio_tungstenite::accept_hdr_async_with_config(stream, check, Some(websocket_config())).await;
    tokio::spawn(machines.serve(admitted?, socket.ok()?));
    Some(())
}

fn refusal(status: StatusCode) -> ErrorResponse {
    let mut response = ErrorResponse::new(None);
    *response.status_mut() = status;
    response.headers_mut().insert(REFUSAL_HEADER, HeaderValue::from_static("1"));
    response.headers_mut().insert("content-length", HeaderValue::from_static("0"));
    response
}
