//! `MCPSEL_SELECT` and the team's default, and their places among the user's defaults.

use serde_json::{Value, json};

use crate::harness::Home;

const SKIPPED: &str = "mcpsel: the team's default in ~/project/.mcpsel.json is skipped until you approve it with `mcpsel trust`\n";

fn with_team(file: Value) -> Home {
    let home = Home::usual();
    home.write("project/.mcpsel.json", file);
    home
}

#[test]
fn each_rule_comes_before_the_one_below_it() {
    let mut home = Home::usual();
    let check = |home: &Home, servers: &str, rule: &str| {
        assert_eq!(home.claude("").servers(), servers);
        home.run("run claude ++dry").succeeds().says(&[&format!(", {rule}\n")]);
        home.run("use").succeeds().says(&[&format!("mcpsel: this is {rule}\n")]);
    };
    home.run("use --global +old").succeeds();
    check(&home, "old", "the default for all projects");
    home.run("use --project +jira").succeeds();
    check(&home, "jira", "the team's default in .mcpsel.json");
    home.run("use +slack").succeeds();
    check(&home, "slack", "the default for the project ~/project");
    home.set("MCPSEL_SELECT", " +miro  jira\n");
    check(&home, "miro jira", "the value of MCPSEL_SELECT");
    assert_eq!(home.claude("+-miro").servers(), "jira");
    assert_eq!(home.claude("+slack").servers(), "slack");
    home.run("run claude +slack ++dry").succeeds().says(&["selection +slack, as typed\n"]);
    home.set("MCPSEL_SELECT", " ");
    assert_eq!(home.claude("").servers(), "slack");
}

#[test]
fn a_fault_in_the_variable_stops_a_conversation_but_no_subcommand() {
    let mut home = Home::usual();
    for (value, cause) in
        [("+jirra", "did you mean"), ("+jira ++dry", "`++dry` cannot be"), ("+", "`+` cannot be")]
    {
        home.set("MCPSEL_SELECT", value);
        home.refuses("-p hi", &[cause, "MCPSEL_SELECT"]);
        assert_eq!(home.claude("mcp list").args(), ["mcp", "list"]);
    }
}

#[test]
fn the_teams_default_is_skipped_with_one_line_until_it_is_approved() {
    let home = with_team(json!({ "default": ["jira", "+slack"] }));
    assert_eq!(home.run("run claude").succeeds().stderr, SKIPPED);
    assert_eq!(home.call().args(), [""; 0]);
    home.run("use --global +miro").succeeds();
    assert_eq!(home.claude("").servers(), "miro");
    home.run("trust --yes")
        .succeeds()
        .says(&["the team's default in ~/project/.mcpsel.json", "approved 1 default"]);
    assert_eq!(home.claude("").servers(), "jira slack");
    assert_eq!(home.claude("++default +miro").servers(), "jira slack miro");
    home.write("project/.mcpsel.json", json!({ "default": ["jira", "old"] }));
    assert_eq!(home.run("run claude").succeeds().stderr, SKIPPED);
    assert_eq!(home.call().servers(), "miro");
}

#[test]
fn an_approved_group_named_default_is_no_approved_default() {
    let home = with_team(json!({ "groups": { "default": ["jira"] } }));
    home.run("trust --yes").succeeds();
    home.write("project/.mcpsel.json", json!({ "default": ["jira"] }));
    assert_eq!(home.run("run claude").succeeds().stderr, SKIPPED);
}

#[test]
fn a_name_in_the_teams_default_means_the_teams_server_for_as_long_as_there_is_one() {
    let home = with_team(
        json!({ "mcpServers": { "jira": { "command": "true" } }, "default": ["jira?", "absent?"] }),
    );
    home.run("trust --yes").succeeds();
    let call = home.claude("");
    assert_eq!(
        (call.servers().as_str(), call.entry("jira").to_string().contains("fixture")),
        ("jira", false)
    );
    home.run("use").succeeds().says(&["+jira@team?"]);
    home.write("project/.mcpsel.json", json!({ "default": ["jira?", "absent?"] }));
    assert_eq!(home.run("run claude").succeeds().stderr, SKIPPED);
}

#[test]
fn no_fault_in_the_teams_file_stops_a_plain_launch() {
    let home = Home::usual();
    for (text, cause) in [
        (r#"{"default": ["jira"], <<<<<<<"#, "invalid JSON"),
        (r#"{"default": "jira"}"#, "a list of names"),
        (r#"{"default": ["++last"]}"#, "`++last` cannot be part of a default"),
        (r#"{"default": ["jira"], "default": []}"#, "twice"),
    ] {
        home.write("project/.mcpsel.json", text);
        let ran = home.run("run claude").succeeds().says(&["the team's default is skipped", cause]);
        assert_eq!((ran.stderr.lines().count(), home.call().args().len()), (1, 0), "{text}");
    }
}

#[test]
fn use_project_changes_only_the_default_in_the_teams_file() {
    let home = Home::usual();
    let text = "{\n  // Ours.\n  \"mcpServers\": { \"docs\": { \"command\": \"cat\" } }\n}\n";
    home.write("project/.mcpsel.json", text);
    home.run("use --project +typo").fails(2, &["`typo`"]);
    home.run("use --project +slack").succeeds();
    home.run("use --project +docs +jira ++lazy")
        .succeeds()
        .says(&["each teammate needs a server of that name"]);
    assert!(home.read("project/.mcpsel.json").contains(r#""default": ["docs", "jira", "++lazy"]"#));
    assert_eq!(home.run("use --project").succeeds().stdout, "+docs +jira ++lazy\n");
    home.run("use --project --clear").succeeds();
    assert_eq!(home.read("project/.mcpsel.json"), text);
}

#[test]
fn an_unknown_key_in_the_teams_file_is_reported_once() {
    let docs = json!({ "docs": { "command": "cat" } });
    let home = with_team(
        json!({ "$schema": "x", "_note": "", "mcpServers": docs, "defaults": ["docs"], "lazy": true }),
    );
    for line in ["trust --yes", "use", "run claude", "run claude +docs", "run claude +-docs"] {
        let said = home
            .run(line)
            .succeeds()
            .says(&["`defaults` is not a key", "`lazy` has no effect"])
            .hides("_note");
        assert_eq!(said.stderr.matches("`defaults`").count(), 1, "{line}");
    }
    home.run("doctor").says(&["`defaults` is not a key", "`lazy` has no effect"]);
}
