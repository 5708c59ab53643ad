//! What a model is told about servers and their tools, before it has those tools in its list.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::search;
use crate::base::text::{guess, one_line};
use crate::engine::cache::Cache;
use crate::engine::cache::lists::{Tool, Tools};
use crate::engine::cause::Failure;
use crate::engine::servers::{AllowedServers, OWN_TOOLS};
use crate::engine::session::{Request, Session};
use crate::state::seen::SeenStore;
use crate::wire::control::{Action, ProcessState, Restart};
use crate::wire::frame::Frame;

const MATCHES_SHOWN: usize = 5;
/// What a server says of itself is cut here, since it is in every request to the model.
const LONGEST_ABOUT: usize = 56;

/// A slip of the model's. It is a result, not an error, so that the model reads it and tries again.
pub fn correction(text: &str) -> Frame {
    Frame::text_result(text, true)
}

pub fn choices<'a>(typed: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> String {
    format!("{} There are: {}.", guess(typed, names.clone()), Vec::from_iter(names).join(", "))
}

pub fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({ "type": "object" });
    schema["properties"] = properties;
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    json!({ "name": name, "description": description, "inputSchema": schema })
}

/// The definitions of `find_tools` and `servers`.
pub fn own_tools() -> [Value; 2] {
    let text = json!({ "type": "string" });
    let action = json!({ "type": "string", "enum": ["list", "load", "unload", "restart"] });
    let mut find =
        tool(OWN_TOOLS[0], "Search all servers' tools in plain words.", json!({ "query": text }), &["query"]);
    find["annotations"] = json!({ "readOnlyHint": true });
    let about = "Manage a server or group. load adds its tools to yours.";
    [find, tool(OWN_TOOLS[1], about, json!({ "action": action, "name": text }), &["action"])]
}

/// What a model needs in order to call a tool.
pub fn for_calling(tool: &Tool) -> Value {
    let mut schema = tool.definition()["inputSchema"].clone();
    schema.as_object_mut().map(|schema| schema.shift_remove("$schema"));
    json!({ "tool": tool.name, "description": tool.definition()["description"], "inputSchema": schema })
}

/// The entry's description, else what the server has said of itself, else the names of its tools.
pub fn about(session: &Session, name: &str) -> String {
    let definition = session.server(name).definition();
    let said = || {
        let seen = SeenStore::of(&definition.context).get(&definition.snapshot.key)?;
        let tools =
            seen.tools.iter().map(|tool| tool.name.as_str()).filter(|tool| session.allows(name, tool));
        let about = seen.about.clone().unwrap_or_else(|| Vec::from_iter(tools).join(", "));
        Some(console::truncate_str(&one_line(&about), LONGEST_ABOUT, "…").into_owned())
    };
    let about = definition.options().description.as_deref().map(one_line).or_else(said);
    let about = about.unwrap_or_else(|| format!("The {name} server"));
    if about.ends_with(['.', '…']) { about } else { about + "." }
}

async fn tools_to_search(session: &Session, name: &str, request: &Request) -> Result<Arc<Tools>, Failure> {
    let upstream = session.upstream(name, &request.opening);
    let definition = session.server(name).definition();
    let cached = || Cache::of(&definition.context, &definition.snapshot)?.tools_for_any_client();
    match (upstream.is_off() && upstream.remembered_tools().is_none()).then(cached).flatten() {
        Some(tools) => Ok(tools),
        None => session.pool.listings.tools(&upstream, false).await,
    }
}

/// The answer to `find_tools`. `how` says how to call what was found.
pub async fn find_tools(session: &Session, request: &Request, how: &str) -> Frame {
    let Some(query) = request.frame.text(&["arguments", "query"]).filter(|query| !query.trim().is_empty())
    else {
        return correction(r#"Give {"query": "what you want to do"}."#);
    };
    let allowed = session.allowed();
    let lists = join_all(allowed.keys().map(|name| tools_to_search(session, name, request))).await;
    let mut answer = json!({ "found": [], "how": how });
    let mut tools = Vec::new();
    let mut documents = Vec::new();
    for (name, list) in allowed.keys().zip(&lists) {
        let definition = session.server(name).definition();
        match list {
            Ok(list) => {
                let about = definition.options().description.as_deref();
                for tool in session.allowed_tools(name, list) {
                    documents.push(search::document(name, about, tool.definition()));
                    tools.push((name, tool));
                }
            }
            Err(failure) => answer["notSearched"][session.handle(name)] = failure.to_string().into(),
        }
    }
    let found = search::ranked(&documents, &query).into_iter().take(MATCHES_SHOWN).map(|position| {
        let (name, tool) = tools[position];
        let mut found = for_calling(tool);
        found
            .as_object_mut()
            .map(|found| found.shift_insert(0, "server".to_owned(), session.handle(name).into()));
        found
    });
    answer["found"] = found.collect();
    Frame::text_result(&answer.to_string(), false)
}

/// What a call of `servers` asks to have done with which servers. The error is the answer to a call that needs nothing
/// done: the list, or a correction for the model. `state` gives a server's state, and whether it is loaded.
pub fn requested_action(
    session: &Session,
    request: &Request,
    state: impl Fn(&str) -> (ProcessState, bool),
) -> Result<(Action, AllowedServers), Frame> {
    let [action, name] =
        ["action", "name"].map(|key| request.frame.text(&["arguments", key]).unwrap_or_default());
    let action = match action.as_str() {
        "list" => return Err(server_list(session, state)),
        "load" => Action::Load,
        "unload" => Action::Unload,
        "restart" => Action::Restart(Restart::default()),
        _ => return Err(correction("`action` is one of list, load, unload, restart.")),
    };
    session.pool.named(&name, &session.scope).map(|servers| (action, servers)).ok_or_else(|| {
        let handles: Vec<_> = session.allowed().keys().map(|name| session.handle(name)).collect();
        let names: Vec<_> =
            handles.iter().map(String::as_str).chain(groups(session).map(|it| it.0)).collect();
        correction(&format!("`name` must be a server or group.{}", choices(&name, names)))
    })
}

fn groups(session: &Session) -> impl Iterator<Item = (&str, AllowedServers)> {
    let names = session.pool.groups.keys();
    names.filter_map(|group| Some((group.as_str(), session.pool.named(group, &session.scope)?)))
}

fn server_list(session: &Session, state: impl Fn(&str) -> (ProcessState, bool)) -> Frame {
    let allowed = session.allowed();
    let servers = Vec::from_iter(allowed.keys().map(|name| {
        let (state, is_loaded) = state(name);
        json!({ "name": session.handle(name), "about": about(session, name), "state": state, "loaded": is_loaded })
    }));
    let handles = |members: AllowedServers| {
        Vec::from_iter(allowed.keys().filter(|it| members.contains_key(*it)).map(|it| session.handle(it)))
    };
    let groups: Value = groups(session).map(|(group, members)| (group, handles(members))).collect();
    Frame::text_result(&json!({ "servers": servers, "groups": groups }).to_string(), false)
}

/// The answer to an action of `servers`: a line for each server.
pub fn report(session: &Session, servers: &AllowedServers, outcomes: &[Result<String, String>]) -> Frame {
    let line = |(name, Ok(said) | Err(said)): (&String, &Result<String, String>)| {
        format!("{}: {said}", session.handle(name))
    };
    let lines: Vec<_> = servers.keys().zip(outcomes).map(line).collect();
    Frame::text_result(&lines.join("\n"), outcomes.iter().any(Result::is_err))
}
