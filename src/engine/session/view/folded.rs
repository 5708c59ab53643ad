//! An on-demand server under its own name. Its one tool, `load_tools`, puts the real ones in its place.

use serde_json::{Value, json};

use super::{describe, merged};
use crate::engine::session::{Request, Session};
use crate::wire::frame::Frame;
use crate::wire::revision::{is_opening, own_info, own_introduction};

const LOAD_TOOL: &str = "load_tools";

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let Some(name) = session.only() else { return Frame::method_not_found() };
    match request.frame.method() {
        method if is_opening(method) => {
            // Claude adds tools of its own to every request as soon as any server has resources.
            let capabilities =
                json!({ "tools": { "listChanged": true }, "prompts": { "listChanged": true } });
            own_introduction(&request.opening, &capabilities, &own_info(), &Value::Null)
        }
        "tools/list" if !session.shows(name) => {
            let description = format!("{} Loads its tools.", describe::about(session, name));
            merged::answer(session, request, vec![describe::tool(LOAD_TOOL, &description, json!({}), &[])])
                .await
        }
        "tools/call" if is_load(session, name, request) => match session.load(name, &request.opening).await {
            Ok(said) => Frame::text_result(&said, false),
            Err(failure) => Frame::text_result(&format!("`{name}` could not be loaded: {failure}"), true),
        },
        _ => merged::answer(session, request, Vec::new()).await,
    }
}

/// A client may still offer the tool after it has gone, and a server may have one of that name.
fn is_load(session: &Session, name: &str, request: &Request) -> bool {
    let is_servers_own = || {
        let tools = session.upstream(name, &request.opening).remembered_tools();
        tools.is_some_and(|tools| tools.all().iter().any(|tool| tool.name == LOAD_TOOL))
    };
    request.frame.text(&["name"]).as_deref() == Some(LOAD_TOOL) && !(session.shows(name) && is_servers_own())
}
