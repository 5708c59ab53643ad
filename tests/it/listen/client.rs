//! An HTTP client that sends what it is told to, and reads a response only when it is asked to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::Listening;
use crate::harness::mcp::stateless_meta;

#[derive(Clone)]
pub struct Client {
    address: String,
    path: String,
    headers: BTreeMap<String, String>,
}

pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    /// The id of the last event that was read.
    pub last_event: String,
    body: BufReader<TcpStream>,
}

pub fn call(id: u64, tool: &str, arguments: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

pub fn request(id: u64, method: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": {} })
}

pub fn initialize(capabilities: &Value) -> Value {
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "t", "version": "1" } });
    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params })
}

pub fn stateless(mut request: Value) -> Value {
    stateless_meta()
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, it)| request["params"]["_meta"][key] = it.clone());
    request
}

impl Client {
    pub fn of(server: &Listening, path: &str) -> Self {
        Self::new(&server.address, &server.token, path)
    }

    pub fn new(address: &str, token: &str, path: &str) -> Self {
        Self { address: address.to_owned(), path: path.to_owned(), headers: BTreeMap::new() }
            .with("Host", address)
            .with("Authorization", &format!("Bearer {token}"))
            .with("Content-Type", "application/json")
            .with("Accept", "application/json, text/event-stream")
    }

    /// An empty value takes the header out.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name.to_owned(), value.to_owned());
        client.headers.retain(|_, value| !value.is_empty());
        client
    }

    pub fn at(&self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self.clone() }
    }

    /// The same client in a new session.
    pub fn opened(&self, capabilities: &Value) -> Self {
        let mut opening = self.post(&initialize(capabilities));
        assert!(opening.message()["result"].is_object());
        let client = self
            .with("Mcp-Session-Id", &opening.headers["mcp-session-id"])
            .with("MCP-Protocol-Version", "2025-11-25");
        assert_eq!(
            client.post(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).status,
            202
        );
        client
    }

    /// The same client with the headers that this stateless request needs.
    pub fn about(&self, request: &Value) -> Self {
        self.with("MCP-Protocol-Version", "2026-07-28")
            .with("Mcp-Method", request["method"].as_str().unwrap())
            .with("Mcp-Name", request["params"]["name"].as_str().unwrap_or_default())
    }

    pub fn post(&self, message: &Value) -> Response {
        self.send("POST", &message.to_string())
    }

    /// It speaks HTTP/1.0, so that the response's body comes without chunks.
    pub fn begin(&self, method: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
        let headers = self.with("Content-Length", &body.len().to_string()).headers;
        let headers =
            Vec::from_iter(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"))).concat();
        // A refusal may come before the whole body has been taken.
        let _ =
            stream.write_all(format!("{method} {} HTTP/1.0\r\n{headers}\r\n{body}", self.path).as_bytes());
        stream
    }

    pub fn send(&self, method: &str, body: &str) -> Response {
        let mut body = BufReader::new(self.begin(method, body));
        let mut head = body.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = head.next().unwrap()[9..12].parse().unwrap();
        let field =
            |line: String| line.split_once(": ").map(|(name, it)| (name.to_lowercase(), it.to_owned()));
        Response { status, headers: head.filter_map(field).collect(), last_event: String::new(), body }
    }
}

impl Response {
    /// The text of the next message, or `None` at the end of the response.
    pub fn next_raw(&mut self) -> Option<String> {
        let is_stream = self.headers["content-type"] == "text/event-stream";
        for line in self.body.by_ref().lines().map(Result::unwrap) {
            match line.split_once(": ") {
                _ if !is_stream => return Some(line),
                Some(("id", id)) => id.clone_into(&mut self.last_event),
                Some(("data", data)) if !data.is_empty() => return Some(data.to_owned()),
                _ => {}
            }
        }
        None
    }

    #[track_caller]
    pub fn message(&mut self) -> Value {
        serde_json::from_str(&self.next_raw().expect("the response has ended")).unwrap()
    }

    /// The status, and the code of the JSON-RPC error if there is one.
    pub fn outcome(mut self) -> (u16, Option<i64>) {
        (self.status, self.message()["error"]["code"].as_i64())
    }
}
