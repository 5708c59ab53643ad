//! Who may use the console: a request needs a loopback `Host`, the page's own `Origin`, and the console's token.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, StatusCode};

use crate::base::files::random_key;
use crate::base::problem::Result;
use crate::base::sync::lock;
use crate::net::listen::guard::{has_bearer_token, is_loopback};

const TICKET_LIFETIME: Duration = Duration::from_mins(1);

/// The page runs only its own scripts, turns no text into markup, reaches no other address, and is in no frame.
const RESPONSE_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; \
         media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The token is new at each start, and is in no file.
pub struct Access {
    pub token: String,
    ticket: Mutex<Option<(String, Instant)>>,
}

impl Access {
    pub fn new() -> Result<Self> {
        Ok(Self { token: random_key()?, ticket: Mutex::default() })
    }

    /// What the browser is started with in place of the token, since other users can see a command line. It can
    /// be exchanged for the token once, and only for a short time.
    pub fn issue_ticket(&self) -> Result<String> {
        let ticket = random_key()?;
        *lock(&self.ticket) = Some((ticket.clone(), Instant::now()));
        Ok(ticket)
    }

    /// The token, for a request that has the ticket.
    pub(super) fn redeem(&self, headers: &HeaderMap) -> Option<&str> {
        let (_, issued) = lock(&self.ticket).take_if(|(ticket, _)| has_bearer_token(headers, ticket))?;
        (issued.elapsed() < TICKET_LIFETIME).then_some(&self.token)
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        has_bearer_token(headers, &self.token)
    }
}

/// Keeps other sites out, also those on another port of this machine. The port in `Host` may differ from the
/// console's, as it does behind `ssh -L`.
pub(super) async fn only_own_page(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let own_origin = format!("http://{host}");
    let mut response = if !url::Url::parse(&own_origin).is_ok_and(|url| is_loopback(&url)) {
        (StatusCode::FORBIDDEN, "the console answers only as localhost or a loopback address\n")
            .into_response()
    } else if headers.get(ORIGIN).is_some_and(|origin| *origin != own_origin) {
        (StatusCode::FORBIDDEN, "only the console's own page may use it\n").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
