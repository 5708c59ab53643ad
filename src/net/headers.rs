//! The headers of Streamable HTTP. In the stateless era, some repeat a part of the message, so that a
//! gateway can route it unread. The bridge sends those, and the listener checks them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::wire::frame::Frame;
use crate::wire::json;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// The JSON-RPC error for headers that do not match the message.
pub const HEADER_MISMATCH: i32 = -32020;

const ANNOTATION: &str = "x-mcp-header";

/// An argument that a tool's schema asks to have repeated in a header.
#[derive(Clone)]
pub struct HeaderArgument {
    header: HeaderName,
    /// The keys that lead to it in the call's `arguments`.
    path: Vec<String>,
}

/// A tool's header arguments, or `None` if its schema asks for one in a way that the protocol forbids.
pub fn header_arguments(input_schema: &[u8]) -> Option<Vec<HeaderArgument>> {
    let mut found = Vec::new();
    if memchr::memmem::find(input_schema, ANNOTATION.as_bytes()).is_some() {
        collect(&json::tree(input_schema), Some(&[]), &mut found)?;
    }
    Some(found)
}

/// `path` is `None` once the way from the root has had anything but `properties`.
fn collect(schema: &Value, path: Option<&[String]>, found: &mut Vec<HeaderArgument>) -> Option<()> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| collect(schema, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let mut by_name = value.as_object().into_iter().flatten();
        match keyword.as_str() {
            ANNOTATION => {
                let name = value.as_str().filter(|name| !name.is_empty())?;
                let header = HeaderName::try_from(format!("mcp-param-{name}")).ok()?;
                let is_primitive = matches!(schema["type"].as_str(), Some("string" | "integer" | "boolean"));
                let is_new = found.iter().all(|other| other.header != header);
                let path = path.filter(|path| !path.is_empty() && is_primitive && is_new)?;
                found.push(HeaderArgument { header, path: path.to_vec() });
            }
            "properties" => by_name.try_for_each(|(name, schema)| {
                let longer = path.map(|path| [path, std::slice::from_ref(name)].concat());
                collect(schema, longer.as_deref(), found)
            })?,
            "$defs" | "definitions" | "patternProperties" | "dependentSchemas" | "dependencies" => {
                by_name.try_for_each(|(_, schema)| collect(schema, None, found))?;
            }
            // These hold data, in which the annotation's name means nothing.
            "default" | "const" | "enum" | "examples" | "dependentRequired" => {}
            _ => collect(value, None, found)?,
        }
    }
    Some(())
}

/// The headers that repeat a part of a stateless request. One whose value is `None` must be absent.
pub fn repeated(request: &Frame, arguments: &[HeaderArgument]) -> Vec<(HeaderName, Option<Value>)> {
    let at = |path: &[&str]| {
        Some(request.value(path)).filter(|value| value.is_string() || value.is_number() || value.is_boolean())
    };
    let name_key = match request.method() {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    };
    let mut headers = vec![(METHOD, Some(request.method().into()))];
    headers.extend(name_key.map(|key| (NAME, at(&[key]))));
    for HeaderArgument { header, path } in arguments {
        let path: Vec<_> = ["arguments"].into_iter().chain(path.iter().map(String::as_str)).collect();
        headers.push((header.clone(), at(&path)));
    }
    headers
}

fn unwrapped(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// The value as it is if a header can carry it, and else in the protocol's Base64 wrapping.
pub fn encode(value: &Value) -> Option<HeaderValue> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && unwrapped(&text).is_none();
    let text = if is_plain { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    HeaderValue::try_from(text).ok()
}

/// Whether a header that was received says this value. An integer may be spelt as `42` or as `42.0`.
pub fn carries(header: &HeaderValue, value: &Value) -> bool {
    let decoded = header.to_str().ok().and_then(|text| match unwrapped(text) {
        Some(wrapped) => String::from_utf8(BASE64_STANDARD.decode(wrapped).ok()?).ok(),
        None => Some(text.to_owned()),
    });
    let without_zeros = |number: &str| match number.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole.to_owned(),
        _ => number.to_owned(),
    };
    decoded.is_some_and(|sent| match value {
        Value::String(text) => sent == *text,
        other => without_zeros(&sent) == without_zeros(&other.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{encode, header_arguments};

    fn headers_of(schema: &Value) -> Option<Vec<String>> {
        let arguments = header_arguments(schema.to_string().as_bytes())?;
        Some(arguments.iter().map(|it| format!("{} {}", it.header, it.path.join("."))).collect())
    }

    #[test]
    fn an_argument_is_found_through_properties_and_not_in_data() {
        let inner = json!({ "properties": { "b": { "type": "integer", "x-mcp-header": "Zone" } } });
        let schema = json!({ "properties": { "a": inner, "x-mcp-header": { "default": inner } } });
        assert_eq!(headers_of(&schema).unwrap(), ["mcp-param-zone a.b"]);
    }

    #[test]
    fn a_forbidden_annotation_spoils_the_tool() {
        let text = |header| json!({ "type": "string", "x-mcp-header": header });
        for schema in [
            text("Root"),
            json!({ "properties": { "a": text("") } }),
            json!({ "properties": { "a": text("two words") } }),
            json!({ "properties": { "a": text("Same"), "b": text("same") } }),
            json!({ "properties": { "a": { "type": "number", "x-mcp-header": "A" } } }),
            json!({ "properties": { "a": { "items": text("A") } } }),
            json!({ "anyOf": [{ "properties": { "a": text("A") } }] }),
        ] {
            assert_eq!(headers_of(&schema), None, "{schema}");
        }
    }

    #[test]
    fn only_what_a_header_cannot_carry_is_wrapped() {
        for (value, header) in [
            (json!("a b"), "a b"),
            (json!(-7), "-7"),
            (json!(" a"), "=?base64?IGE=?="),
            (json!("a\r\nb"), "=?base64?YQ0KYg==?="),
            (json!("é"), "=?base64?w6k=?="),
            (json!("=?base64??="), "=?base64?PT9iYXNlNjQ/Pz0=?="),
        ] {
            assert_eq!(encode(&value).unwrap(), header);
        }
    }
}
