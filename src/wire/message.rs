//! As little of a JSON-RPC message as routing it takes.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::lines::line_of;

pub enum Message {
    Request { id: Value, method: String, name: Option<String> },
    Notification { method: String },
    Response { id: Value, outcome: Outcome },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Result,
    /// A result with `isError`.
    ToolError,
    Error,
}

#[derive(Deserialize)]
struct Head<P, R> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    #[serde(default)]
    id: Value,
    method: Option<String>,
    params: Option<P>,
    result: Option<R>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Flagged {
    #[serde(rename = "isError")]
    is_error: Option<bool>,
}

impl Message {
    /// One pass that builds nothing, whatever the size of a result. `None` for anything but a message.
    pub fn read(line: &[u8]) -> Option<Self> {
        if line.trim_ascii_start().first() != Some(&b'{') {
            return None;
        }
        let (id, method, name, outcome) =
            if let Ok(head) = serde_json::from_slice::<Head<Named, Flagged>>(line) {
                let is_tool_error = head.result.is_some_and(|result| result.is_error == Some(true));
                let outcome = if is_tool_error { Outcome::ToolError } else { Outcome::Result };
                (
                    head.id,
                    head.method,
                    head.params.and_then(|params| params.name),
                    head.error.map_or(outcome, |_| Outcome::Error),
                )
            } else {
                let head = serde_json::from_slice::<Head<IgnoredAny, IgnoredAny>>(line).ok()?;
                (head.id, head.method, None, head.error.map_or(Outcome::Result, |_| Outcome::Error))
            };
        match method {
            Some(method) if id.is_null() => Some(Self::Notification { method }),
            Some(method) => Some(Self::Request { id, method, name }),
            None => (!id.is_null() || outcome == Outcome::Error).then_some(Self::Response { id, outcome }),
        }
    }
}

/// A message as a tree, or null. Bytes that are not UTF-8 are replaced, as clients replace them, and so is
/// half a surrogate pair, which JavaScript leaves when it cuts a string.
pub fn tree(line: &[u8]) -> Value {
    let repaired = || serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(line)));
    serde_json::from_slice(line).or_else(|_| repaired()).unwrap_or_default()
}

fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut out = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (escape.chars().take(2).map(char::len_utf8).sum(), false),
        };
        out.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    out + json
}

/// The lines for the messages in a batch, if the line is one.
pub fn batch(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let is_list = line.trim_ascii_start().first() == Some(&b'[');
    let messages: Vec<&RawValue> = is_list.then(|| serde_json::from_slice(line).ok())??;
    Some(messages.iter().map(line_of).collect())
}

/// A response less its id, with the server's own bytes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<RawValue>>,
}

impl Reply {
    pub fn read(line: &[u8]) -> Self {
        let unreadable = |_| Self::error(super::INTERNAL_ERROR, "the server's answer is malformed");
        serde_json::from_str(&String::from_utf8_lossy(line)).unwrap_or_else(unreadable)
    }

    pub fn of(result: &impl Serialize) -> Self {
        Self { result: serde_json::value::to_raw_value(result).ok(), error: None }
    }

    pub fn error(code: i32, message: &str) -> Self {
        Self {
            result: None,
            error: serde_json::value::to_raw_value(&json!({ "code": code, "message": message })).ok(),
        }
    }

    pub fn not_found() -> Self {
        Self::error(super::METHOD_NOT_FOUND, "Method not found")
    }

    /// The result, or null for an error.
    pub fn value(&self) -> Value {
        self.result.as_ref().map(|result| tree(result.get().as_bytes())).unwrap_or_default()
    }

    pub fn error_value(&self) -> Value {
        self.error.as_ref().map(|error| tree(error.get().as_bytes())).unwrap_or_default()
    }

    pub fn line(&self, id: &Value) -> Vec<u8> {
        let (key, body) =
            self.error.as_ref().map_or(("result", self.result.as_ref()), |error| ("error", Some(error)));
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"{key}\":{}}}\n", body.map_or("null", |body| body.get()))
            .into_bytes()
    }
}

pub fn request(id: &Value, method: &str, params: &Value) -> Vec<u8> {
    #[derive(Serialize)]
    struct Outgoing<'a> {
        jsonrpc: &'static str,
        #[serde(skip_serializing_if = "Value::is_null")]
        id: &'a Value,
        method: &'a str,
        #[serde(skip_serializing_if = "Value::is_null")]
        params: &'a Value,
    }
    line_of(&Outgoing { jsonrpc: "2.0", id, method, params })
}

pub fn notification(method: &str, params: &Value) -> Vec<u8> {
    request(&Value::Null, method, params)
}
