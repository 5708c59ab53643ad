//! A misspelt tool in a selector stops the launch, also before the server has ever been listed.

use serde_json::json;

use crate::harness::{FIXTURE, Home, with};

fn with_db(flags: &[&str]) -> Home {
    let home = Home::new();
    let servers = json!({ "db": home.server("db", flags), "other": home.server("other", &[]) });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": servers, "groups": { "safe": ["db", "-db:crahs"] } }),
    );
    home
}

#[test]
fn a_typo_stops_the_first_launch() {
    for words in ["+db +-db:crahs", "+db:crahs", "+safe", "+db +-db:crahs ++lazy", "+other ++more +-db:crahs"]
    {
        let home = with_db(&[]);
        home.refuses(words, &["`db` has no tool `crahs`", "did you mean `crash`?"]);
        assert_eq!(home.started(), ["db"], "{words}");
    }
}

#[test]
fn a_typo_stops_the_first_serve() {
    for words in ["+db +-db:crahs", "+safe"] {
        with_db(&[]).run(&format!("serve {words}")).fails(2, &["`db` has no tool `crahs`"]);
    }
}

#[test]
fn a_server_is_listed_once_and_only_for_a_launch_that_names_its_tools() {
    let home = with_db(&[]);
    home.claude("+db +other");
    home.run("run claude +db:echo ++dry").succeeds().says(&["a launch would list `db` once"]);
    assert_eq!(home.started(), [""; 0]);
    for started in [&["db"][..], &[]] {
        assert_eq!(home.run("run claude +db +other +-db:crash").succeeds().stderr, "");
        assert_eq!(home.started(), started);
    }
}

#[test]
fn a_server_that_cannot_be_listed_is_launched_with_the_cause_and_tried_again() {
    let home = Home::new();
    home.servers(json!({ "db": { "command": "sh", "args": ["-c", "test -e ~/up && exec $0", *FIXTURE] } }));
    home.run("run claude +db:crahs")
        .succeeds()
        .says(&["for `db` are unchecked", "it ended (exit status: 1)"]);
    home.call();
    home.write("up", "");
    home.refuses("+db:crahs", &["has no tool"]);
}

#[test]
fn a_server_that_hangs_delays_only_one_launch() {
    let home = Home::new();
    home.servers(json!({ "db": with(home.server("db", &["--hang"]), json!({ "startTimeout": 1000 })) }));
    home.run("run claude +db:echo").succeeds().says(&["did not start within 1s"]);
    home.started();
    home.run("run claude +db:echo").succeeds().says(&["too slow when it was last asked"]);
    assert_eq!(home.started(), [""; 0]);
}

#[test]
fn a_server_that_the_agent_forbids_is_not_started_to_be_listed() {
    let home = with_db(&[]);
    home.write(".claude/settings.json", json!({ "deniedMcpServers": [{ "serverName": "db" }] }));
    home.refuses("+db:echo", &["policy"]);
    assert_eq!(home.started(), [""; 0]);
}

#[test]
fn the_listing_gets_no_variable_from_a_project_that_may_not_be_trusted() {
    let home = with_db(&[]);
    home.write(".claude/settings.json", json!({ "env": { "BOTH": "user" } }));
    home.write(
        "project/.claude/settings.json",
        json!({ "env": { "BOTH": "cloned", "NODE_OPTIONS": "cloned" } }),
    );
    home.claude("+db:echo");
    let env = &home.logged("db", "start")[0]["env"];
    assert_eq!(json!([env["BOTH"], env["NODE_OPTIONS"]]), json!(["user", null]));
}

#[test]
fn the_listing_gets_no_variable_that_the_agent_keeps_from_servers() {
    let mut home = with_db(&[]);
    home.link("bin/codex", &*FIXTURE);
    home.set("OTHER_TOKEN", "secret");
    home.run("run codex +db:echo").succeeds();
    let env = &home.logged("db", "start")[0]["env"];
    assert_eq!(json!([env["LANG"], env["OTHER_TOKEN"]]), json!(["C.UTF-8", null]));
}
