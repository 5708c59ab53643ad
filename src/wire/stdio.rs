//! Serving an rmcp handler on stdin and stdout.
//!
//! rmcp's own transport caps lines at 16 MiB, and its types drop the fields that they do not know. Here
//! all requests but the lifecycle's reach the handler as `on_custom_request`, with their JSON whole.

use std::io;
use std::sync::Arc;

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ClientResult, CustomRequest, CustomResult, GetMeta,
    ServerJsonRpcMessage,
};
use rmcp::service::serve_directly;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::mpsc;

use super::lines::{Lines, OVER_THE_LIMIT, for_each_input, line_of, write_out};
use super::message::{Message, Reply, tree};
use super::{INVALID_PARAMS, INVALID_REQUEST};

const LIFECYCLE: [&str; 4] = ["initialize", "server/discover", "ping", "subscriptions/listen"];

/// rmcp takes a method that it knows, when that comes as plain JSON, for a malformed request.
const DISGUISE: &str = "plain:";

/// The method and the parameters of a request that came as plain JSON.
pub fn plain(request: CustomRequest) -> (String, Value) {
    (
        request.method.strip_prefix(DISGUISE).unwrap_or(&request.method).to_owned(),
        request.params.unwrap_or_default(),
    )
}

/// Serves until stdin ends. Without `answers_discover`, clients of both eras fall back to `initialize`.
pub async fn serve(handler: Arc<impl ServerHandler>, lines: Lines, answers_discover: bool) {
    let (sender, input) = mpsc::channel(16);
    std::thread::spawn(move || {
        for_each_input(lines, |line| {
            let message = line.map_err(|_| (Value::Null, OVER_THE_LIMIT)).and_then(|line| match tree(line) {
                Value::Null => match Message::read(line) {
                    Some(Message::Request { id, .. }) => Err((id, "the request is nested too deep")),
                    _ => Ok(Value::Null),
                },
                message => Ok(message),
            });
            sender.blocking_send(message).is_ok()
        });
    });
    let _ = serve_directly(handler, Stdio { input, answers_discover }, None).waiting().await;
}

struct Stdio {
    input: mpsc::Receiver<Result<Value, (Value, &'static str)>>,
    answers_discover: bool,
}

impl Stdio {
    fn convert(&self, mut message: Value) -> Result<ClientJsonRpcMessage, Reply> {
        let invalid = |error: serde_json::Error| Reply::error(INVALID_PARAMS, &error.to_string());
        let id = serde_json::from_value(message["id"].clone()).ok();
        match (id, message["method"].as_str().map(str::to_owned)) {
            (Some(_), Some(method)) if method == "server/discover" && !self.answers_discover => {
                Err(Reply::not_found())
            }
            (Some(id), Some(method)) if !LIFECYCLE.contains(&method.as_str()) => {
                let mut params = message["params"].take();
                let meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta"));
                let mut request = ClientRequest::CustomRequest(CustomRequest::new(
                    format!("{DISGUISE}{method}"),
                    Some(params),
                ));
                if let Some(meta) = meta {
                    *request.get_meta_mut() = serde_json::from_value(meta).map_err(invalid)?;
                }
                Ok(ClientJsonRpcMessage::request(request, id))
            }
            (Some(id), None) if message.get("result").is_some() => Ok(ClientJsonRpcMessage::response(
                ClientResult::CustomResult(CustomResult(message["result"].take())),
                id,
            )),
            _ => {
                serde_json::from_value(message).map_err(|_| Reply::error(INVALID_REQUEST, "Invalid request"))
            }
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write_out(&line_of(&message)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let (id, refusal) = match self.input.recv().await? {
                Ok(message) => {
                    match (message["id"].clone(), message.get("method").is_some(), self.convert(message)) {
                        (.., Ok(message)) => return Some(message),
                        (id, true, Err(refusal)) if !id.is_null() => (id, refusal),
                        _ => continue,
                    }
                }
                Err((id, fault)) => (id, Reply::error(INVALID_REQUEST, fault)),
            };
            write_out(&refusal.line(&id)).ok()?;
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
