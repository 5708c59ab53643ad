//! A loopback model that makes scripted tool calls and then says "done", in each agent's API.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Http, Reply};

/// A tool's name, and its arguments. For Codex the name is `namespace/tool`.
pub type ToolCall = (String, Value);

pub struct Model {
    http: Http,
    script: Arc<Mutex<VecDeque<ToolCall>>>,
}

impl Model {
    pub fn new() -> Self {
        let script: Arc<Mutex<VecDeque<ToolCall>>> = Arc::default();
        let (calls, mut turn) = (script.clone(), 0);
        let http = Http::serve(move |request, _| {
            let api = match request.url.split('?').next().unwrap() {
                path if path.ends_with("/messages") => anthropic,
                path if path.ends_with("/responses") => responses,
                path if path.ends_with("/chat/completions") => chat,
                path if path.ends_with(":streamGenerateContent") => gemini,
                _ => return Reply::status(404),
            };
            let has_tools = request.json()["tools"].as_array().is_some_and(|tools| !tools.is_empty());
            turn += 1;
            let mut body = String::new();
            for event in
                api(has_tools.then(|| calls.lock().unwrap().pop_front()).flatten(), &format!("id_{turn}"))
            {
                let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
                let _ = write!(
                    body,
                    "{name}data: {}\n\n",
                    event.as_str().map_or_else(|| event.to_string(), str::to_owned)
                );
            }
            Reply { body, ..Reply::status(200) }.header("Content-Type", "text/event-stream")
        });
        Self { http, script }
    }

    pub fn url(&self) -> &str {
        &self.http.url
    }

    pub fn will_call(&self, tool: &str, arguments: Value) {
        self.script.lock().unwrap().push_back((tool.to_owned(), arguments));
    }

    /// The requests with tools in them since the last call.
    pub fn requests(&self) -> Vec<Value> {
        self.http
            .requests()
            .iter()
            .map(super::http::Request::json)
            .filter(|body| body["tools"].is_array())
            .collect()
    }
}

/// The tags in a request's `tag_TAG_end` or `spare_TAG_end` tools, with spaces between them.
pub fn marks(request: &Value, kind: &str) -> String {
    let (text, prefix) = (request.to_string(), format!("{kind}_"));
    let tags = text.split(&prefix).skip(1).filter_map(|rest| rest.split_once("_end")).map(|(tag, _)| tag);
    let tags: BTreeSet<_> = tags.filter(|tag| tag.chars().all(|c| c.is_ascii_lowercase())).collect();
    Vec::from_iter(tags).join(" ")
}

fn anthropic(call: Option<ToolCall>, id: &str) -> Vec<Value> {
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let (block, delta, stop) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "done" }),
            "end_turn",
        ),
    };
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "usage": usage, "delta": { "stop_reason": stop } }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(call: Option<ToolCall>, id: &str) -> Vec<Value> {
    let said = json!({ "type": "message", "role": "assistant", "id": id, "content": [{ "type": "output_text", "text": "done" }] });
    let item = call.map_or(said, |(name, input)| {
        let (namespace, name) = name.split_once('/').unwrap();
        json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string() })
    });
    let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn chat(call: Option<ToolCall>, id: &str) -> Vec<Value> {
    let (delta, stop) = call.map_or((json!({ "role": "assistant", "content": "done" }), "stop"), |(name, input)| {
        let call = json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } });
        (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
    });
    let usage = json!({ "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 });
    let chunk = |choice| json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock", "usage": usage, "choices": [choice] });
    vec![
        chunk(json!({ "index": 0, "delta": delta })),
        chunk(json!({ "index": 0, "delta": {}, "finish_reason": stop })),
        "[DONE]".into(),
    ]
}

fn gemini(call: Option<ToolCall>, _: &str) -> Vec<Value> {
    let part = call.map_or(
        json!({ "text": "done" }),
        |(name, args)| json!({ "functionCall": { "name": name, "args": args } }),
    );
    let candidate = json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    vec![
        json!({ "candidates": [candidate], "usageMetadata": { "promptTokenCount": 1, "totalTokenCount": 2 } }),
    ]
}
