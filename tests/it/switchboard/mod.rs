//! `serve`, over stdio.

mod arguments;
mod many;
mod merging;

use serde_json::{Value, json};

use crate::harness::mcp::{Mcp, dice, ends, stateless_meta, text_of};
use crate::harness::{Home, MCPSEL, eventually, with};

/// `old` has a handshake, `new` is stateless, and both are in the group `both`.
pub fn home() -> Home {
    let home = Home::new();
    let old = with(
        home.server("old", &["--junk"]),
        json!({ "description": "Old things", "excludeTools": ["big"], "env": { "TOKEN": "SECRET" } }),
    );
    let servers = json!({ "old": old, "new": home.server("new", &["--modern"]), "self": { "command": MCPSEL, "args": ["serve"] } });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": servers, "groups": { "both": ["old:echo", "new"] } }),
    );
    home
}

fn through(tool: &str, arguments: Value) -> Value {
    Value::from_iter([("tool", tool.into()), ("arguments", arguments)])
}

fn manage(mcp: &mut Mcp, action: &str, name: &str) -> String {
    mcp.text("servers", json!({ "action": action, "name": name }))
}

#[test]
fn it_lists_fixed_tools_and_starts_a_server_at_its_first_use() {
    let home = home();
    let mut mcp = Mcp::serve(&home, "");
    assert_eq!(mcp.request("server/discover", json!({ "_meta": stateless_meta() }))["error"]["code"], -32601);
    let mut mcp = mcp.opened();
    assert_eq!(mcp.names("tools"), ["old", "new", "find_tools", "servers"]);
    assert_eq!(home.started().len(), 0);
    assert_eq!(mcp.text("new", through("echo", json!({ "text": "hi" }))), "hi");
    assert_eq!(home.started(), ["new"]);
    let tools = mcp.request("tools/list", json!({}))["result"]["tools"].to_string();
    assert!(tools.contains("Old things.") && tools.contains("A server for tests."), "{tools}");
    let listed = mcp.text("old", json!({}));
    assert!(listed.contains("inputSchema") && listed.contains("rpcfail") && !listed.contains("\"big\""));
    let state = manage(&mut mcp, "list", "");
    assert!(
        state.contains(r#""groups":{"both":["old","new"]}"#)
            && !state.contains("SECRET")
            && !state.contains("fixture"),
        "{state}"
    );
}

#[test]
fn results_keep_everything_between_any_two_eras() {
    let home = home();
    for mut mcp in [Mcp::serve(&home, "").opened(), Mcp::serve(&home, "--stateless").stateless()] {
        for server in ["old", "new"] {
            let mut call = |tool| mcp.call(server, through(tool, json!({})));
            assert_eq!(call("image")["result"]["content"][0]["data"], crate::harness::protocol::PNG);
            assert_eq!(call("structured")["result"]["structuredContent"], json!({ "answer": 42 }));
            assert_eq!(call("fail")["result"]["isError"], true);
            assert_eq!(call("rpcfail")["error"], json!({ "code": -32050, "message": "it broke" }));
            assert_eq!(call("odd")["result"]["content"][0]["type"], "hologram");
        }
    }
}

#[test]
fn progress_cancellation_and_questions_are_relayed() {
    let home = home();
    let mut mcp = Mcp::serve(&home, "").opened();
    for server in ["old", "new"] {
        let sleep = json!({ "name": server, "arguments": through("sleep", json!({ "ms": 60000 })), "_meta": { "progressToken": "t" } });
        let id = mcp.begin("tools/call", sleep);
        assert_eq!(mcp.hears("notifications/progress")["params"]["progressToken"], "t");
        mcp.notify("notifications/cancelled", &json!({ "requestId": id }));
        eventually(|| home.logged(server, "notifications/cancelled").pop().ok_or_else(String::new));
        for method in ["roots/list", "elicitation/create", "sampling/createMessage"] {
            let call =
                mcp.begin_call(server, through("ask", json!({ "method": method, "params": { "x": 1 } })));
            let asked = mcp.hears(method);
            assert_eq!(asked["params"]["x"], 1);
            mcp.reply(&asked, &json!({ "said": method }));
            assert!(text_of(&mcp.answer(call)).contains(method));
        }
    }
}

#[test]
fn a_stateless_client_gets_questions_as_results_and_an_old_server_is_promised_nothing() {
    let home = home();
    let mut mcp = Mcp::serve(&home, "--stateless").stateless();
    assert!(
        mcp.request("server/discover", json!({}))["result"]["supportedVersions"]
            .to_string()
            .contains("2026-07-28")
    );
    let mut call = json!({ "name": "new", "arguments": through("ask", json!({ "method": "roots/list" })) });
    assert_eq!(
        mcp.request("tools/call", call.clone())["result"]["inputRequests"]["q"]["method"],
        "roots/list"
    );
    call["inputResponses"] = json!({ "q": { "roots": ["given"] } });
    assert!(text_of(&mcp.request("tools/call", call)).contains("given"));
    assert!(manage(&mut mcp, "load", "old").contains("call them through"));
    assert_eq!(mcp.names("tools").len(), 4);
    assert_eq!(home.logged("old", "initialize")[0]["params"]["capabilities"], json!({}));
}

#[test]
fn a_model_can_correct_itself_from_the_answer() {
    let home = home();
    let mut mcp = Mcp::serve(&home, "+old").opened();
    for (tool, arguments, hint) in [
        ("old", through("ecko", json!({})), "Did you mean `echo`?"),
        ("old", through("big", json!({ "n": 1 })), "no tool `big`"),
        ("old", through("echo", json!({ "txet": "x" })), "Did you mean `text`?"),
        ("old", json!({ "tool": "echo", "text": "x" }), "inside"),
        ("find_tools", json!({}), "query"),
        ("servers", json!({ "action": "start" }), "load"),
        ("servers", json!({ "action": "load", "name": "new" }), "There are: old, both."),
    ] {
        let answer = mcp.call(tool, arguments);
        assert!(answer["result"]["isError"] == true && text_of(&answer).contains(hint), "{answer}");
    }
    assert_eq!(mcp.text("old", through("echo", r#"{"text": "as a string"}"#.into())), "as a string");
    assert_eq!(home.logged("old", "tools/call").len(), 1);
}

#[test]
fn find_tools_uses_the_cache_and_keeps_the_filter() {
    let home = home();
    for started in [2, 0] {
        let mut mcp = Mcp::serve(&home, "").opened();
        let found: Value =
            serde_json::from_str(&mcp.text("find_tools", json!({ "query": "big images" }))).unwrap();
        let found = found["found"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| format!("{}:{}", tool["server"], tool["tool"]).replace('"', ""));
        assert_eq!(
            found.collect::<std::collections::BTreeSet<_>>(),
            ["new:big", "new:image", "old:image"].map(String::from).into()
        );
        mcp.close();
        assert_eq!(home.started().len(), started);
    }
}

#[test]
fn load_unload_and_restart_change_the_lists() {
    let home = home();
    let mut mcp = Mcp::serve(&home, "").opened();
    assert_eq!(mcp.call("old__echo", json!({}))["error"]["code"], -32602);
    let load = mcp.begin_call("servers", json!({ "action": "load", "name": "both" }));
    mcp.hears("notifications/tools/list_changed");
    let tools = mcp.names("tools");
    assert!(text_of(&mcp.answer(load)).contains("old: loaded 1 tool"));
    assert_eq!((tools.len(), tools[4].as_str()), (4 + 1 + 12, "old__echo"));
    assert_eq!(mcp.call("old__pid", json!({}))["error"]["code"], -32602);
    assert_eq!(mcp.names("prompts"), ["old__greet", "new__greet"]);
    assert_eq!(
        mcp.request("prompts/get", json!({ "name": "new__greet" }))["result"]["messages"][0]["role"],
        "user"
    );
    assert_eq!(
        mcp.request("resources/templates/list", json!({}))["result"]["resourceTemplates"][0]["name"],
        "page"
    );
    assert_eq!(
        mcp.request("resources/read", json!({ "uri": "test://page/7" }))["result"]["contents"][0]["text"],
        "read"
    );
    mcp.unread.clear();
    mcp.call("new__grow", json!({}));
    mcp.hears("notifications/tools/list_changed");
    assert!(mcp.names("tools").contains(&"new__grown".into()));
    let pid = mcp.text("new__pid", json!({}));
    assert_eq!(manage(&mut mcp, "restart", "new"), "new: restarted");
    let restarted = mcp.text("new__pid", json!({}));
    assert_ne!(restarted, pid);
    assert_eq!(manage(&mut mcp, "unload", "both"), "old: unloaded\nnew: unloaded");
    assert_eq!([mcp.names("tools").len(), mcp.names("resources").len()], [4, 0]);
    [pid, restarted].into_iter().for_each(ends);
}

#[test]
fn loaded_servers_keep_their_configured_order_whichever_is_ready_first() {
    for loads in [&["both"][..], &["quick", "slow"]] {
        let home = Home::new();
        let servers =
            json!({ "slow": home.server("slow", &["--delay", "300"]), "quick": home.server("quick", &[]) });
        home.write(
            ".mcp-master.json",
            json!({ "mcpServers": servers, "groups": { "both": ["slow", "quick"] } }),
        );
        let mut mcp = Mcp::serve(&home, "").opened();
        loads.iter().for_each(|name| _ = manage(&mut mcp, "load", name));
        assert_eq!(mcp.names("prompts"), ["slow__greet", "quick__greet"]);
        mcp.request("resources/read", json!({ "uri": "test://note" }));
        assert_eq!(["slow", "quick"].map(|name| home.logged(name, "resources/read").len()), [1, 0]);
    }
}

#[test]
fn flat_has_no_tools_of_its_own_and_pages() {
    let home = home();
    let mut one = Mcp::serve(&home, "--flat +old").opened();
    assert_eq!(
        (one.names("tools")[..2].join(" ").as_str(), one.text("echo", json!({ "text": "x" })).as_str()),
        ("echo sleep", "x")
    );
    assert_eq!(one.call("big", json!({ "n": 1 }))["error"]["code"], -32602);
    assert_eq!(Mcp::serve(&home, "--flat").stateless().names("tools")[0], "old__echo");
    let tools: Value = (0..1500).map(|n| (format!("t{n}"), json!({ "command": "true" }))).collect();
    home.servers(json!({ "many": { "type": "cli", "tools": tools } }));
    let mut many = Mcp::serve(&home, "--flat").opened();
    assert_eq!(
        (
            many.request("tools/list", json!({}))["result"]["nextCursor"].is_string(),
            many.names("tools").len()
        ),
        (true, 1500)
    );
}

#[test]
fn a_hung_or_crashed_server_costs_only_its_own_calls_and_an_idle_one_stops() {
    let home = Home::new();
    let good = with(home.server("good", &[]), json!({ "idleTtl": 0.1, "env": { "TOKEN": "SECRET" } }));
    home.servers(json!({ "hung": home.server("hung", &["--hang", "--stubborn"]), "good": good }));
    let mut mcp = Mcp::serve(&home, "").opened();
    mcp.begin_call("hung", through("echo", json!({})));
    assert!(
        mcp.call("good", through("crash", json!({})))["error"]["message"]
            .to_string()
            .contains("FATAL: the token *** expired")
    );
    assert_eq!(mcp.text("good", through("sleep", json!({ "ms": 400 }))), "slept");
    ends(mcp.text("good", through("pid", json!({}))));
    assert_eq!(mcp.unread.len(), 0);
    mcp.child.kill().unwrap();
    ends(&home.logged("hung", "start")[0]["pid"]);
    let log = home.run("log --json").json();
    assert_eq!(
        Vec::from_iter(log["calls"].as_array().unwrap().iter().map(|call| &call["outcome"])),
        ["failed", "ok", "ok"]
    );
}

#[test]
fn two_hundred_calls_at_once_over_twenty_crashing_servers_lose_no_answer() {
    let home = Home::new();
    let names: Vec<_> = (0..20).map(|n| format!("s{n}")).collect();
    home.servers(names.iter().map(|name| (name, home.server(name, &[]))).collect());
    let (mut mcp, mut roll, mut succeeded) = (Mcp::serve(&home, "").opened(), dice(11), 0);
    for _ in 0..2 {
        let calls = (0..200).map(|n| {
            let tool = if roll(25) == 0 { "crash" } else { "sleep" };
            mcp.begin_call(&names[n % 20], through(tool, json!({ "ms": roll(20) })))
        });
        succeeded +=
            Vec::from_iter(calls).into_iter().filter(|id| mcp.answer(*id)["error"].is_null()).count();
    }
    assert!((100..400).contains(&succeeded), "{succeeded}");
    assert_eq!(mcp.close().len(), 0);
    names.iter().flat_map(|name| home.logged(name, "start")).for_each(|start| ends(&start["pid"]));
}

#[test]
fn the_exported_entry_runs_the_switchboard_which_never_holds_itself() {
    let home = home();
    let entry = home.run("export cursor --serve").succeeds().json()["mcpServers"]["mcpsel"].clone();
    assert_eq!(
        Mcp::spawn(home.command_of(&entry)).opened().names("tools"),
        ["old", "new", "find_tools", "servers"]
    );
    home.run("export codex --serve +old").says(&[r#"args = ["serve", "+old"]"#]);
    home.servers(json!({ "hidden": { "command": "sh", "args": ["-c", "mcpsel serve --flat"] } }));
    assert!(
        Mcp::serve(&home, "").opened().call("hidden", json!({})).to_string().contains("cannot serve itself")
    );
}
