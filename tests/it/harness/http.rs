//! Loopback HTTP servers for the tests.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::mpsc::Receiver;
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

    pub fn path(&self) -> &str {
        self.url.split('?').next().unwrap()
    }

    /// A field of the query, or else of the form in the body. It is empty if there is none.
    pub fn field(&self, name: &str) -> String {
        let fields = self.url.split_once('?').map_or(self.body.as_str(), |(_, query)| query);
        let found = url::form_urlencoded::parse(fields.as_bytes()).find(|(key, _)| key == name);
        found.unwrap_or_default().1.into_owned()
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// It is compressed if the headers say so.
    pub body: String,
    /// More of the body. The response stays open until the sender is dropped.
    pub more: Option<Receiver<String>>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new(), more: None }
    }

    pub fn events(body: impl Into<String>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("Content-Type", "text/event-stream")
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

    fn send(self, to: tiny_http::Request) -> std::io::Result<()> {
        if let Some(more) = self.more {
            let mut writer = to.into_writer();
            let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked";
            write!(writer, "{head}\r\n\r\n")?;
            std::thread::spawn(move || {
                [self.body].into_iter().chain(more).chain([String::new()]).try_for_each(|chunk| {
                    write!(writer, "{:x}\r\n{chunk}\r\n", chunk.len()).and_then(|()| writer.flush())
                })
            });
            return Ok(());
        }
        let mut body = self.body.into_bytes();
        if self.headers.contains(&("Content-Encoding", "gzip".to_owned())) {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&body)?;
            body = encoder.finish()?;
        }
        let mut response = tiny_http::Response::from_data(body).with_status_code(self.status);
        for (name, value) in self.headers {
            response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
        }
        to.respond(response)
    }
}

pub struct Http {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Http {
    /// `answer` is also told the server's own address.
    pub fn serve(answer: impl FnMut(&Request, &str) -> Reply + Send + 'static) -> Self {
        Self::serve_on("127.0.0.1", answer)
    }

    pub fn serve_on(ip: &str, mut answer: impl FnMut(&Request, &str) -> Reply + Send + 'static) -> Self {
        let server = tiny_http::Server::http((ip, 0)).unwrap();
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
                let _ = reply.send(incoming);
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
