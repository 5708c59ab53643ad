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

#[test]
fn one_server_is_shown_with_its_values_masked() {
    let home = Home::usual();
    let expected = r#"+jira  Tickets
from    ~/.mcp-master.json:1 (master)
groups  work review
cost    not measured yet; run `mcpsel test jira`
under   claude: run by the agent

{
  "command": "cat",
  "args": [
    "***"
  ],
  "env": {
    "TOKEN": "***"
  }
}
"#;
    assert_eq!(home.run("list jira").succeeds().stdout, expected);
    home.run("list +review").succeeds().says(&["+review  a group\nservers jira slack\n"]);
    home.run("list jria").fails(2, &["`+jira`"]);
}

#[test]
fn one_server_shows_its_references_and_no_value() {
    let home = Home::with_servers(serde_json::json!({
        "local": { "command": "cat", "args": ["${cmd:echo SECRET}", "${V:-SECRET}"], "unknown": "SECRET", "lazy": true },
        "web": { "url": "https://me:SECRET@a.invalid/SECRET", "headers": { "A": "SECRET ${HOME}" }, "headersHelper": "echo SECRET" },
        "split": { "url": "https://SECRET${HOME}@a.invalid", "oauth": { "clientId": "x", "clientSecret": "SECRET" } },
        "tools": { "type": "cli", "tools": { "t": { "command": "echo SECRET" } } },
    }));
    let shown = |name| home.run(&format!("list {name} --json")).succeeds().hides("SECRET").json();
    assert_eq!(shown("local")["definition"]["args"], serde_json::json!(["${cmd:***}", "${V:-***}"]));
    assert_eq!(shown("local")["routes"]["claude"], "through the relay");
    home.run("list local").succeeds().says(&["under   claude: run by mcpsel; starts at first use\n"]);
    assert_eq!(shown("web")["definition"]["url"], "https://***@a.invalid/***");
    assert_eq!(shown("split")["definition"]["url"], "https://***${HOME}@a.invalid");
    assert_eq!(shown("tools")["definition"]["tools"], serde_json::json!(["t"]));
}

#[test]
fn one_server_shows_its_ordinary_values() {
    let shown = serde_json::json!({
        "slack": { "url": "https://mcp.slack.com/mcp?key=hush", "headers": { "X-Team": "hush" } },
        "notes": {
            "command": "npx",
            "args": ["-y", "@acme/notes@1.2.3", ".", "${HOME}/notes", "--token", "hush", "-p", "hush", "--pin=${P:-1234}"],
            "env": { "MODE": "${MODE:-production}", "PORT": "3000", "DB_PW": "hush", "DB": "postgres://me:hush@db/app" },
        },
    });
    let home = Home::with_servers(shown.clone());
    for (name, entry) in shown.as_object().unwrap() {
        let expected =
            entry.to_string().replace("me:hush", "hush").replace("1234", "hush").replace("hush", "***");
        assert_eq!(
            home.run(&format!("list {name} --json")).succeeds().json()["definition"].to_string(),
            expected
        );
    }
}

#[test]
fn help_is_one_short_page_that_starts_with_examples_and_names_the_long_one() {
    let help = Home::new().run("--help").succeeds().says(&["\n  +skill/pdf ", "`mcpsel help --all`"]).stdout;
    assert!(help.lines().count() <= 35, "{help}");
    assert_eq!(help.lines().nth(2), Some("Examples:"));
}

#[test]
fn help_all_has_the_verbs_in_groups_and_every_page_fits_80_columns() {
    let home = Home::new();
    let first = home.run("help --all").succeeds().stdout;
    let (_, verbs) = first.split_once("\nLaunch:\n  run ").unwrap();
    let verbs = verbs.split_once("\nSelectors:").unwrap().0.lines().skip(1);
    let verbs = verbs.filter_map(|line| line.strip_prefix("  ")?.split([' ', ',']).next());
    let pages = verbs.chain(["run", ""]).map(|verb| home.run(&format!("{verb} --help")).succeeds().stdout);
    let pages: Vec<_> = pages.chain([first.clone()]).collect();
    assert!(pages.len() > 15);
    for line in pages.iter().flat_map(|page| page.lines()) {
        assert!(line.chars().count() <= 80, "{line}");
    }
}

#[test]
fn each_verb_in_the_help_has_a_man_page_with_its_options() {
    let home = Home::new();
    home.run("man-pages ../man").succeeds();
    let first = home.read("man/mcpsel.1").replace(r"\-", "-");
    assert!(first.contains(".SH SELECTORS\n.TP\n\\fB+jira\\fR\na server or a group\n"), "{first}");
    let help = home.run("help --all").succeeds().stdout;
    let verbs = help.split("Launch:").nth(1).unwrap().split("Selectors:").next().unwrap();
    for verb in verbs.lines().filter_map(|line| line.strip_prefix("  ")?.split([' ', ',']).next()) {
        assert!(verb.is_empty() || first.contains(&format!("mcpsel-{verb}(1)")), "{verb}");
    }
    assert!(home.read("man/mcpsel-pin.1").contains(r"\-\-update"));
    assert!(home.read("man/mcpsel-hub-invite.1").contains(r"mcpsel hub invite \-\-at <HOST:PORT> <MACHINE>"));
}
