//! `serve --listen`.

pub mod client;
pub mod metrics;
mod recording;
mod transport;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::harness::mcp::Mcp;
use crate::harness::{Home, MCPSEL};

pub struct Listening {
    child: Child,
    pub address: String,
    pub token: String,
}

impl Listening {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        let mut child = home
            .command(MCPSEL)
            .args(["serve", "--listen", "0"])
            .args(flags)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let ready = lines.next().unwrap().unwrap();
        std::thread::spawn(move || lines.count());
        let token = home.read(".local/state/mcpsel/token").trim().to_owned();
        assert!(!ready.contains(&token));
        Self { child, address: ready.split('/').nth(2).unwrap().to_owned(), token }
    }

    fn status(&self, path: &str, headers: &str) -> String {
        let body = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
        let usual = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
        let mut stream = std::net::TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "POST {path} HTTP/1.1\r\n{headers}\r\n{usual}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        let mut head = [0; 12];
        stream.read_exact(&mut head).unwrap();
        String::from_utf8_lossy(&head[9..]).into_owned()
    }

    /// A client of it, by way of mcpsel's own relay.
    pub fn client(&self, home: &Home, path: &str) -> Mcp {
        let headers = json!({ "Authorization": format!("Bearer {}", self.token) });
        home.servers(json!({ "far": { "url": format!("http://{}{path}", self.address), "headers": headers, "includeTools": ["*?"] } }));
        Mcp::launched(home, "+far", "far")
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_binds_loopback_and_needs_the_token_and_a_known_host_and_origin() {
    let home = crate::switchboard::home();
    let server = Listening::start(&home, &["--allow-host", "n8n.test"]);
    assert!(server.address.starts_with("127.0.0.1:"));
    assert_eq!(
        (home.mode(".local/state/mcpsel/token"), &Listening::start(&home, &[]).token),
        (0o600, &server.token)
    );
    let (host, token) =
        (format!("Host: {}", server.address), format!("Authorization: Bearer {}", server.token));
    for (path, headers, status) in [
        ("/mcp", format!("{host}\r\n{token}"), "200"),
        ("/mcp", format!("Host: n8n.test:1\r\nOrigin: http://localhost:3000\r\n{token}"), "200"),
        ("/mcp", host.clone(), "401"),
        ("/mcp/nope", format!("{host}\r\n{token}x"), "401"),
        ("/mcp", format!("{host}\r\nOrigin: https://foreign.test\r\n{token}"), "403"),
        ("/mcp", format!("{host}\r\nOrigin: null\r\n{token}"), "403"),
        ("/mcp", format!("Host: foreign.test\r\n{token}"), "403"),
        ("/mcp/nope", format!("{host}\r\n{token}"), "404"),
    ] {
        assert_eq!(server.status(path, &headers), status, "{path} {headers}");
    }
}

#[test]
fn a_path_serves_one_server_or_group_in_both_eras() {
    let (home, far) = (crate::switchboard::home(), Home::new());
    let (with_tools, flat) = (Listening::start(&home, &[]), Listening::start(&home, &["--flat"]));
    assert_eq!(with_tools.client(&far, "/mcp/old").opened().names("tools"), ["old", "find_tools", "servers"]);
    for mut mcp in [flat.client(&far, "/mcp/both").opened(), flat.client(&far, "/mcp/both").stateless()] {
        assert_eq!(mcp.names("tools")[..2], ["old__echo", "new__echo"]);
        assert_eq!(mcp.text("old__echo", json!({ "text": "hi" })), "hi");
        assert_eq!(mcp.call("new__rpcfail", json!({}))["error"]["code"], -32050);
        assert!(mcp.call("old__pid", json!({}))["error"].is_object());
    }
    let mut mcp = flat.client(&far, "/mcp/old").opened();
    let call = mcp.begin_call("ask", json!({ "method": "roots/list" }));
    let asked = mcp.hears("roots/list");
    mcp.reply(&asked, &json!({ "roots": [{ "uri": "file:///given" }] }));
    assert!(mcp.answer(call).to_string().contains("file:///given"));
}

#[test]
fn only_clients_that_a_server_cannot_ask_anything_share_a_process() {
    let (home, far) = (crate::switchboard::home(), Home::new());
    let server = Listening::start(&home, &["--flat"]);
    for (capabilities, is_shared) in [
        (json!({}), true),
        (json!({ "roots": {} }), false),
        (json!({ "elicitation": {} }), false),
        (json!({ "sampling": {} }), false),
    ] {
        let mut clients = [(); 2].map(|()| server.client(&far, "/mcp/old").opened_with(&capabilities));
        let [first, second] = clients.each_mut().map(|mcp| mcp.text("pid", json!({})));
        assert_eq!(first == second, is_shared);
    }
}
