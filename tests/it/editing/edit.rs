//! `add`, `remove`, `group` and `import`.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Home, properties, with};

const MASTER: &str = ".config/mcpsel/config.json";

fn master(home: &Home, file: &str) -> Value {
    serde_json::from_str(&home.read(file)).unwrap()
}

#[test]
fn add_takes_a_command_a_url_or_a_snippet() {
    let home = Home::new();
    home.run("add a -e 'K=${V}' -e 'L=x=y' -d Notes -- cat -n +x").succeeds();
    home.run("add web https://a.invalid/mcp -H 'Authorization: Bearer ${T}'").succeeds();
    home.run(r#"add '{"mcpServers": {"b": {"command": "cat", "autoApprove": []}}}'"#).succeeds();
    home.run(r#"add '"c": {"command": "cat",},'"#).succeeds();
    home.run(r#"add d '{"url": "https://a.invalid"}'"#).succeeds();
    home.run_with(
        ["add"],
        "```json\n{\"servers\": {\"e\": {\"command\": \"cat\", \"args\": [\"${env:V}\"]}}}\n```\n",
    )
    .succeeds();
    home.run(r#"add f '{"command": "cat", "envFile": "f.env", "env": {"T": "${file:token}"}}'"#).succeeds();
    home.run(r#"add g '{"type": "local", "command": ["cat"], "environment": {"A": "{env:X}"}}'"#).succeeds();
    assert_eq!(
        master(&home, MASTER)["mcpServers"],
        json!({
            "a": { "command": "cat", "args": ["-n", "+x"], "env": { "K": "${V}", "L": "x=y" }, "description": "Notes" },
            "web": { "type": "http", "url": "https://a.invalid/mcp", "headers": { "Authorization": "Bearer ${T}" } },
            "b": { "command": "cat" },
            "c": { "command": "cat" },
            "d": { "url": "https://a.invalid" },
            "e": { "command": "cat", "args": ["${V}"] },
            "f": { "command": "cat", "envFile": "f.env", "env": { "T": "${file:token}" } },
            "g": { "command": "cat", "env": { "A": "${X}" } },
        })
    );
    assert_eq!(home.mode(MASTER), 0o600);
}

#[test]
fn a_refused_edit_changes_nothing() {
    let home = Home::usual();
    let before = home.read(".mcp-master.json");
    for (line, cause) in [
        ("add jira -- true", "--force"),
        ("add work -- true", "another `work`"),
        ("add x -e SECRET -- true", "KEY=VALUE"),
        ("add x -- true '${SECRET'", "never closed"),
        ("add x npx", "COMMAND"),
        ("add x ftp://a.invalid", "not a whole address"),
        (r#"add '{"x": {"command": 1}}'"#, "must be a string"),
        ("remove jira slakc", "`slack`"),
        ("add work --force -- true", "another `work`"),
        ("add context7", "`context7` is only a name"),
        ("add jria --sandbox", "`jira`"),
        ("add jira --sandbox -e A=b", "`jira` is only a name"),
        ("add miro --sandbox", "a sandbox cannot confine it"),
        ("add miro --lazy", "--lazy is for a server that a command starts"),
        ("rename jria x", "`jira`"),
        ("rename jira slack", "has a `slack` already"),
        ("rename jira work", "has a `work` already"),
        ("rename jira ++x", "cannot be the name of a server"),
        ("import jira@cursor", "no `jira` in `cursor`"),
        ("group work +review", "cycle"),
        ("group g +jria", "`+jira`"),
        ("group jira +slack", "is a server"),
        ("import cursr", "`cursor`"),
    ] {
        home.run(line).fails(2, &[cause]).hides("SECRET");
        assert_eq!(home.read(".mcp-master.json"), before);
    }
    for file in [".cursor/mcp.json", "project/.mcp.json", ".claude.json"] {
        home.write(file, r#"{"mcpServers": {}}"#);
        home.run(&format!("--config ~/{file} add x -- true")).fails(2, &["another program's file"]);
    }
}

#[test]
fn groups_are_defined_and_follow_removals() {
    let home = Home::usual();
    home.run("group mine ++all +-miro slack:post").succeeds();
    assert_eq!(home.claude("+mine").servers(), "jira slack");
    home.run("group work +work +slack").succeeds();
    assert_eq!(home.claude("+work").servers(), "jira miro slack");
    home.run("remove miro +work").succeeds();
    assert_eq!(
        master(&home, ".mcp-master.json")["groups"],
        json!({ "review": ["slack"], "mine": ["+all", "slack:post"] })
    );
}

#[test]
fn an_edit_neither_widens_a_group_nor_overwrites_a_setting() {
    let home = Home::new();
    let cat = json!({ "command": "cat" });
    for (file, line, cause) in [
        (
            json!({ "mcpServers": { "a": cat }, "groups": { "risky": ["a"], "safe": ["+all", "-risky"] } }),
            "remove risky",
            "would load more once it is gone",
        ),
        (json!({ "a": cat, "b": cat }), "rename a lazy", "is the name of a setting"),
        (json!({ "a": cat, "groups": { "g": ["a"] } }), "add groups -- cat", "a setting's name"),
        (json!({ "mcpServers": { "a": cat }, "groups": ["a"] }), "group g a", "must be a map"),
    ] {
        home.write(MASTER, &file);
        home.run(line).fails(2, &[cause]);
        assert_eq!(master(&home, MASTER), file);
    }
}

#[test]
fn the_link_and_the_mode_survive() {
    let home = Home::new();
    home.write("dotfiles/mcp.json", "{}");
    home.set_mode("dotfiles/mcp.json", 0o640);
    home.link(".mcp-master.json", "dotfiles/mcp.json");
    let opened_before = std::fs::File::open(home.path("dotfiles/mcp.json")).unwrap();
    home.run("add a -- cat").succeeds();
    assert!(home.path(".mcp-master.json").is_symlink() && home.read("dotfiles/mcp.json").contains("cat"));
    assert_eq!(home.mode("dotfiles/mcp.json"), 0o640);
    // The old file was replaced whole, never written to, so no crash could have left it half done.
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "{}");
    home.set_mode("dotfiles/mcp.json", 0o440);
    home.run("add b -- cat").fails(2, &["read-only"]);
    assert_eq!((home.mode("dotfiles/mcp.json"), home.listed("").len()), (0o440, 1));
}

#[test]
fn twenty_adds_at_once_lose_none() {
    let home = &Home::new();
    std::thread::scope(|scope| {
        (0..20).for_each(|n| drop(scope.spawn(move || home.run(&format!("add s{n} -- cat")).succeeds())));
    });
    assert_eq!(home.listed("").len(), 20);
}

#[test]
fn import_keeps_to_a_project_what_claude_has_for_that_project() {
    let mut home = Home::new();
    let cat = json!({ "command": "cat", "args": ["${CLAUDE_PROJECT_DIR}"] });
    let settings =
        json!({ "mcpServers": { "local": cat, "off": cat }, "disabledMcpServers": ["user", "off"] });
    let project = home.cwd.to_str().unwrap().to_owned();
    home.write(
        ".claude.json",
        json!({ "mcpServers": { "user": { "command": "cat" } }, "projects": { &project: settings } }),
    );
    home.enter("project/sub");
    home.run("import claude-local claude").succeeds().says(&["added as disabled"]);
    let pinned = json!({ "command": "cat", "args": [project], "cwd": project });
    assert_eq!(
        master(&home, MASTER)["mcpServers"],
        json!({ "local": pinned, "off": with(pinned.clone(), json!({ "disabled": true })), "user": { "command": "cat" } })
    );
    home.run("import").succeeds().hides("differs");
}

#[test]
fn import_merges_equal_definitions_and_overwrites_nothing() {
    let home = Home::usual();
    let run = |mark| json!({ "command": "cat", "args": [mark] });
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "same": run("1"), "split": run("1"), "jira": run("1"), "slack": { "command": "cat" } } }));
    home.write(".gemini/settings.json", json!({ "mcpServers": { "same": run("1"), "split": run("2") } }));
    home.write("project/.mcp.json", json!({ "mcpServers": { "repo": run("1") } }));
    let before = home.read(".mcp-master.json");
    home.run("import --dry-run").succeeds().says(&[
        "would be added",
        "sources differ",
        "has a different server of this name",
        "there already",
        "not approved",
    ]);
    assert_eq!(home.read(".mcp-master.json"), before);
    let servers = || master(&home, ".mcp-master.json")["mcpServers"].clone();
    home.run("import").succeeds();
    assert_eq!(
        Vec::from_iter(servers().as_object().unwrap().keys()),
        ["jira", "slack", "miro", "old", "same"]
    );
    home.run("trust --yes").succeeds();
    home.run("import gemini project").succeeds();
    assert_eq!(
        [&servers()["split"], &servers()["jira"]["args"], &servers()["repo"]["cwd"]],
        [&run("2"), &json!(["SECRET-ARG"]), &json!(home.cwd)]
    );
}

#[test]
fn add_with_force_replaces_a_server_and_keeps_it_in_its_groups() {
    let home = Home::usual();
    home.run("add jira --force -- cat -n").succeeds();
    assert_eq!(home.claude("+work").entry("jira"), &json!({ "command": "cat", "args": ["-n"] }));
}

#[test]
fn rm_is_remove_and_ls_is_list() {
    let home = Home::usual();
    home.run("rm slack").succeeds();
    assert_eq!(home.run("ls").succeeds().hides("slack").stdout, home.run("list").stdout);
}

#[test]
fn import_takes_one_server_from_one_source() {
    let home = Home::new();
    let run = |mark| json!({ "command": "cat", "args": [mark] });
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "github": run("cursor") } }));
    home.write(".claude.json", json!({ "mcpServers": { "github": run("claude"), "other": run("x") } }));
    home.run("import github").fails(2, &["`github@claude`"]);
    home.run("import github@claude").succeeds();
    assert_eq!(master(&home, MASTER)["mcpServers"], json!({ "github": run("claude") }));
}

#[test]
fn import_writes_in_the_files_own_layout() {
    let home = Home::new();
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "a": { "command": "cat" }, "b": { "command": "true" } } }),
    );
    let text = |more: &str| {
        format!(
            "{{\r\n\t\"mcpServers\": {{\r\n\t\t\"old\": {{\"command\": \"cat\"}}, // mine\r\n{more}\t}}\r\n}}"
        )
    };
    let entry =
        |name, program| format!("\t\t\"{name}\": {{\r\n\t\t\t\"command\": \"{program}\"\r\n\t\t}},\r\n");
    home.write(MASTER, text(""));
    home.run("import").succeeds();
    assert_eq!(home.read(MASTER), text(&(entry("a", "cat") + &entry("b", "true"))));
}

#[test]
fn an_imported_server_is_listed_once_after_an_edit() {
    let home = Home::new();
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "a": { "command": "cat" } } }));
    home.run("import").succeeds();
    home.run("add a --force -- cat -n").succeeds();
    assert_eq!(home.listed("").len(), 1);
    assert_eq!(home.claude("+a@cursor").entry("a")["args"], json!([]));
    // A change in the client's file is news.
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "a": { "command": "true" } } }));
    assert_eq!(home.listed("").len(), 2);
}

#[test]
fn rename_changes_the_name_and_the_groups_and_no_other_byte() {
    let home = Home::new();
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "my db": { "command": "true" } } }));
    let text = |key: &str, word: &str| {
        format!(
            r#"{{ "mcpServers": {{ /* my db */ "{key}" : {{ "command": "cat", "args": ["my db"] }}, "my db2": {{ "command": "cat" }} }},
               "groups": {{ "g": ["{word}:a,b", // keep
                   "my-db2", "-{word}@master"], "theirs": ["my-db@cursor"] }} }}"#
        )
    };
    home.write(MASTER, text("my db", "my-db"));
    home.run("rename my-db pg").succeeds().says(&["in the group `g`"]);
    assert_eq!(home.read(MASTER), text("pg", "pg"));
}

fn hook(matcher: &str, command: &str) -> Value {
    json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] } })
}

#[test]
fn rename_is_refused_while_an_agents_rule_has_the_old_name() {
    const CLAUDE: &str = ".claude/settings.json";
    let permission = |kind: &str, rule: &str| json!({ "permissions": { kind: [rule] } }).to_string();
    for (file, text) in [
        (CLAUDE, permission("deny", "mcp__db__drop_table")),
        (CLAUDE, permission("deny", "mcp__d*")),
        ("project/.claude/settings.local.json", permission("ask", "mcp__db")),
        (CLAUDE, hook("Bash|mcp__db__.*", "check").to_string()),
        (CLAUDE, hook("^mcp__(files|db)__drop", "check").to_string()),
        (CLAUDE, hook("*", "grep -q mcp__db__ && exit 2").to_string()),
        (CLAUDE, json!({ "deniedMcpServers": [{ "serverName": "db" }] }).to_string()),
        (".claude/agents/reader.md", "---\ndisallowedTools: Edit, mcp__db__drop\n---\n".to_owned()),
        (".codex/config.toml", "[mcp_servers.db]\ncommand = 'cat'\ndisabled_tools = ['drop']".to_owned()),
        (".codex/config.toml", "[mcp_servers.db.tools.drop]\napproval_mode = 'prompt'".to_owned()),
        (".codex/hooks.json", hook("mcp__db__drop", "check").to_string()),
        (".gemini/policies/db.toml", "[[rule]]\nmcpName = 'db'\ndecision = 'deny'".to_owned()),
        (".qwen/settings.json", permission("deny", "mcp__db__drop")),
        (".qwen/settings.json", json!({ "mcp": { "excluded": ["db"] } }).to_string()),
        (".config/opencode/opencode.json", json!({ "permission": { "db_drop": "ask" } }).to_string()),
        (
            ".config/kilo/kilo.json",
            json!({ "agent": { "plan": { "tools": { "db_*": false } } } }).to_string(),
        ),
        (".copilot/settings.json", hook("db-drop", "check").to_string()),
        (
            ".pi/agent/mcp.json",
            json!({ "mcpServers": { "db": { "toolExposure": { "drop": "hidden" } } } }).to_string(),
        ),
    ] {
        let home = Home::with_servers(json!({ "db": { "command": "cat" } }));
        let before = home.read(".mcp-master.json");
        home.write(file, &text);
        let ran = home.run("rename db store");
        assert_eq!(ran.code, Some(2), "{file}: {text}");
        ran.says(&["would no longer apply", &format!("has one in ~/{file}"), "--force"]);
        assert_eq!(home.read(".mcp-master.json"), before);
        home.run("rename db store --force").succeeds();
        assert_eq!(home.read(".mcp-master.json"), before.replace("db", "store"));
    }
}

#[test]
fn rename_passes_over_rules_that_lose_nothing() {
    let home = Home::with_servers(json!({ "db": { "command": "cat" } }));
    let deny =
        ["Read(./db/**)", "Bash(db:*)", "mcp__db_admin__drop", "mcp__d", "mcp__*__drop", "mcp__store__drop"];
    let permissions = json!({ "permissions": { "deny": deny, "allow": ["mcp__db__query"] } });
    home.write(".claude/settings.json", with(permissions, hook("mcp__.*", "log db")));
    home.write(".codex/config.toml", "[mcp_servers.db]\ncommand = 'cat'");
    home.write(
        ".config/opencode/opencode.json",
        json!({ "permission": { "*": "ask", "db_query": "allow" } }),
    );
    home.run("rename db store").succeeds();
}

#[test]
fn rename_reaches_every_default_and_the_last_selection() {
    let mut home = Home::usual();
    home.run("use --global +jira").succeeds();
    home.run("use +work +-jira").succeeds();
    home.claude("+jira +slack");
    home.enter("project/sub");
    home.run("use --here +jira +miro").succeeds();
    home.run("rename jira tickets").succeeds();
    home.run("rename work office").succeeds();
    assert_eq!(home.claude("++last").servers(), "tickets slack");
    for (folder, servers) in [("project/sub", "tickets miro"), ("project", "miro"), ("elsewhere", "tickets")]
    {
        home.enter(folder);
        assert_eq!(home.claude("").servers(), servers);
    }
}

#[test]
fn rename_does_not_capture_a_name_that_a_default_has_from_elsewhere() {
    let home = Home::usual();
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "db": { "command": "true" } } }));
    home.run("use --global +db").succeeds();
    home.run("rename jira db").fails(2, &["the default for all projects", "+db@SOURCE"]);
    assert_eq!(home.claude("").entry("db")["command"], "true");
}

#[test]
fn a_server_may_have_a_keywords_name() {
    let home = Home::with_servers(json!({ "all": { "command": "cat" }, "b": { "command": "cat" } }));
    home.run("use +all").succeeds();
    home.run("rename all a").succeeds();
    assert_eq!(home.claude("").servers(), "a");
}

#[test]
fn rename_does_not_capture_a_name_that_a_group_has_from_elsewhere() {
    let home = Home::new();
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "theirs": { "command": "true" } } }));
    home.write(MASTER, json!({ "mcpServers": { "a": { "command": "cat" } }, "groups": { "g": ["theirs"] } }));
    home.run("rename a theirs").fails(2, &["the group `g` names another program's `theirs`"]);
}

/// Whether `whole` is `part` with bytes put in, in at most two places: a comma, and the new text.
fn is_with_insertions(part: &str, whole: &str) -> bool {
    let (part, whole) = (part.as_bytes(), whole.as_bytes());
    let head = part.iter().zip(whole).take_while(|(a, b)| a == b).count();
    let tail = part[head..].iter().rev().zip(whole[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middle = &part[head..part.len() - tail];
    middle.is_empty() || whole[head..whole.len() - tail].windows(middle.len()).any(|window| window == middle)
}

proptest! {
    #![proptest_config(properties(40))]

    #[test]
    fn an_edit_leaves_all_other_bytes_alone(
        bom in "\u{feff}?",
        newline in "\r?\n",
        indent in "\t| {2}| {4}",
        comments in prop::collection::vec("( // [a-zé\"{},]{0,8}| /\\* [a-z,]{0,4} \\*/)?", 1..4),
        trailing_comma in ",?",
    ) {
        let entries = comments.iter().enumerate().map(|(n, comment)| {
            let comma = if n + 1 == comments.len() { &trailing_comma } else { "," };
            format!("{indent}{indent}\"s{n}\" : {{\"command\":\"cat\", \"n\": 1.50e0, \"u\": \"\\u00e9\"}}{comma}{comment}\n")
        });
        let entries: Vec<_> = entries.map(|entry| entry.replace('\n', &newline)).collect();
        let text = |entries: &[String]| format!("{bom}// top{newline}{{{newline}{indent}\"mcpServers\": {{{newline}{}{indent}}}{newline}}}", entries.concat());
        let home = Home::new();
        home.write(MASTER, text(&entries));
        home.run("add new -- cat -n").succeeds();
        let added = home.read(MASTER);
        prop_assert!(is_with_insertions(&text(&entries), &added), "{added}");
        prop_assert_eq!(added.replace(&newline, "").find(['\r', '\n']), None);
        home.run("remove new").succeeds();
        prop_assert_eq!(home.read(MASTER), text(&entries));
        if entries.len() > 1 {
            home.run("remove s0").succeeds();
            prop_assert_eq!(home.read(MASTER), text(&entries[1..]));
        }
    }
}

#[test]
fn import_reads_a_sources_label_in_any_case_as_a_launch_does() {
    let home = Home::new();
    for (file, command) in [(".cursor/mcp.json", "cat"), ("project/.cursor/mcp.json", "true")] {
        home.write(file, json!({ "mcpServers": { "db": { "command": command } } }));
    }
    home.run("trust --yes").succeeds();
    home.run("import db@Cursor").succeeds();
    assert_eq!(home.claude("+db@master").entry("db")["command"], "cat");
}
