//! Which of several servers a resource or a task belongs to.
//!
//! A resource keeps its address, since results mention it in any text. A task's id means nothing to a client,
//! so it gets its server's handle in front.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::Value;

use super::fetch::{page_of, tools_of};
use crate::engine::session::{Request, Session};
use crate::wire::frame::{Frame, INVALID_PARAMS};
use crate::wire::json;
use crate::wire::list::List;
use crate::wire::revision::Handshake;

const RESOURCE_NOT_FOUND: i32 = -32002;
/// An address that an earlier server lists too is listed as `mcpsel://HANDLE/ADDRESS`.
const ALIAS: &str = "mcpsel://";
const TASK_ID: [&str; 1] = ["taskId"];

/// Sends a request to one of several servers, so that what its answer refers to can be asked for later.
pub async fn forward(session: &Session, name: &str, frame: Frame, request: &Request) -> Frame {
    let answer = session.forward(name, frame, request).await;
    if answer.is_error() {
        return answer;
    }
    let linked = links_in(&answer);
    if !linked.is_empty() {
        session.upstream(name, &request.opening).state.known_lists.note_addresses(linked);
    }
    let is_task = request.frame.method().starts_with("tasks/") || answer.value(&["resultType"]) == "task";
    match answer.text(&TASK_ID).filter(|_| is_task) {
        Some(id) => answer.with(&TASK_ID, &json::of(&format!("{}:{id}", session.handle(name)))),
        None => answer,
    }
}

/// The addresses that the result of a tool, a prompt or a task links to or embeds.
fn links_in(answer: &Frame) -> Vec<String> {
    let items = |path| answer.get(path).and_then(json::items).unwrap_or_default();
    let in_messages = items(&["messages"]).into_iter().filter_map(|message| json::get(message, &["content"]));
    let blocks = items(&["content"]).into_iter().chain(items(&["result", "content"])).chain(in_messages);
    let address = |block| json::get(block, &["uri"]).or_else(|| json::get(block, &["resource", "uri"]));
    blocks.filter_map(|block| json::text(address(block)?)).collect()
}

pub async fn by_task(session: &Session, request: &Request) -> Frame {
    let full = request.frame.text(&TASK_ID).unwrap_or_default();
    match full.split_once(':').and_then(|(handle, id)| Some((session.with_handle(handle)?, id))) {
        Some((name, id)) => {
            forward(session, &name, request.frame.clone().with(&TASK_ID, &json::of(id)), request).await
        }
        None => Frame::error(INVALID_PARAMS, "Task not found"),
    }
}

/// A server's resources or templates as a merged list has them. `taken` has the earlier servers' addresses.
pub fn with_own_addresses(
    session: &Session,
    name: &str,
    (list, page): (List, &Frame),
    taken: &mut HashSet<String>,
    request: &Request,
) -> Vec<Vec<u8>> {
    let path = [address_key(list)];
    let mut kept = Vec::new();
    let listed = |item: &[u8]| match json::get(item, &path).and_then(json::text) {
        Some(address) if taken.contains(&address) => {
            json::with(item, &path, Some(&json::of(&format!("{ALIAS}{}/{address}", session.handle(name)))))
        }
        address => {
            kept.extend(address);
            item.to_vec()
        }
    };
    let items = list.items(page).into_iter().map(listed).collect();
    taken.extend(kept.iter().cloned());
    session.upstream(name, &request.opening).state.known_lists.note_addresses(kept);
    items
}

fn address_key(list: List) -> &'static str {
    if list == List::Templates { "uriTemplate" } else { "uri" }
}

/// Sends a request to the server that has the address at `path`.
pub async fn by_address(session: &Session, request: &Request, path: &[&str]) -> Frame {
    let uri = request.frame.text(path).unwrap_or_default();
    let alias = uri.strip_prefix(ALIAS).and_then(|rest| rest.split_once('/'));
    if let Some((name, own)) = alias.and_then(|(handle, own)| Some((session.with_handle(handle)?, own))) {
        return session.forward(&name, request.frame.clone().with(path, &json::of(own)), request).await;
    }
    let Some(name) = owner(session, &uri, request).await else {
        let code = if request.opening.handshake == Handshake::Stateless {
            INVALID_PARAMS
        } else {
            RESOURCE_NOT_FOUND
        };
        return Frame::error(code, "Resource not found").with(&["data", "uri"], &json::of(&uri));
    };
    session.forward(&name, request.frame.clone(), request).await
}

/// The server that has last listed the address or linked to it, or else the first that it fits best.
async fn owner(session: &Session, uri: &str, request: &Request) -> Option<String> {
    let allowed = session.allowed();
    let given_at = |name: &str| session.upstream(name, &request.opening).state.known_lists.gave_address(uri);
    if let Some((_, name)) = allowed.keys().filter_map(|name| Some((given_at(name)?, name))).max() {
        return Some(name.clone());
    }
    let fits = join_all(allowed.keys().map(|name| fit(session, name, uri, request))).await;
    let best = allowed.keys().zip(fits).rev().filter(|(_, fit)| *fit > 0).max_by_key(|(_, fit)| *fit);
    best.map(|(name, _)| name.clone())
}

/// How sure it is that the server has the address: it is a tool's app, or the server lists it, has a template
/// for it, or knows its scheme. A server that is not in use is not started to find out.
async fn fit(session: &Session, name: &str, uri: &str, request: &Request) -> usize {
    let upstream = session.upstream(name, &request.opening);
    let is_in_use = session.shows(name) || upstream.opened().is_some();
    if uri.starts_with("ui://")
        && (is_in_use || upstream.remembered_tools().is_some())
        && let Ok(tools) = tools_of(session, name, request).await
        && tools.all().iter().any(|tool| tool.app() == Some(uri) && session.allows(name, &tool.name))
    {
        return usize::MAX;
    }
    let mut best = 0;
    for list in [List::Resources, List::Templates].into_iter().filter(|_| is_in_use) {
        let Some(page) = page_of(session, name, list, &Value::Null, request).await else { continue };
        let address = |item| json::text(json::get(item, &[address_key(list)])?);
        for known in list.items(&page).into_iter().filter_map(address) {
            best = best.max(match known.split_once('{') {
                _ if known == uri => usize::MAX,
                Some((fixed, _)) if uri.starts_with(fixed) => 2 + fixed.len(),
                _ => usize::from(known.split(':').next() == uri.split(':').next()),
            });
        }
    }
    best
}
