//! One server under its own name. The client and the server negotiate with each other, and mcpsel answers by
//! itself only what spares a start.

use serde_json::json;

use super::subscriptions;
use crate::engine::session::{Request, Session};
use crate::wire::frame::{Frame, INTERNAL_ERROR};
use crate::wire::json;
use crate::wire::list::{List, name_of};
use crate::wire::revision::LISTEN;

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let (Some(name), frame) = (session.only(), &request.frame) else { return Frame::method_not_found() };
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
            let has_logging =
                |introduction: Frame| !introduction.value(&["capabilities", "logging"]).is_null();
            match upstream.opened() {
                Some(opened) => opened.link.send(frame.clone(), Some(&request.caller)).await,
                // The next process is told the level when it opens.
                None if upstream.state.known_lists.introduction().is_some_and(has_logging) => {
                    Ok(Frame::result(&json!({})))
                }
                None => Ok(Frame::method_not_found()),
            }
        }
        method => match List::of_method(method) {
            Some(list) => upstream
                .page(list, Some((frame.clone(), &request.caller)))
                .await
                .map(|page| filtered(session, name, list, page)),
            None => Ok(session.forward(name, frame.clone(), request).await),
        },
    };
    answer.unwrap_or_else(|failure| failure.as_answer(name))
}

/// The page less the hidden tools, with the bytes of all else.
fn filtered(session: &Session, name: &str, list: List, page: Frame) -> Frame {
    if list != List::Tools
        || page.is_error()
        || session.server(name).definition().snapshot.server.options.filter.is_open()
    {
        return page;
    }
    let Some(mut tools) = page.get(&["tools"]).and_then(json::items) else {
        return Frame::error(INTERNAL_ERROR, "the server's list of tools is malformed");
    };
    tools.retain(|tool| name_of(tool).is_some_and(|tool| session.allows(name, &tool)));
    let tools = json::array(tools);
    page.with(&["tools"], &tools)
}
