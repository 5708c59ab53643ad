//! Sending requests to one remote server, with its headers, cookies and login.

use std::sync::Arc;
use std::time::Duration;

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use rmcp::transport::auth::WWWAuthenticateParams;

use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::engine::definition::ResolvedRemote;
use crate::net::client;
use crate::net::fault::Fault;
use crate::net::oauth::token::Tokens;
use crate::wire::transport::LINE_LIMIT;

pub struct RemoteServer {
    pub client: Client,
    pub address: ResolvedRemote,
    pub tokens: Tokens,
    /// An entry's own `Authorization` header takes the place of a login.
    pub uses_login: bool,
}

impl RemoteServer {
    pub fn new(context: &Context, address: ResolvedRemote) -> Result<Self> {
        let header = |(name, value): (&String, &String)| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            pair.ok_or_else(|| {
                Problem::new(format!("the header `{name}` cannot be sent over HTTP"))
                    .help("take spaces out of its name, and control characters out of its value")
            })
        };
        let mut headers: HeaderMap = address.headers.iter().map(header).collect::<Result<_>>()?;
        let uses_login = !headers.contains_key(AUTHORIZATION);
        let cookies = Cookies { configured: headers.remove(COOKIE), received: Jar::default() };
        let client = client::builder(context).default_headers(headers).cookie_provider(Arc::new(cookies));
        let client =
            client.build().map_err(|error| Problem::new(Fault::transport(&error).explain(&address)))?;
        Ok(Self { client, tokens: Tokens::of(context, &address), uses_login, address })
    }

    /// The response, if its status is a success. A refused token is refreshed, and tried once more.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let mut token = if self.uses_login { self.tokens.get(None).await? } else { None };
        let again = token.as_ref().and_then(|_| request.try_clone());
        let mut response = send_with(request, token.as_deref()).await?;
        if let Some(again) = again.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            token = self.tokens.get(token).await?;
            response = send_with(again, token.as_deref()).await?;
        }
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED => Err(Fault::Unauthorized),
            StatusCode::FORBIDDEN => Err(self.forbidden(&response)),
            status => {
                let body = client::read_body(response, LINE_LIMIT).await.ok().flatten().unwrap_or_default();
                // A refusal may quote the request.
                Err(Fault::Status(status, Mask::of(token).apply(&String::from_utf8_lossy(&body))))
            }
        }
    }

    /// Sends a message that gets no answer. Later messages wait for it, so that they keep their order, but
    /// not for long: a server may never respond to it.
    pub async fn send_in_order(self: &Arc<Self>, request: RequestBuilder) -> Result<(), Fault> {
        let server = self.clone();
        let request = request.timeout(Duration::from_mins(1));
        let sending = tokio::spawn(async move { server.send(request).await.map(drop) });
        match tokio::time::timeout(Duration::from_secs(3), sending).await {
            Ok(Ok(outcome)) => outcome,
            _ => Ok(()),
        }
    }

    fn forbidden(&self, response: &Response) -> Fault {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let mut challenges = headers
            .filter_map(|value| Some(WWWAuthenticateParams::parse(value.to_str().ok()?, response.url())));
        let scopes = challenges.find(WWWAuthenticateParams::is_insufficient_scope).and_then(|it| it.scope);
        let Some(scopes) = scopes.filter(|_| self.uses_login) else { return Fault::Forbidden };
        let scopes: Vec<_> = scopes.split_whitespace().map(str::to_owned).collect();
        // If this fails, the message still names the scopes, and the user can put them in the entry.
        let _ = self.tokens.files.note_missing_scopes(&scopes);
        Fault::MissingScopes(scopes)
    }
}

async fn send_with(request: RequestBuilder, token: Option<&str>) -> Result<Response, Fault> {
    let request = token.into_iter().fold(request, RequestBuilder::bearer_auth);
    request.send().await.map_err(|error| Fault::transport(&error))
}

/// A load balancer's cookie keeps a session on its machine. reqwest would drop it for an entry's own `Cookie`.
struct Cookies {
    configured: Option<HeaderValue>,
    received: Jar,
}

impl CookieStore for Cookies {
    fn set_cookies(&self, headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        self.received.set_cookies(headers, url);
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        match (&self.configured, self.received.cookies(url)) {
            (Some(configured), Some(received)) => {
                HeaderValue::from_bytes(&[configured.as_bytes(), received.as_bytes()].join(&b"; "[..])).ok()
            }
            (configured, received) => received.or(configured.clone()),
        }
    }
}
