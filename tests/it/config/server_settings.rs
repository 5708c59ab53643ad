//! Master entries that hold only settings, `includeClients`, and the flags that make a server lazy or shared.

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{Call, Home, with};

/// Claude's own config defines `a` and `b`, and the master file has these entries.
fn beside_claude(entries: Value) -> Home {
    let home = Home::with_servers(entries);
    let servers = json!({ "a": home.server("a", &[]), "b": home.server("b", &[]) });
    home.write(".claude.json", json!({ "mcpServers": servers }));
    home
}

fn master(home: &Home) -> Value {
    serde_json::from_str(&home.read(".mcp-master.json")).unwrap()
}

fn is_relayed(call: &Call, name: &str) -> bool {
    call.entry(name)["args"][0] == "relay"
}

#[test]
fn settings_apply_to_a_clients_server_and_leave_all_whole() {
    let home = beside_claude(json!({ "a": { "lazy": true } }));
    let call = home.claude("++all");
    assert_eq!(
        (call.servers().as_str(), is_relayed(&call, "a"), is_relayed(&call, "b")),
        ("a b", true, false)
    );
    let call = home.claude("+-b");
    assert_eq!((call.servers().as_str(), is_relayed(&call, "a")), ("a", true));
}

#[test]
fn filters_only_narrow_on_every_route() {
    let home = Home::with_servers(json!({ "a": { "includeTools": ["echo", "pid"], "description": "Mine" } }));
    let entry = with(home.server("a", &[]), json!({ "excludeTools": ["pid"] }));
    home.write(".claude.json", json!({ "mcpServers": { "a": entry } }));
    assert_eq!(Mcp::launched(&home, "+a", "a").opened().names("tools"), ["echo"]);
    assert_eq!(Mcp::serve(&home, "--flat").opened().names("tools").len(), 1);
    home.run("test").succeeds().says(&["1 tool,"]);
    let listed = &home.listed("")[0];
    assert_eq!(
        json!([listed["source"], listed["description"], listed["cost"]["tools"]]),
        json!(["claude", "Mine", 1])
    );
    home.run("list a")
        .succeeds()
        .says(&[r#"{"includeTools":["echo","pid"],"description":"Mine"} at ~/.mcp-master.json:3"#]);
    assert_eq!(
        home.run("export master").succeeds().json()["mcpServers"]["a"]["includeTools"],
        json!(["echo", "pid"])
    );
}

#[test]
fn restart_takes_changed_settings() {
    let home = beside_claude(json!({ "a": { "lazy": true } }));
    let mut mcp = Mcp::serve(&home, "--flat +a").opened();
    assert!(mcp.names("tools").len() > 1);
    home.servers(json!({ "a": { "lazy": true, "includeTools": ["echo"] } }));
    home.run("restart a").succeeds();
    assert_eq!(mcp.names("tools").len(), 1);
}

#[test]
fn settings_disable_a_server_but_never_enable_one() {
    let home = Home::with_servers(json!({ "a": { "disabled": true }, "b": { "disabled": false } }));
    let cat = json!({ "command": "cat" });
    let off = with(cat.clone(), json!({ "disabled": true }));
    home.write(".claude.json", json!({ "mcpServers": { "a": cat, "b": off, "c": cat } }));
    assert_eq!(home.claude("++all").servers(), "c");
}

#[test]
fn sharing_among_all_projects_never_applies_to_a_projects_definition() {
    let home = Home::with_servers(json!({ "a": { "share": "user" }, "b": { "share": "project" } }));
    let cat = json!({ "command": "cat" });
    home.write("project/.mcp.json", json!({ "mcpServers": { "a": cat, "b": cat } }));
    home.refuses("+a", &["mcpsel trust"]);
    home.run("trust --yes").succeeds();
    let exported = home.run("export master +a +b").succeeds().json();
    assert_eq!(
        ["a", "b"].map(|name| exported["mcpServers"][name]["share"].clone()),
        [Value::Null, json!("project")]
    );
}

#[test]
fn an_entry_that_is_more_than_settings_stops_only_its_own_launch() {
    for (entry, cause) in [
        (json!({ "env": { "TOKEN": "SECRET" } }), "cannot have `env`"),
        (json!({ "lazy": true, "headers": { "X": "SECRET" } }), "cannot have `headers`"),
        (json!({ "args": ["SECRET"] }), "cannot have `args`"),
        (json!({ "comand": "cat" }), "did you mean `command`"),
        (json!({ "lazzy": true }), "did you mean `lazy`"),
        (json!({ "lazy": "soon" }), "`lazy` must be true or false"),
    ] {
        let home = beside_claude(json!({ "a": entry }));
        home.refuses("+a", &[cause]).hides("SECRET");
        home.run("doctor").fails(1, &[cause]);
        assert_eq!(home.claude("+b").servers(), "b");
    }
}

#[test]
fn the_schema_allows_settings_but_no_values_beside_them() {
    let schema = serde_json::from_str(include_str!("../../../docs/master.schema.json")).unwrap();
    let is_valid = |entry| {
        jsonschema::is_valid(&schema, &json!({ "includeClients": true, "mcpServers": { "a": entry } }))
    };
    assert!(is_valid(json!({ "lazy": true, "share": "user", "excludeTools": ["x"] })));
    assert!(!is_valid(json!({ "lazy": true, "env": {} })));
}

#[test]
fn settings_for_no_server_are_a_warning_and_cannot_be_selected() {
    let home = beside_claude(json!({ "gone": { "lazy": true } }));
    home.refuses("+gone", &["has settings for `gone`, but no file defines it here"]);
    home.run("doctor").says(&["there are settings for `gone`", "mcpsel remove gone"]);
    assert_eq!(home.claude("++all").servers(), "a b");
}

#[test]
fn removing_settings_leaves_the_server_in_its_groups() {
    let home = beside_claude(json!({ "a": { "lazy": true } }));
    home.run("group work +a +b").succeeds();
    let said = home.run("remove a").succeeds().stderr;
    assert_eq!(said, "mcpsel: removed the settings for `a` from ~/.mcp-master.json\n");
    assert_eq!(master(&home), json!({ "mcpServers": {}, "groups": { "work": ["a", "b"] } }));
}

#[test]
fn settings_are_neither_renamed_nor_renamed_over() {
    let home = beside_claude(json!({ "a": { "lazy": true }, "mine": { "command": "cat" } }));
    home.run("rename a c").fails(2, &["only settings for `a`", "defined at ~/.claude.json"]);
    home.run("rename mine a").fails(2, &["has a `a` already"]);
}

#[test]
fn a_definition_that_takes_the_place_of_settings_keeps_them() {
    for line in ["add a -- cat", "import a@claude"] {
        let home = beside_claude(json!({ "a": { "excludeTools": ["pid"] } }));
        home.run(line).succeeds();
        let entry = &master(&home)["mcpServers"]["a"];
        assert_eq!((entry["command"].is_string(), &entry["excludeTools"]), (true, &json!(["pid"])), "{line}");
        assert_eq!(home.claude("++all").servers(), "a b");
    }
}

#[test]
fn include_clients_decides_whether_all_has_the_clients_servers() {
    let home = beside_claude(json!({}));
    let cat = json!({ "command": "cat" });
    for (flag, all) in [(json!(true), "b mine a"), (json!(false), "b mine"), (Value::Null, "b mine")] {
        home.write(
            ".mcp-master.json",
            json!({ "includeClients": flag, "mcpServers": { "b": cat, "mine": cat } }),
        );
        let call = home.claude("++all");
        assert_eq!((call.servers().as_str(), &call.entry("b")["command"]), (all, &json!("cat")));
    }
    home.run("add more -- cat").succeeds();
    assert_eq!(home.claude("++all").servers(), "b mine more");
}

#[test]
fn add_makes_a_server_lazy_or_shared() {
    let home = Home::with_servers(json!({}));
    for line in ["add a --lazy -- cat", "add b --share -- cat", r#"add c --share user '{"command": "cat"}'"#]
    {
        home.run(line).succeeds();
    }
    let expected = json!({
        "a": { "command": "cat", "lazy": true },
        "b": { "command": "cat", "share": "project" },
        "c": { "command": "cat", "share": "user" },
    });
    assert_eq!(master(&home)["mcpServers"], expected);
    home.run("add b --lazy -- cat").fails(2, &["--force"]);
    home.run("add d --lazy https://d.invalid").fails(2, &["--lazy is for a server that a command starts"]);
}

#[test]
fn lazy_alone_takes_the_agents_own_local_servers_or_else_the_default() {
    let home = Home::with_servers(json!({ "mine": { "command": "cat" } }));
    let (cat, web) = (json!({ "command": "cat" }), json!({ "type": "http", "url": "https://web.invalid" }));
    home.write(".claude.json", json!({ "mcpServers": { "a": cat, "web": web, "both": cat } }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "cursors": cat } }));
    home.write("project/.mcp.json", json!({ "mcpServers": { "both": { "command": "true" } } }));
    let call = home.claude("++lazy");
    assert_eq!((call.servers().as_str(), is_relayed(&call, "a")), ("a", true));
    assert!(!call.args().contains(&"--strict-mcp-config".to_owned()));
    home.run("use +mine").succeeds();
    let call = home.claude("++lazy");
    assert_eq!((call.servers().as_str(), is_relayed(&call, "mine")), ("mine", true));
}
