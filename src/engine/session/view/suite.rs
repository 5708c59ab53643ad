//! Many servers behind a few fixed tools. They work without any change to the list, which some clients ignore.

use futures::future::join_all;
use serde_json::{Value, json};

use super::describe::{self, correction};
use super::{arguments, merged, owners};
use crate::base::text::counted;
use crate::engine::cause::StopReason;
use crate::engine::servers::{AllowedServers, OWN_TOOLS};
use crate::engine::session::{Request, Session};
use crate::state::log::Outcome;
use crate::wire::control::Action;
use crate::wire::frame::Frame;
use crate::wire::json::{self, Scanner};
use crate::wire::revision::{Handshake, is_opening};

const INSTRUCTIONS: &str = "More tools are within reach. `find_tools` searches them all. Call one through the tool \
    named after its server, with `tool` and `arguments`.";

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let called =
        request.frame.text(&["name"]).filter(|_| request.frame.method() == "tools/call").unwrap_or_default();
    if let Some(name) = session.with_handle(&called) {
        return through_server(session, &name, request).await;
    }
    match request.frame.method() {
        method if is_opening(method) => merged::introduce_mcpsel(request, &INSTRUCTIONS.into()),
        "tools/list" => merged::answer(session, request, own_tools(session)).await,
        _ if called == OWN_TOOLS[0] => {
            let how = "Call the tool named by `server`, with `tool` and `arguments`.";
            describe::find_tools(session, request, how).await
        }
        _ if called == OWN_TOOLS[1] => manage(session, request).await,
        _ => merged::answer(session, request, Vec::new()).await,
    }
}

fn own_tools(session: &Session) -> Vec<Value> {
    let allowed = session.allowed();
    let for_each_server = allowed.keys().map(|name| {
        let description = format!("{} Calls `tool`; without, lists them.", describe::about(session, name));
        let properties = json!({ "tool": { "type": "string" }, "arguments": { "type": "object" } });
        let tool = json::of(&describe::tool(&session.handle(name), &description, properties, &[]));
        json::tree(&merged::with_machine(session, name, tool))
    });
    for_each_server.chain(describe::own_tools()).collect()
}

/// The name of the tool that a server's suite tool is to call, or `None` to list them.
fn wanted_tool(call: &Frame) -> Result<Option<String>, Frame> {
    let given = call.get(&["arguments"]).filter(|given| *given != b"null").unwrap_or(b"{}");
    // A key that is written twice is not found, so it counts as unknown.
    let are_known = |members: Vec<json::Member>| {
        ["tool", "arguments"].iter().filter_map(|key| json::find(given, &members, key)).count()
            == members.len()
    };
    let tool = json::get(given, &["tool"]).filter(|tool| *tool != b"null").map(json::text);
    if Scanner::new(given).members().is_some_and(are_known)
        && !call.repeats("arguments")
        && tool != Some(None)
    {
        return Ok(tool.flatten().filter(|tool| !tool.is_empty()));
    }
    Err(correction(
        r#"Give {"tool": NAME, "arguments": {…}}, with the tool's own arguments inside, or {} to list the tools."#,
    ))
}

async fn through_server(session: &Session, name: &str, request: &Request) -> Frame {
    let upstream = session.upstream(name, &request.opening);
    let (_in_use, wanted) = match wanted_tool(&request.frame) {
        Ok(wanted) => (upstream.state.activity.begin(), wanted),
        Err(correction) => return correction,
    };
    let tools = async {
        match &wanted {
            // A call is checked against the live list, never against the cache.
            Some(tool) if session.allows(name, tool) => upstream.open().await?.tools().await,
            _ => upstream.tools().await,
        }
    };
    let tools = match tools.await {
        Ok(tools) => tools,
        Err(failure) => {
            wanted.iter().for_each(|tool| session.record_unsent(name, tool, Outcome::Failed));
            return failure.as_answer(name);
        }
    };
    let allowed = session.allowed_tools(name, &tools);
    let Some(wanted) = wanted else {
        let instructions = upstream.state.known_lists.introduction().map(|it| it.value(&["instructions"]));
        let tools: Vec<_> = allowed.into_iter().map(describe::for_calling).collect();
        let listing = json!({ "instructions": instructions, "tools": tools });
        return Frame::text_result(&listing.to_string(), false);
    };
    let refuse = |fault: String| {
        session.record_unsent(name, &wanted, Outcome::Refused);
        correction(&fault)
    };
    let Some(tool) = allowed.iter().find(|tool| tool.name == wanted) else {
        let choices = describe::choices(&wanted, allowed.iter().map(|tool| tool.name.as_str()));
        return refuse(format!("`{}` has no tool `{wanted}`.{choices}", session.handle(name)));
    };
    let given = request.frame.get(&["arguments", "arguments"]);
    let call = match arguments::checked(given, &tool.definition()["inputSchema"]) {
        Ok(arguments) => request.frame.clone().with(&["arguments"], &arguments),
        Err(fault) => return refuse(format!("{fault} {}", describe::for_calling(tool))),
    };
    owners::forward(session, name, call.with(&["name"], &json::of(&wanted)), request).await
}

async fn manage(session: &Session, request: &Request) -> Frame {
    let upstream = |name: &str| session.upstream(name, &request.opening);
    let state = |name: &str| (upstream(name).status().state, session.shows(name));
    let (action, servers) = match describe::requested_action(session, request, state) {
        Ok(requested) => requested,
        Err(answer) => return answer,
    };
    let restart = async |name: &String| {
        let restarted = upstream(name).restart_for(&session.client).await;
        restarted.map(|()| "restarted".to_owned()).map_err(|failure| failure.to_string())
    };
    let outcomes = match action {
        Action::Load => load(session, &servers, request).await,
        Action::Unload => {
            session.change_loaded(|loaded| loaded.retain(|name, _| !servers.contains_key(name))).await;
            join_all(servers.keys().map(|name| stop_if_unused(session, name, request))).await
        }
        _ => join_all(servers.keys().map(&restart)).await,
    };
    describe::report(session, &servers, &outcomes)
}

async fn load(session: &Session, servers: &AllowedServers, request: &Request) -> Vec<Result<String, String>> {
    let upstreams: Vec<_> = servers.keys().map(|name| session.upstream(name, &request.opening)).collect();
    let lists = join_all(upstreams.iter().map(|upstream| upstream.tools())).await;
    // The stateless revision forbids a list that changes as a side effect.
    let can_load = request.opening.handshake == Handshake::Initialize;
    let listed = servers.iter().zip(&lists).filter(|(_, list)| can_load && list.is_ok());
    let listed: Vec<_> = listed.map(|((name, filter), _)| (name.clone(), filter.clone())).collect();
    session.change_loaded(|loaded| loaded.extend(listed)).await;
    let outcomes = servers.iter().zip(lists).zip(&upstreams).map(|(((name, filter), list), upstream)| {
        let list = list.map_err(|failure| failure.to_string())?;
        let handle = session.handle(name);
        let allowed = session.allowed_tools(name, &list);
        let count = counted(allowed.iter().filter(|tool| filter.allows(&tool.name)).count(), "tool");
        let instructions = upstream
            .state
            .known_lists
            .introduction()
            .and_then(|introduction| introduction.text(&["instructions"]));
        let said = if can_load {
            format!("loaded {count}, as {handle}__TOOL; if you do not see them, call them through `{handle}`")
        } else {
            format!("ready with {count}; call them through `{handle}`")
        };
        Ok(Vec::from_iter([said].into_iter().chain(instructions)).join("\n"))
    });
    outcomes.collect()
}

async fn stop_if_unused(session: &Session, name: &str, request: &Request) -> Result<String, String> {
    let upstream = session.upstream(name, &request.opening);
    if upstream.state.activity.idle_since().is_none() || upstream.state.audience.only_client().is_none() {
        return Ok("unloaded; it is in use, and keeps running".to_owned());
    }
    upstream.stop(StopReason::Asked).await;
    Ok("unloaded".to_owned())
}
