//! One process for several sessions.

mod lifetimes;
mod sameness;

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{enter_new_worktree, kill, lazy, relay};
use crate::harness::mcp::{Mcp, dice, ends, text_of};
use crate::harness::{Home, eventually};

fn shared(scope: &str, more: Value) -> Home {
    lazy(&[], crate::harness::with(json!({ "share": scope }), more))
}

fn session(home: &Home) -> Mcp {
    relay(home).opened()
}

fn pid(mcp: &mut Mcp) -> String {
    mcp.text("pid", json!({}))
}

/// The host of a server that is still running.
fn parent_of(home: &Home, pid: &str) -> Option<String> {
    let output = home.command("ps").args(["-o", "ppid=", "-p", pid]).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned())
        .filter(|parent| !["", "1"].contains(&parent.as_str()))
}

#[test]
fn sessions_in_one_work_tree_share_a_process_and_another_worktree_has_its_own() {
    let mut home = shared("project", json!({}));
    let [mut first, mut second] = [session(&home), session(&home)];
    enter_new_worktree(&mut home, "feature");
    let mut elsewhere = session(&home);
    assert_eq!(pid(&mut first), pid(&mut second));
    assert_ne!(pid(&mut first), pid(&mut elsewhere));
    assert_eq!(home.logged("a", "start").last().unwrap()["cwd"], json!(home.cwd));
}

#[test]
fn a_users_server_serves_every_worktree_from_the_home_folder_with_no_roots() {
    let mut home = shared("user", json!({}));
    let mut first = session(&home);
    let one = pid(&mut first);
    enter_new_worktree(&mut home, "feature");
    assert_eq!(pid(&mut session(&home)), one);
    assert_eq!(home.logged("a", "start")[0]["cwd"], json!(home.root));
    assert_eq!(
        home.logged("a", "initialize")[0]["params"]["capabilities"],
        json!({ "elicitation": {}, "sampling": {} })
    );
}

#[test]
fn a_projects_server_has_the_work_tree_as_its_root() {
    let home = shared("project", json!({}));
    let answer: Value =
        serde_json::from_str(&session(&home).text("ask", json!({ "method": "roots/list" }))).unwrap();
    assert_eq!(answer["result"], json!({ "roots": [{ "uri": format!("file://{}", home.cwd.display()) }] }));
}

#[test]
fn it_gets_a_small_environment_with_its_own_variables() {
    let mut home = shared("user", json!({ "env": { "OWN": "1" }, "passEnv": ["PASSED"] }));
    ["PASSED", "AWS_PROFILE", "HTTPS_PROXY"].into_iter().for_each(|name| home.set(name, "x"));
    pid(&mut session(&home));
    let mut names = Vec::from_iter(home.logged("a", "start")[0]["env"].as_object().unwrap().keys().cloned());
    names.retain(|name| !name.starts_with("__CF"));
    names.sort();
    assert_eq!(names, ["HOME", "HTTPS_PROXY", "LANG", "OWN", "PASSED", "PATH"]);
}

#[test]
fn sessions_whose_token_differs_never_share() {
    for entry in [
        json!({ "env": { "T": "${TOKEN}" } }),
        json!({ "passEnv": ["TOKEN"] }),
        json!({ "env": { "T": "${cmd:echo $TOKEN}" } }),
    ] {
        let mut home = shared("user", entry);
        let mut sessions = ["work", "private", "work"].map(|token| {
            home.set("TOKEN", token);
            session(&home)
        });
        let [work, private, work_again] = sessions.each_mut().map(pid);
        assert!(work == work_again && work != private, "{work} {private} {work_again}");
    }
}

#[test]
fn a_host_of_another_version_is_not_joined() {
    let home = shared("user", json!({}));
    let (version, mut program) = (env!("CARGO_PKG_VERSION"), std::fs::read(crate::harness::MCPSEL).unwrap());
    for at in Vec::from_iter(memchr::memmem::find_iter(&program, version)) {
        program[at] = b'9';
    }
    std::fs::write(home.path("other"), program).unwrap();
    // A copy by another process, since a file that this one has written may still be open in a child.
    let script = "cp ~/other ~/mcpsel-other && chmod +x ~/mcpsel-other && { ! command -v codesign || codesign -fs - ~/mcpsel-other; }";
    assert!(home.command("sh").args(["-c", script]).status().unwrap().success());
    let mut entry = home.claude("+a").entry("a").clone();
    entry["command"] = json!(home.path("mcpsel-other"));
    let (mut ours, mut theirs) = (session(&home), Mcp::spawn(home.command_of(&entry)).opened());
    assert_ne!(pid(&mut ours), pid(&mut theirs));
}

#[test]
fn a_filter_stays_with_its_session() {
    let home = shared("project", json!({}));
    let (mut narrow, mut wide) = (Mcp::launched(&home, "+a:pid", "a").opened(), session(&home));
    assert_eq!(pid(&mut narrow), pid(&mut wide));
    assert_eq!((narrow.names("tools"), wide.names("tools").len()), (vec!["pid".to_owned()], 12));
    assert_eq!(narrow.call("echo", json!({}))["error"]["message"], "Unknown tool: echo");
}

#[test]
fn a_subscription_stays_with_its_session() {
    let home = shared("project", json!({}));
    let [mut subscriber, mut other] = [session(&home), session(&home)];
    subscriber.request("resources/subscribe", json!({ "uri": "test://note" }));
    other.call("echo", json!({ "update": "test://note" }));
    assert_eq!(subscriber.hears("notifications/resources/updated")["params"]["uri"], "test://note");
    assert_eq!(other.unread.len(), 0);
}

#[test]
fn a_log_level_stays_with_its_session() {
    let home = lazy(&["--logging"], json!({ "share": "project" }));
    let [mut quiet, mut verbose] = [session(&home), session(&home)];
    for (mcp, level) in [(&mut quiet, "error"), (&mut verbose, "debug")] {
        mcp.request("logging/setLevel", json!({ "level": level }));
        mcp.call("echo", json!({ "log": "info" }));
    }
    assert_eq!([quiet.unread.len(), verbose.unread.len()], [0, 1]);
    assert_eq!(home.logged("a", "logging/setLevel").last().unwrap()["params"]["level"], "debug");
}

#[test]
fn a_servers_request_goes_to_the_session_that_caused_it_and_is_refused_when_that_is_unclear() {
    let home = shared("project", json!({}));
    let [mut asking, mut other] = [session(&home), session(&home)];
    pid(&mut other);
    let call = asking.begin_call("ask", json!({ "method": "elicitation/create", "params": {} }));
    let question = asking.hears("elicitation/create");
    asking.reply(&question, &json!({ "action": "accept" }));
    assert!(text_of(&asking.answer(call)).contains("accept"));

    other.begin(
        "tools/call",
        json!({ "name": "sleep", "arguments": { "ms": 60000 }, "_meta": { "progressToken": 1 } }),
    );
    other.hears("notifications/progress");
    assert!(
        asking
            .text("ask", json!({ "method": "elicitation/create", "params": {} }))
            .contains("cannot tell which one this request is for")
    );
    assert_eq!(other.unread.len(), 0);
}

#[test]
fn a_request_that_another_sessions_cancelled_call_may_have_caused_is_refused() {
    let home = shared("project", json!({}));
    let [mut cancelling, mut other] = [session(&home), session(&home)];
    let call = cancelling.begin(
        "tools/call",
        json!({ "name": "sleep", "arguments": { "ms": 60000 }, "_meta": { "progressToken": 1 } }),
    );
    cancelling.hears("notifications/progress");
    cancelling.notify("notifications/cancelled", &json!({ "requestId": call }));
    eventually(|| home.logged("a", "notifications/cancelled").pop().ok_or_else(String::new));
    let question = json!({ "method": "elicitation/create", "params": {} });
    assert!(other.text("ask", question.clone()).contains("cannot tell which one this request is for"));
    assert_eq!(other.unread.len(), 0);

    cancelling.begin_call("ask", question);
    cancelling.hears("elicitation/create");
}

#[test]
fn any_notification_during_a_call_goes_only_to_its_session() {
    let home = shared("project", json!({}));
    let [mut calling, mut other] = [session(&home), session(&home)];
    pid(&mut other);
    calling.call("echo", json!({ "notify": "notifications/elicitation/complete" }));
    pid(&mut other);
    assert_eq!([calling.unread.len(), other.unread.len()], [1, 0]);
}

#[test]
fn a_users_server_that_asks_for_roots_all_the_same_gets_none() {
    let home = shared("user", json!({}));
    let answer: Value =
        serde_json::from_str(&session(&home).text("ask", json!({ "method": "roots/list" }))).unwrap();
    assert_eq!(answer["error"]["message"], "Method not found");
}

#[test]
fn a_restart_waits_for_another_sessions_call_for_longer_than_the_idle_limit() {
    let home = shared("project", json!({ "idleTtl": 0.2 }));
    let [restarting, mut other] = [(); 2].map(|()| Mcp::serve(&home, "--flat +a").opened());
    let call = other.begin(
        "tools/call",
        json!({ "name": "sleep", "arguments": { "ms": 2000 }, "_meta": { "progressToken": 1 } }),
    );
    other.hears("notifications/progress");
    home.run(&format!("restart a --session {}", restarting.child.id())).succeeds();
    assert_eq!(text_of(&other.answer(call)), "slept");
}

#[test]
fn a_relative_path_does_not_come_to_mean_the_home_folder_unless_cwd_says_so() {
    let home = Home::new();
    for arg in [".", "./docs", "--root=.."] {
        let entry = json!({ "command": "cat", "args": [arg], "share": "user" });
        home.servers(json!({ "a": entry, "b": crate::harness::with(entry.clone(), json!({ "cwd": "~" })) }));
        home.refuses("+a", &["it runs in your home folder", r#""share": "project""#]);
        assert_eq!(home.claude("+b").servers(), "b");
    }
}

#[test]
fn restart_all_starts_a_shared_server_once_whether_its_entry_has_changed_or_not() {
    for value in ["as before", "changed"] {
        let home = shared("project", json!({ "env": { "A": "${file:~/value}" } }));
        home.write("value", "as before");
        let mut sessions = [(); 3].map(|()| Mcp::serve(&home, "--flat +a").opened());
        let before = sessions.each_mut().map(pid);
        home.write("value", value);
        let starts = home.logged("a", "start").len();
        home.run("restart a --all").succeeds();
        let after = HashSet::from(sessions.each_mut().map(pid));
        assert!(after.len() == 1 && !after.contains(&before[0]), "{value}: {before:?}, {after:?}");
        assert_eq!(home.logged("a", "start").len(), starts + 1, "{value}");
    }
}

#[test]
fn ps_shows_that_a_server_has_crashed_in_its_host() {
    let home = shared("project", json!({}));
    let mut mcp = Mcp::serve(&home, "--flat +a").opened();
    mcp.call("crash", json!({}));
    let server = home.run("ps --json").succeeds().json()["sessions"][0]["servers"][0].take();
    assert_eq!(server["state"], "failed");
    assert!(server["lastError"].as_str().unwrap().starts_with("it ended (exit status: 3)"), "{server}");
}

#[test]
fn start_and_restart_bring_back_a_server_that_has_crashed_in_its_host() {
    let home = shared("project", json!({}));
    let mut mcp = Mcp::serve(&home, "--flat +a").opened();
    for command in ["start a", "restart a"] {
        mcp.call("crash", json!({}));
        let before = home.logged("a", "start").len();
        home.run(command).succeeds();
        assert_eq!(home.logged("a", "start").len(), before + 1, "{command}");
    }
}

#[test]
fn a_session_that_stops_reading_delays_no_other() {
    let home = shared("project", json!({}));
    let [mut stalled, mut other] = [session(&home), session(&home)];
    let host = parent_of(&home, &pid(&mut stalled)).unwrap();
    stalled.request("resources/subscribe", json!({ "uri": "test://note" }));
    // That is 150 MB for the subscriber.
    assert_eq!(other.text("echo", json!({ "flood_updates": 3000 })), "done");
    assert!(crate::harness::mcp::peak_memory(host) < 100 && stalled.peak_memory() < 100);
}

#[test]
fn when_the_host_dies_a_call_fails_and_the_next_starts_a_new_one() {
    let home = shared("project", json!({}));
    let mut mcp = session(&home);
    let first = pid(&mut mcp);
    let call = mcp.begin(
        "tools/call",
        json!({ "name": "sleep", "arguments": { "ms": 60000 }, "_meta": { "progressToken": 1 } }),
    );
    mcp.hears("notifications/progress");
    kill(&home, &parent_of(&home, &first).unwrap());
    assert_eq!(
        mcp.answer(call)["error"]["message"],
        "server `a`: the mcpsel process that shared it has ended"
    );
    assert_ne!(pid(&mut mcp), first);
    ends(first);
}

#[test]
fn what_one_sessions_call_has_changed_is_not_cached_by_another() {
    let home = shared("project", json!({}));
    let mut first = session(&home);
    let server = pid(&mut first);
    first.call("grow", json!({}));
    // The cache tells this client from the first, and the host does not.
    let offers = json!({ "roots": { "listChanged": true }, "elicitation": {}, "sampling": {} });
    let mut second = relay(&home).opened_with(&offers);
    assert_eq!(second.names("tools").len(), 13);
    [first, second].into_iter().for_each(|mcp| drop(mcp.close()));
    ends(server);
    assert_eq!(relay(&home).opened_with(&offers).names("tools").len(), 12);
}

#[test]
fn it_works_under_a_long_home_path() {
    let mut home = shared("project", json!({}));
    let state = home.path(&"long/".repeat(40));
    home.set("XDG_STATE_HOME", state);
    let [mut first, mut second] = [session(&home), session(&home)];
    assert_eq!(pid(&mut first), pid(&mut second));
}

#[test]
fn share_takes_only_its_two_words() {
    shared("all", json!({})).refuses(
        "+a",
        &[r#"`share` must be "project" (one process for each work tree) or "user" (one for all)"#],
    );
}

#[test]
fn twenty_sessions_with_the_same_ids_get_only_their_own_messages_through_crashes_and_kills() {
    let (home, mut roll) = (shared("project", json!({})), dice(5));
    let entry = home.claude("+a").entry("a").clone();
    let open = || Mcp::spawn(home.command_of(&entry)).opened();
    let (mut sessions, mut hosts, mut succeeded) =
        (Vec::from_iter((0..20).map(|_| open())), HashSet::new(), 0);
    for round in 0..30 {
        let mark = |at: usize| format!("mark-{round}-{at}");
        let begin = |(at, mcp): (usize, &mut Mcp)| {
            let arguments = json!({ "ms": roll(6), "say": mark(at) });
            mcp.begin(
                "tools/call",
                json!({ "name": "sleep", "arguments": arguments, "_meta": { "progressToken": 1 } }),
            )
        };
        let calls: Vec<_> = sessions.iter_mut().enumerate().map(begin).collect();
        let server = home.logged("a", "start").pop().map(|start| start["pid"].to_string());
        let host = server.as_ref().and_then(|server| parent_of(&home, server));
        hosts.extend(host.clone());
        let (fault, victim) = (roll(8), usize::try_from(roll(20)).unwrap());
        match (fault, server, host) {
            (0, Some(pid), Some(_)) | (1, _, Some(pid)) => kill(&home, &pid),
            (2, ..) => sessions[victim].child.kill().unwrap(),
            _ => {}
        }
        for (at, call) in calls.into_iter().enumerate() {
            if fault == 2 && at == victim {
                sessions[at] = open();
                continue;
            }
            let answer = sessions[at].answer(call);
            assert!(answer["error"].is_object() || text_of(&answer) == mark(at), "{answer}");
            succeeded += usize::from(answer["error"].is_null());
            for (note, _) in sessions[at].unread.drain(..) {
                assert_eq!(
                    (&note["params"]["progressToken"], &note["params"]["message"]),
                    (&json!(1), &json!(mark(at)))
                );
            }
        }
    }
    let marks: Vec<_> = home
        .logged("a", "tools/call")
        .iter()
        .map(|call| call["params"]["arguments"]["say"].clone())
        .collect();
    assert_eq!(marks.iter().collect::<HashSet<_>>().len(), marks.len(), "a call was sent twice");
    assert!(succeeded > 250 && hosts.len() > 1, "{succeeded} answers from {} hosts", hosts.len());
    drop(sessions);
    hosts.into_iter().for_each(ends);
    home.logged("a", "start").iter().for_each(|start| ends(&start["pid"]));
}
