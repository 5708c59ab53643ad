//! Many servers behind a few fixed tools. They work without any change to the list, which some clients ignore.

use futures::future::join_all;
use serde_json::{Value, json};

use super::describe::{self, Management, correction};
use super::{arguments, merged, owners};
use crate::base::text::counted;
use crate::engine::cause::StopReason;
use crate::engine::servers::{AllowedServers, OWN_TOOLS};
use crate::engine::session::{Request, Session};
use crate::state::log::Outcome;
use crate::wire::frame::Frame;
use crate::wire::json::{self, Scanner};
use crate::wire::revision::{Handshake, is_opening, own_info, own_introduction};

const INSTRUCTIONS: &str = "More tools are within reach. `find_tools` searches them all. Call one through the tool \
    named after its server, with `tool` and `arguments`.";

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let handle = |name| session.handle(name);
    let called =
        request.frame.text(&["name"]).filter(|_| request.frame.method() == "tools/call").unwrap_or_default();
    if let Some(name) = session.with_handle(&called) {
        return through_server(session, name, request).await;
    }
    match request.frame.method() {
        method if is_opening(method) => own_introduction(
            &request.opening,
            &merged::own_capabilities(request.opening.handshake),
            &own_info(),
            &INSTRUCTIONS.into(),
        ),
        "tools/list" => merged::answer(session, request, own_tools(session)).await,
        _ if called == OWN_TOOLS[0] => {
            describe::find_tools(
                session,
                request,
                handle,
                "Call the tool named by `server`, with `tool` and `arguments`.",
            )
            .await
        }
        _ if called == OWN_TOOLS[1] => manage(session, request).await,
        _ => merged::answer(session, request, Vec::new()).await,
    }
}

fn own_tools(session: &Session) -> Vec<Value> {
    let for_each_server = session.names().into_iter().map(|name| {
        let description = format!("{} Calls `tool`; without, lists them.", describe::about(session, name));
        let properties = json!({ "tool": { "type": "string" }, "arguments": { "type": "object" } });
        let tool = json::of(&describe::tool(session.handle(name), &description, properties, &[]));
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
    let Some(wanted) = wanted else {
        let instructions = upstream
            .state
            .known_lists
            .introduction()
            .map(|introduction| introduction.value(&["instructions"]));
        let tools: Vec<_> =
            session.allowed_tools(name, &tools).into_iter().map(describe::for_calling).collect();
        return Frame::text_result(
            &json!({ "instructions": instructions, "tools": tools }).to_string(),
            false,
        );
    };
    let checked = if let Some(tool) = tools
        .all()
        .iter()
        .find(|tool| tool.name == wanted && session.allows(name, &wanted) && tool.is_for_the_model())
    {
        arguments::checked(request.frame.get(&["arguments", "arguments"]), &tool.definition()["inputSchema"])
            .map_err(|fault| format!("{fault} {}", describe::for_calling(tool)))
    } else {
        let names: Vec<_> =
            session.allowed_tools(name, &tools).iter().map(|tool| tool.name.as_str()).collect();
        Err(format!(
            "`{}` has no tool `{wanted}`.{}",
            session.handle(name),
            describe::choices(&wanted, names)
        ))
    };
    match checked {
        Ok(arguments) => {
            let call =
                request.frame.clone().with(&["arguments"], &arguments).with(&["name"], &json::of(&wanted));
            owners::forward(session, name, call, request).await
        }
        Err(fault) => {
            session.record_unsent(name, &wanted, Outcome::Refused);
            correction(&fault)
        }
    }
}

async fn manage(session: &Session, request: &Request) -> Frame {
    let handle = |name| session.handle(name);
    let (servers, outcomes) = match Management::read(session, request, handle) {
        Err(correction) => return correction,
        Ok(Management::List) => {
            let state =
                |name: &str| (session.upstream(name, &request.opening).status().state, session.shows(name));
            return describe::server_list(session, handle, state);
        }
        Ok(Management::Load(servers)) => {
            let outcomes = load(session, &servers, request).await;
            (servers, outcomes)
        }
        Ok(Management::Unload(servers)) => {
            session.change_loaded(|loaded| loaded.retain(|name, _| !servers.contains_key(name))).await;
            let outcomes = join_all(servers.keys().map(|name| stop_if_unused(session, name, request))).await;
            (servers, outcomes)
        }
        Ok(Management::Restart(servers)) => {
            let restart = async |name: &String| {
                let is_anothers = |caller: &crate::engine::session::client::Caller| {
                    caller.client.number != session.client.number
                };
                let restarted = session.upstream(name, &request.opening).restart(&[], is_anothers).await;
                restarted.map(|()| "restarted".to_owned()).map_err(|failure| failure.to_string())
            };
            let outcomes = join_all(servers.keys().map(&restart)).await;
            (servers, outcomes)
        }
    };
    describe::report(servers.keys().map(|name| session.handle(name)).zip(outcomes))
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
        let (list, handle) = (list.map_err(|failure| failure.to_string())?, session.handle(name));
        let count = counted(
            session.allowed_tools(name, &list).iter().filter(|tool| filter.allows(&tool.name)).count(),
            "tool",
        );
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
