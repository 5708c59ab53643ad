//! `claude +`.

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
        ("+", "miro \r", ""),
        ("+", " \r", "jira miro"),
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
