//! `++` and `list`.

use serde_json::json;

use crate::harness::Home;
use crate::harness::terminal::Terminal;

#[test]
fn piped_it_is_a_plain_table() {
    let home = Home::usual();
    let table = "\
SERVER  TYPE   DESCRIPTION  GROUPS
+jira   stdio  Tickets      work review
+slack  stdio  Chat         review
+miro   http                work
+old    stdio  (disabled)

GROUP    SERVERS
+work    jira miro
+review  jira slack
";
    for line in ["++", "list", "run claude +jira ++"] {
        assert_eq!(home.run(line).succeeds().stdout, table);
    }
    assert_eq!(home.calls().len(), 0);
}

#[test]
fn json_has_servers_and_groups() {
    let listed = Home::usual().run("list --json").succeeds().hides("SECRET").json();
    let fields =
        |at: usize| json!(["name", "transport", "source", "disabled"].map(|key| &listed["servers"][at][key]));
    assert_eq!(fields(2), json!(["miro", "http", "master", false]));
    assert_eq!(fields(3), json!(["old", "stdio", "master", true]));
    assert_eq!(listed["groups"], json!({ "work": ["jira", "miro"], "review": ["jira", "slack"] }));
}

#[test]
fn it_fits_the_terminal_and_honours_no_color() {
    let entry = json!({ "command": "cat", "description": "長い説明 ".repeat(40) });
    let home = Home::with_servers(json!({ "first": entry, "x".repeat(90): entry }));
    for (prefix, width, has_colour) in [("", 80, true), ("", 30, true), ("NO_COLOR=1", 60, false)] {
        let mut terminal = Terminal::sh(&home, &format!("{prefix} mcpsel ++; echo end"), width);
        let screen = terminal.shows("end").screen();
        assert_eq!(screen.lines().count(), 4, "{screen}");
        assert!(screen.lines().all(|line| console::measure_text_width(line) <= width.into()), "{screen}");
        assert_eq!(terminal.has_colour(), has_colour);
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let evil = "\x1b]0;x\x07\u{9b}2J\u{202e}";
    let home = Home::new();
    let servers = json!({ format!("a{evil}"): { "command": evil, "description": evil, "env": { evil: "1" } }, format!("b{evil}"): { "command": 1 } });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": servers, "groups": { format!("g{evil}"): [evil] } }),
    );
    home.write("project/.mcp.json", json!({ "mcpServers": servers }));
    for line in [
        "++",
        "list --json",
        "+a",
        "++all",
        "doctor",
        "doctor --json",
        "complete claude +",
        "trust",
        "import --dry-run",
    ] {
        let ran = home.run(line);
        assert!(!(ran.stdout + &ran.stderr).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{line}");
    }
}
