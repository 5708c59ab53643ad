//! The shown servers' tools, prompts and resources as those of one server. All views but passthrough build
//! on this, so clients and servers of either era can be mixed.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::{Map, Value, json};

use super::fetch::{instructions_of, page_of, tools_of};
use super::{owners, subscriptions};
use crate::engine::session::{Request, Session};
use crate::state::log::Outcome;
use crate::wire::frame::{Frame, INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::wire::json;
use crate::wire::list::{List, name_of};
use crate::wire::revision::{Handshake, TASKS, is_opening, own_info, own_introduction, server_info};

/// Some clients never ask for a second page, so a page is large.
const TOOLS_ON_A_PAGE: usize = 1000;

/// The answer to an opening request when mcpsel stands for several servers.
pub fn introduce_mcpsel(request: &Request, instructions: &Value) -> Frame {
    own_introduction(
        &request.opening,
        &own_capabilities(request.opening.handshake),
        &own_info(),
        instructions,
    )
}

fn own_capabilities(handshake: Handshake) -> Value {
    let changing = json!({ "listChanged": true });
    let mut capabilities = json!({ "tools": changing, "prompts": changing, "resources": changing, "completions": {}, "logging": {} });
    if handshake == Handshake::Stateless {
        capabilities["extensions"] = json!({ TASKS: {} });
    }
    capabilities
}

/// `own_tools` come first in the list of tools.
pub async fn answer(session: &Session, request: &Request, own_tools: Vec<Value>) -> Frame {
    let frame = &request.frame;
    let method = request.frame.method();
    match (method, List::of_method(method), session.only()) {
        (_, Some(List::Tools), _) => list_tools(session, request, own_tools).await,
        (_, Some(list), Some(name)) if session.shows(name) => list_of_one(session, name, list, request).await,
        (_, Some(list), _) => list_of_many(session, list, request).await,
        ("logging/setLevel", ..) => {
            session.client.set_log_level(frame.text(&["level"]));
            // Nothing waits for the answers, since a hung server must delay only its own calls.
            let upstreams = session.upstreams();
            upstreams.iter().filter_map(|it| it.opened()).for_each(|opened| opened.apply_log_level());
            Frame::result(&json!({}))
        }
        (_, _, Some(name)) if is_opening(method) => introduce_as(session, name, request).await,
        (_, _, None) if is_opening(method) => introduce_all(session, request).await,
        ("resources/subscribe" | "resources/unsubscribe", _, Some(name)) => {
            subscriptions::to_resource(session, name, request).await
        }
        (_, _, Some(name)) => session.forward(name, frame.clone(), request).await,
        ("tools/call" | "prompts/get", ..) => by_prefix(session, request, &["name"]).await,
        ("completion/complete", ..) if frame.get(&["ref", "name"]).is_some() => {
            by_prefix(session, request, &["ref", "name"]).await
        }
        ("completion/complete", ..) => owners::by_address(session, request, &["ref", "uri"]).await,
        ("resources/read", ..) => owners::by_address(session, request, &["uri"]).await,
        ("tasks/get" | "tasks/update" | "tasks/cancel", ..) => owners::by_task(session, request).await,
        _ => Frame::method_not_found(),
    }
}

/// With several servers, each one's instructions come under the prefix of its tools.
async fn introduce_all(session: &Session, request: &Request) -> Frame {
    let section = async |name: &String| {
        let text = instructions_of(session, name, request).await?;
        let handle = session.handle(name);
        Some(format!("## {handle} (its tools are named {handle}__TOOL)\n\n{text}"))
    };
    let sections = Vec::from_iter(join_all(session.shown().keys().map(&section)).await.into_iter().flatten());
    let instructions = (!sections.is_empty()).then(|| sections.join("\n\n"));
    introduce_mcpsel(request, &instructions.into())
}

/// With one server, mcpsel passes for that server.
async fn introduce_as(session: &Session, name: &str, request: &Request) -> Frame {
    let introduction = match session.upstream(name, &request.opening).introduction().await {
        Ok(introduction) => introduction,
        Err(failure) => return failure.as_answer(name),
    };
    let theirs = introduction.value(&["capabilities"]);
    let mut capabilities: Map<_, _> =
        own_capabilities(request.opening.handshake).as_object().cloned().unwrap_or_default();
    capabilities.retain(|name, _| name == "tools" || !theirs[name].is_null());
    if theirs["extensions"][TASKS].is_null() {
        capabilities.shift_remove("extensions");
    }
    // The two eras subscribe to resources in ways that do not translate.
    if theirs["resources"]["subscribe"] == true
        && Handshake::of_introduction(&introduction) == request.opening.handshake
    {
        capabilities["resources"]["subscribe"] = true.into();
    }
    let info = server_info(&introduction).unwrap_or_else(own_info);
    own_introduction(&request.opening, &capabilities.into(), &info, &introduction.value(&["instructions"]))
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
    let Some(machine) = session.server(name).machine.clone() else { return tool };
    let titles: [&[_]; 3] = [&["title"], &["annotations", "title"], &["name"]];
    let title = titles.into_iter().find_map(|path| json::text(json::get(&tool, path)?)).unwrap_or_default();
    let tool = json::with(&tool, &["title"], Some(&json::of(&format!("{title} ({name})"))));
    json::with(&tool, &["_meta", "mcpsel/machine"], Some(&json::of(&machine)))
}

fn invalid_cursor() -> Frame {
    Frame::error(INVALID_PARAMS, "Invalid cursor")
}

async fn list_tools(session: &Session, request: &Request, own_tools: Vec<Value>) -> Frame {
    let mut items: Vec<_> = own_tools.iter().map(json::of).collect();
    let shown = session.shown();
    for ((name, filter), tools) in
        shown.iter().zip(join_all(shown.keys().map(|name| tools_of(session, name, request))).await)
    {
        match tools {
            Ok(tools) => {
                let hides_app_tools = session.upstream(name, &request.opening).state.mode.hides_app_tools()
                    && !request.opening.shows_apps();
                let offered = tools.all().iter().filter(|tool| {
                    let is_allowed = session.allows(name, &tool.name) && filter.allows(&tool.name);
                    is_allowed && (!hides_app_tools || tool.is_for_the_model())
                });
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
    let upstream = session.upstream(name, &request.opening);
    match upstream.page(list, request.frame.clone(), Some(&request.caller)).await {
        Ok(page) if page.error_code() == Some(METHOD_NOT_FOUND) => list.page([b""; 0], None),
        Ok(page) => page,
        Err(failure) => failure.as_answer(name),
    }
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
    let mut items = Vec::new();
    let mut rest = Vec::new();
    let mut taken = HashSet::new();
    for ((name, cursor), page) in
        wanted.iter().zip(&pages).filter_map(|(wanted, page)| Some((wanted, page.as_ref()?)))
    {
        if list == List::Prompts {
            items.extend(list.items(page).into_iter().map(|item| prefixed(session, name, item)));
        } else {
            items.extend(owners::with_own_addresses(session, name, (list, page), &mut taken, request));
        }
        let handshake = session
            .upstream(name, &request.opening)
            .opened()
            .map_or(Handshake::Initialize, |opened| opened.opening.handshake);
        rest.extend(handshake.next_cursor(page, cursor).map(|next| (name, next)));
    }
    list.page(items, (!rest.is_empty()).then(|| json!(rest).to_string()))
}

/// The shown server that `server__name` belongs to, and the name that the item has there.
fn split_prefix<'a>(session: &Session, full: &'a str) -> Option<(String, &'a str)> {
    // No handle is longer than this. The longest one that fits counts.
    const LONGEST_HANDLE: usize = 80;
    let shown = session.shown();
    (1..full.len().min(LONGEST_HANDLE)).rev().find_map(|at| {
        let (handle, rest) = full.split_at_checked(at)?;
        let own = rest.strip_prefix("__")?;
        Some((session.with_handle(handle).filter(|name| shown.contains_key(name))?, own))
    })
}

/// Whether the filter with which the server is shown lets the tool through.
fn is_shown(session: &Session, name: &str, tool: &str) -> bool {
    session.shown().get(name).is_some_and(|filter| filter.allows(tool))
}

/// The `inputSchema` of the tool that a call names, if that is a shown server's. Only that server is asked.
pub async fn input_schema(session: &Session, call: &Frame) -> Option<Vec<u8>> {
    let full = call.text(&["name"]).filter(|_| call.method() == "tools/call")?;
    let (name, own) = match session.only() {
        Some(name) => (name.to_owned(), full.as_str()),
        None => split_prefix(session, &full).filter(|(name, own)| is_shown(session, name, own))?,
    };
    let tools = session.upstream(&name, &session.opening_of(call)).tools().await.ok()?;
    let tool = tools.all().iter().find(|tool| tool.name == own && session.allows(&name, own))?;
    json::get(&tool.json, &["inputSchema"]).map(<[u8]>::to_vec)
}

/// Sends a request for `server__name` to that server, under its own name.
async fn by_prefix(session: &Session, request: &Request, path: &[&str]) -> Frame {
    let full = request.frame.text(path).unwrap_or_default();
    let is_call = request.frame.method() == "tools/call";
    match split_prefix(session, &full) {
        Some((name, own)) if is_call && !is_shown(session, &name, own) => {
            session.record_unsent(&name, own, Outcome::Refused);
        }
        Some((name, own)) => {
            let frame = request.frame.clone().with(path, &json::of(own));
            return owners::forward(session, &name, frame, request).await;
        }
        None => {}
    }
    Frame::error(INVALID_PARAMS, &format!("Unknown {}: {full}", if is_call { "tool" } else { "prompt" }))
}
