//! The engine as a Streamable HTTP server, for clients of both eras, behind a bearer token.

mod endpoint;
pub mod guard;
mod metrics;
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
use self::metrics::Metrics;
use crate::base::problem::{Problem, Result};
use crate::engine::instance::Engine;
use crate::engine::session::View;

/// A port alone means loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim_start_matches(':').parse::<u16>();
    let whole = port.map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let found = whole.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give a port, as in 8080, or HOST:PORT, as in 0.0.0.0:8080".to_owned())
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
    let metrics = Metrics::watching(&engine);
    let router = endpoint::router(engine.clone(), view).merge(metrics.clone().router(engine.clone()));
    let router = router.layer(axum::middleware::from_fn_with_state(guard, guard::check));
    let (listener, address) = bind(address).await?;
    engine.report_listener(address, view);
    ready(address);
    serve_connections(listener, router, || metrics.connection()).await
}

/// The listener, and its address with the port filled in.
pub async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let cannot = |error| {
        Problem::new(format!("cannot listen on {address}: {error}"))
            .help("give another port, or an address that this machine has")
    };
    let listener = TcpListener::bind(address).await.map_err(cannot)?;
    listener.local_addr().map(|bound| (listener, bound)).map_err(cannot)
}

/// It never returns. What `while_open` gives for a connection is dropped when that closes.
pub async fn serve_connections<T: Send + 'static>(
    listener: TcpListener,
    router: axum::Router,
    while_open: impl Fn() -> T,
) -> Result<()> {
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
        let serving = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        let held = while_open();
        tokio::spawn(async move {
            let _ = serving.await;
            drop(held);
        });
    }
}
