//! The `mcpsel` entry of `++more`. It finds tools, and passes `servers` on to the relays beside it. It calls
//! no server's tool, so the agent sees every call under its real name.

use futures::future::join_all;
use serde_json::{Value, json};

use super::describe;
use crate::engine::control::sockets::{self, Socket};
use crate::engine::servers::OWN_TOOLS;
use crate::engine::session::{Request, Session};
use crate::wire::control::{ProcessState, Role, ServerStatus};
use crate::wire::frame::Frame;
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
            describe::find_tools(session, request, how).await
        }
        "tools/call" if called == OWN_TOOLS[1] => manage(session, request).await,
        "tools/call" => Frame::unknown_tool(&called),
        _ => Frame::method_not_found(),
    }
}

/// The relays of the same agent session, each with its server.
async fn relays(session: &Session) -> Vec<(Socket, ServerStatus)> {
    let Some(server) = session.allowed().first().map(|(name, _)| session.server(name)) else {
        return Vec::new();
    };
    let engines = sockets::statuses(&server.definition().context, Some(&session.pool.session)).await;
    let relays = engines.into_iter().filter(|(_, status)| status.role == Role::Relay);
    relays.filter_map(|(socket, status)| Some((socket, status.servers.into_iter().next()?))).collect()
}

async fn manage(session: &Session, request: &Request) -> Frame {
    let relays = relays(session).await;
    let relay = |name: &str| relays.iter().find(|(_, server)| server.name == name);
    let state =
        |name: &str| relay(name).map_or((ProcessState::Off, false), |(_, it)| (it.state(), it.is_loaded));
    let (action, servers) = match describe::requested_action(session, request, state) {
        Ok(requested) => requested,
        Err(answer) => return answer,
    };
    let outcomes = servers.keys().map(|name| async {
        let (socket, _) = relay(name).ok_or("the agent has not started its entry")?;
        socket.act(name, action.clone()).await
    });
    describe::report(session, &servers, &join_all(outcomes).await)
}
