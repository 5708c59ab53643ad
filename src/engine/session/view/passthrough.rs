//! One server under its own name. The client and the server negotiate with each other, and mcpsel answers by
//! itself only what spares a start.

use serde_json::json;

use super::subscriptions;
use crate::engine::session::{Request, Session};
use crate::wire::frame::{Frame, INTERNAL_ERROR};
use crate::wire::list::{List, name_of};
use crate::wire::revision::{LISTEN, offers_logging};

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let Some(name) = session.only() else { return Frame::method_not_found() };
    let frame = &request.frame;
    let upstream = session.upstream(name, &request.opening);
    let answer = match frame.method() {
        "server/discover" if session.client.has_handshake() => {
            upstream.call(frame.clone(), &request.caller).await
        }
        "initialize" | "server/discover" => {
            upstream.introduce((*request.opening).clone());
            upstream.introduction().await
        }
        "ping" => Ok(Frame::result(&json!({}))),
        LISTEN => Ok(subscriptions::listen(session, request).await),
        "resources/subscribe" | "resources/unsubscribe" => {
            Ok(subscriptions::to_resource(session, name, request).await)
        }
        "logging/setLevel" => {
            session.client.set_log_level(frame.text(&["level"]));
            let has_logging = upstream.state.known_lists.introduction().is_some_and(|it| offers_logging(&it));
            match upstream.opened() {
                Some(opened) => opened.link.send(frame.clone(), Some(&request.caller)).await,
                // The next process is told the level when it opens.
                None if has_logging => Ok(Frame::result(&json!({}))),
                None => Ok(Frame::method_not_found()),
            }
        }
        method => match List::of_method(method) {
            Some(list) => {
                let page = upstream.page(list, frame.clone(), Some(&request.caller)).await;
                page.map(|page| if list == List::Tools { filtered(session, name, page) } else { page })
            }
            None => Ok(session.forward(name, frame.clone(), request).await),
        },
    };
    answer.unwrap_or_else(|failure| failure.as_answer(name))
}

/// A page of tools less the hidden ones.
fn filtered(session: &Session, name: &str, page: Frame) -> Frame {
    if page.is_error() || session.server(name).definition().options().filter.is_open() {
        return page;
    }
    let kept =
        List::Tools.filtered(&page, |tool| name_of(tool).is_some_and(|tool| session.allows(name, &tool)));
    kept.unwrap_or_else(|| Frame::error(INTERNAL_ERROR, "the server's list of tools is malformed"))
}
