//! Links that break, restarts of either end, and ways to the hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::rig::{Hub, Router, error_of, join, machines_home};
use crate::harness::eventually;
use crate::harness::mcp::Mcp;
use crate::remote::network::{accept, behind_tls, impatient, splice};

#[test]
fn a_lost_link_fails_the_call_in_flight_and_the_server_keeps_its_state() {
    let hub = Hub::flat();
    let router = Router::to(&hub.tunnel);
    let mut laptop = hub.joined_at("laptop", &router.address());
    let mut mcp = hub.client("/mcp/git@laptop").opened();
    let (pid, call) = (mcp.text("pid", json!({})), mcp.begin_call("sleep", json!({ "ms": 60_000 })));
    laptop.has_had_calls(2);
    router.cut();
    assert_eq!(
        error_of(&mcp.answer(call)),
        "server `git@laptop`: the link to the machine `laptop` was lost. The call may have run there, and is not sent again"
    );
    for _ in 0..10 {
        assert_eq!(
            error_of(&mcp.call("echo", json!({}))),
            "server `git@laptop`: the machine `laptop` is offline"
        );
    }
    router.restore();
    laptop.process.says("joined the hub");
    assert_eq!(mcp.text("pid", json!({})), pid);
    laptop.has_had_calls(3);
    assert_eq!(laptop.home.logged("git", "notifications/cancelled").len(), 1);
}

#[test]
fn a_server_that_was_tried_often_while_offline_works_as_soon_as_its_machine_is_back() {
    let mut hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    laptop.process.kill();
    hub.process.says("offline");
    let mut mcp = hub.client("/mcp").opened();
    (0..12)
        .for_each(|_| assert!(error_of(&mcp.call("laptop__git__echo", json!({}))).ends_with("is offline")));
    laptop.process = join(&laptop.home);
    laptop.process.says("joined the hub");
    assert_eq!(mcp.text("laptop__git__echo", json!({ "text": "hi" })), "hi");
}

#[test]
fn a_client_is_told_once_that_a_restarted_machine_has_lost_its_state() {
    let hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/git@laptop").opened();
    let pid = mcp.text("pid", json!({}));
    laptop.process.kill();
    laptop.process = join(&laptop.home);
    laptop.process.says("joined the hub");
    let told = mcp.call("pid", json!({}));
    assert!(error_of(&told).contains("the machine `laptop` was restarted"), "{told}");
    assert_ne!(mcp.text("pid", json!({})), pid);
}

#[test]
fn a_launched_session_outlives_a_restart_of_the_hub() {
    let mut hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let mut mcp = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
    let call = mcp.begin_call("sleep", json!({ "ms": 60_000 }));
    laptop.has_had_calls(1);
    hub.restart();
    assert!(error_of(&mcp.answer(call)).contains("the hub was stopped"));
    laptop.process.says("joined the hub");
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    laptop.has_had_calls(2);
}

#[test]
fn a_launched_sessions_server_keeps_its_state_when_the_hub_restarts_while_idle() {
    let mut hub = Hub::flat();
    let laptop = hub.joined("laptop");
    let launch = || Mcp::launched(&hub.home, "+git@laptop", "git");
    let mut sessions = [launch().opened(), launch().opened_with(&json!({})), launch().stateless()];
    let pids = sessions.each_mut().map(|mcp| mcp.text("pid", json!({})));
    for _ in 0..2 {
        hub.restart();
        assert_eq!(sessions.each_mut().map(|mcp| mcp.text("pid", json!({}))), pids);
    }
    laptop.has_had_calls(9);
}

#[test]
fn a_launched_session_is_told_once_if_its_machine_has_restarted_with_the_hub() {
    let mut hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let mut mcp = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
    let pid = mcp.text("pid", json!({}));
    hub.process.kill();
    laptop.process.kill();
    assert!(error_of(&mcp.call("pid", json!({}))).starts_with("the hub "));
    hub.restart();
    laptop.process = join(&laptop.home);
    laptop.process.says("joined the hub");
    let told = mcp.call("pid", json!({}));
    assert!(error_of(&told).contains("the machine `laptop` was restarted"), "{told}");
    assert_ne!(mcp.text("pid", json!({})), pid);
}

#[test]
fn a_call_through_a_suspended_hub_fails_with_that_cause() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let mut mcp = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
    mcp.text("pid", json!({}));
    let _suspended = crate::engine::suspend(hub.process.child.id());
    assert!(error_of(&mcp.call("pid", json!({}))).starts_with("the hub is suspended; resume it with `fg`"));
}

#[test]
fn a_stream_that_is_not_read_delays_no_other_and_stops_its_sender() {
    let hub = Hub::flat();
    let router = Router::to(&hub.tunnel);
    let _laptop = hub.joined_at("laptop", &router.address());
    // This client asks for 40 MB over the socket that a launch uses, and reads nothing.
    let socket = hub.home.read(".local/state/mcpsel/hub/machines/laptop.json");
    let socket: serde_json::Value = serde_json::from_str(&socket).unwrap();
    let mut unread = std::os::unix::net::UnixStream::connect(socket["socket"].as_str().unwrap()).unwrap();
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "roots": {} }, "clientInfo": { "name": "t" } });
    writeln!(
        unread,
        "{}",
        json!({ "connect": { "name": "git@laptop", "session": { "number": u64::MAX, "resumes": false } } })
    )
    .unwrap();
    writeln!(unread, "{}", json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }))
        .unwrap();
    for id in 1..=40 {
        let params = json!({ "name": "big", "arguments": { "n": 1_000_000 } });
        writeln!(
            unread,
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
        )
        .unwrap();
    }
    let passed = || router.passed.load(Ordering::SeqCst);
    eventually(|| (passed() > 4_000_000).then_some(()).ok_or_else(|| passed().to_string()));
    let mut other = hub.client("/mcp/git@laptop").opened();
    (0..50).for_each(|_| assert_eq!(other.text("echo", json!({ "text": "hi" })), "hi"));
    assert!(passed() < 20_000_000, "{} bytes have come for a client that reads none", passed());
    let answers = BufReader::new(unread).lines().map(Result::unwrap).filter(|line| line.len() > 1_000_000);
    assert_eq!(answers.take(40).count(), 40);
}

#[test]
fn a_machine_joins_through_https_proxy() {
    let (hub, tunnels) = (Hub::flat(), Arc::new(AtomicUsize::new(0)));
    let (address, count) = (hub.tunnel.clone(), tunnels.clone());
    let port = accept(move |mut stream| {
        let head: Vec<_> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        assert_eq!(head[0], "CONNECT hub.invalid:443 HTTP/1.1");
        count.fetch_add(1, Ordering::SeqCst);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        splice(impatient(stream), impatient(TcpStream::connect(&address)?))
    });
    let mut home = machines_home(&hub.invite("laptop", "hub.invalid:443"));
    home.set("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
    let mut process = join(&home);
    process.says("joined the hub");
    assert_eq!(hub.client("/mcp/git@laptop").opened().text("echo", json!({ "text": "hi" })), "hi");
    assert_eq!(tunnels.load(Ordering::SeqCst), 1);
}

#[test]
fn a_hub_works_behind_a_reverse_proxy_whose_certificate_the_machine_trusts() {
    let hub = Hub::flat();
    let (url, authority) = behind_tls(&hub.tunnel);
    let mut home = machines_home(&hub.invite("laptop", &format!("{url}/tunnel")));
    home.set("NODE_EXTRA_CA_CERTS", home.write("ca.pem", authority));
    let mut process = join(&home);
    process.says("joined the hub");
    assert_eq!(hub.client("/mcp/git@laptop").opened().text("echo", json!({ "text": "hi" })), "hi");
}
