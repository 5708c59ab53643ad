//! Loopback HTTP servers for the tests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::protocol::Protocol;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new() }
    }

    pub fn json(value: &Value) -> Self {
        Self { body: value.to_string(), ..Self::status(200) }.header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// What a Streamable HTTP MCP server answers.
    pub fn of_mcp(protocol: &Protocol, request: &Request) -> Self {
        match request.json() {
            _ if request.method != "POST" => Self::status(405),
            message if message["id"].is_null() || message["method"].is_null() => Self::status(202),
            message => Self::json(&protocol.respond(&message)),
        }
    }
}

pub struct Http {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Http {
    /// `answer` is also told the server's own address.
    pub fn serve(mut answer: impl FnMut(&Request, &str) -> Reply + Send + 'static) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let http = Self { url: format!("http://{}", server.server_addr()), requests: Arc::default() };
        let (url, requests) = (http.url.clone(), http.requests.clone());
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let headers = incoming
                    .headers()
                    .iter()
                    .map(|h| (h.field.to_string().to_lowercase(), h.value.to_string()));
                let (method, headers) = (incoming.method().to_string(), headers.collect());
                let mut request =
                    Request { method, url: incoming.url().to_owned(), headers, body: String::new() };
                let _ = incoming.as_reader().read_to_string(&mut request.body);
                let reply = answer(&request, &url);
                requests.lock().unwrap().push(request);
                let mut response = tiny_http::Response::from_data(reply.body).with_status_code(reply.status);
                for (name, value) in reply.headers {
                    response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
                }
                let _ = incoming.respond(response);
            }
        });
        http
    }

    /// An MCP server whose tools show this tag in a request to the model.
    pub fn tagged(tag: &str) -> Self {
        let protocol = Protocol { tag: Some(tag.to_owned()), ..Protocol::default() };
        Self::serve(move |request, _| Reply::of_mcp(&protocol, request))
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
