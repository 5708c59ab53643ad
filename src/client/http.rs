//! The HTTP client for one remote server, and saying what went wrong without saying its address.

use std::error::Error;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;

use crate::config::server::origin;
use crate::mask::Mask;
use crate::problem::{Problem, Result};
use crate::server::Address;

#[allow(
    deprecated,
    reason = "the other provider initialises at every start of the program, a launch included"
)]
pub fn use_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client(address: &Address) -> Result<reqwest::Client> {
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
    let builder = reqwest::Client::builder().user_agent(concat!("mcpsel/", env!("CARGO_PKG_VERSION")));
    builder
        .default_headers(headers)
        .redirect(redirects)
        .build()
        .map_err(|error| Problem::new(cause(address, &error)))
}

/// The error's innermost cause, with no more of the address than its host.
pub fn cause(address: &Address, error: &(dyn Error + 'static)) -> String {
    let innermost =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string();
    let host = origin(&address.url);
    let rest = address
        .url
        .split_once("://")
        .and_then(|(_, rest)| rest.find(['/', '?']).map(|at| rest[at..].to_owned()));
    let secrets = address.headers.values().cloned().chain(rest).chain(address.client_secret.clone());
    let said = Mask::of(secrets.chain([address.url.clone()])).apply(&innermost);
    format!("{host}: {}", crate::text::one_line(&said).chars().take(300).collect::<String>())
}

pub fn login_needed(address: &Address) -> String {
    let word = address.name.replace(char::is_whitespace, "-");
    format!(
        "{} refused access; check the entry's headers, or run `mcpsel login {word}`",
        origin(&address.url)
    )
}
