//! Finding out whether a remote server would serve an agent that connects to it by itself. A sound server gets one
//! request, and no session is opened on it.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::remote::RemoteServer;
use crate::base::paths::Context;
use crate::config::server::Kind;
use crate::engine::definition::ResolvedRemote;
use crate::net::client::{has_media_type, tls_error};
use crate::net::fault::Fault;
use crate::net::headers::{EVENT_STREAM, JSON, SESSION_ID};
use crate::wire::frame::{Frame, Id};
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;

/// How long a question is waited for that a sound server need not answer.
const PATIENCE: Duration = Duration::from_secs(3);

/// The fault that the agent would meet too. Where that is not sure, there is none.
pub async fn knock(context: &Context, address: ResolvedRemote, agent_may_log_in: bool) -> Option<Fault> {
    let server = RemoteServer::new(context, address).ok()?;
    let door = Door { may_log_in: agent_may_log_in && server.uses_login, server };
    match door.try_to_enter().await {
        Ok(fault) => fault,
        // The agent may have certificates that mcpsel lacks, and follow redirects that it does not.
        Err(error) => (error.is_connect() && tls_error(&error).is_none()).then(|| Fault::transport(&error)),
    }
}

/// Its requests carry the entry's headers, but not mcpsel's own login, which the agent does not have.
struct Door {
    server: RemoteServer,
    may_log_in: bool,
}

impl Door {
    async fn try_to_enter(&self) -> reqwest::Result<Option<Fault>> {
        if self.server.address.protocol == Some(Kind::Sse) {
            return Ok(self.judge(&self.open_stream().await?).await);
        }
        let listed =
            timeout(PATIENCE, self.post(List::Tools.request(&Value::Null))).await.ok().transpose()?;
        // A server that wants a session first says so only to those whom it has let in.
        let is_let_in = |it: &Response| speaks_mcp(it) || it.status() == StatusCode::BAD_REQUEST;
        if listed.as_ref().is_some_and(|it| is_let_in(it) || self.invites_login(it)) {
            return Ok(None);
        }
        let opened = self.post(OpeningRequest::own(serde_json::json!({})).to_frame()).await?;
        if let Some(session) = opened.headers().get(SESSION_ID).filter(|_| speaks_mcp(&opened)) {
            let close = self.server.client.delete(&self.server.address.url).header(SESSION_ID, session);
            let _ = close.timeout(PATIENCE).send().await;
            return Ok(None);
        }
        if let Some(refused) = listed.filter(|it| speaks_mcp(&opened) && is_refusal(it)) {
            return Ok(self.judge(&refused).await);
        }
        let fault = self.judge(&opened).await;
        if fault.as_ref().is_some_and(Fault::may_mean_unknown_method) {
            // Some agents try legacy SSE next.
            let stream = timeout(PATIENCE, self.open_stream()).await.ok().transpose()?;
            if stream.is_some_and(|it| has_media_type(it.headers(), EVENT_STREAM) || self.invites_login(&it))
            {
                return Ok(None);
            }
        }
        Ok(fault)
    }

    async fn post(&self, request: Frame) -> reqwest::Result<Response> {
        let post = self.server.client.post(&self.server.address.url).header(CONTENT_TYPE, JSON);
        let body = request.with_id(&Id::read(b"0")).into_line();
        post.header(ACCEPT, format!("{JSON}, {EVENT_STREAM}")).body(body).send().await
    }

    async fn open_stream(&self) -> reqwest::Result<Response> {
        self.server.client.get(&self.server.address.url).header(ACCEPT, EVENT_STREAM).send().await
    }

    async fn judge(&self, response: &Response) -> Option<Fault> {
        match response.status() {
            _ if speaks_mcp(response) || self.invites_login(response) => None,
            _ if is_refusal(response) && self.may_log_in && self.describes_a_login(response.url()).await => {
                None
            }
            status if status.is_success() => {
                let kind = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
                Some(Fault::NotMcp(kind.unwrap_or("untyped").to_owned()))
            }
            status => Some(Fault::Status(status, String::new())),
        }
    }

    /// Whether the response points to a login that the agent may hold.
    fn invites_login(&self, response: &Response) -> bool {
        let mut challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
        self.may_log_in && challenges.any(|it| it.to_str().is_ok_and(|it| it.contains("resource_metadata")))
    }

    /// Whether the server has OAuth metadata in one of the places where an agent would look.
    async fn describes_a_login(&self, url: &Url) -> bool {
        let of_path = format!("oauth-protected-resource{}", url.path());
        for name in
            [&of_path, "oauth-protected-resource", "oauth-authorization-server", "openid-configuration"]
        {
            let Ok(url) = url.join(&format!("/.well-known/{name}")) else { continue };
            let response = self.server.client.get(url).timeout(PATIENCE).send().await;
            if response.is_ok_and(|it| it.status().is_success()) {
                return true;
            }
        }
        false
    }
}

fn speaks_mcp(response: &Response) -> bool {
    let has_message = [JSON, EVENT_STREAM].iter().any(|kind| has_media_type(response.headers(), kind));
    response.status() == StatusCode::ACCEPTED || (response.status().is_success() && has_message)
}

fn is_refusal(response: &Response) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}
