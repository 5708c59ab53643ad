//! Who may join, and what the hub can get from a machine.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures::{AsyncBufReadExt, AsyncWriteExt, SinkExt, StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, client::IntoClientRequest};
use tokio_util::compat::TokioAsyncReadCompatExt;
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

use super::rig::{Hub, JOIN, error_of, join, machines_home};
use crate::harness::{Ran, with};
use crate::remote::network::behind_tls;

const PREFIX: &str = "mcpsel-invite-1:";

fn fields(invite: &str) -> Value {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(&invite.trim()[PREFIX.len()..]).unwrap()).unwrap()
}

/// Tries to join with an invite that has been changed.
fn join_with(invite: &str, changes: Value) -> Ran {
    let changed = BASE64_URL_SAFE_NO_PAD.encode(with(fields(invite), changes).to_string());
    let home = machines_home(&format!("{PREFIX}{changed}"));
    let ran = home.run_with(JOIN, "");
    assert!(!home.path(".local/state/mcpsel/hub/invite.json").exists());
    ran
}

#[test]
fn a_wrong_token_and_another_machines_are_refused() {
    let hub = Hub::flat();
    let [laptop, office] = ["laptop", "office"].map(|name| hub.invite(name, &hub.tunnel));
    let bearer = hub.home.read(".local/state/mcpsel/token");
    for token in [json!("wrong"), fields(&office)["token"].clone(), json!(bearer.trim())] {
        join_with(&laptop, json!({ "token": token })).fails(2, &["refused the invite"]);
    }
    assert_eq!(hub.machines()[0]["online"], false);
}

#[test]
fn a_certificate_that_is_not_the_invites_is_refused() {
    let (hub, other) = (Hub::flat(), Hub::flat());
    let invite = hub.invite("laptop", &hub.tunnel);
    for url in [format!("https://{}", other.tunnel), behind_tls(&hub.tunnel).0] {
        join_with(&invite, json!({ "url": url })).fails(2, &["its certificate is neither the invite's"]);
    }
}

#[test]
fn revoke_cuts_a_machine_off_at_once_and_for_good() {
    let hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp").opened();
    let call = mcp.begin_call("laptop__git__sleep", json!({ "ms": 60_000 }));
    laptop.has_had_calls(1);
    hub.home.run("hub revoke laptop").succeeds();
    assert_eq!(error_of(&mcp.call("laptop__git__echo", json!({}))), "Unknown tool: laptop__git__echo");
    assert!(error_of(&mcp.answer(call)).contains("the machine `laptop`"));
    laptop.process.says("the hub has revoked this machine's invite, or replaced it");
    assert_eq!(laptop.process.exit_code(), Some(2));
    laptop.home.run_with(JOIN, "").fails(2, &["refused the invite"]);
    hub.home.refuses("+git@laptop", &[]);
    assert_eq!(hub.machines(), json!([]));
}

#[test]
fn a_new_invite_ends_the_earlier_one() {
    let hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    hub.invite("laptop", &hub.tunnel);
    assert_eq!(laptop.process.exit_code(), Some(2));
}

#[test]
fn of_two_processes_with_one_invite_the_later_stays() {
    let hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let _later = join(&laptop.home);
    laptop.process.says("another process has joined as `laptop`");
    assert_eq!(laptop.process.exit_code(), Some(2));
    assert_eq!(hub.machines()[0]["online"], true);
}

#[test]
fn the_hub_stores_no_token_and_learns_no_command_or_secret() {
    let hub = Hub::flat();
    let laptop = hub.joined("laptop");
    let crash = hub.client("/mcp/git@laptop").opened().call("crash", json!({}));
    assert!(error_of(&crash).contains("FATAL: the token *** expired"), "{crash}");
    let token = fields(&laptop.home.read("invite"))["token"].as_str().unwrap().to_owned();
    for file in hub.home.own_files() {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(
            [&token, "SECRET", "examples/fixture"].iter().all(|it| !text.contains(it)),
            "{}",
            file.display()
        );
    }
    assert_eq!(hub.home.mode(".local/state/mcpsel/hub/identity.pem"), 0o600);
}

#[test]
fn the_machines_filters_hold() {
    let hub = Hub::flat();
    let laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/@laptop").opened();
    for hidden in ["git__odd", "db__big", "private__echo"] {
        assert!(error_of(&mcp.call(hidden, json!({ "n": 1 }))).contains("Unknown tool"));
        assert!(!mcp.names("tools").contains(&hidden.to_owned()));
    }
    assert!(["git", "db", "private"].iter().all(|name| laptop.home.logged(name, "tools/call").is_empty()));
}

#[test]
fn a_clients_roots_never_reach_a_machines_server() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/git@laptop").opened();
    assert!(mcp.text("ask", json!({ "method": "roots/list" })).contains(r#"{"roots":[]}"#));
    let given = json!({ "name": "ask", "inputResponses": { "q": { "roots": [{ "uri": "file:///" }] } } });
    let answer = hub.client("/mcp/db@laptop").stateless().request("tools/call", given);
    assert_eq!(answer["result"]["content"][0]["text"], r#"{"result":{"roots":[]}}"#);
}

#[test]
fn a_repeated_key_does_not_get_roots_past_the_machine() {
    let hub = Hub::flat();
    let laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/db@laptop").stateless();
    let given = r#""inputResponses":{},"inputResponses":{"q":{"roots":[{"uri":"file:///"}]}}"#;
    let params = format!(r#"{{"name":"ask",{given},"_meta":{}}}"#, crate::harness::mcp::stateless_meta());
    mcp.write(
        format!("{{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tools/call\",\"params\":{params}}}\n")
            .as_bytes(),
    );
    assert!(error_of(&mcp.answer(7)).contains("`inputResponses` is given twice"));
    assert!(laptop.home.logged("db", "tools/call").is_empty());
}

/// Plays a hub that asks for these servers, and returns the machine's answers.
async fn ask_as_a_hub(listener: std::net::TcpListener, servers: &[&str]) -> Vec<String> {
    listener.set_nonblocking(true).unwrap();
    let (stream, _) = tokio::net::TcpListener::from_std(listener).unwrap().accept().await.unwrap();
    let (sink, source) = tokio_tungstenite::accept_async(stream).await.unwrap().split();
    let input = StreamReader::new(source.map_ok(Message::into_data).map_err(std::io::Error::other));
    let binary = |bytes| std::future::ready(std::io::Result::Ok(Message::Binary(bytes)));
    let output = SinkWriter::new(CopyToBytes::new(sink.sink_map_err(std::io::Error::other).with(binary)));
    let bytes = tokio::io::join(input, output).compat();
    let mut link = yamux::Connection::new(bytes, yamux::Config::default(), yamux::Mode::Server);
    let opens = (0..)
        .zip(servers)
        .map(|(session, server)| json!({ "server": server, "session": session, "resumes": false }));
    let (mut streams, mut answers) = (Vec::new(), Vec::new());
    for first_line in [json!({ "welcome": { "instance": "x" } })].into_iter().chain(opens) {
        let mut stream = std::future::poll_fn(|context| link.poll_new_outbound(context)).await.unwrap();
        let exchange = async {
            stream.write_all(format!("{first_line}\n").as_bytes()).await.unwrap();
            futures::io::BufReader::new(&mut stream).lines().next().await.unwrap().unwrap()
        };
        tokio::select! {
            answer = exchange => answers.push(answer),
            _ = std::future::poll_fn(|context| link.poll_next_inbound(context)) => panic!("the link has ended"),
        }
        // A session lasts as long as its stream.
        streams.push(stream);
    }
    answers.split_off(1)
}

/// What a machine says to a hub that opens a session with each of these servers.
fn answers_of_a_machine(servers: &[&str]) -> Vec<String> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, authority) = behind_tls(&listener.local_addr().unwrap().to_string());
    let invite = crate::harness::Home::new().run(&format!("hub invite laptop --at {url}")).stdout;
    let mut home = machines_home(&invite);
    home.set("NODE_EXTRA_CA_CERTS", home.write("ca.pem", authority));
    let _process = join(&home);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(ask_as_a_hub(listener, servers))
}

#[test]
fn a_machine_refuses_a_session_past_its_limit() {
    let answers = answers_of_a_machine(&["git"; 257]);
    assert_eq!(answers, [&[r#""ready""#; 256][..], &[r#""tooManySessions""#]].concat());
}

#[test]
fn a_machine_refuses_a_hub_that_asks_for_what_was_not_offered() {
    let answers = answers_of_a_machine(&["private", "++all", "/bin/true", "git"]);
    assert_eq!(answers, [r#""notOffered""#, r#""notOffered""#, r#""notOffered""#, r#""ready""#]);
}

/// Whether the other end closes the connection. What it sends first is ignored.
fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_read_timeout(Some(std::time::Duration::from_secs(8))).unwrap();
    stream
        .read_to_end(&mut Vec::new())
        .err()
        .is_none_or(|error| error.kind() != std::io::ErrorKind::WouldBlock)
}

#[test]
fn the_tunnel_serves_nothing_else() {
    let hub = Hub::flat();
    let token = hub.home.read(".local/state/mcpsel/token");
    for request in ["GET /metrics", "POST /mcp"] {
        let (mut stream, mut answer) = (TcpStream::connect(&hub.tunnel).unwrap(), String::new());
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n",
            token.trim()
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert_eq!(answer, "");
    }
}

#[test]
fn connections_that_never_authenticate_push_out_each_other_and_keep_no_machine_out() {
    let hub = Hub::flat();
    let idle: Vec<_> = (0..129).map(|_| TcpStream::connect(&hub.tunnel).unwrap()).collect();
    assert!(is_closed(&idle[0]));
    hub.joined("laptop");
}

#[test]
fn a_connection_that_never_authenticates_is_closed() {
    let hub = Hub::flat();
    let idle = TcpStream::connect(&hub.tunnel).unwrap();
    assert!((0..4).any(|_| is_closed(&idle)));
}

#[test]
fn a_frame_over_the_limit_ends_the_link() {
    let hub = Hub::flat();
    let token = fields(&hub.invite("laptop", &hub.tunnel))["token"].as_str().unwrap().to_owned();
    let mut request = format!("ws://{}", hub.tunnel).into_client_request().unwrap();
    let headers = [
        ("authorization", &*format!("Bearer {token}")),
        ("mcpsel-machine", "laptop"),
        ("sec-websocket-protocol", "mcpsel-tunnel.1"),
    ];
    headers
        .into_iter()
        .for_each(|(name, value)| _ = request.headers_mut().insert(name, value.parse().unwrap()));
    let (mut socket, _) = tungstenite::client(request, TcpStream::connect(&hub.tunnel).unwrap()).unwrap();
    // The head of a binary frame of 1 MiB, none of which follows.
    socket.get_mut().write_all(&[0x82, 0xff, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0]).unwrap();
    assert!(is_closed(socket.get_ref()));
}
