//! What `import` takes, and what happens when the original of a copy changes.

use serde_json::{Value, json};

use crate::harness::{Home, with};

const NOTICE: &str = "mcpsel: `slack` has changed at ~/.claude.json:1 since you imported it; `mcpsel import --force` takes the change\n";

fn at(host: &str) -> Value {
    json!({ "type": "http", "url": format!("https://{host}.invalid") })
}

fn define_in_claude(home: &Home, slack: &Value) {
    home.write(".claude.json", json!({ "mcpServers": { "slack": slack, "other": { "command": "cat" } } }));
}

fn with_imported_slack() -> Home {
    let home = Home::with_servers(json!({}));
    define_in_claude(&home, &at("old"));
    home.run("import slack@claude").succeeds();
    home
}

fn servers(home: &Home) -> Value {
    serde_json::from_str::<Value>(&home.read(".mcp-master.json")).unwrap()["mcpServers"].take()
}

fn launch_says(home: &Home, words: &str) -> String {
    home.run(&format!("run claude {words}")).succeeds().stderr
}

#[test]
fn a_changed_original_is_reported_until_force_takes_it() {
    let home = with_imported_slack();
    assert_eq!(launch_says(&home, "+slack"), "");
    define_in_claude(&home, &at("new"));
    assert_eq!([launch_says(&home, "+slack"), launch_says(&home, "+other")], [NOTICE, ""]);
    home.run("doctor").fails(1, &["has changed since you imported it", "mcpsel import --force"]);
    home.run("import slack@claude").succeeds().says(&["--force takes the change"]);
    home.run("import --force --dry-run").succeeds().says(&["would be updated"]);
    assert_eq!(servers(&home), json!({ "slack": at("old") }));
    home.run("import --force").succeeds().says(&["updated 1 server"]);
    assert_eq!(servers(&home), json!({ "slack": at("new") }));
    assert_eq!(launch_says(&home, "+slack"), "");
    define_in_claude(&home, &with(at("new"), json!({ "excludeTools": ["post"] })));
    assert_eq!(launch_says(&home, "+slack"), NOTICE);
}

#[test]
fn an_edited_copy_is_neither_reported_nor_replaced() {
    let home = with_imported_slack();
    home.servers(json!({ "slack": at("mine") }));
    define_in_claude(&home, &at("new"));
    assert_eq!(launch_says(&home, "+slack"), "");
    home.run("import --force").succeeds().says(&["no copy's original has changed"]);
    home.run("import --force slack@claude").succeeds().says(&["a different server of this name"]);
    assert_eq!(servers(&home), json!({ "slack": at("mine") }));
}

#[test]
fn an_update_keeps_the_settings_on_the_copy() {
    let home = with_imported_slack();
    let own = json!({ "description": "Chat", "excludeTools": ["post"], "share": "user" });
    home.servers(json!({ "slack": with(at("old"), own.clone()) }));
    define_in_claude(&home, &at("new"));
    home.run("import --force").succeeds();
    assert_eq!(servers(&home), json!({ "slack": with(at("new"), own) }));
}

#[test]
fn a_removed_or_broken_original_leaves_the_copy_in_peace() {
    let home = with_imported_slack();
    for text in ["{}", "{", r#"{"mcpServers": {"slack": {"args": []}}}"#] {
        home.write(".claude.json", text);
        assert!(!launch_says(&home, "+slack").contains("import"), "{text}");
    }
}

#[test]
fn a_file_that_was_named_by_its_path_is_followed_too() {
    let home = Home::with_servers(json!({}));
    home.write("project/shared.json", json!({ "mcpServers": { "slack": at("old") } }));
    home.run("import shared.json").succeeds();
    home.write("project/shared.json", json!({ "mcpServers": { "slack": at("new") } }));
    home.run("import --force").succeeds();
    assert_eq!(servers(&home), json!({ "slack": at("new") }));
}

#[test]
fn a_server_of_one_project_is_imported_only_if_named_and_updated_only_once_approved() {
    let home = Home::with_servers(json!({}));
    let local = json!({ "mcpServers": { "local": at("local") } });
    home.write(
        ".claude.json",
        json!({ "mcpServers": { "user": at("user") }, "projects": { home.cwd.to_str().unwrap(): local } }),
    );
    home.write("project/.mcp.json", json!({ "mcpServers": { "teams": at("old") } }));
    home.run("trust --yes").succeeds();
    for line in ["import", "import claude"] {
        home.run(line).succeeds().says(&["it is for one project; for this one, import local@claude-local"]);
        assert_eq!(servers(&home), json!({ "user": at("user") }));
    }
    home.run("import local@claude-local teams@project").succeeds().says(&["added 2 servers"]);
    home.write("project/.mcp.json", json!({ "mcpServers": { "teams": at("new") } }));
    home.run("import --force").succeeds().says(&["not approved"]);
    assert_eq!(servers(&home)["teams"], at("old"));
}
