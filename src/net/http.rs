//! Sending requests to one remote server, and saying what went wrong without saying its address.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use sse_stream::SseStream;
use sse_stream_of_rmcp::{Error as SseError, Sse};

use super::oauth::Login;
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::server::origin;
use crate::engine::Address;
use crate::wire::INTERNAL_ERROR;
use crate::wire::lines::{LINE_LIMIT, OVER_THE_LIMIT};
use crate::wire::message::Reply;

pub type Events = BoxStream<'static, Result<Sse, SseError>>;

/// Why a request got no answer, in words that are safe to show.
#[derive(Debug)]
pub enum Fault {
    /// Other credentials might do.
    Unauthorized(String),
    Forbidden(String),
    Other(String),
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Unauthorized(cause) | Self::Forbidden(cause) | Self::Other(cause)) = self;
        f.write_str(cause)
    }
}

impl Error for Fault {}

impl Fault {
    pub fn reply(&self) -> Reply {
        Reply::error(INTERNAL_ERROR, &self.to_string())
    }

    pub fn unauthorized(address: &Address) -> Self {
        let word = address.name.replace(char::is_whitespace, "-");
        Self::Unauthorized(format!(
            "{} refused access; check the entry's headers, or run `mcpsel login {word}`",
            origin(&address.url)
        ))
    }

    /// The error's innermost cause.
    pub fn of(address: &Address, error: &(dyn Error + 'static)) -> Self {
        let innermost = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
        Self::saying(address, &innermost.to_string())
    }

    /// It has no more of the address than its host.
    pub fn saying(address: &Address, cause: &str) -> Self {
        let rest = address
            .url
            .split_once("://")
            .and_then(|(_, rest)| rest.find(['/', '?']).map(|at| rest[at..].to_owned()));
        let secrets = address.headers.values().cloned().chain(rest).chain(address.client_secret.clone());
        let said = Mask::of(secrets.chain([address.url.clone()])).apply(cause);
        let said: String = crate::base::text::one_line(&said).chars().take(300).collect();
        Self::Other(format!("{}: {said}", origin(&address.url)))
    }
}

#[allow(
    deprecated,
    reason = "the other provider initialises at every start of the program, a launch included"
)]
pub fn use_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub struct Sender {
    pub client: Client,
    pub address: Address,
    login: Option<Login>,
}

impl Sender {
    pub async fn new(context: &Context, address: Address) -> Result<Arc<Self>> {
        let login = Login::resume(context, &address).await?;
        Ok(Arc::new(Self { login, ..Self::without_login(address)? }))
    }

    pub fn without_login(address: Address) -> Result<Self> {
        use_tls();
        let header = |(name, value): (&String, &String)| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            pair.ok_or_else(|| Problem::new(format!("the header `{name}` cannot be sent over HTTP")))
        };
        let headers: HeaderMap = address.headers.iter().map(header).collect::<Result<_>>()?;
        // Every request carries the entry's headers, so none may go to another origin.
        let redirects = Policy::custom(|attempt| match attempt.previous() {
            [first, ..] if first.origin() != attempt.url().origin() => {
                attempt.error("it redirects to another origin, where its headers must not go")
            }
            hops if hops.len() > 5 => attempt.error("it redirects too often"),
            _ => attempt.follow(),
        });
        let client = Client::builder()
            .user_agent(concat!("mcpsel/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(redirects)
            .build()
            .map_err(|error| Problem::new(Fault::of(&address, &error)))?;
        Ok(Self { client, login: None, address })
    }

    /// Sends the request with the login's token, and once more with a new token if that one is refused.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let response = match (&self.login, request.try_clone()) {
            (Some(login), Some(again)) => {
                let token = login.token(None).await?;
                match self.send_with(request, Some(&token)).await? {
                    refused if refused.status() == StatusCode::UNAUTHORIZED => {
                        self.send_with(again, Some(&login.token(Some(token)).await?)).await?
                    }
                    response => response,
                }
            }
            _ => self.send_with(request, None).await?,
        };
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(Fault::unauthorized(&self.address)),
            StatusCode::FORBIDDEN => Err(Fault::Forbidden(Fault::unauthorized(&self.address).to_string())),
            _ => Ok(response),
        }
    }

    /// The response carries the mask for the token that was sent.
    async fn send_with(&self, mut request: RequestBuilder, token: Option<&str>) -> Result<Response, Fault> {
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(|error| Fault::of(&self.address, &error))?;
        response.extensions_mut().insert(Mask::of(token.map(str::to_owned)));
        Ok(response)
    }

    /// A refusal may quote the request, so the login's token is taken out of it.
    pub async fn body(&self, mut response: Response) -> Result<String, Fault> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| Fault::of(&self.address, &error))? {
            body.extend_from_slice(&chunk);
            if body.len() > LINE_LIMIT {
                return Err(Fault::saying(&self.address, OVER_THE_LIMIT));
            }
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        match response.extensions().get::<Mask>().filter(|_| !response.status().is_success()) {
            Some(mask) => Ok(mask.apply(&body)),
            None => Ok(body),
        }
    }
}

/// The events of a stream, which ends at one that is over the limit.
pub fn events(response: Response) -> Events {
    let since_event = Arc::new(AtomicUsize::new(0));
    let count = since_event.clone();
    let bounded = response.bytes_stream().take_while(move |chunk| {
        let size = chunk.as_ref().map_or(0, bytes::Bytes::len);
        std::future::ready(count.fetch_add(size, Ordering::Relaxed) <= LINE_LIMIT)
    });
    let events = SseStream::from_bytes_stream(bounded).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        let sse_stream::Sse { event, data, id, retry } =
            event.map_err(|error| SseError::Body(error.into()))?;
        Ok(Sse { event, data, id, retry })
    });
    events.boxed()
}

/// Takes the message out of an event that has one.
pub fn take_message(event: &mut Sse) -> Option<String> {
    event.data.take_if(|_| matches!(event.event.as_deref(), None | Some("" | "message")))
}

/// JSON that may be spread over several lines, as one.
pub fn as_line(json: &str) -> Vec<u8> {
    (json.replace(['\r', '\n'], " ") + "\n").into_bytes()
}
