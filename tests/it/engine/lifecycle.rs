//! Crashes, idle stops and restarts.

use std::time::Duration;

use serde_json::json;

use super::{kill, lazy, passthrough_and_flat, relay};
use crate::harness::mcp::{Mcp, ends, text_of};
use crate::harness::{Home, eventually};
use crate::listen::Listening;

const IDLE_SECONDS: f64 = 0.05;

/// Gives an idle stop ample time to happen, if it is going to.
fn outlast_the_idle_limit() {
    std::thread::sleep(Duration::from_secs_f64(IDLE_SECONDS * 8.0));
}

fn exits_logged(home: &Home) -> usize {
    let events = home.run("log --json").json()["events"].take();
    events.as_array().unwrap().iter().filter(|event| event["event"] == "exit").count()
}

#[test]
fn the_first_call_after_an_unreported_crash_fails_unsent() {
    let home = lazy(&[], json!({}));
    for mcp in passthrough_and_flat(&home) {
        let (mut mcp, before) = (mcp.opened(), exits_logged(&home));
        kill(&home, &mcp.text("pid", json!({})));
        eventually(|| (exits_logged(&home) > before).then_some(()).ok_or_else(String::new));
        assert_eq!(
            mcp.call("echo", json!({ "text": "DELETE" }))["error"]["message"],
            "server `a`: this call was not sent, because the server has gone since the last one and its state was \
             lost. The next call tries to start it again. What happened: it ended (signal: 9 (SIGKILL))"
        );
        assert_eq!(mcp.text("echo", json!({ "text": "BEGIN" })), "BEGIN");
        assert!(!home.read("logs/a").contains("DELETE"));
        mcp.close();
    }
}

#[test]
fn an_idle_stop_waits_until_a_tasks_result_has_been_fetched() {
    let home = lazy(&[], json!({ "idleTtl": IDLE_SECONDS }));
    let mut mcp = relay(&home).opened();
    mcp.call("echo", json!({ "task": "t1" }));
    let starts = home.logged("a", "start");
    outlast_the_idle_limit();
    assert_eq!(text_of(&mcp.request("tasks/result", json!({ "taskId": "t1" }))), "finished");
    assert_eq!(home.logged("a", "start").len(), starts.len());
    ends(&starts.last().unwrap()["pid"]);
}

#[test]
fn an_idle_stop_leaves_time_to_save() {
    let home = lazy(&["--save", "2500"], json!({ "idleTtl": 1 }));
    let mut mcp = relay(&home).opened();
    ends(mcp.text("pid", json!({})));
    assert_eq!(home.logged("a", "saved").len(), home.logged("a", "start").len());
}

#[test]
fn a_server_with_a_subscription_is_not_idle() {
    let home = lazy(&[], json!({ "idleTtl": IDLE_SECONDS }));
    let mut mcp = relay(&home).opened();
    mcp.request("resources/subscribe", json!({ "uri": "test://note" }));
    let pid = mcp.text("pid", json!({}));
    outlast_the_idle_limit();
    assert_eq!(mcp.text("pid", json!({})), pid);
    mcp.request("resources/unsubscribe", json!({ "uri": "test://note" }));
    ends(pid);
}

#[test]
fn a_stateless_subscription_keeps_its_server_and_is_renewed_after_a_crash() {
    let home = lazy(&["--modern"], json!({ "idleTtl": IDLE_SECONDS }));
    let mut mcp = relay(&home).stateless();
    mcp.begin(
        "subscriptions/listen",
        json!({ "notifications": { "resourceSubscriptions": ["test://note"] } }),
    );
    mcp.hears("notifications/subscriptions/acknowledged");
    let pid = mcp.text("pid", json!({}));
    outlast_the_idle_limit();
    assert_eq!(mcp.text("pid", json!({})), pid);
    mcp.call("crash", json!({}));
    home.started();
    mcp.call("pid", json!({}));
    eventually(|| home.read("logs/a").contains("test://note").then_some(()).ok_or_else(String::new));
    mcp.call("pid", json!({}));
    assert_eq!(mcp.unread.len(), 0);
}

#[test]
fn a_server_that_ignores_string_ids_is_lazy_and_restarts() {
    let home = lazy(&["--numeric-ids"], json!({}));
    assert_eq!([(); 2].map(|()| super::listing_session(&home, "tools").1), [true, false]);
    let mut mcp = relay(&home).opened();
    mcp.call("crash", json!({}));
    assert_eq!(mcp.text("echo", json!({ "text": "back" })), "back");
}

#[test]
fn a_server_that_keeps_failing_is_not_started_for_every_call() {
    let home =
        Home::with_servers(json!({ "a": { "command": "sh", "args": ["-c", "echo >>~/starts; exit 1"] } }));
    let mut mcp = Mcp::serve(&home, "").opened();
    let last = (0..30)
        .map(|_| mcp.call("a", json!({ "tool": "t" }))["error"]["message"].to_string())
        .last()
        .unwrap();
    assert!(last.contains("it keeps failing, so it is not started again for"), "{last}");
    assert!((5..12).contains(&home.read("starts").len()));
}

#[test]
fn a_restart_waits_for_another_clients_call() {
    let (home, far) = (lazy(&[], json!({})), Home::new());
    let listening = Listening::start(&home, &[]);
    let [mut first, mut second] = [(); 2].map(|()| listening.client(&far, "/mcp").opened_with(&json!({})));
    let pid = first.text("a", json!({ "tool": "pid" }));
    let slow = first.begin_call("a", json!({ "tool": "sleep", "arguments": { "ms": 1000 } }));
    eventually(|| (home.logged("a", "tools/call").len() == 2).then_some(()).ok_or_else(String::new));
    assert_eq!(second.text("servers", json!({ "action": "restart", "name": "a" })), "a: restarted");
    assert_eq!(text_of(&first.answer(slow)), "slept");
    assert_ne!(first.text("a", json!({ "tool": "pid" })), pid);
}

#[test]
fn calls_reach_a_starting_server_in_their_order() {
    let home = lazy(&["--delay", "100"], json!({}));
    super::listing_session(&home, "tools");
    let mut mcp = relay(&home).opened();
    let ids: Vec<_> = (0..50).map(|_| mcp.begin_call("pid", json!({}))).collect();
    ids.iter().for_each(|id| drop(mcp.answer(*id)));
    assert_eq!(
        Vec::from_iter(home.logged("a", "tools/call").iter().map(|call| call["id"].as_u64().unwrap())),
        ids
    );
}

#[test]
fn a_run_file_of_format_1_still_opens() {
    let home = Home::new();
    let stored = json!({
        "name": "a", "key": "k", "project": home.cwd, "withheld": [],
        "server": {
            "transport": { "stdio": { "command": [{ "text": *crate::harness::FIXTURE }], "args": [], "process": {} } },
            "options": { "lazy": true },
        },
    });
    let mut command = home.command(crate::harness::MCPSEL);
    command.arg("relay").arg(home.write("run.json", stored));
    assert_eq!(Mcp::spawn(command).opened().text("echo", json!({ "text": "hi" })), "hi");
}

#[test]
fn when_an_agent_interrupts_the_relay_its_server_still_gets_to_save() {
    let home = lazy(&["--stubborn", "--save", "1"], json!({}));
    let mut mcp = relay(&home).opened();
    let pid = mcp.text("pid", json!({}));
    assert!(home.command("kill").args(["-INT", &mcp.child.id().to_string()]).status().unwrap().success());
    ends(pid);
    assert_eq!((home.logged("a", "saved").len(), exits_logged(&home)), (1, 1));
}
