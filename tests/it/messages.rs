//! Messages say what is true, and their advice can be followed as it is written.

use serde_json::json;

use crate::harness::{FIXTURE, Home};

#[test]
fn a_name_in_advice_is_one_shell_word() {
    let home = Home::new();
    let (cat, other) = (json!({ "command": "cat" }), json!({ "command": "true" }));
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "R&D (new)": cat, "-x": cat }, "groups": { "a;b": ["R&D (new)"] } }),
    );
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "$db": cat } }));
    home.write(".kiro/settings/mcp.json", json!({ "mcpServers": { "$db": other } }));
    for (line, advice) in [
        ("run claude '+R&D-(new):'", "`mcpsel tools 'R&D-(new)'` lists them"),
        ("run claude +-x:", "`mcpsel tools +-x` lists them"),
        ("run claude '+R&D-(now)'", "did you mean `'+R&D-(new)'`?"),
        ("run claude '+R&D-(new)@cursor'", "did you mean `'+R&D-(new)@master'`?"),
        ("run claude '+-R&D-(new):tool'", "put `'+R&D-(new)'` first"),
        ("run claude '+a;b:tool'", "`mcpsel list 'a;b'` shows"),
        ("run claude '+$db'", "'+$db@kiro'  is the one at"),
        ("list 'R&D (new)'", "run `mcpsel test 'R&D-(new)'`"),
        ("list 'a;b'", "run `mcpsel test '+a;b'`"),
        ("log 'R&D (new)'", "`mcpsel test 'R&D-(new)'` shows why"),
        ("remove 'R&D (now)'", "did you mean `'R&D-(new)'`?"),
        ("add 'a;b' -- cat", "first run `mcpsel remove 'a;b'`"),
        ("group 'a;b' '+R&D-(new)' '+a;b'", "`mcpsel group 'a;b' '+a;b' …`"),
        ("import '$d@kiro'", "`'$db@kiro'`"),
    ] {
        home.run(line).says(&[advice]);
    }
}

#[test]
fn with_only_a_projects_servers_all_names_them() {
    let home = Home::new();
    home.write(
        "project/.mcpsel.json",
        json!({ "mcpServers": { "a": home.server("a", &[]), "b": home.server("b", &[]) } }),
    );
    home.run("trust --yes").succeeds();
    for line in ["test", "run claude ++all"] {
        home.run(line).fails(2, &["only `a`, `b`", "`++project` selects"]).hides("configured yet");
    }
    home.run("test ++project").succeeds();
}

#[test]
fn a_groups_member_that_is_missing_or_ambiguous_can_be_taken_out() {
    let home = Home::new();
    let cat = json!({ "command": "cat" });
    let groups = json!({
        "backend": ["jira", "db"],
        "outer": ["backend"],
        "trimmed": ["backend", "-jira"],
        "narrow": ["jira@laptop:get", "db"],
        "unsure": ["twice", "db"],
    });
    home.write(".mcp-master.json", json!({ "mcpServers": { "db": cat }, "groups": groups }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "twice": cat } }));
    home.write(".kiro/settings/mcp.json", json!({ "mcpServers": { "twice": { "command": "true" } } }));
    for words in ["+backend +-jira", "+outer +-jira", "+trimmed", "+narrow +-jira", "+unsure +-twice"] {
        assert_eq!(home.claude(words).servers(), "db", "{words}");
    }
    home.refuses("+backend", &["no server or group is named `jira`", "to go on without it, add: +-jira"]);
    home.refuses("+backend +-jira +backend", &["no server or group is named `jira`"]);
    home.refuses("+backend +-jria", &["no server or group is named `jria`"]);
    // The member may be a misspelling of a server that would then stay in.
    home.refuses("++all +-backend", &["no server or group is named `jira`"]);
}

#[test]
fn an_unset_variable_points_to_the_entry_that_has_it() {
    let home = Home::usual();
    home.write(
        "project/.mcpsel.json",
        json!({ "mcpServers": { "db": { "command": "cat", "env": { "A": "${UNSET}" } } } }),
    );
    home.run("trust --yes").succeeds();
    home.refuses("+db", &["give it a default in ~/project/.mcpsel.json:"]).hides("master file");
}

#[test]
fn gemini_starts_without_the_default_before_its_set_up() {
    let home = Home::usual();
    home.link("bin/gemini", &*FIXTURE);
    home.run("use +jira").succeeds();
    let line = "mcpsel: your default +jira is not applied: Gemini CLI needs a one-time set-up before it can take a selection; \
        run `mcpsel setup gemini`; it shows what it would change, and asks first\n";
    assert_eq!(home.run("run gemini -p hi").succeeds().stderr, line);
    assert_eq!(home.call().args(), ["-p", "hi"]);
    for words in ["+jira", "++default"] {
        home.run(&format!("run gemini {words}")).fails(2, &["one-time set-up"]);
    }
    home.servers(json!({ "other": { "command": "cat" } }));
    home.run("run gemini").fails(2, &["no server or group is named `jira`"]);
}

#[test]
fn claude_starts_without_the_default_in_safe_mode() {
    let mut home = Home::usual();
    home.run("use +jira").succeeds();
    home.set("CLAUDE_CODE_SAFE_MODE", "1");
    home.run("run claude").succeeds().says(&["your default +jira is not applied", "safe mode"]);
    assert_eq!(home.call().args(), [""; 0]);
}

#[test]
fn an_extensions_server_is_named_as_one() {
    let home = Home::usual();
    home.link("bin/gemini", &*FIXTURE);
    let manifest = json!({ "name": "art", "mcpServers": { "pics": { "command": "cat" } } });
    home.write(".gemini/extensions/art/gemini-extension.json", manifest);
    home.run("run gemini +pics")
        .fails(2, &["`pics` comes from one of the agent's extensions", "`++own` keeps it"]);
    home.run("run gemini +pix").fails(2, &["no server or group is named `pix`"]);
}

#[test]
fn a_dry_run_marks_an_address_that_it_cuts() {
    let home = Home::with_servers(json!({
        "cut": { "url": "https://cut.invalid/v1/mcp" },
        "whole": { "url": "https://whole.invalid" },
    }));
    home.link("bin/codex", &*FIXTURE);
    for (agent, times) in [("claude", 1), ("codex", 2)] {
        let shown = home.run(&format!("run {agent} ++all ++dry")).succeeds().hides("whole.invalid/").stdout;
        assert_eq!(shown.matches("https://cut.invalid/…").count(), times, "{shown}");
    }
}
