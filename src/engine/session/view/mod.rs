//! What a session answers, in each [`View`].

mod arguments;
mod describe;
mod fetch;
mod finder;
mod folded;
mod merged;
mod owners;
mod passthrough;
pub mod search;
mod shared;
mod subscriptions;
mod suite;

use serde_json::json;

use super::{Request, Session, View};
use crate::wire::frame::{Frame, INVALID_PARAMS};
use crate::wire::revision::{Handshake, LISTEN, as_stateless};
pub use merged::input_schema;

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let method = request.frame.method();
    let handshake = request.opening.handshake;
    let answer = match (session.view, method) {
        #[cfg(test)]
        (_, "test/panic") => panic!("this stands for a bug"),
        (View::Passthrough, _) => return passthrough::answer(session, request).await,
        (_, "server/discover") if !session.answers_discover => Frame::method_not_found(),
        // The stateless revision has none of these.
        (_, "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe")
            if handshake == Handshake::Stateless =>
        {
            Frame::method_not_found()
        }
        // A server may drop what it cannot parse, and then nobody would answer.
        (_, "tools/call") if !request.frame.was_valid_json() => {
            Frame::error(INVALID_PARAMS, "The call is not valid JSON")
        }
        (_, "ping") => Frame::result(&json!({})),
        (_, LISTEN) => subscriptions::listen(session, request).await,
        (View::Folded, _) => folded::answer(session, request).await,
        (View::Flat, _) => merged::answer(session, request, Vec::new()).await,
        (View::Shared, _) => shared::answer(session, request).await,
        (View::Suite, _) => suite::answer(session, request).await,
        (View::Finder, _) => finder::answer(session, request).await,
    };
    if handshake == Handshake::Stateless { as_stateless(method, answer) } else { answer }
}

/// Passes a client's notification on to the running servers that it concerns.
pub async fn notify(session: &Session, notification: Frame) {
    // A call with no id would get round the filter.
    let is_passed = match session.view {
        View::Passthrough => notification.method() != "tools/call",
        _ => notification.method() == "notifications/roots/list_changed",
    };
    let mut upstreams = session.upstreams();
    upstreams.retain(|upstream| is_passed && upstream.state.audience.is_exclusive());
    upstreams.dedup_by(|a, b| std::sync::Arc::ptr_eq(a, b));
    futures::future::join_all(upstreams.iter().map(|upstream| upstream.notify(notification.clone()))).await;
}
