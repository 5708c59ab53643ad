//! The record of a session, and the run files that it keeps alive.

use std::process::{Child, Stdio};
use std::time::SystemTime;

use serde_json::json;

use crate::harness::{Home, MCPSEL, eventually};

/// The stub agent, which runs until its stdin ends.
fn open_session(home: &Home, line: &[&str]) -> Child {
    let mut command = home.command(MCPSEL);
    let child = command
        .args(["run", "claude"])
        .args(line)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| {
        Some(()).filter(|()| !files_with(home, "\"mcpServers\"").is_empty()).ok_or_else(String::new)
    });
    child
}

fn files_with(home: &Home, text: &str) -> Vec<std::path::PathBuf> {
    let has_it = |file: &_| std::fs::read_to_string(file).is_ok_and(|contents| contents.contains(text));
    home.own_files().into_iter().filter(has_it).collect()
}

fn set_token(home: &Home, token: &str) {
    home.servers(json!({ "a": { "command": "cat", "env": { "TOKEN": token } } }));
}

#[test]
fn a_launch_after_an_edit_removes_the_old_token_unless_a_session_uses_it() {
    let home = Home::new();
    set_token(&home, "OLD-TOKEN");
    let mut session = open_session(&home, &["+a"]);
    let old_file = files_with(&home, "OLD-TOKEN").remove(0);
    std::fs::File::open(&old_file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    set_token(&home, "NEW-TOKEN");
    home.claude("+a");
    assert!(old_file.exists());

    assert!(session.wait().unwrap().success());
    set_token(&home, "NEWEST-TOKEN");
    home.run("run claude +a").succeeds();
    assert_eq!((files_with(&home, "OLD-TOKEN").len(), files_with(&home, "NEW-TOKEN").len()), (0, 0));
}

#[test]
fn an_edit_removes_the_old_token_from_the_cache() {
    for edit in ["doctor --fix", "add a --force -- cat", "remove a"] {
        let home = Home::new();
        set_token(&home, "OLD-TOKEN");
        home.claude("+a");
        home.claude("+a ++lazy");
        home.run(edit);
        assert!(
            files_with(&home, "OLD-TOKEN").iter().all(|file| !file.starts_with(home.path(".cache"))),
            "{edit}"
        );
    }
}

#[test]
fn a_record_is_private_has_no_value_or_prompt_and_goes_with_the_next_launch() {
    let mut home = Home::usual();
    home.set("V", "SECRET");
    let records = || files_with(&home, "\"runFiles\"");
    home.claude("");
    assert_eq!(records().len(), 0);
    home.claude("++all --model opus --append-system-prompt SECRET -p SECRET");
    let first = records().remove(0);
    let text = std::fs::read_to_string(&first).unwrap();
    assert!(!text.contains("SECRET") && text.contains(r#""flags":["--model","opus","-p"]"#), "{text}");
    assert_eq!((home.mode(&first), home.mode(first.parent().unwrap())), (0o600, 0o700));
    home.claude("+jira");
    assert_eq!((records().len(), first.exists()), (1, false));
}

#[test]
fn an_edit_keeps_the_files_that_hold_no_retired_token() {
    // Claude reads its file again for a background job, when the launch's own process is gone.
    let home = Home::new();
    let (plain, with_token) =
        (json!({ "command": "cat" }), json!({ "command": "cat", "env": { "TOKEN": "CURRENT" } }));
    home.servers(json!({ "plain": plain, "relayed": with_token, "direct": with_token }));
    for words in ["+plain", "+direct", "+relayed ++lazy"] {
        home.claude(words);
    }
    let run_files = || std::fs::read_dir(home.path(".cache/mcpsel/run")).unwrap().count();
    let before = run_files();
    home.run("add other -- cat").succeeds();
    assert_eq!((before, run_files()), (4, 4));
}
