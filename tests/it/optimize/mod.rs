//! `optimize`: what it changes, what it leaves, and how it is taken back.

mod advice;
mod pins;
mod real_agents;
mod sharing;
mod undo;

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::terminal::Terminal;
use crate::harness::{Home, with};

const MASTER: &str = ".config/mcpsel/config.json";

/// A home with no master file, whose servers are in Claude's config. Each is the fixture with these flags.
fn in_claudes_config(servers: &[(&str, &[&str])]) -> Home {
    let home = Home::new();
    let entries = Value::from_iter(servers.iter().map(|(name, flags)| (*name, home.server(name, flags))));
    home.write(".claude.json", json!({ "mcpServers": entries }));
    home
}

fn settings(home: &Home) -> Value {
    serde_json::from_str::<Value>(&home.read(MASTER)).unwrap()["mcpServers"].take()
}

fn claudes_opening() -> Vec<Value> {
    let ways: Value = serde_json::from_str(include_str!("../../../src/clients/claude/opening.json")).unwrap();
    ways["interactive"].as_array().unwrap().clone()
}

/// Opens and lists the server of a launch as Claude does, and returns whether that started it.
fn launch_starts(home: &Home, name: &str) -> bool {
    home.started();
    let mut client = Mcp::launched(home, &format!("+{name}"), name);
    for request in claudes_opening() {
        client.request(request["method"].as_str().unwrap(), request["params"].clone());
    }
    client.notify("notifications/initialized", &json!({}));
    assert!(client.names("tools").contains(&"echo".to_owned()));
    assert_eq!(client.names("prompts"), ["greet"]);
    client.close();
    home.started() == [name]
}

#[test]
fn it_writes_only_settings_and_the_first_launch_anywhere_starts_nothing() {
    let mut home = in_claudes_config(&[("a", &[]), ("b", &["--tag", "b"])]);
    let before = home.read(".claude.json");
    home.run("optimize --yes").succeeds().says(&[
        "starts 2 servers (",
        "would start no server.",
        "at first call",
    ]);
    assert_eq!(
        home.read(MASTER),
        "{\n  \"mcpServers\": {\n    \"a\": { \"lazy\": true },\n    \"b\": { \"lazy\": true }\n  }\n}\n"
    );
    assert_eq!((home.read(".claude.json"), home.claude("++all").servers()), (before, "a b".to_owned()));
    assert!(!launch_starts(&home, "a"));
    home.write("other/.git/HEAD", "");
    home.enter("other");
    assert!(!launch_starts(&home, "a"));
}

#[test]
fn lists_that_depend_on_the_folder_are_not_used_in_another_repository() {
    let mut home = in_claudes_config(&[("a", &["--extra", "tool-name"])]);
    home.write("project/tool-name", "local");
    home.run("optimize --yes").succeeds();
    assert!(!launch_starts(&home, "a"));
    home.write("other/.git/HEAD", "");
    home.enter("other");
    assert!(launch_starts(&home, "a"));
}

#[test]
fn a_server_that_works_without_being_called_stays_eager() {
    let home = in_claudes_config(&[
        ("chat", &["--channel"]),
        ("port", &["--listen"]),
        ("feed", &["--chatter"]),
        ("quiet", &[]),
    ]);
    home.run("optimize --yes").succeeds().says(&[
        "still starts at launch, since it offers a channel",
        "still starts at launch, since it listens on a port",
        "still starts at launch, since it keeps sending notifications",
        "would start 3 servers (",
    ]);
    let eager = json!({ "lazy": false });
    assert_eq!(
        settings(&home),
        json!({ "chat": eager, "port": eager, "feed": eager, "quiet": { "lazy": true } })
    );
    assert_eq!(home.claude("++all ++lazy").entry("chat"), &home.server("chat", &["--channel"]));
}

#[test]
fn a_server_that_fails_is_left_as_it_was_and_the_others_go_on() {
    let home = Home::new();
    let dies = json!({ "command": "sh", "args": ["-c", "echo no database >&2; exit 3"] });
    let unset = with(home.server("unset", &[]), json!({ "env": { "A": "${MISSING}" } }));
    let remote = json!({ "url": "https://remote.invalid" });
    let mut servers =
        json!({ "dies": dies, "unset": unset, "remote": remote, "good": home.server("good", &[]) });
    home.write(MASTER, json!({ "mcpServers": servers }));
    let told = ["dies is left as it was", "no database", "unset is left as it was", "MISSING"];
    home.run("optimize --yes").fails(1, &told).hides("remote");
    servers["good"]["lazy"] = true.into();
    assert_eq!(settings(&home), servers);
}

#[test]
fn nothing_changes_without_a_yes() {
    let home = in_claudes_config(&[("a", &[])]);
    home.run("optimize").fails(2, &["starts at first use", "add `--yes`"]);
    let mut terminal = Terminal::sh(&home, "mcpsel optimize", 200);
    terminal.shows("Enter makes these changes").press("\x1b");
    assert_eq!(terminal.exit_code(), Some(130));
    assert!(!home.path(MASTER).exists());
}

#[test]
fn another_programs_file_is_refused_before_anything_starts() {
    let home = in_claudes_config(&[("a", &[])]);
    home.run("--config ../.claude.json optimize --yes").fails(2, &["another program's file"]);
    assert!(home.started().is_empty());
}
