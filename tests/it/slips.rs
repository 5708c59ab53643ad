//! The slips that a new user makes, each of which must lead to what to type.

use serde_json::json;

use crate::harness::Home;

#[test]
fn a_word_that_is_not_a_verb_leads_to_the_right_one() {
    let home = Home::usual();
    for (line, advice) in [
        ("claude +jira", "`mcpsel run claude +NAME`"),
        ("run +jira claude", "mcpsel run claude +jira"),
        ("man-pages --help", "mcpsel man-pages ~/.local/share/man/man1"),
        ("approve", "`mcpsel trust`"),
        ("status", "`mcpsel ps`"),
        ("add memory npx -y server-memory", "a command goes after `--`"),
        ("add local localhost:8123", "a URL starts with http://"),
    ] {
        home.run(line).fails(2, &[advice]);
    }
    assert!(home.calls().is_empty());
}

/// What `add` says after the line that confirms it.
fn remarks_on_adding(words: &str) -> String {
    let said = Home::usual().run(&format!("add new {words}")).succeeds().stderr;
    said.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn add_points_out_a_misspelt_key() {
    assert_eq!(
        remarks_on_adding(r#"'{"command": "cat", "lazzy": true}'"#),
        "mcpsel: server `new`: `lazzy` is not a key that mcpsel knows; did you mean `lazy`?\n"
    );
}

#[test]
fn add_points_out_shell_syntax_without_repeating_the_value() {
    for (words, field) in [
        ("-e 'T=$MY_TOKEN' -- cat", "env.T"),
        ("-e 'T=$(cat token)' -- cat", "env.T"),
        ("https://a.invalid -H 'Authorization: Bearer $TOKEN'", "headers.Authorization"),
    ] {
        assert_eq!(
            remarks_on_adding(words),
            format!(
                "mcpsel: server `new`: `{field}` looks like a shell's variable or command, but the server gets it as \
                 plain text; to have it filled in, write ${{VAR}} or ${{cmd:COMMAND}}\n"
            )
        );
    }
}

#[test]
fn add_points_out_a_value_that_the_shell_has_emptied() {
    assert_eq!(
        remarks_on_adding("-e T= -- cat"),
        "mcpsel: server `new`: `env.T` is empty; if you typed a ${…}, your shell took it; put it in single quotes\n"
    );
}

#[test]
fn add_has_no_remark_on_a_reference_or_a_dollar_in_plain_text() {
    assert_eq!(remarks_on_adding("-e 'A=${HOME}' -e 'B=$5' -e 'C=pa$SWORD' -e 'D=$ecret' -- cat"), "");
}

#[test]
fn doctor_warns_of_shell_syntax() {
    let home = Home::new();
    home.servers(json!({ "a": { "command": "cat", "env": { "REGION": "$REGION" } } }));
    let report = home.run("doctor --json").json();
    assert!(
        report["warnings"][0]["message"].as_str().unwrap().contains("`env.REGION` looks like a shell's"),
        "{report}"
    );
}

/// Claude and Cursor define `db` differently, and there is no master file.
fn with_two_clients() -> Home {
    let (home, cat) = (Home::new(), json!({ "command": "cat" }));
    home.write(".claude.json", json!({ "mcpServers": { "db": cat, "docs": cat } }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "db": { "command": "cat", "args": ["-u"] } } }));
    home
}

#[test]
fn the_listing_gives_names_that_every_verb_takes() {
    let home = with_two_clients();
    let listing = home.run("++").succeeds().says(&["+db@claude", "+db@cursor"]);
    assert_eq!(listing.stdout, home.run("list").stdout);
}

#[test]
fn export_says_when_a_served_server_is_tied_to_the_project() {
    let home = Home::new();
    home.run("add --project team -- cat").succeeds();
    home.run("export cursor +team --serve").succeeds().says(&["`team` is this project's"]);
}

#[test]
fn approving_only_a_group_says_that_its_servers_still_wait() {
    let home = Home::new();
    home.write(
        "project/.mcpsel.json",
        json!({ "mcpServers": { "a": { "command": "cat" } }, "groups": { "dev": ["a"] } }),
    );
    home.run("trust --yes dev").succeeds().says(&["approving a group does not approve its servers"]);
}

#[test]
fn advice_has_a_name_with_a_space_as_one_word() {
    let home = Home::new();
    let config = json!({
        "mcpServers": { "my notes": home.server("notes", &[]) },
        "groups": { "my team": ["my notes"] },
    });
    home.write(".config/mcpsel/config.json", config.to_string());
    home.run("run claude +my-notes:").fails(2, &["`mcpsel tools my-notes` lists them"]);
    home.run("run claude +my-team:echo").fails(2, &["`mcpsel list my-team` shows"]);
    home.run("call 'my notes' nope").fails(2, &["`mcpsel tools my-notes` lists them"]);
    home.run("log 'my notes'").succeeds().says(&["`mcpsel test my-notes` shows why"]);
}
