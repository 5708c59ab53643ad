//! A process that does not go on holds up no other for ever.

use std::fmt::Write as _;
use std::process::Stdio;

use serde_json::json;

use super::{lazy, relay, suspend};
use crate::harness::mcp::{Mcp, ends};
use crate::harness::{Home, MCPSEL, Ran, eventually};

/// Runs mcpsel, and fails instead of hanging if it does not end.
fn run_to_end(home: &Home, line: &str) -> Ran {
    let child = home.command(MCPSEL).args(line.split(' ')).stderr(Stdio::piped()).spawn().unwrap();
    let mut child = scopeguard::guard(child, |mut child| drop((child.kill(), child.wait())));
    let status = eventually(|| child.try_wait().unwrap().ok_or_else(|| format!("`{line}` hangs")));
    let stderr = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
    Ran { code: status.code(), stdout: String::new(), stderr }
}

#[test]
fn a_command_gives_up_on_a_lock_that_a_suspended_one_holds() {
    let home = Home::usual();
    let (before, folder) = (home.read(".mcp-master.json"), std::fs::File::open(&home.root).unwrap());
    folder.lock().unwrap();
    run_to_end(&home, "remove slack").fails(2, &["another process has held it for 10s", "`fg`"]);
    assert_eq!(home.read(".mcp-master.json"), before);
}

/// A home with a shared server, a session that has called it, and the pids of the server and its host.
fn shared_and_running() -> (Home, Mcp, String, u32) {
    let home = lazy(&[], json!({ "share": "user" }));
    let mut mcp = relay(&home).opened();
    let pid = mcp.text("pid", json!({}));
    let host =
        Ran::of(home.command("ps").args(["-o", "ppid=", "-p", &pid]), "").stdout.trim().parse().unwrap();
    (home, mcp, pid, host)
}

#[test]
fn stop_gives_up_on_a_suspended_host() {
    let (home, _mcp, _, host) = shared_and_running();
    let _suspended = suspend(host);
    run_to_end(&home, "stop a").fails(1, &[&format!("is suspended; resume it with `kill -CONT {host}`")]);
}

#[test]
fn a_call_to_a_suspended_host_fails_and_the_session_goes_on_once_it_is_resumed() {
    let (_home, mut mcp, pid, host) = shared_and_running();
    let suspended = suspend(host);
    let answer = mcp.call("pid", json!({}));
    assert!(answer["error"]["message"].as_str().unwrap().contains("is suspended"), "{answer}");
    drop(suspended);
    assert_eq!(mcp.text("pid", json!({})), pid);
}

#[test]
fn past_the_limit_of_unanswered_calls_the_rest_are_refused_and_the_clients_departure_is_seen() {
    let home = lazy(&[], json!({ "env": { "IGNORES": "tools/call" } }));
    let mut mcp = relay(&home).opened();
    let calls = (1..=16_400).fold(String::new(), |mut calls, id| {
        let _ = writeln!(
            calls,
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo"}}}}"#
        );
        calls
    });
    mcp.write(calls.as_bytes());
    let refusal = mcp.answer(16_400);
    assert!(refusal["error"]["message"].as_str().unwrap().contains("too many are unanswered"), "{refusal}");
    assert_eq!(mcp.close().len(), 15);
    ends(&home.logged("a", "start")[0]["pid"]);
}
