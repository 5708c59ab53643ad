//! Messages say what is true, and their advice can be followed as it is written.

use serde_json::json;

use crate::harness::Home;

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
