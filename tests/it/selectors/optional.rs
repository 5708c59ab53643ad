//! Members with a `?`, without which a launch goes on.

use serde_json::{Value, json};

use crate::harness::{Home, with};

const NO_JIRA: &str = "mcpsel: `jira` is left out: no server or group is named `jira`\n";

/// With the servers `docs` and `gh`, these others, and the group `team`.
fn home_with(others: Value, team: &[&str]) -> Home {
    let home = Home::new();
    write(&home, others, team);
    home
}

fn write(home: &Home, others: Value, team: &[&str]) {
    let servers = with(json!({ "docs": { "command": "cat" }, "gh": home.server("gh", &[]) }), others);
    home.write(".mcp-master.json", json!({ "mcpServers": servers, "groups": { "team": team } }));
}

/// What mcpsel said, and the servers that the agent got.
fn launch(home: &Home, words: &str) -> (String, String) {
    (home.run(&format!("run claude {words}")).succeeds().stderr, home.call().servers())
}

#[test]
fn a_missing_one_costs_one_line_and_loads_once_it_is_there() {
    let home = home_with(json!({}), &["docs", "jira?"]);
    home.run("use +team").succeeds();
    for words in ["+team", "", "++last", "+docs +jira?"] {
        assert_eq!(launch(&home, words), (NO_JIRA.into(), "docs".into()), "{words}");
    }
    assert_eq!(home.run("run claude ++dry").succeeds().stdout.matches("left out").count(), 1);
    write(&home, json!({ "jira": { "command": "cat" } }), &[]);
    assert_eq!(launch(&home, "++last"), (String::new(), "docs jira".into()));
}

#[test]
fn a_missing_one_that_is_taken_out_is_not_mentioned() {
    let home = home_with(json!({}), &["docs", "jira?"]);
    assert_eq!(launch(&home, "+team +-jira"), (String::new(), "docs".into()));
}

#[test]
fn one_that_cannot_start_is_left_out_unless_it_is_also_named() {
    for jira in [
        json!({ "command": "cat", "env": { "TOKEN": "${UNSET}" } }),
        json!({ "command": "not-installed" }),
        json!({ "command": "cat", "args": 5 }),
        json!({ "command": "cat", "env": { "TOKEN": "${cmd:false}" } }),
        json!({ "url": "https://jira.invalid/mcp", "headersHelper": "false" }),
    ] {
        let home = home_with(json!({ "jira": jira }), &["jira?", "docs"]);
        for words in ["+team", "++last"] {
            let (said, servers) = launch(&home, words);
            assert!(said.starts_with("mcpsel: `jira` is left out: ") && said.lines().count() == 1, "{said}");
            assert_eq!(servers, "docs");
        }
        home.refuses("+team +jira", &["jira"]);
        home.refuses("+jira +team", &["jira"]);
    }
}

#[test]
fn a_group_with_the_mark_makes_all_its_members_optional() {
    let home = home_with(json!({}), &["docs", "jira"]);
    home.refuses("+team", &["no server or group is named `jira`"]);
    let (said, servers) = launch(&home, "+team?");
    assert_eq!((said.lines().count(), servers.as_str()), (1, "docs"));
}

#[test]
fn the_mark_goes_with_a_source_and_with_tools() {
    let home = home_with(json!({}), &[]);
    for word in ["+gh?:ec*", "+gh@master?:ec*", "+gh?@master:ec*"] {
        home.run(&format!("run claude {word} ++dry")).succeeds().says(&["only ec*"]);
    }
    assert_eq!(launch(&home, "+gh?:ec*"), (String::new(), "gh".into()));
    assert_eq!(
        launch(&home, "+docs +gh?:no_*"),
        ("mcpsel: `gh` is left out: `gh` has no tool `no_*`\n".into(), "docs".into())
    );
    home.refuses("+gh?x", &["no server or group is named `gh?x`"]);
}

#[test]
fn edits_and_listings_keep_the_mark() {
    let home = home_with(json!({}), &["docs"]);
    let members =
        || serde_json::from_str::<Value>(&home.read(".mcp-master.json")).unwrap()["groups"]["team"].clone();
    let said = home.run("group team +team +gh?:echo +jira?").succeeds().stderr;
    assert_eq!(said, "mcpsel: +team is now docs gh?:echo jira? (missing)\n");
    home.run("list").succeeds().says(&["docs gh?:echo jira? (missing)"]);
    home.claude("+team");
    home.run("rename gh github").succeeds();
    assert_eq!(members(), json!(["docs", "github?:echo", "jira?"]));
    assert_eq!(launch(&home, "++last"), (NO_JIRA.into(), "docs github".into()));
    home.run("remove github").succeeds();
    assert_eq!(members(), json!(["docs", "jira?"]));
}
