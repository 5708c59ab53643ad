//! Fetches one server's lists or instructions for a merged view, so that a slow server does not hold up the rest.

use std::sync::Arc;

use serde_json::Value;

use crate::engine::cache::lists::Tools;
use crate::engine::cause::Failure;
use crate::engine::server::upstream::OTHER_LISTS_TIMEOUT;
use crate::engine::session::{Request, Session};
use crate::wire::frame::Frame;
use crate::wire::list::List;

pub async fn tools_of(session: &Session, name: &str, request: &Request) -> Result<Arc<Tools>, Failure> {
    let upstream = session.upstream(name, &request.opening);
    if session.only().is_some() {
        upstream.tools().await
    } else {
        session.pool.listings.tools(&upstream, true).await
    }
}

/// The server's instructions for the model, unless it has none, fails or is slow.
pub async fn instructions_of(session: &Session, name: &str, request: &Request) -> Option<String> {
    let upstream = session.upstream(name, &request.opening);
    // It may not list its tools before it has the roots, which a client that is still opening cannot give.
    tokio::select! {
        _ = tools_of(session, name, request) => {}
        () = upstream.next_process() => {}
    }
    upstream.state.known_lists.introduction()?.text(&["instructions"]).filter(|text| !text.trim().is_empty())
}

/// One page of one server's list, or `None` if it fails or is slow.
pub async fn page_of(
    session: &Session,
    name: &str,
    list: List,
    cursor: &Value,
    request: &Request,
) -> Option<Frame> {
    let upstream = session.upstream(name, &request.opening);
    if upstream.opened().is_none() {
        tools_of(session, name, request).await.ok()?;
    }
    // A server that is off has to start first, which has a limit of its own.
    let limit = if upstream.is_off() { std::time::Duration::MAX } else { OTHER_LISTS_TIMEOUT };
    tokio::time::timeout(limit, upstream.page(list, list.request(cursor), None)).await.ok()?.ok()
}
