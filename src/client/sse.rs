//! The HTTP+SSE transport of revision 2024-11-05, which rmcp has no client for.

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use rmcp::transport::auth::AuthClient;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::bridge::Input;
use super::http;
use crate::config::server::origin;
use crate::problem::{Problem, Result};
use crate::protocol::INTERNAL_ERROR;
use crate::protocol::lines::{LINE_LIMIT, write_out};
use crate::protocol::message::{Message, Reply};
use crate::server::Address;

#[derive(Clone)]
struct Sender {
    client: Client,
    login: Option<AuthClient<Client>>,
    address: Address,
}

impl Sender {
    async fn send(&self, mut request: RequestBuilder) -> Result<Response, String> {
        if let Some(login) = &self.login {
            request = request
                .bearer_auth(login.get_access_token().await.map_err(|_| http::login_needed(&self.address))?);
        }
        let response = request.send().await.map_err(|error| http::cause(&self.address, &error))?;
        match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(http::login_needed(&self.address)),
            status if status.is_success() => Ok(response),
            status => Err(format!("{}: HTTP {status}", origin(&self.address.url))),
        }
    }

    async fn post(self, endpoint: Url, line: Vec<u8>) {
        let id = if let Some(Message::Request { id, .. }) = Message::read(&line) { id } else { Value::Null };
        let request = self.client.post(endpoint).header("Content-Type", "application/json").body(line);
        if let Some(cause) = self.send(request).await.err().filter(|_| !id.is_null()) {
            let _ = write_out(&Reply::error(INTERNAL_ERROR, &cause).line(&id));
        }
    }
}

pub struct Stream {
    sender: Sender,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    endpoint: Url,
}

impl Stream {
    pub async fn open(
        client: &Client,
        login: Option<&AuthClient<Client>>,
        address: &Address,
    ) -> Result<Self, String> {
        let sender = Sender { client: client.clone(), login: login.cloned(), address: address.clone() };
        let response = sender.send(client.get(&address.url).header("Accept", "text/event-stream")).await?;
        let (url, mut since_newline) = (response.url().clone(), 0);
        let bounded = response.bytes_stream().take_while(move |chunk| {
            let chunk = chunk.as_deref().unwrap_or_default();
            since_newline = if chunk.contains(&b'\n') { 0 } else { since_newline + chunk.len() };
            std::future::ready(since_newline <= LINE_LIMIT)
        });
        let mut events = SseStream::from_bytes_stream(bounded).boxed();
        while let Some(Ok(event)) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = url
                    .join(event.data.unwrap_or_default().trim())
                    .ok()
                    .filter(|to| to.origin() == url.origin());
                let elsewhere = || {
                    format!(
                        "{}: it wants messages sent to another origin, where its headers must not go",
                        origin(&address.url)
                    )
                };
                return Ok(Self { sender, events, endpoint: endpoint.ok_or_else(elsewhere)? });
            }
        }
        Err(format!("{}: it is not an SSE server", origin(&address.url)))
    }

    pub async fn carry(mut self, first: Vec<u8>, input: &mut Input) -> Result<()> {
        let sending = async {
            let mut next = Some(first);
            while let Some(line) = next {
                // A server may hold a request's POST until it has the answer. All else keeps its order.
                let is_request = matches!(Message::read(&line), Some(Message::Request { .. }));
                let posting = self.sender.clone().post(self.endpoint.clone(), line);
                if is_request {
                    drop(tokio::spawn(posting))
                } else {
                    posting.await
                }
                next = input.recv().await;
            }
        };
        let receiving = async {
            while let Some(Ok(event)) = self.events.next().await {
                if let Some(data) = event.data.filter(|_| event.event.is_none_or(|name| name == "message")) {
                    let _ = write_out((data.replace('\n', " ") + "\n").as_bytes());
                }
            }
        };
        tokio::select! {
            () = sending => Ok(()),
            () = receiving => Err(Problem::new("the remote server ended its event stream")),
        }
    }
}
