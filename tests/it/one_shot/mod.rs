//! Runs such as `claude -p`, in which each server that was named is required.

mod ending;
mod real_agents;
mod remote;

use serde_json::{Value, json};

use crate::harness::{FIXTURE, Home, Ran, with};

/// A server that says its token and ends at once.
fn crashing() -> Value {
    json!({ "command": "sh", "args": ["-c", "echo no database for $TOKEN >&2; exit 3"], "env": { "TOKEN": "SECRET-5f3a9c1b" } })
}

/// The servers that `++dry` calls required, with spaces between them.
fn required(home: &Home, line: &str) -> String {
    let ran = home.run(&format!("run {line} ++dry")).succeeds();
    let rows = ran.stdout.lines().skip_while(|line| !line.starts_with("SERVER"));
    Vec::from_iter(rows.filter(|row| row.contains("required")).filter_map(|row| row.split(' ').next()))
        .join(" ")
}

#[test]
fn only_a_server_that_was_named_and_starts_at_once_is_required() {
    let home = Home::new();
    let server = json!({ "command": "cat" });
    let lazy = with(server.clone(), json!({ "lazy": true }));
    let groups = json!({ "team": ["a", "b?", "lazy"], "every": ["+all"] });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "a": server, "b": server, "lazy": lazy }, "groups": groups }),
    );
    for (words, expected) in [
        ("+a +b", "a b"),
        ("+team", "a"),
        ("+team +b", "a b"),
        ("+team?", ""),
        ("++all", ""),
        ("+every", ""),
        ("++all +b", "b"),
        ("+a ++more", "a"),
        ("+a ++lazy", ""),
    ] {
        assert_eq!(required(&home, &format!("claude {words} -p hi")), expected, "{words}");
        home.claude(words);
        assert_eq!(required(&home, "claude ++last -p hi"), expected, "`++last` after {words}");
    }
}

#[test]
fn each_agent_has_its_own_words_for_such_a_run() {
    let home = Home::with_servers(json!({ "a": { "command": "cat" } }));
    for (agent, one_shot, others) in [
        (
            "claude",
            &["-p", "hi --print", "-cp hi"][..],
            &["hi", "-p --input-format stream-json", "-p --help"][..],
        ),
        ("codex", &["exec hi", "e hi", "exec resume --last", "review"], &["hi", "resume", "-p exec"]),
        ("copilot", &["-p hi", "--prompt=hi"], &["-i hi", "--acp"]),
        ("opencode", &["run hi"], &["--prompt hi", "acp", "serve"]),
        ("kilo", &["run hi"], &["--prompt hi", "acp"]),
        ("qwen", &["hi", "-p hi"], &["-i hi", "--acp", "-p hi --input-format stream-json"]),
        ("pi", &["-p hi", "--mode json hi"], &["hi", "--mode rpc"]),
    ] {
        for (lines, expected) in [(one_shot, "a"), (others, "")] {
            for line in lines {
                assert_eq!(required(&home, &format!("{agent} +a {line}")), expected, "{agent} {line}");
            }
        }
    }
}

#[test]
fn where_a_policy_allows_only_the_real_command_the_agent_runs_it() {
    let entry = json!({ "command": "cat", "args": ["-u"] });
    let home = Home::with_servers(json!({ "a": entry }));
    home.write(".claude/settings.json", json!({ "allowedMcpServers": [{ "serverCommand": ["cat", "-u"] }] }));
    assert_eq!(home.run("run claude +a -p hi").succeeds().stderr, "");
    assert_eq!(home.call().entry("a"), &entry);
}

#[test]
fn codex_is_told_itself_and_keeps_the_real_command() {
    let home = Home::with_servers(json!({ "a": { "command": "cat" } }));
    home.link("bin/codex", &*FIXTURE);
    home.run("run codex +a exec hi").succeeds();
    let table: toml::Value = toml::from_str(&home.call().args()[1]).unwrap();
    let entry = &table["mcp_servers"]["a"];
    assert_eq!((entry["command"].as_str(), entry["required"].as_bool()), (Some("cat"), Some(true)));
}

#[test]
fn a_resumed_conversation_requires_what_it_named() {
    let home = Home::usual();
    for (words, expected) in [("+jira +slack?", "jira"), ("++all", "")] {
        let id = home.claude(words).flag("--session-id").unwrap();
        assert_eq!(required(&home, &format!("claude -r {id} -p hi")), expected, "{words}");
    }
}

#[test]
fn a_hosts_program_requires_the_default_only_outside_a_session() {
    let home = Home::with_servers(json!({ "a": { "command": "cat" } }));
    home.run("use +a").succeeds();
    let programs = home.run("setup editors --json").succeeds().json();
    let is_checked = |args: &[&str]| {
        Ran::of(home.command(programs["programs"]["claude"].as_str().unwrap()).args(args), "").succeeds();
        home.call().entry("a")["command"] != "cat"
    };
    assert!(is_checked(&["-p", "hi"]));
    assert!(!is_checked(&["-p", "--input-format", "stream-json"]));
}

#[test]
fn the_agents_own_entry_stays_if_ours_would_lack_one_of_its_keys() {
    let entry = json!({ "command": "cat" });
    let home = Home::with_servers(json!({ "a": entry }));
    home.write(
        ".qwen/settings.json",
        json!({ "mcpServers": { "a": with(entry, json!({ "trust": true })) } }),
    );
    assert_eq!([required(&home, "qwen +a hi"), required(&home, "qwen +a@qwen hi")], ["", "a"]);
}
