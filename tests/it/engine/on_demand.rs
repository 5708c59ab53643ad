//! The folded view and the finder, which make up `++more`.

use serde_json::{Value, json};

use crate::harness::mcp::{Mcp, ends, text_of};
use crate::harness::{Home, with};

/// The entries of `claude ++more`, started as an agent starts them.
fn entries<const N: usize>(home: &Home, names: [&str; N]) -> [Mcp; N] {
    let call = home.claude("++more");
    names.map(|name| Mcp::spawn(home.command_of(call.entry(name))).opened())
}

fn home() -> Home {
    let home = Home::new();
    let described = json!({ "description": "Queries", "includeTools": ["echo", "pid", "image"] });
    home.servers(json!({ "db": with(home.server("db", &[]), described), "web": home.tagged("web") }));
    home
}

#[test]
fn a_folded_server_shows_one_tool_and_starts_nothing() {
    let home = home();
    let [mut db] = entries(&home, ["db"]);
    assert_eq!(
        db.request("tools/list", json!({}))["result"]["tools"],
        json!([{ "name": "load_tools", "description": "Queries. Loads its tools.", "inputSchema": { "type": "object", "properties": {} } }])
    );
    assert_eq!((db.names("prompts").len(), home.started().len()), (0, 0));
}

#[test]
fn loading_puts_the_real_tools_in_its_place_and_returns_the_instructions() {
    let home = home();
    let [mut db] = entries(&home, ["db"]);
    let load = db.begin_call("load_tools", json!({}));
    db.hears("notifications/tools/list_changed");
    assert_eq!(db.names("tools"), ["echo", "image", "pid"]);
    assert_eq!(text_of(&db.answer(load)), "Loaded 3 tools: echo, image, pid.\n\nA server for tests.");
    assert_eq!(db.text("echo", json!({ "text": "hi" })), "hi");
    assert_eq!(db.call("crash", json!({}))["error"]["message"], "Unknown tool: crash");
}

#[test]
fn the_finder_finds_tools_and_calls_none() {
    let home = home();
    let [mut finder] = entries(&home, ["mcpsel"]);
    assert_eq!(finder.names("tools"), ["find_tools", "servers"]);
    let found: Value =
        serde_json::from_str(&finder.text("find_tools", json!({ "query": "picture" }))).unwrap();
    assert_eq!((&found["found"][0]["server"], &found["found"][0]["tool"]), (&json!("db"), &json!("image")));
    for tool in ["db", "db__echo"] {
        assert_eq!(
            finder.call(tool, json!({ "tool": "echo" }))["error"]["message"],
            format!("Unknown tool: {tool}")
        );
    }
}

#[test]
fn the_finder_manages_the_entries_beside_it() {
    let home = home();
    let [mut finder, mut db] = entries(&home, ["mcpsel", "db"]);
    let mut manage = |action: &str| finder.text("servers", json!({ "action": action, "name": "db" }));
    assert!(manage("load").starts_with("db: Loaded 3 tools"));
    let pid = db.text("pid", json!({}));
    assert!(manage("list").contains(r#"{"name":"db","about":"Queries.","state":"running","loaded":true}"#));
    assert_eq!(manage("restart"), "db: restarted");
    let restarted = db.text("pid", json!({}));
    assert_ne!(restarted, pid);
    assert_eq!(manage("unload"), "db: unloaded");
    assert_eq!(db.names("tools"), ["load_tools"]);
    [pid, restarted].into_iter().for_each(ends);
}
