//! Who may use the listener: a request needs a known `Host` and `Origin`, and the bearer token.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use subtle::ConstantTimeEq;
use url::{Host, Url};

use crate::base::files;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};

pub fn token_path(context: &Context) -> PathBuf {
    context.state_dir().join("token")
}

pub struct Guard {
    token: String,
    /// The listener is bound to an address that other machines can reach, so `Host` may be any IP address.
    is_exposed: bool,
    allowed_hosts: Vec<String>,
}

impl Guard {
    /// The stored token is made at first use.
    pub fn new(context: &Context, bound_to: IpAddr, allowed_hosts: Vec<String>) -> Result<Self> {
        let path = token_path(context);
        let _lock = files::lock_folder_of(&path)?;
        let token = files::random_secret(&path)?;
        if token.len() < 16 {
            return Err(Problem::new(format!("the token in {} is too short", abbreviated(&path)))
                .help("delete the file to get a new one"));
        }
        Ok(Self { token, is_exposed: !bound_to.is_loopback(), allowed_hosts })
    }

    /// A web page can point a name of its own at this machine, so only known names are taken.
    fn knows(&self, url: &str, takes_any_ip: bool) -> bool {
        let Ok(url) = Url::parse(url) else { return false };
        let is_allowed = |host: &str| self.allowed_hosts.iter().any(|name| name.eq_ignore_ascii_case(host));
        let is_ip = matches!(url.host(), Some(Host::Ipv4(_) | Host::Ipv6(_)));
        is_loopback(&url) || (takes_any_ip && is_ip) || url.host_str().is_some_and(is_allowed)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.is_loopback(),
        Host::Domain(name) => name.eq_ignore_ascii_case("localhost"),
    })
}

pub fn has_bearer_token(headers: &HeaderMap, token: &str) -> bool {
    let offered = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    offered.is_some_and(|(scheme, offered)| {
        scheme.eq_ignore_ascii_case("bearer") && offered.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

/// It comes before routing, so that a stranger learns nothing of the paths, and no body is read for one.
pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let forbid = |name: &str| {
        let why = format!("this {name} is not allowed; start mcpsel with `--allow-host NAME` to allow it\n");
        (StatusCode::FORBIDDEN, why).into_response()
    };
    if !header(HOST).is_some_and(|host| guard.knows(&format!("http://{host}"), guard.is_exposed)) {
        return forbid("Host");
    }
    if header(ORIGIN).is_some_and(|origin| !guard.knows(origin, false)) {
        return forbid("Origin");
    }
    if !has_bearer_token(headers, &guard.token) {
        let why = "the bearer token is missing or wrong\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response();
    }
    next.run(request).await
}
