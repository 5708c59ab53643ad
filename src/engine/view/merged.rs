//! The shown servers' tools, prompts and resources as those of one server. All views but passthrough build
//! on this, so clients and servers of either era can be mixed.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Map, Value, json};

use super::subscriptions;
use crate::engine::cause::Failure;
use crate::engine::lists::Tools;
use crate::engine::session::{Request, Session};
use crate::engine::survey::PATIENCE_FOR_OTHER_LISTS;
use crate::wire::frame::{Frame, INVALID_PARAMS};
use crate::wire::json;
use crate::wire::list::{List, name_of};
use crate::wire::revision::{Era, introduction, is_opening, own_info, server_info};

/// Some clients never ask for a second page, so a page is large.
const TOOLS_ON_A_PAGE: usize = 1000;
const RESOURCE_NOT_FOUND: i32 = -32002;

pub fn own_capabilities() -> Value {
    let changing = json!({ "listChanged": true });
    json!({ "tools": changing, "prompts": changing, "resources": changing, "completions": {}, "logging": {} })
}

/// `own_tools` come first in the list of tools.
pub async fn answer(session: &Session, request: &Request, own_tools: Vec<Value>) -> Frame {
    let (frame, method) = (&request.frame, request.frame.method());
    match (method, List::of_method(method), session.only()) {
        (_, Some(List::Tools), _) => list_tools(session, request, own_tools).await,
        (_, Some(list), Some(name)) if session.shows(name) => list_of_one(session, name, list, request).await,
        (_, Some(list), _) => list_of_many(session, list, request).await,
        ("logging/setLevel", ..) => {
            session.client.set_log_level(frame.text(&["level"]));
            // Nothing waits for the answers, since a hung server must delay only its own calls.
            session
                .upstreams()
                .iter()
                .filter_map(|upstream| upstream.opened())
                .for_each(|opened| opened.apply_log_level());
            Frame::result(&json!({}))
        }
        (_, _, Some(name)) if is_opening(method) => introduce_as(session, name, request).await,
        (_, _, None) if is_opening(method) => {
            introduction(&request.hello, &own_capabilities(), &own_info(), &Value::Null)
        }
        ("resources/subscribe" | "resources/unsubscribe", _, Some(name)) => {
            subscriptions::to_resource(session, name, request).await
        }
        (_, _, Some(name)) => session.forward(name, frame.clone(), request).await,
        ("tools/call" | "prompts/get", ..) => by_prefix(session, request, &["name"]).await,
        ("completion/complete", ..) if frame.get(&["ref", "name"]).is_some() => {
            by_prefix(session, request, &["ref", "name"]).await
        }
        ("completion/complete", ..) => by_address(session, request, &["ref", "uri"]).await,
        ("resources/read", ..) => by_address(session, request, &["uri"]).await,
        _ => Frame::method_not_found(),
    }
}

/// With one server, mcpsel passes for that server.
async fn introduce_as(session: &Session, name: &str, request: &Request) -> Frame {
    let opening = match session.upstream(name, &request.hello).opening().await {
        Ok(opening) => opening,
        Err(failure) => return failure.as_answer(name),
    };
    let theirs = opening.value(&["capabilities"]);
    let mut capabilities: Map<_, _> = own_capabilities().as_object().cloned().unwrap_or_default();
    capabilities.retain(|name, _| name == "tools" || !theirs[name].is_null());
    // The two eras subscribe to resources in ways that do not translate.
    if theirs["resources"]["subscribe"] == true && Era::of_opening(&opening) == request.hello.era {
        capabilities["resources"]["subscribe"] = true.into();
    }
    let info = server_info(&opening).unwrap_or_else(own_info);
    introduction(&request.hello, &capabilities.into(), &info, &opening.value(&["instructions"]))
}

/// The item under its flat name.
fn prefixed(session: &Session, name: &str, item: &[u8]) -> Vec<u8> {
    match name_of(item).filter(|_| session.only().is_none()) {
        Some(own) => {
            json::with(item, &["name"], Some(&json::of(&format!("{}__{own}", session.handle(name)))))
        }
        None => item.to_vec(),
    }
}

/// The tool with its machine in its title and its `_meta`, if it is a machine's.
pub fn with_machine(session: &Session, name: &str, tool: Vec<u8>) -> Vec<u8> {
    let Some(machine) = &session.server(name).machine else { return tool };
    let titles: [&[_]; 3] = [&["title"], &["annotations", "title"], &["name"]];
    let title = titles.into_iter().find_map(|path| json::text(json::get(&tool, path)?)).unwrap_or_default();
    let tool = json::with(&tool, &["title"], Some(&json::of(&format!("{title} ({name})"))));
    json::with(&tool, &["_meta", "mcpsel/machine"], Some(&json::of(machine)))
}

fn invalid_cursor() -> Frame {
    Frame::error(INVALID_PARAMS, "Invalid cursor")
}

async fn tools_of(session: &Session, name: &str, request: &Request) -> Result<Arc<Tools>, Failure> {
    let upstream = session.upstream(name, &request.hello);
    if session.only().is_some() {
        upstream.tools().await
    } else {
        session.pool.surveys.tools(&upstream, true).await
    }
}

async fn list_tools(session: &Session, request: &Request, own_tools: Vec<Value>) -> Frame {
    let (mut items, shown): (Vec<_>, _) = (own_tools.iter().map(json::of).collect(), session.shown());
    for ((name, filter), tools) in
        shown.iter().zip(join_all(shown.keys().map(|name| tools_of(session, name, request))).await)
    {
        match tools {
            Ok(tools) => {
                let offered =
                    session.allowed_tools(name, &tools).into_iter().filter(|tool| filter.allows(&tool.name));
                let titled = offered.map(|tool| with_machine(session, name, tool.json.clone()));
                items.extend(titled.map(|tool| prefixed(session, name, &tool)));
            }
            Err(failure) if session.only().is_some() => return failure.as_answer(name),
            Err(_) => {}
        }
    }
    let start = request.frame.text(&["cursor"]).map_or(Some(0), |cursor| cursor.parse().ok());
    let Some(start) = start.filter(|start| *start <= items.len()) else { return invalid_cursor() };
    let end = items.len().min(start + TOOLS_ON_A_PAGE);
    if end == items.len() {
        session.has_listed_tools.notify_waiters();
    }
    List::Tools.page(&items[start..end], (end < items.len()).then(|| end.to_string()))
}

async fn list_of_one(session: &Session, name: &str, list: List, request: &Request) -> Frame {
    match session
        .upstream(name, &request.hello)
        .page(list, Some((request.frame.clone(), &request.caller)))
        .await
    {
        Ok(page) if page.is_error() && page.value(&["code"]) == crate::wire::frame::METHOD_NOT_FOUND => {
            list.page([b""; 0], None)
        }
        Ok(page) => page,
        Err(failure) => failure.as_answer(name),
    }
}

/// One page of one server's list, or `None` if it fails or is slow.
async fn page_of(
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

/// Each page has one page of every server that has more, so that a long list is fetched only as the client
/// asks. Our cursor is the list of theirs.
async fn list_of_many(session: &Session, list: List, request: &Request) -> Frame {
    let first = || Some(session.shown().keys().map(|name| (name.clone(), Value::Null)).collect());
    let wanted: Option<Vec<(String, Value)>> =
        request.frame.text(&["cursor"]).map_or_else(first, |cursor| serde_json::from_str(&cursor).ok());
    let Some(wanted) = wanted.filter(|wanted| wanted.iter().all(|(name, _)| session.shows(name))) else {
        return invalid_cursor();
    };
    let pages =
        join_all(wanted.iter().map(|(name, cursor)| page_of(session, name, list, cursor, request))).await;
    let (mut items, mut rest) = (Vec::new(), Vec::new());
    for ((name, cursor), page) in
        wanted.iter().zip(&pages).filter_map(|(wanted, page)| Some((wanted, page.as_ref()?)))
    {
        let item =
            |item: &[u8]| if list == List::Prompts { prefixed(session, name, item) } else { item.to_vec() };
        items.extend(list.items(page).into_iter().map(item));
        let era =
            session.upstream(name, &request.hello).opened().map_or(Era::Handshake, |opened| opened.hello.era);
        rest.extend(era.next_cursor(page, cursor).map(|next| (name, next)));
    }
    list.page(items, (!rest.is_empty()).then(|| json!(rest).to_string()))
}

/// The shown server that `server__name` belongs to, and the name that the item has there.
fn split_prefix<'a>(session: &Session, full: &'a str, is_tool: bool) -> Option<(&'static str, &'a str)> {
    // No handle is longer than this. The longest one that fits counts.
    const LONGEST_HANDLE: usize = 80;
    let shown = session.shown();
    let (name, own) = (1..full.len().min(LONGEST_HANDLE)).rev().find_map(|at| {
        let (handle, rest) = full.split_at_checked(at)?;
        let own = rest.strip_prefix("__")?;
        Some((session.with_handle(handle).filter(|name| shown.contains_key(*name))?, own))
    })?;
    (!is_tool || shown[name].allows(own)).then_some((name, own))
}

/// The `inputSchema` of the tool that a call names, if that is a shown server's. Only that server is asked.
pub async fn input_schema(session: &Session, call: &Frame) -> Option<Vec<u8>> {
    let full = call.text(&["name"]).filter(|_| call.method() == "tools/call")?;
    let (name, own) = match session.only() {
        Some(name) => (name, full.as_str()),
        None => split_prefix(session, &full, true)?,
    };
    let tools = session.upstream(name, &session.hello_of(call)).tools().await.ok()?;
    let tool = tools.all().iter().find(|tool| tool.name == own && session.allows(name, own))?;
    json::get(&tool.json, &["inputSchema"]).map(<[u8]>::to_vec)
}

/// Sends a request for `server__name` to that server, under its own name.
async fn by_prefix(session: &Session, request: &Request, path: &[&str]) -> Frame {
    let (full, is_call) =
        (request.frame.text(path).unwrap_or_default(), request.frame.method() == "tools/call");
    match split_prefix(session, &full, is_call) {
        Some((name, own)) => {
            session.forward(name, request.frame.clone().with(path, &json::of(own)), request).await
        }
        None => Frame::error(
            INVALID_PARAMS,
            &format!("Unknown {}: {full}", if is_call { "tool" } else { "prompt" }),
        ),
    }
}

/// Addresses are not renamed, since results link to them. The first server that has one gets the request.
async fn by_address(session: &Session, request: &Request, path: &[&str]) -> Frame {
    let uri = request.frame.text(path).unwrap_or_default();
    let is_in_use =
        |name: &&str| session.shows(name) || session.upstream(name, &request.hello).opened().is_some();
    let candidates: Vec<_> = session.names().into_iter().filter(is_in_use).collect();
    let fits = join_all(candidates.iter().map(|name| fit(session, name, &uri, request))).await;
    let best = candidates.iter().zip(fits).rev().filter(|(_, fit)| *fit > 0).max_by_key(|(_, fit)| *fit);
    let Some((name, _)) = best else {
        let code = if request.hello.era == Era::Stateless { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
        return Frame::error(code, "Resource not found").with(&["data", "uri"], &json::of(&uri));
    };
    session.forward(name, request.frame.clone(), request).await
}

/// How sure it is that the server has the address: it lists it, has a template for it, or knows its scheme.
async fn fit(session: &Session, name: &str, uri: &str, request: &Request) -> usize {
    let mut best = 0;
    for (list, key) in [(List::Resources, "uri"), (List::Templates, "uriTemplate")] {
        let Some(page) = page_of(session, name, list, &Value::Null, request).await else { continue };
        for known in list.items(&page).into_iter().filter_map(|item| json::text(json::get(item, &[key])?)) {
            best = best.max(match known.split_once('{') {
                _ if known == uri => usize::MAX,
                Some((fixed, _)) if uri.starts_with(fixed) => 2 + fixed.len(),
                _ => usize::from(known.split(':').next() == uri.split(':').next()),
            });
        }
    }
    best
}
