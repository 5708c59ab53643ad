//! The switchboard over Streamable HTTP, behind a bearer token.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use url::{Host, Url};

use super::Board;
use super::front::Front;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::store;
use crate::base::sync::lock;
use crate::wire::lines::LINE_LIMIT;

const SESSION_LIFE: Duration = Duration::from_hours(1);

type Service = StreamableHttpService<Front, LocalSessionManager>;
type Reply = Response<BoxBody<Bytes, Infallible>>;

/// A port alone means loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let whole = text
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let found = whole.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give a port, or HOST:PORT".to_owned())
}

pub fn token_path(context: &Context) -> PathBuf {
    context.state_dir().join("token")
}

/// The stored token, made at first use.
fn token(context: &Context) -> Result<String> {
    let path = token_path(context);
    let _lock = store::lock_folder_of(&path)?;
    if !path.exists() {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(Problem::new)?;
        store::write_private(&path, format!("{}\n", store::digest(random)).as_bytes())?;
    }
    let token =
        std::fs::read_to_string(&path).map_err(|error| Problem::io("read", &path, error))?.trim().to_owned();
    if token.len() < 16 {
        return Err(Problem::new(format!("the token in {} is too short", abbreviated(&path)))
            .help("delete the file to get a new one"));
    }
    Ok(token)
}

struct Door {
    board: Arc<Board>,
    token: String,
    is_loopback: bool,
    allowed_hosts: Vec<String>,
    /// One for each path that has been asked for.
    services: Mutex<HashMap<String, Service>>,
}

/// Serves until the process is ended. `ready` is told the address, once it is bound.
pub async fn serve(
    board: Arc<Board>,
    address: SocketAddr,
    allowed_hosts: Vec<String>,
    ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    let token = token(&board.context)?;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;
    ready(listener.local_addr().map_err(Problem::new)?);
    let door = Arc::new(Door {
        board,
        token,
        is_loopback: address.ip().is_loopback(),
        allowed_hosts,
        services: Mutex::default(),
    });
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely; some will be freed.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let door = door.clone();
        let service = hyper::service::service_fn(move |request| {
            let door = door.clone();
            async move { Ok::<_, Infallible>(door.answer(request).await) }
        });
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

fn refusal(status: StatusCode, why: &str) -> Reply {
    let mut reply = Response::new(Full::from(format!("{why}\n")).boxed());
    *reply.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}

impl Door {
    /// A web page can point a name of its own at this machine, so only known names are taken.
    fn knows(&self, url: &str, takes_any_ip: bool) -> bool {
        let Some(host) = Url::parse(url).ok().and_then(|url| url.host().map(|host| host.to_owned())) else {
            return false;
        };
        let ip = match host {
            Host::Ipv4(ip) => Some(IpAddr::from(ip)),
            Host::Ipv6(ip) => Some(ip.into()),
            Host::Domain(_) => None,
        };
        let mut names = self.allowed_hosts.iter().map(String::as_str).chain(["localhost"]);
        ip.is_some_and(|ip| takes_any_ip || ip.is_loopback())
            || names.any(|name| name.eq_ignore_ascii_case(&host.to_string()))
    }

    async fn answer(&self, request: Request<Incoming>) -> Reply {
        let header =
            |name| request.headers().get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        if !header(HOST).is_some_and(|host| self.knows(&format!("http://{host}"), !self.is_loopback)) {
            return refusal(StatusCode::FORBIDDEN, "this Host is not allowed; see --allow-host");
        }
        if header(ORIGIN).is_some_and(|origin| !self.knows(origin, false)) {
            return refusal(StatusCode::FORBIDDEN, "this Origin is not allowed; see --allow-host");
        }
        let offered = header(AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if !offered.is_some_and(|(_, token)| token.trim().as_bytes().ct_eq(self.token.as_bytes()).into()) {
            return refusal(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong");
        }
        match self.service(request.uri().path()) {
            Some(service) => service.handle(request).await,
            None => refusal(
                StatusCode::NOT_FOUND,
                "the paths are /mcp, and /mcp/NAME for a server or group in the selection",
            ),
        }
    }

    fn service(&self, path: &str) -> Option<Service> {
        let everyone = self.board.everyone();
        let rest = path.trim_end_matches('/').strip_prefix("/mcp")?;
        let name = percent_encoding::percent_decode_str(rest).decode_utf8().ok()?.into_owned();
        let seats =
            if name.is_empty() { everyone } else { self.board.named(name.strip_prefix('/')?, &everyone)? };
        let board = self.board.clone();
        let new = || {
            let mut sessions = LocalSessionManager::default();
            sessions.session_config.keep_alive = Some(SESSION_LIFE);
            // Host and Origin have been checked, before the token.
            let config = StreamableHttpServerConfig::default()
                .disable_allowed_hosts()
                .with_max_request_body_bytes(LINE_LIMIT);
            Service::new(move || Ok(Front::new(&board, seats.clone())), Arc::new(sessions), config)
        };
        Some(lock(&self.services).entry(name).or_insert_with(new).clone())
    }
}
