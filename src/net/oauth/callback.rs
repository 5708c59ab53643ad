//! The loopback address to which the provider sends the browser back.

use std::time::Duration;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::base::problem::{Problem, Result};

pub struct Callback {
    pub redirect_uri: String,
    requests: mpsc::Receiver<BrowserRequest>,
    stop: oneshot::Sender<()>,
    server: JoinHandle<std::io::Result<()>>,
}

/// A browser's request for the callback, which waits for its page.
pub struct BrowserRequest {
    pub query: String,
    page: oneshot::Sender<&'static str>,
}

impl Callback {
    /// A fixed port is one that was registered with the provider, and is spelt as Claude Code spells it.
    pub async fn listen(fixed_port: Option<u16>) -> Result<Self> {
        let port = fixed_port.unwrap_or(0);
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(|error| {
            Problem::new(format!("cannot listen for the login on port {port}: {error}"))
                .help("end the program that has the port, or change `oauth.callbackPort` in the entry")
        })?;
        let host = if port == 0 { "127.0.0.1" } else { "localhost" };
        let port = listener.local_addr().map_err(Problem::new)?.port();
        let (sender, requests) = mpsc::channel(1);
        let (stop, stopped) = oneshot::channel();
        let router = Router::new().route("/callback", get(receive)).with_state(sender);
        let server = axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) });
        let server = tokio::spawn(server.into_future());
        Ok(Self { redirect_uri: format!("http://{host}:{port}/callback"), requests, stop, server })
    }

    /// The next visit, unless it takes longer than `limit`.
    pub async fn browser_request(&mut self, limit: Duration) -> Option<BrowserRequest> {
        tokio::time::timeout(limit, self.requests.recv()).await.ok()?
    }

    /// Shows the page, and gives it a moment to reach the browser before the program ends.
    pub async fn finish(self, browser_request: BrowserRequest, page: &'static str) {
        let _ = (browser_request.page.send(page), self.stop.send(()));
        // Browsers also open connections that they never use, and those would hold up the end.
        let _ = tokio::time::timeout(Duration::from_secs(1), self.server).await;
    }
}

async fn receive(
    State(requests): State<mpsc::Sender<BrowserRequest>>,
    RawQuery(query): RawQuery,
) -> &'static str {
    let Some(query) = query else { return "This page is for the provider's answer to a login." };
    let (page, shown) = oneshot::channel();
    let _ = requests.send(BrowserRequest { query, page }).await;
    shown.await.unwrap_or("This login is over.")
}
