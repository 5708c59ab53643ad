//! `claude +`.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::terminal::Terminal;

#[test]
fn it_filters_toggles_and_prints_the_equivalent_command() {
    let home = Home::usual();
    let mut terminal = Terminal::sh(&home, "echo hi | mcpsel run claude + -p", 80);
    terminal.shows("[ ]  work    group  jira miro").shows("Tickets");
    terminal
        .press("cha")
        .shows("> [ ]  slack")
        .press(" ")
        .shows("[x]  slack")
        .press("jir ")
        .shows("2 selected")
        .press("\r");
    terminal.shows("claude +jira +slack -p").shows("agent ran");
    assert!(!terminal.screen().contains("Tickets"));
    let call = home.call();
    assert_eq!((call.servers().as_str(), call.0["stdin"].as_str()), ("jira slack", Some("hi\n")));
}

#[test]
fn it_starts_from_the_other_selectors_or_else_the_last_choice() {
    let home = Home::usual();
    home.claude("+slack");
    for (words, keys, servers) in [
        ("+", "\r", "slack"),
        ("+ +miro", "\r", "miro"),
        ("+", "miro slack \r", "slack"),
        ("+ ++none", " \r", "jira miro"),
        ("+ ++none", "old\r", "old"),
    ] {
        Terminal::sh(&home, &format!("mcpsel {words}"), 80).shows("Servers:").press(keys).shows("agent ran");
        assert_eq!(home.call().servers(), servers);
    }
}

#[test]
fn it_says_what_loads_besides_the_ticks() {
    let home = Home::usual();
    Terminal::sh(&home, "mcpsel +-slack +", 80).shows("0 selected, plus the agent's own");
    Terminal::sh(&home, "mcpsel +jira ++more +", 80).shows("1 selected, plus the rest on demand");
}

#[test]
fn ctrl_c_leaves_the_terminal_clean() {
    let home = Home::usual();
    let mut terminal = Terminal::sh(&home, "mcpsel +; echo status $?; read -r line", 80);
    terminal.shows("Tickets").press("j\x03").shows("status 130").is_left_clean();
    assert_eq!((terminal.screen().trim(), home.calls().len()), ("status 130", 0));
}

#[test]
fn it_matches_names_fuzzily() {
    let cat = json!({ "command": "cat" });
    let described = json!({ "command": "cat", "description": "Sends each query to the host" });
    let home = Home::with_servers(json!({ "other": described, "sequential-thinking": cat, "sq": cat }));
    Terminal::sh(&home, "mcpsel +", 80)
        .shows("Servers:")
        .press("seqth")
        .shows("1/3")
        .press("\r")
        .shows("agent ran");
    assert_eq!(home.call().servers(), "sequential-thinking");
}

#[test]
fn it_fills_the_screen_and_shows_ticks_that_are_off_it() {
    let home = Home::with_servers(Value::from_iter(
        (0..100).map(|n| (format!("s{n:02}"), json!({ "command": "cat" }))),
    ));
    home.claude("+s99 +s70");
    let mut terminal = Terminal::sh(&home, "mcpsel +", 80);
    terminal.shows("\n+s70 +s99\n2 selected").shows("esc cancels");
    assert_eq!(terminal.screen().matches("[ ]").count(), 35);
    assert!(terminal.screen().starts_with("Servers:"));
}

#[test]
fn enter_on_nothing_launches_nothing() {
    let home = Home::usual();
    let mut terminal = Terminal::sh(&home, "mcpsel +", 80);
    terminal.shows("Servers:").press("\r\r").shows("nothing is ticked");
    terminal.press("zzz\r").shows("no match").press("\x15slack\r").shows("agent ran");
    assert_eq!(home.call().servers(), "slack");
}

#[test]
fn it_marks_servers_that_cannot_start() {
    let home = Home::with_servers(json!({
        "absent": { "command": "absent" },
        "unset": { "command": "cat", "args": ["${UNSET}", "${cmd:touch ~/ran}"] },
    }));
    Terminal::sh(&home, "mcpsel +", 80)
        .shows("absent  stdio  (broken) `command`: `absent` is not on PATH")
        .shows("unset   stdio  (broken) `args[0]`: the variable UNSET is not set")
        .shows("0 selected\n`command`: `absent` is not on PATH");
    assert!(!home.path("ran").exists());
}

#[test]
fn it_adds_up_the_cost_of_what_is_ticked() {
    let home = Home::new();
    home.servers(
        json!({ "a": home.server("a", &[]), "b": home.server("b", &[]), "new": { "command": "cat" } }),
    );
    home.run("test a b").succeeds();
    let tools = home.listed("")[0]["cost"]["tools"].as_u64().unwrap();
    Terminal::sh(&home, "mcpsel +a +b +new +", 80)
        .shows(&format!("3 selected, 1 not measured: {} tools", 2 * tools))
        .shows("~168 tokens");
}

#[test]
fn it_shows_the_tools_that_the_last_launch_had_until_the_server_is_ticked_anew() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    home.run("test").succeeds();
    home.claude("+a:echo");
    let mut terminal = Terminal::sh(&home, "mcpsel +", 80);
    terminal.shows("+a:echo").shows("1 selected as last time: 1 tool,");
    terminal.press("  ").shows("1 selected: 12 tools,").press("\r").shows("agent ran");
    assert!(terminal.screen().lines().any(|line| line == "mcpsel: claude +a"), "{}", terminal.screen());
}
