//! A machine's outbound connection. reqwest makes it, so it goes through `HTTPS_PROXY` as any request would.

use std::time::Duration;

use http::StatusCode;
use http::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Client, Upgraded};
use rustls::CertificateError;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::hub::invite::Invite;
use crate::hub::link::websocket_config;
use crate::hub::messages::{MACHINE_HEADER, PROTOCOL, REFUSAL_HEADER};
use crate::hub::tls::client_config;
use crate::net::client::{self, root_cause};

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

pub enum DialError {
    /// The hub does not know the token.
    Refused,
    /// The hub runs a release of mcpsel with another protocol.
    OtherProtocol,
    WrongCertificate,
    Unreachable(String),
}

pub struct Dialler<'a> {
    client: Client,
    invite: &'a Invite,
}

impl<'a> Dialler<'a> {
    pub fn new(context: &Context, invite: &'a Invite) -> Result<Self> {
        let builder = client::builder(context).redirect(reqwest::redirect::Policy::none());
        let client = builder.tls_backend_preconfigured(client_config(context, &invite.certificate)?).build();
        Ok(Self { client: client.map_err(|error| Problem::new(root_cause(&error)))?, invite })
    }

    pub async fn dial(&self) -> Result<WebSocketStream<Upgraded>, DialError> {
        let late =
            |_| DialError::Unreachable(format!("it did not answer within {} s", DIAL_TIMEOUT.as_secs()));
        let socket = tokio::time::timeout(DIAL_TIMEOUT, self.upgrade()).await.map_err(late)??;
        Ok(WebSocketStream::from_raw_socket(socket, Role::Client, Some(websocket_config())).await)
    }

    async fn upgrade(&self) -> Result<Upgraded, DialError> {
        let failed = |error: reqwest::Error| match client::certificate_error(&error) {
            Some(CertificateError::ApplicationVerificationFailure) => DialError::WrongCertificate,
            _ => DialError::Unreachable(root_cause(&error)),
        };
        let request = self.client.get(&self.invite.url).bearer_auth(&self.invite.token);
        let request = request.header(MACHINE_HEADER, &self.invite.machine);
        let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, generate_key());
        let response = request.header(SEC_WEBSOCKET_PROTOCOL, PROTOCOL).send().await.map_err(failed)?;
        match (response.status(), response.headers().contains_key(REFUSAL_HEADER)) {
            (StatusCode::SWITCHING_PROTOCOLS, _) => response.upgrade().await.map_err(failed),
            (StatusCode::UNAUTHORIZED, true) => Err(DialError::Refused),
            (_, true) => Err(DialError::OtherProtocol),
            (status, false) => Err(DialError::Unreachable(format!("HTTP {status}"))),
        }
    }
}
