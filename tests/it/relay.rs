//! The relay: lazy, faithful, and in charge of its server.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::engine::{lazy, relay};
use crate::harness::mcp::{Mcp, dice, ends, stateless_meta, text_of};
use crate::harness::{FIXTURE, Home, eventually, with};

/// A session as Claude Code opens it, which says whether the server had to be started.
fn session_starts_it(home: &Home, capabilities: &Value) -> bool {
    let mut mcp = relay(home);
    assert_eq!(mcp.request("server/discover", json!({ "_meta": stateless_meta() }))["error"]["code"], -32601);
    let mut mcp = mcp.opened_with(capabilities);
    assert_eq!(
        [mcp.names("tools").len(), mcp.names("prompts").len(), mcp.names("resources").len()],
        [12, 1, 1]
    );
    assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
    mcp.close();
    !home.started().is_empty()
}

fn warmed(home: &Home) -> Mcp {
    let mut first = relay(home).opened();
    first.names("tools");
    first.close();
    home.started();
    relay(home).opened()
}

#[test]
fn with_a_cache_the_server_starts_at_the_first_call_and_gets_the_handshake() {
    let home = lazy(&[], json!({}));
    assert_eq!([(); 2].map(|()| session_starts_it(&home, &json!({}))), [true, false]);
    let mut mcp = warmed(&home);
    mcp.names("tools");
    assert_eq!(home.logged("a", "start").len(), 0);
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    assert_eq!(home.logged("a", "initialize")[0]["params"]["clientInfo"]["name"], "test");
    assert_eq!(home.logged("a", "notifications/initialized").len(), 1);
    assert!(home.own_files().iter().all(|file| home.mode(file) == 0o600));
}

#[test]
fn whatever_could_change_the_answer_is_a_miss() {
    let mut home = lazy(&[], json!({ "env": { "A": "${V}", "B": "${file:~/f}" } }));
    let changes: [fn(&mut Home); 6] = [
        |home| home.set("V", "other"),
        |home| drop(home.write("f", "other")),
        |home| home.enter("elsewhere"),
        |home| home.servers(json!({ "a": with(home.server("a", &["new"]), json!({ "lazy": true })) })),
        |home| {
            for file in home.own_files().iter().filter(|file| file.iter().any(|step| step == "answers")) {
                std::fs::write(file, std::fs::read_to_string(file).unwrap().replace("echo", "ecko")).unwrap();
            }
        },
        |home| {
            let week_ago = SystemTime::now() - Duration::from_mins(10081);
            home.own_files()
                .iter()
                .for_each(|file| std::fs::File::open(file).unwrap().set_modified(week_ago).unwrap());
        },
    ];
    home.set("V", "SECRET");
    home.write("f", "SECRET");
    assert!(session_starts_it(&home, &json!({})));
    assert!(session_starts_it(&home, &json!({ "roots": {} })));
    assert!(home.own_files().iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("SECRET")));
    for (at, change) in changes.iter().enumerate() {
        change(&mut home);
        assert_eq!([(); 2].map(|()| session_starts_it(&home, &json!({}))), [true, false], "change {at}");
    }
}

#[test]
fn a_live_list_that_differs_is_announced_and_cached() {
    let home = lazy(&["--extra", "../extra"], json!({}));
    let mut mcp = warmed(&home);
    home.write("extra", "added");
    assert!(!mcp.names("tools").contains(&"added".into()));
    mcp.call("pid", json!({}));
    mcp.hears("notifications/tools/list_changed");
    mcp.close();
    home.started();
    assert!(relay(&home).opened().names("tools").contains(&"added".into()));
    assert_eq!(home.started().len(), 0);
}

#[test]
fn a_stateless_client_is_served_from_the_cache_and_hears_of_changes() {
    let home = lazy(&["--modern", "--extra", "../extra"], json!({}));
    let open = || {
        let mut mcp = relay(&home).stateless();
        assert_eq!(mcp.request("server/discover", json!({}))["result"]["supportedVersions"][0], "2026-07-28");
        let listen =
            mcp.begin("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
        assert_eq!(
            mcp.hears("notifications/subscriptions/acknowledged")["params"]["notifications"],
            json!({ "toolsListChanged": true })
        );
        assert_eq!(mcp.names("tools").len(), 12);
        (mcp, listen)
    };
    open().0.close();
    home.started();
    home.write("extra", "added");
    let (mut mcp, listen) = open();
    assert_eq!(home.logged("a", "start").len(), 0);
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    assert_eq!(
        mcp.hears("notifications/tools/list_changed")["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        listen
    );
    assert_eq!((home.logged("a", "subscriptions/listen").len(), mcp.unread.len()), (1, 0));
}

#[test]
fn answers_are_byte_identical_to_direct_and_junk_is_dropped() {
    let home = lazy(&["--junk"], json!({}));
    let (mut relayed, mut direct) = (warmed(&home), Mcp::spawn(home.command(&*FIXTURE)).opened());
    let calls =
        ["image", "structured", "fail", "rpcfail", "odd"].map(|tool| ("tools/call", json!({ "name": tool })));
    for (method, params) in
        calls.into_iter().chain([("tools/list", json!({ "cursor": "2" })), ("novel/method", json!([1]))])
    {
        let [relayed, direct] = [&mut relayed, &mut direct].map(|mcp| {
            let id = mcp.begin(method, params.clone());
            mcp.raw_answer(id)
        });
        assert_eq!(relayed, direct);
    }
}

#[test]
fn progress_cancellation_and_the_servers_own_requests_pass() {
    let home = lazy(&[], json!({}));
    let mut mcp = warmed(&home);
    let id = mcp.begin(
        "tools/call",
        json!({ "name": "sleep", "arguments": { "ms": 60000 }, "_meta": { "progressToken": "t" } }),
    );
    assert_eq!(mcp.hears("notifications/progress")["params"]["progressToken"], "t");
    mcp.notify("notifications/cancelled", &json!({ "requestId": id }));
    for method in ["roots/list", "elicitation/create", "sampling/createMessage"] {
        let call = mcp.begin_call("ask", json!({ "method": method, "params": {} }));
        let asked = mcp.hears(method);
        mcp.reply(&asked, &json!({ "said": method }));
        assert!(text_of(&mcp.answer(call)).contains(method));
    }
    assert_eq!(home.logged("a", "notifications/cancelled")[0]["params"]["requestId"], id);
}

#[test]
fn a_crash_fails_the_calls_in_flight_and_the_next_call_restarts_it() {
    let home = lazy(&[], json!({ "env": { "TOKEN": "SECRET-TOKEN" } }));
    let mut mcp = relay(&home).opened();
    mcp.request("resources/subscribe", json!({ "uri": "test://note" }));
    for id in [mcp.begin_call("sleep", json!({ "ms": 60000 })), mcp.begin_call("crash", json!({}))] {
        let error = mcp.answer(id)["error"]["message"].to_string();
        assert!(
            error.contains("server `a`")
                && error.contains("exit status: 3")
                && error.contains("FATAL: the token *** expired"),
            "{error}"
        );
    }
    assert_eq!(mcp.text("echo", json!({ "text": "back" })), "back");
    assert_eq!(
        ["start", "tools/call", "resources/subscribe"].map(|method| home.logged("a", method).len()),
        [2, 3, 2]
    );
    let log = home.run("log --json").hides("back").json();
    let outcomes = log["calls"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|call| call["tool"] != "echo")
        .map(|call| &call["outcome"]);
    assert_eq!(Vec::from_iter(outcomes), ["failed", "failed"]);
}

#[test]
fn a_start_that_fails_or_hangs_is_that_calls_error() {
    let home = Home::new();
    let script = format!("[ ! -e ~/hang ] || {{ echo stuck >&2; exec sleep 60; }}; exec {}", *FIXTURE);
    let more = json!({ "T": "${cmd:[ ! -e ~/locked ] && echo t || { echo locked >&2; false; }}" });
    home.servers(json!({ "a": { "command": "sh", "args": ["-c", script], "env": more, "lazy": true, "startTimeout": 4000 } }));
    std::fs::create_dir(home.path("logs")).unwrap();
    let mut mcp = warmed(&home);
    for (file, cause) in [("hang", "stuck"), ("locked", "locked")] {
        let file = home.write(file, "");
        assert!(mcp.call("pid", json!({}))["error"]["message"].to_string().contains(cause));
        std::fs::remove_file(file).unwrap();
    }
    assert_eq!(mcp.text("echo", json!({ "text": "up" })), "up");
}

#[test]
fn an_idle_server_is_stopped_but_never_during_a_call() {
    let home = lazy(&[], json!({ "lazy": false, "idleTtl": 0.1 }));
    let mut mcp = relay(&home).opened();
    assert_eq!(mcp.text("sleep", json!({ "ms": 500 })), "slept");
    let pid = mcp.text("pid", json!({}));
    ends(&pid);
    assert_eq!(mcp.names("tools").len(), 12);
    assert_ne!(mcp.text("pid", json!({})), pid);
}

#[test]
fn however_the_relay_ends_no_process_is_left() {
    let home = Home::new();
    // As under npx, the server is a grandchild.
    home.servers(json!({ "a": { "command": "sh", "args": ["-c", format!("{} --stubborn; true", *FIXTURE)], "lazy": true } }));
    for is_killed in [true, false] {
        let mut mcp = relay(&home).opened();
        let pid = mcp.text("pid", json!({}));
        if is_killed {
            mcp.child.kill().unwrap();
        } else {
            drop(mcp.close());
        }
        ends(pid);
    }
}

#[test]
fn a_hidden_tool_is_neither_listed_nor_callable() {
    let home = lazy(&[], json!({ "includeTools": ["*i*"], "excludeTools": ["big"] }));
    for mut mcp in [relay(&home).opened(), warmed(&home)] {
        assert_eq!(mcp.names("tools"), ["image", "fail", "rpcfail", "pid"]);
        assert_eq!(mcp.call("echo", json!({}))["error"]["code"], -32602);
        for line in [
            r#"[{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"echo"}}]"#,
            r#"{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"pid","name":"echo"}}"#,
            r#"{"jsonrpc":"2.0","id":"x","method":"tools\/call","params":{"name":"\u0065cho"}}"#,
        ] {
            mcp.write(format!("{line}\n").as_bytes());
            assert!(mcp.raw_answer("x").contains("Unknown tool"), "{line}");
        }
        assert_eq!(home.logged("a", "tools/call").len(), 0);
    }
    assert_eq!(Mcp::launched(&home, "+a:pid", "a").opened().names("tools"), ["pid"]);
    home.refuses("+a:pidd", &["`pid`"]);
    assert_eq!(home.run("complete claude +a:fail,p").stdout, "+a:fail,pid\ttool\n");
}

#[test]
fn lazy_is_for_stdio_servers_that_do_not_opt_out() {
    let servers = json!({ "a": { "command": "cat" }, "eager": { "command": "cat", "lazy": false }, "web": { "url": "https://a.invalid" } });
    let home = Home::with_servers(servers.clone());
    let relayed =
        |words| ["a", "eager", "web"].map(|name| home.claude(words).entry(name)["args"][0] == "relay");
    assert_eq!([relayed("++all"), relayed("++all ++lazy")], [[false; 3], [true, false, false]]);
    home.write(".mcp-master.json", json!({ "mcpServers": servers, "lazy": true }));
    assert_eq!(relayed("++all"), [true, false, false]);
}

#[test]
fn a_large_result_passes_and_a_line_past_the_limit_is_refused() {
    let home = lazy(&[], json!({}));
    let mut mcp = relay(&home).opened();
    assert_eq!(mcp.text("big", json!({ "n": 50_000_000 })).len(), 50_000_000);
    mcp.write(&[vec![b' '; 129 << 20], vec![b'\n']].concat());
    assert!(mcp.raw_answer(Value::Null).contains("128 MiB"));
    assert_eq!(mcp.text("echo", json!({ "text": "on" })), "on");
    home.servers(json!({ "a": { "command": "cat", "args": ["/dev/zero"], "lazy": true } }));
    assert!(
        relay(&home).request("initialize", json!({}))["error"]["message"].to_string().contains("128 MiB")
    );
}

#[test]
fn through_crashes_cancellations_and_idle_stops_each_call_gets_one_answer() {
    let home = lazy(&[], json!({ "idleTtl": 0.005 }));
    let (mut mcp, mut roll) = (relay(&home).opened(), dice(7));
    let (mut cancelled, mut succeeded) = (Vec::new(), 0);
    for _ in 0..100 {
        let mut awaited = Vec::new();
        for _ in 0..10 {
            match roll(40) {
                0 => awaited.push(mcp.begin_call("crash", json!({}))),
                1..6 => {
                    cancelled.push(mcp.begin_call("sleep", json!({ "ms": roll(5) })));
                    mcp.notify("notifications/cancelled", &json!({ "requestId": cancelled.last() }));
                }
                _ => awaited.push(mcp.begin_call("sleep", json!({ "ms": roll(3) }))),
            }
        }
        succeeded += awaited.into_iter().filter(|id| mcp.answer(*id)["error"].is_null()).count();
        std::thread::sleep(Duration::from_millis(roll(12)));
    }
    assert!(mcp.close().iter().all(|extra| cancelled.contains(&extra["id"].as_u64().unwrap())));
    let ids: Vec<_> =
        home.logged("a", "tools/call").iter().map(|call| call["id"].as_u64().unwrap()).collect();
    assert!(ids.is_sorted_by(|a, b| a < b), "a call was sent again");
    assert!(succeeded > 500, "{succeeded}");
    home.logged("a", "start").iter().for_each(|start| ends(&start["pid"]));
}

#[test]
fn the_log_has_no_arguments_and_stays_bounded() {
    let home = lazy(&[], json!({}));
    let old = r#"{"time":"2020-01-01T00:00:00Z","server":"old","tool":"t","durationMs":1,"bytes":1,"outcome":"ok"}"#;
    let older = home.write(".local/state/mcpsel/log/calls.1.jsonl", old.replace("old", "older"));
    std::fs::File::open(older).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    home.write(".local/state/mcpsel/log/calls.jsonl", format!("{old}\n").repeat(11000));
    let mut mcp = relay(&home).opened();
    mcp.call("echo", json!({ "text": "SECRET" }));
    mcp.call("fail", json!({}));
    let last = eventually(|| {
        Some(home.run("log -n 2")).filter(|ran| ran.stdout.contains("tool-error")).ok_or_else(String::new)
    });
    last.says(&["echo", "fail"]).hides("old");
    home.run("log --json").hides("SECRET").hides("older");
    assert_eq!(
        (
            home.read(".local/state/mcpsel/log/calls.jsonl").lines().count(),
            home.mode(".local/state/mcpsel/log/calls.jsonl")
        ),
        (2, 0o600)
    );
}

#[test]
fn a_log_of_20_mb_gives_only_its_latest_records() {
    let home = Home::new();
    let record =
        r#"{"time":"2020-01-01T00:00:00Z","server":"a","tool":"t","durationMs":1,"bytes":1,"outcome":"ok"}"#;
    home.write(".local/state/mcpsel/log/calls.jsonl", format!("{record}\n").repeat(210_000));
    let log: Value = serde_json::from_str(&home.run("log --json").succeeds().stdout).unwrap();
    assert_eq!(log["calls"].as_array().unwrap().len(), 100_000);
}

#[test]
fn a_secret_that_the_server_repeats_is_never_stored() {
    // What only a command gives cannot be put back, so that server starts to be listed.
    for (value, starts) in [("${file:~/token}", 0), ("${cmd:cat ~/token}", 1)] {
        let home = lazy(&["--blab"], json!({ "env": { "TOKEN": value } }));
        home.write("token", "SECRET-1");
        warmed(&home).close();
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "roots": {}, "elicitation": {}, "sampling": {} }, "clientInfo": { "name": "test" } });
        assert_eq!(
            relay(&home).request("initialize", hello)["result"]["instructions"],
            "connected to SECRET-1"
        );
        assert_eq!(home.started().len(), starts);
        assert!(
            home.own_files().iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("SECRET"))
        );
    }
}

#[test]
fn a_secret_that_the_server_repeats_in_an_error_is_not_shown() {
    lazy(&[], json!({ "env": { "TOKEN": "broke" } })).run("call a rpcfail").fails(1, &["it ***"]);
    let refusing = lazy(&["--blab", "--refuse"], json!({ "env": { "TOKEN": "SECRET-1" } }));
    refusing.run("test").fails(1, &["connected to ***"]).hides("SECRET");
}

#[test]
fn a_stated_start_limit_holds_with_no_cache() {
    let answer = relay(&lazy(&["--hang"], json!({ "startTimeout": 300 }))).request("initialize", json!({}));
    assert_eq!(
        answer["error"]["message"],
        "server `a`: it did not start within 300ms; if it is just slow, raise its `startTimeout`"
    );
}

#[test]
fn a_crash_is_noticed_though_a_process_outside_the_group_holds_the_output() {
    let home = Home::new();
    let script = format!(
        "perl -MPOSIX -e 'setsid; $pid = fork or exec qw(sleep 50); print STDERR qq(pid $pid\\n)'; exec {}",
        *FIXTURE
    );
    home.servers(json!({ "a": { "command": "sh", "args": ["-c", script], "lazy": true } }));
    for mcp in [relay(&home), Mcp::serve(&home, "--flat")] {
        let error = mcp.opened().call("crash", json!({}))["error"]["message"].as_str().unwrap().to_owned();
        let pid = error.lines().find_map(|line| line.strip_prefix("pid ")).unwrap();
        assert!(home.command("kill").arg(pid).status().unwrap().success());
    }
}

#[test]
fn awkward_lists_neither_hang_nor_loop() {
    let home = lazy(&["--awkward"], json!({}));
    for mcp in [relay(&home), Mcp::serve(&home, "--flat")] {
        let mut mcp = mcp.opened();
        assert_eq!(mcp.text("sleep", json!({ "ms": 500 })), "slept");
        mcp.close();
        assert!(home.logged("a", "tools/list").len() < 25);
        home.started();
    }
}
