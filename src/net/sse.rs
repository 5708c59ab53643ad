//! The HTTP+SSE transport of revision 2024-11-05, which rmcp has no client for.

use std::sync::Arc;

use futures::StreamExt;
use reqwest::{RequestBuilder, Response, Url};

use super::bridge::Input;
use super::calls::Calls;
use super::http::{self, Events, Fault, Sender};
use crate::base::problem::{Problem, Result};

pub struct Stream {
    sender: Arc<Sender>,
    events: Events,
    endpoint: Url,
}

async fn successful(sender: &Sender, request: RequestBuilder) -> Result<Response, Fault> {
    let response = sender.send(request).await?;
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(Fault::saying(&sender.address, &format!("HTTP {status}"))),
    }
}

impl Stream {
    pub async fn open(sender: Arc<Sender>) -> Result<Self, Fault> {
        let request = sender.client.get(&sender.address.url).header("Accept", "text/event-stream");
        let response = successful(&sender, request).await?;
        let (url, mut events) = (response.url().clone(), http::events(response));
        while let Some(Ok(event)) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = url.join(event.data.unwrap_or_default().trim()).ok();
                let Some(endpoint) = endpoint.filter(|to| to.origin() == url.origin()) else {
                    let cause = "it wants messages sent to another origin, where its headers must not go";
                    return Err(Fault::saying(&sender.address, cause));
                };
                return Ok(Self { sender, events, endpoint });
            }
        }
        Err(Fault::saying(&sender.address, "it is not an SSE server"))
    }

    pub async fn carry(mut self, first: Vec<u8>, input: &mut Input) -> Result<()> {
        let calls = Arc::new(Calls::default());
        let sending = async {
            let mut next = Some(first);
            while let Some(line) = next {
                let (id, sender, calls) = (calls.sent(&line), self.sender.clone(), calls.clone());
                let post = sender.client.post(self.endpoint.clone());
                let post = post.header("Content-Type", "application/json").body(line);
                // A server may hold a request's POST until it has the answer. All else keeps its order.
                match id {
                    Some(id) => drop(tokio::spawn(async move {
                        successful(&sender, post).await.map_err(|fault| calls.failed(&id, fault))
                    })),
                    None => drop(sender.send(post).await),
                }
                next = input.recv().await;
            }
        };
        let receiving = async {
            while let Some(Ok(mut event)) = self.events.next().await {
                if let Some(message) = http::take_message(&mut event) {
                    let _ = calls.deliver(&http::as_line(&message));
                }
            }
        };
        tokio::select! {
            () = sending => Ok(()),
            problem = calls.ended() => Err(problem),
            () = receiving => Err(Problem::new("the remote server ended its event stream")),
        }
    }
}
