//! Behind `serve`, a server's instructions, links, tasks and apps work as they do with the server alone.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::mcp::{Mcp, text_of};

/// A server that answers each method with a fixed result, in which `NAME` is its name. It logs as the fixture does.
fn scripted(home: &Home, name: &str, results: &Value) -> Value {
    for (method, result) in results.as_object().unwrap() {
        home.write(&format!("{name}/{method}"), result.to_string().replace("NAME", name));
    }
    home.write(&format!("logs/{name}"), "");
    let script = r#"while read -r line; do
        printf '%s\n' "$line" >>~/logs/$1
        case $line in *'"id":'*) ;; *) continue;; esac
        id=${line#*'"id":'} method=${line#*'"method":"'}
        if result=$(cat ~/"$1/${method%%\"*}"); then key=result; else key=error result='{"code":-32601,"message":"no"}'; fi
        printf '{"jsonrpc":"2.0","id":%s,"%s":%s}\n' "${id%%,*}" $key "$result"
    done"#;
    json!({ "command": "sh", "args": [home.write("scripted.sh", script), name] })
}

/// Two such servers, `a` and `b`, which have the tool `go` unless `results` says otherwise.
fn two(results: Value) -> Home {
    let usual = json!({
        "initialize": { "protocolVersion": "2025-11-25", "capabilities": { "tools": {}, "resources": {}, "prompts": {} } },
        "tools/list": { "tools": [{ "name": "go", "inputSchema": {} }] },
        "resources/read": { "contents": [{ "text": "from NAME" }] },
    });
    let (home, results) = (Home::new(), crate::harness::with(usual, results));
    home.servers(json!({ "a": scripted(&home, "a", &results), "b": scripted(&home, "b", &results) }));
    home
}

fn read(mcp: &mut Mcp, uri: &str) -> Value {
    mcp.request("resources/read", json!({ "uri": uri }))["result"]["contents"][0]["text"].take()
}

#[test]
fn flat_gives_every_servers_instructions_also_from_the_cache() {
    let home = two(json!({}));
    home.write("b/initialize", json!({ "capabilities": {}, "instructions": "Ask first.\nThen go." }));
    for _first_and_cached_run in 0..2 {
        let mut mcp = Mcp::serve(&home, "--flat");
        let opening =
            mcp.request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {} }));
        assert_eq!(
            opening["result"]["instructions"],
            "## b (its tools are named b__TOOL)\n\nAsk first.\nThen go."
        );
        assert_eq!(mcp.names("tools"), ["a__go", "b__go"]);
        assert_eq!(home.logged("b", "initialize").len(), 1);
        mcp.close();
    }
}

#[test]
fn load_gives_the_servers_instructions() {
    let home = two(json!({ "initialize": { "capabilities": {}, "instructions": "Use NAME with care." } }));
    let said = Mcp::serve(&home, "").opened().text("servers", json!({ "action": "load", "name": "b" }));
    assert!(said.ends_with("\nUse b with care."), "{said}");
}

#[test]
fn a_resource_that_a_result_links_to_is_read_from_that_server() {
    let link = json!({ "type": "resource_link", "uri": "report://1", "name": "report" });
    let embedded = json!({ "type": "resource", "resource": { "uri": "note://NAME", "text": "" } });
    let prompt = json!({ "messages": [{ "role": "user", "content": { "type": "resource_link", "uri": "hint://NAME" } }] });
    let home = two(json!({ "tools/call": { "content": [link, embedded] }, "prompts/get": prompt }));
    let mut flat = Mcp::serve(&home, "--flat").opened();
    assert_eq!(flat.request("resources/read", json!({ "uri": "report://1" }))["error"]["code"], -32002);
    for name in ["b", "a"] {
        flat.call(&format!("{name}__go"), json!({}));
        assert_eq!(read(&mut flat, "report://1"), format!("from {name}"));
    }
    flat.request("prompts/get", json!({ "name": "b__any" }));
    assert_eq!([read(&mut flat, "note://b"), read(&mut flat, "hint://b")], ["from b"; 2]);
    let mut suite = Mcp::serve(&home, "--stateless").stateless();
    suite.call("b", json!({ "tool": "go" }));
    suite.call("servers", json!({ "action": "unload", "name": "b" }));
    assert_eq!(read(&mut suite, "report://1"), "from b");
}

#[test]
fn an_address_that_two_servers_list_can_be_read_from_each() {
    let home = two(json!({ "resources/list": { "resources": [{ "uri": "db://schema", "name": "NAME" }] } }));
    let mut mcp = Mcp::serve(&home, "--flat").opened();
    let listed = mcp.request("resources/list", json!({}))["result"]["resources"].take();
    let uris = [0, 1].map(|at| listed[at]["uri"].as_str().unwrap());
    assert_eq!(uris, ["db://schema", "mcpsel://b/db://schema"]);
    assert_eq!(uris.map(|uri| read(&mut mcp, uri)), ["from a", "from b"]);
    assert_eq!(home.logged("b", "resources/read")[0]["params"]["uri"], "db://schema");
}

#[test]
fn a_tasks_result_is_fetched_from_its_own_server_though_another_has_the_same_id() {
    let link = json!({ "type": "resource_link", "uri": "report://NAME" });
    let home = two(json!({
        "server/discover": { "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } },
        "tools/call": { "resultType": "task", "taskId": "t:1", "status": "working" },
        "tasks/get": { "taskId": "t:1", "status": "completed", "result": { "content": [link] } },
        "tasks/cancel": {},
    }));
    for (flag, calls) in [("--flat", ["a__go", "b__go"]), ("--stateless", ["a", "b"])] {
        let mut mcp = Mcp::serve(&home, flag).stateless();
        let offered =
            mcp.request("server/discover", json!({}))["result"]["capabilities"]["extensions"].take();
        assert_eq!(offered, json!({ "io.modelcontextprotocol/tasks": {} }));
        let ids = calls.map(|tool| mcp.call(tool, json!({ "tool": "go" }))["result"]["taskId"].take());
        for (name, id) in ["a", "b"].into_iter().zip(ids) {
            let (task, uri) = (mcp.request("tasks/get", json!({ "taskId": id })), format!("report://{name}"));
            assert_eq!(
                (&task["result"]["taskId"], &task["result"]["result"]["content"][0]["uri"]),
                (&id, &json!(uri))
            );
            assert_eq!(read(&mut mcp, &uri), format!("from {name}"));
            mcp.request("tasks/cancel", json!({ "taskId": id }));
            assert_eq!(home.logged(name, "tasks/cancel").pop().unwrap()["params"]["taskId"], "t:1");
        }
        assert_eq!(mcp.request("tasks/get", json!({ "taskId": "c:1" }))["error"]["code"], -32602);
    }
}

fn with_apps() -> Home {
    let tool = |name, ui| json!({ "name": name, "inputSchema": {}, "_meta": { "ui": ui } });
    let tools = [
        tool("chart", json!({ "resourceUri": "ui://NAME/chart", "visibility": ["model", "app"] })),
        tool("confirm", json!({ "visibility": ["app"] })),
        tool("confirm_all", json!({ "visibility": [] })),
    ];
    two(json!({ "tools/list": { "tools": tools }, "tools/call": crate::harness::protocol::text("done") }))
}

#[test]
fn the_suite_neither_shows_nor_calls_a_tool_that_is_only_for_an_app() {
    let home = with_apps();
    let mut mcp = Mcp::serve(&home, "").opened();
    let refusal = mcp.call("a", json!({ "tool": "confirm" }));
    assert_eq!(text_of(&refusal), "`a` has no tool `confirm`. There are: chart.");
    mcp.call("servers", json!({ "action": "load", "name": "a" }));
    let shown = [
        mcp.text("a", json!({})),
        mcp.text("find_tools", json!({ "query": "confirm chart" })),
        mcp.request("tools/list", json!({})).to_string(),
    ];
    assert!(shown.iter().all(|text| text.contains("chart") && !text.contains("confirm")), "{shown:?}");
    assert_eq!(mcp.call("a__confirm", json!({}))["error"]["code"], -32602);
    assert_eq!(home.logged("a", "tools/call").len(), 0);
}

#[test]
fn flat_offers_an_apps_own_tools_only_to_a_client_that_shows_apps() {
    let home = with_apps();
    for (words, prefix) in [("--flat +a", ""), ("--flat", "a__")] {
        let mut mcp = Mcp::serve(&home, words).opened();
        assert_eq!(mcp.call(&format!("{prefix}confirm"), json!({}))["error"]["code"], -32602);
        assert!(mcp.names("tools").iter().all(|tool| tool.ends_with("chart")));
    }
    assert_eq!(home.logged("a", "tools/call").len(), 0);
    let apps = json!({ "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": ["text/html;profile=mcp-app"] } } });
    let mut mcp = Mcp::serve(&home, "--flat +a").opened_with(&apps);
    assert_eq!(mcp.names("tools"), ["chart", "confirm", "confirm_all"]);
    assert_eq!(mcp.text("confirm", json!({})), "done");
    assert_eq!(home.logged("a", "initialize").pop().unwrap()["params"]["capabilities"], apps);
}

#[test]
fn a_tools_app_can_be_read_though_it_is_in_no_list() {
    let home = with_apps();
    for words in ["--flat", ""] {
        let mut mcp = Mcp::serve(&home, words).opened();
        mcp.names("tools");
        assert_eq!(read(&mut mcp, "ui://b/chart"), "from b");
        mcp.close();
    }
}
