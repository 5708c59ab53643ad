//! Reading the messages in an HTTP response, in bounded memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use sse_stream::{Sse, SseByteStream};

use crate::net::client;
use crate::net::fault::Fault;
use crate::net::headers::{EVENT_STREAM, JSON};
use crate::wire::frame::{Frame, INVALID_PARAMS, Kind};
use crate::wire::json;
use crate::wire::transport::{LINE_LIMIT, OVER_THE_LIMIT};

pub enum Body {
    Messages(Vec<Frame>),
    Events(Events),
    /// The server took the request, and will answer on the session's own stream.
    Accepted,
}

impl Body {
    pub async fn of(response: Response) -> Result<Self, Fault> {
        if matches!(response.status(), StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
            Ok(Self::Accepted)
        } else if client::has_media_type(response.headers(), EVENT_STREAM) {
            Ok(Self::Events(Events::of(response)))
        } else if client::has_media_type(response.headers(), JSON) {
            let body =
                client::read_body(response, LINE_LIMIT).await.map_err(|error| Fault::transport(&error))?;
            Ok(Self::Messages(messages_in(&body.ok_or(Fault::Lasting(OVER_THE_LIMIT))?)))
        } else {
            let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
            Err(Fault::NotMcp(media_type.unwrap_or("untyped").to_owned()))
        }
    }

    /// The first result in it. All else is dropped.
    pub async fn result(self) -> Option<Frame> {
        let result_in = |messages: Vec<Frame>| messages.into_iter().find(|it| it.kind() == Kind::Result);
        match self {
            Self::Messages(messages) => result_in(messages),
            Self::Events(mut events) => loop {
                if let Some(result) = result_in(messages_of(&events.next().await.ok()??)) {
                    return Some(result);
                }
            },
            Self::Accepted => None,
        }
    }
}

/// One message or a batch. Some servers put notifications before the answer instead, each on a line.
fn messages_in(body: &[u8]) -> Vec<Frame> {
    if let Some(message) = Frame::read_json(body) {
        return vec![message];
    }
    let parts = json::items(body).unwrap_or_else(|| body.split(|byte| *byte == b'\n').collect());
    parts.into_iter().filter_map(Frame::read_json).collect()
}

/// A stream of server-sent events, which fails at one that is over the limit.
pub struct Events {
    stream: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    bytes_since_event: Arc<AtomicUsize>,
}

impl Events {
    pub fn of(response: Response) -> Self {
        let count = Arc::new(AtomicUsize::new(0));
        let bytes_since_event = count.clone();
        let bounded = response.bytes_stream().take_while(move |chunk| {
            let size = chunk.as_ref().map_or(0, bytes::Bytes::len);
            std::future::ready(count.fetch_add(size, Ordering::Relaxed) <= LINE_LIMIT)
        });
        Self { stream: SseByteStream::new(bounded).boxed(), bytes_since_event }
    }

    /// The next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Sse>, Fault> {
        let event = self.stream.next().await.transpose().map_err(|error| Fault::transport(&error))?;
        if self.bytes_since_event.swap(0, Ordering::Relaxed) > LINE_LIMIT && event.is_none() {
            return Err(Fault::Lasting(OVER_THE_LIMIT));
        }
        Ok(event)
    }
}

pub fn messages_of(event: &Sse) -> Vec<Frame> {
    let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
    event.data.as_ref().filter(|_| is_message).map(|data| messages_in(data.as_bytes())).unwrap_or_default()
}

/// What a fault means for a request that named a session.
pub fn in_session(fault: Fault) -> Fault {
    match &fault {
        Fault::Status(StatusCode::NOT_FOUND, _) => Fault::SessionExpired,
        // The TypeScript SDK's examples, and the many servers made from them, say it this way.
        Fault::Status(StatusCode::BAD_REQUEST, body)
            if body.to_lowercase().contains("session")
                && json::tree(body.as_bytes())["error"]["code"] != INVALID_PARAMS =>
        {
            Fault::SessionExpired
        }
        _ => fault,
    }
}
