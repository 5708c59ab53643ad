//! The engine as a Streamable HTTP server, for clients of both eras, behind a bearer token.

mod endpoint;
mod guard;
mod reply;
mod session;
mod stateless;
mod streams;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use self::guard::Guard;
pub use self::guard::token_path;
use crate::base::problem::{Problem, Result};
use crate::engine::instance::Engine;
use crate::engine::session::View;

/// A port alone means loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim_start_matches(':').parse::<u16>();
    let whole = port.map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let found = whole.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give a port, or HOST:PORT".to_owned())
}

/// Serves until the process is ended. `ready` is told the address, once it is bound.
pub async fn serve(
    engine: Arc<Engine>,
    view: View,
    address: SocketAddr,
    allowed_hosts: Vec<String>,
    ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    let guard = Arc::new(Guard::new(&engine.context, address.ip(), allowed_hosts)?);
    let router =
        endpoint::router(engine, view).layer(axum::middleware::from_fn_with_state(guard, guard::check));
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;
    ready(listener.local_addr().map_err(Problem::new)?);
    // With a timer, hyper drops a connection that takes 30 s over its headers.
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely; some will be freed.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        tokio::spawn(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
    }
}
