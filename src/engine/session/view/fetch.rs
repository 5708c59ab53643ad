//! What one of several servers says of itself, fetched so that a slow one does not hold up the rest.

use std::sync::Arc;

use serde_json::Value;

use crate::engine::cache::lists::Tools;
use crate::engine::cause::Failure;
use crate::engine::server::survey::PATIENCE_FOR_OTHER_LISTS;
use crate::engine::session::{Request, Session};
use crate::wire::frame::Frame;
use crate::wire::list::List;

pub async fn tools_of(session: &Session, name: &str, request: &Request) -> Result<Arc<Tools>, Failure> {
    let upstream = session.upstream(name, &request.hello);
    if session.only().is_some() {
        upstream.tools().await
    } else {
        session.pool.surveys.tools(&upstream, true).await
    }
}

/// The server's instructions for the model, unless it has none, fails or is slow.
pub async fn instructions_of(session: &Session, name: &str, request: &Request) -> Option<String> {
    let upstream = session.upstream(name, &request.hello);
    // It may not list its tools before it has the roots, which a client that is still opening cannot give.
    tokio::select! {
        _ = tools_of(session, name, request) => {}
        () = upstream.next_process() => {}
    }
    upstream.core.memory.opening()?.text(&["instructions"]).filter(|text| !text.trim().is_empty())
}

/// One page of one server's list, or `None` if it fails or is slow.
pub async fn page_of(
    session: &Session,
    name: &str,
    list: List,
    cursor: &Value,
    request: &Request,
) -> Option<Frame> {
    let upstream = session.upstream(name, &request.hello);
    if upstream.opened().is_none() {
        tools_of(session, name, request).await.ok()?;
    }
    let page = async {
        match cursor {
            Value::Null => upstream.page(list, None).await,
            _ => upstream.open().await?.page(list, list.request(cursor), None).await,
        }
    };
    // A server that is off has to start first, which has a limit of its own.
    let patience = if upstream.is_off() { std::time::Duration::MAX } else { PATIENCE_FOR_OTHER_LISTS };
    tokio::time::timeout(patience, page).await.ok()?.ok()
}
