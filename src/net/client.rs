//! The settings that every HTTP client of mcpsel has: certificates, proxies and redirects.

use std::error::Error;
use std::sync::Arc;

use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, ClientBuilder, Response};
use rustls::CertificateError;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::base::paths::Context;

const REDIRECT_LIMIT: usize = 5;

#[allow(deprecated, reason = "the other provider initialises at every start, a launch included")]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A client that follows redirects only within an origin, since a request may carry credentials.
/// reqwest itself reads the proxy variables and `SSL_CERT_FILE`.
pub fn builder(context: &Context) -> ClientBuilder {
    let _ = Arc::unwrap_or_clone(crypto()).install_default();
    let redirects = Policy::custom(|attempt| {
        match attempt.previous() {
        [first, ..] if first.origin() != attempt.url().origin() => {
            attempt.error("it redirects to another site, to which mcpsel does not send its headers; if you trust that site, put it in `url`")
        }
        hops if hops.len() > REDIRECT_LIMIT => attempt.error("it redirects too often"),
        _ => attempt.follow(),
    }
    });
    Client::builder()
        .user_agent(concat!("mcpsel/", env!("CARGO_PKG_VERSION")))
        .tls_certs_merge(extra_authorities(context).iter().filter_map(|der| Certificate::from_der(der).ok()))
        .redirect(redirects)
}

/// The agents that run on Node trust the certificates in this file too. Like Node, we go on without
/// them if the file is unusable; a server that needed them then fails with a message that names the variable.
pub fn extra_authorities(context: &Context) -> Vec<CertificateDer<'static>> {
    let file = context.var_path("NODE_EXTRA_CA_CERTS").and_then(|path| std::fs::read(path).ok());
    let is_usable = |der: &CertificateDer| rustls::RootCertStore::empty().add(der.clone()).is_ok();
    CertificateDer::pem_slice_iter(&file.unwrap_or_default()).flatten().filter(is_usable).collect()
}

/// The innermost cause of an error. The outer ones only repeat the URL, which may hold a secret.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    let cause = chain.last().unwrap_or(error).to_string();
    if let Some(CertificateError::UnknownIssuer) = certificate_error(error) {
        return format!("{cause}; to trust a private CA, name its PEM file in NODE_EXTRA_CA_CERTS");
    }
    cause
}

/// Why TLS refused the server's certificate, if that is what failed.
pub fn certificate_error<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e CertificateError> {
    if let rustls::Error::InvalidCertificate(cause) = tls_error(error)? { Some(cause) } else { None }
}

pub fn tls_error<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e rustls::Error> {
    if let Some(error) = error.downcast_ref() {
        return Some(error);
    }
    // The `source` of an I/O error passes over the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as _));
    tls_error(wrapped.or_else(|| error.source())?)
}

/// The body, or `None` as soon as it is over `limit` bytes. The limit counts decompressed bytes.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Whether a `Content-Type` header names this media type, with or without parameters.
pub fn has_media_type(headers: &http::HeaderMap, wanted: &str) -> bool {
    let content_type = headers.get(http::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(wanted))
}
