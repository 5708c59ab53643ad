//! The `mcpsel` entry of `++more`. It finds tools, and passes `servers` on to the relays beside it. It calls
//! no server's tool, so the agent sees every call under its real name.

use futures::future::join_all;
use serde_json::{Value, json};

use super::describe::{self, Management};
use crate::engine::control::sockets::{self, Socket};
use crate::engine::servers::OWN_TOOLS;
use crate::engine::session::{Request, Session};
use crate::wire::control::{Action, ProcessState, Restart, Role, ServerStatus};
use crate::wire::frame::{Frame, INVALID_PARAMS};
use crate::wire::list::List;
use crate::wire::revision::{is_opening, own_info, own_introduction};

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let called = request.frame.text(&["name"]).unwrap_or_default();
    match request.frame.method() {
        method if is_opening(method) => {
            own_introduction(&request.opening, &json!({ "tools": {} }), &own_info(), &Value::Null)
        }
        "tools/list" => List::Tools.page(describe::own_tools().iter().map(crate::wire::json::of), None),
        "tools/call" if called == OWN_TOOLS[0] => {
            let how = "If the tool is not among yours yet, call its server's `load_tools`. Then call it by its own name.";
            describe::find_tools(session, request, |name| name, how).await
        }
        "tools/call" if called == OWN_TOOLS[1] => manage(session, request).await,
        "tools/call" => Frame::error(INVALID_PARAMS, &format!("Unknown tool: {called}")),
        _ => Frame::method_not_found(),
    }
}

/// The relays of the same agent session, each with its server.
async fn relays(session: &Session) -> Vec<(Socket, ServerStatus)> {
    let Some(server) = session.names().first().map(|name| session.server(name)) else { return Vec::new() };
    let engines = sockets::statuses(&server.definition().context, Some(&session.id)).await;
    let relays = engines.into_iter().filter(|(_, status)| status.role == Role::Relay);
    relays.filter_map(|(socket, status)| Some((socket, status.servers.into_iter().next()?))).collect()
}

async fn manage(session: &Session, request: &Request) -> Frame {
    let relays = relays(session).await;
    let relay = |name: &str| relays.iter().find(|(_, server)| server.name == name);
    let (servers, action) = match Management::read(session, request, |name| name) {
        Err(correction) => return correction,
        Ok(Management::List) => {
            let state = |name: &str| {
                relay(name)
                    .map_or((ProcessState::Off, false), |(_, server)| (server.state(), server.is_loaded))
            };
            return describe::server_list(session, |name| name, state);
        }
        Ok(Management::Load(servers)) => (servers, Action::Load),
        Ok(Management::Unload(servers)) => (servers, Action::Unload),
        Ok(Management::Restart(servers)) => (servers, Action::Restart(Restart::default())),
    };
    let (relay, action) = (&relay, &action);
    let outcomes = servers.keys().map(|name| async move {
        let (socket, _) = relay(name).ok_or("the agent has not started its entry")?;
        socket.act(name, action.clone()).await
    });
    describe::report(servers.keys().map(String::as_str).zip(join_all(outcomes).await))
}
