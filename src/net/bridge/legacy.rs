//! The HTTP+SSE transport of revision 2024-11-05: one stream from the server, and a POST for each message.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{ACCEPT, CONTENT_TYPE};

use super::pending::Pending;
use super::response::{Events, in_session, messages_of};
use crate::net::fault::Fault;
use crate::net::headers::{EVENT_STREAM, JSON};
use crate::wire::frame::{Frame, Kind};

const NO_ENDPOINT: Fault = Fault::Lasting("it is not an SSE server");
const FOREIGN_ENDPOINT: &str =
    "it wants messages sent to another site, to which mcpsel does not send its headers";

pub struct LegacySse {
    pending: Arc<Pending>,
    /// Where messages go. It names the session.
    endpoint: Url,
}

impl LegacySse {
    /// Opens the stream, and passes its messages on from then on. The session ends with it.
    pub async fn open(pending: &Arc<Pending>) -> Result<Self, Fault> {
        let server = &pending.server;
        let response =
            server.send(server.client.get(&server.address.url).header(ACCEPT, EVENT_STREAM)).await?;
        let url = response.url().clone();
        let mut events = Events::of(response);
        let endpoint = loop {
            let event = events.next().await?.ok_or(NO_ENDPOINT)?;
            if event.event.as_deref() == Some("endpoint") {
                break url.join(event.data.unwrap_or_default().trim()).map_err(|_| NO_ENDPOINT)?;
            }
        };
        if endpoint.origin() != url.origin() {
            return Err(Fault::Lasting(FOREIGN_ENDPOINT));
        }
        tokio::spawn(pass_on(events, pending.clone()));
        Ok(Self { pending: pending.clone(), endpoint })
    }

    pub async fn send(&self, message: Frame) {
        let server = self.pending.server.clone();
        let post = server.client.post(self.endpoint.clone()).header(CONTENT_TYPE, JSON);
        let post = post.body(message.clone().into_line());
        if message.kind() == Kind::Request {
            // A server may hold a request's POST until it has the answer.
            let exchange = async move { server.send(post).await.map(drop).map_err(in_session) };
            return self.pending.spawn(message, exchange);
        }
        self.pending.note_cancellation(&message);
        if let Err(expired @ Fault::SessionExpired) = server.send_in_order(post).await.map_err(in_session) {
            self.pending.end_bridge(&expired);
        }
    }
}

async fn pass_on(mut events: Events, pending: Arc<Pending>) {
    let fault = loop {
        match events.next().await {
            Ok(Some(event)) => messages_of(&event).into_iter().for_each(|message| pending.deliver(message)),
            Ok(None) => break Fault::Lasting("it ended its event stream"),
            Err(fault) => break fault,
        }
    };
    pending.end_bridge(&fault);
}
