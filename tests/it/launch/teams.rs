//! `.mcpsel.json`, which a team commits.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::Home;
use crate::harness::terminal::Terminal;

const FILE: &str = "project/.mcpsel.json";

/// The usual home, in a clone whose group `dev` has the team's `docs` and the user's own `jira`.
fn cloned() -> Home {
    let home = Home::usual();
    define(&home, json!({ "dev": ["docs", "jira"], "mine": ["jira"] }));
    home
}

#[expect(clippy::needless_pass_by_value, reason = "callers pass temporaries")]
fn define(home: &Home, groups: Value) {
    home.write(FILE, json!({ "mcpServers": { "docs": home.server("docs", &[]) }, "groups": groups }));
}

fn written(home: &Home) -> Value {
    serde_json::from_str(&home.read(FILE)).unwrap()
}

#[test]
fn a_group_selects_none_of_the_users_servers_before_approval() {
    let home = cloned();
    home.run("group outer +mine").succeeds();
    for line in ["+mine", "+outer", "++all +-mine", "test +mine", "export claude +mine", "serve +mine"] {
        home.run(line).fails(2, &["group `mine`", "mcpsel trust"]).hides("SECRET");
    }
    home.run("use +mine").succeeds();
    home.refuses("", &["mcpsel trust"]);
    home.run("++").succeeds().says(&["(needs approval) jira"]);
    home.run("+mine ++dry").says(&["not approved"]);
}

#[test]
fn a_fresh_clone_works_after_one_question() {
    let home = cloned();
    let mut terminal = Terminal::sh(&home, "exec mcpsel +dev", 300);
    terminal.shows(r#"selects: ["docs","jira"]"#).shows("docs in ~/project/.mcpsel.json");
    assert_eq!(terminal.shows("[y/N]").is_silent().press("y").exit_code(), Some(0));
    assert_eq!(home.call().servers(), "docs jira");
    assert_eq!(home.claude("+dev").servers(), "docs jira");
}

#[test]
fn trust_asks_once_about_the_whole_file() {
    let home = cloned();
    let mut terminal = Terminal::sh(&home, "exec mcpsel trust", 300);
    terminal.shows("Approve all 3").is_silent().press("y").shows("approved 1 server and 2 groups");
    assert_eq!(home.claude("+mine").servers(), "jira");
}

#[test]
fn a_changed_group_needs_approval_again_also_inside_another() {
    let home = cloned();
    define(&home, json!({ "dev": ["inner"], "inner": ["docs"] }));
    home.run("trust --yes").succeeds();
    define(&home, json!({ "dev": ["inner"], "inner": ["docs", "slack"] }));
    home.refuses("+dev", &["group `inner`", "not approved"]);
}

/// The user and the team each have a `db`, and the team's group `g` names it.
fn with_two_dbs() -> Home {
    let home = Home::with_servers(json!({ "db": { "command": "cat" }, "jira": { "command": "cat" } }));
    let groups = json!({ "g": ["db"], "mixed": ["db", "jira"] });
    home.write(FILE, json!({ "mcpServers": { "db": { "command": "true" } }, "groups": groups }));
    home
}

fn delete_the_teams_servers(home: &Home) {
    home.write(FILE, json!({ "groups": written(home)["groups"] }));
}

#[test]
fn a_group_needs_approval_again_when_its_name_passes_to_the_users_server() {
    let home = with_two_dbs();
    home.run("trust --yes").succeeds();
    home.run("use +g").succeeds();
    assert_eq!(home.claude("").entry("db")["command"], "true");
    delete_the_teams_servers(&home);
    home.refuses("", &["group `g`", "now means something else"]);
    home.run("++").succeeds().says(&["(needs approval) db"]);
    home.run("trust --yes").succeeds().says(&["`db` is the server in ~/.mcp-master.json"]);
    assert_eq!(home.claude("").entry("db")["command"], "cat");
}

#[test]
fn a_group_needs_approval_again_when_a_group_in_it_changes_hands() {
    let cat = json!({ "command": "cat" });
    for (before, after) in [
        // The team's `work` goes, which leaves the user's.
        (
            json!({ "mcpServers": { "work": cat }, "groups": { "g": ["work"] } }),
            json!({ "groups": { "g": ["work"] } }),
        ),
        // The team's `work` comes, so the user's is no longer taken out.
        (
            json!({ "groups": { "g": ["+all", "-work"] } }),
            json!({ "mcpServers": { "work": cat }, "groups": { "g": ["+all", "-work"] } }),
        ),
    ] {
        let home = Home::usual();
        home.write(FILE, before);
        home.run("trust --yes").succeeds();
        assert!(!home.claude("+g").servers().contains("jira"));
        home.write(FILE, after);
        home.refuses("+g", &["group `g`", "not approved"]);
    }
}

#[test]
fn the_users_own_edits_need_no_new_approval() {
    let home = Home::usual();
    define(&home, json!({ "dev": ["jira", "work", "+all"] }));
    home.run("trust --yes").succeeds();
    for line in ["add jira --force -- true", "add notes -- cat", "group work +slack"] {
        home.run(line).succeeds();
    }
    assert_eq!(home.claude("+dev").servers(), "jira slack miro notes");
}

#[test]
fn one_trust_covers_what_a_name_means_to_each_agent() {
    let home = Home::new();
    home.write(".claude.json", json!({ "mcpServers": { "db": { "command": "cat" } } }));
    home.write(".codex/config.toml", "[mcp_servers.db]\ncommand = 'true'\n");
    define(&home, json!({ "g": ["db"] }));
    home.run("trust --yes").succeeds().says(&["server in ~/.claude.json", "server in ~/.codex/config.toml"]);
    for agent in ["claude", "codex"] {
        home.run(&format!("run {agent} +g ++dry")).succeeds().hides("not approved");
    }
}

/// Stores the record that earlier versions wrote, which has a digest of each definition's words alone.
fn approve_as_earlier_versions_did(home: &Home) {
    home.run("trust --revoke").succeeds();
    let record = home.own_files().into_iter().find(|file| file.ends_with("approved.json")).unwrap();
    let digest = |value: Value| {
        Sha256::digest(value.to_string())[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<Vec<_>>()
            .concat()
    };
    let file = written(home);
    let members = ["mcpServers", "groups"].iter().flat_map(|key| file[key].as_object().unwrap());
    let approved: Value =
        members.map(|(name, value)| (digest(json!([home.path(FILE), name, value])), json!(name))).collect();
    let stored = json!({ "project": home.cwd, "approved": approved, "isOnlyRecord": false });
    std::fs::write(record, stored.to_string()).unwrap();
}

#[test]
fn an_earlier_versions_approval_holds_until_a_name_changes_hands() {
    let home = with_two_dbs();
    approve_as_earlier_versions_did(&home);
    assert_eq!(home.claude("+g").entry("db")["command"], "true");
    assert_eq!(home.claude("+mixed").servers(), "db jira");
    delete_the_teams_servers(&home);
    home.refuses("+g", &["group `g`", "not approved"]);
}

#[test]
fn the_users_names_win_except_inside_the_teams_groups() {
    let home = Home::usual();
    let teams = json!({ "command": "true" });
    home.write(
        FILE,
        json!({ "mcpServers": { "jira": teams }, "groups": { "dev": ["jira"], "work": ["slack"] } }),
    );
    home.run("trust --yes").succeeds();
    assert_eq!(home.claude("+work").servers(), "jira miro");
    assert_eq!(home.claude("+jira").entry("jira")["command"], "cat");
    assert_eq!(home.claude("+dev").entry("jira")["command"], "true");
    assert_eq!(home.claude("++last").entry("jira")["command"], "true");
}

#[test]
fn a_teams_group_never_takes_the_users_namesake_for_its_own_member() {
    let home = Home::usual();
    let teams = json!({ "command": "true" });
    let groups =
        json!({ "a": ["work"], "b": ["slack"], "slack": ["docs"], "c": ["review"], "review": ["docs"] });
    home.write(FILE, json!({ "mcpServers": { "work": teams, "docs": teams }, "groups": groups }));
    home.run("trust --yes").succeeds();
    assert_eq!(home.claude("+a").servers(), "work");
    assert_eq!(home.claude("+b").servers(), "docs");
    home.refuses("+c", &["you have a group of that name too", "mcpsel rename review my-review"]);
}

#[test]
fn the_file_can_neither_run_a_command_nor_read_a_file() {
    for (value, cause) in [
        ("${cmd:id}", "only in the master file"),
        ("${file:~/key}", "may not use"),
        ("${X:-${file:k}}", "may not use"),
    ] {
        let home = Home::usual();
        home.write(FILE, json!({ "mcpServers": { "docs": { "command": "cat", "args": [value] } } }));
        home.run("trust --yes").succeeds();
        home.refuses("+docs", &[cause]);
        home.run(&format!("add --project more -- cat '{value}'")).fails(2, &[cause]);
    }
}

#[test]
fn add_and_group_write_the_file_at_the_root_and_approve_what_was_typed() {
    let mut home = Home::usual();
    home.enter("project/sub");
    home.run("add --project docs -e 'TOKEN=${HOME}' -- cat").succeeds();
    home.run("group --project dev +docs +jira").succeeds().says(&["`jira` is not in this project's files"]);
    let docs = json!({ "command": "cat", "env": { "TOKEN": "${HOME}" } });
    assert_eq!(
        written(&home),
        json!({ "mcpServers": { "docs": docs }, "groups": { "dev": ["docs", "jira"] } })
    );
    assert_eq!(home.mode(FILE), 0o644);
    assert_eq!(home.claude("+dev").servers(), "docs jira");
    assert!(!home.read(".mcp-master.json").contains("docs"));
}

#[test]
fn extending_a_group_does_not_approve_what_others_put_in_it() {
    let home = cloned();
    home.run("group --project mine +mine +slack").succeeds();
    assert_eq!(written(&home)["groups"]["mine"], json!(["jira", "slack"]));
    home.refuses("+mine", &["not approved"]);
}

#[test]
fn a_literal_credential_is_never_written() {
    let home = Home::usual();
    for (words, field) in [
        ("a -e API_TOKEN=hush-1234 -- cat", "`env.API_TOKEN`"),
        ("a https://a.invalid -H 'Authorization: Bearer hush-1234'", "`headers.Authorization`"),
        ("a -- cat postgres://me:hush-1234@db/app", "`args[0]`"),
        (r#"'{"a": {"url": "https://a.invalid?api_key=hush-1234"}}'"#, "`url`"),
        ("a -e DSN=https://hush0123456789abcdef@a.invalid/1 -- cat", "`env.DSN`"),
        (r#"a '{"url": "https://a.invalid", "headersHelper": "sign --token=hush-1234"}'"#, "`headersHelper`"),
        (r#"a '{"type": "cli", "tools": {"t": {"command": "cat --token hush-1234"}}}'"#, "`tools.t.command`"),
        (r#"a '{"command": "cat", "settings": {"apiKey": "hush-1234"}}'"#, "`settings`"),
    ] {
        home.run(&format!("add --project {words}")).fails(2, &[field]).hides("hush");
    }
    assert!(!home.path(FILE).exists());
}

#[test]
fn a_helper_that_only_fetches_a_credential_may_be_shared() {
    let home = Home::usual();
    let helper = r#"printf '{"Authorization": "Bearer %s"}' "$(pass show key1)""#;
    let entry = json!({ "url": "https://a.invalid", "headersHelper": helper });
    home.run_with(["add", "--project", "a", &entry.to_string()], "").succeeds();
}

#[test]
fn edits_say_which_file_a_name_belongs_to() {
    let home = Home::usual();
    home.run("add --project jira -- true").succeeds().says(&["`+jira@team`"]);
    home.run("add --project docs -- true").succeeds().hides("@team");
    home.run("group --project dev +docs").succeeds();
    for line in ["remove docs", "remove dev", "rename docs manual"] {
        home.run(line).fails(2, &[".mcpsel.json:", "in your editor"]);
    }
}

#[test]
fn a_link_out_of_the_project_is_not_written_through() {
    let home = Home::usual();
    let before = home.read(".mcp-master.json");
    home.link(FILE, "../.mcp-master.json");
    home.run("add --project docs -- cat").fails(2, &["outside the project"]);
    assert_eq!(home.read(".mcp-master.json"), before);
}

#[test]
fn another_programs_group_cannot_reach_the_users_groups() {
    let home = Home::usual();
    home.write("project/mcp-switch.yaml", "groups:\n  dev: [work]\n");
    home.refuses("+dev", &["no server or group `work`"]);
}

#[test]
fn redefining_a_group_says_what_left_it_and_keeps_its_comments() {
    let home = Home::new();
    let servers =
        r#""mcpServers": {"a": {"command": "cat"}, "b": {"command": "cat"}, "c": {"command": "cat"}}"#;
    let file = |members: &str| format!("{{{servers}, \"groups\": {{\n  \"g\": [\n{members}  ]\n}}}}");
    home.write(".mcp-master.json", file("    \"a\", // for tickets\n    \"b\"\n"));
    home.run("group g +g +c").succeeds();
    assert_eq!(home.read(".mcp-master.json"), file("    \"a\", // for tickets\n    \"b\",\n    \"c\"\n"));
    let ran = home.run("group g +a").succeeds();
    assert_eq!(
        ran.stderr,
        "mcpsel: +g is now a\nmcpsel: it no longer has b c; to add to a group, name it first: `mcpsel group g +g …`\n"
    );
    assert_eq!(home.read(".mcp-master.json"), file("    \"a\" // for tickets\n"));
}

#[test]
fn a_member_put_in_front_costs_the_others_no_comment() {
    let home = Home::new();
    let servers =
        r#""mcpServers": {"a": {"command": "cat"}, "b": {"command": "cat"}, "c": {"command": "cat"}}"#;
    let file = |members: &str| format!("{{{servers}, \"groups\": {{\n  \"g\": [\n{members}  ]\n}}}}");
    let commented = "    \"a\", // for tickets\n    \"b\" // for chat\n";
    home.write(".mcp-master.json", file(commented));
    home.run("group g +c +g").fails(2, &["name it first"]);
    home.run("group g +c +a +b").succeeds();
    assert_eq!(home.read(".mcp-master.json"), file(&format!("    \"c\",\n{commented}")));
}
