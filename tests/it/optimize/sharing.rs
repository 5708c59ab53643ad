use serde_json::json;

use super::{MASTER, in_claudes_config, launch_starts, settings};
use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home};

#[test]
fn a_server_that_uses_the_project_is_shared_only_within_it() {
    let home = in_claudes_config(&[
        ("anywhere", &[]),
        ("dot", &["."]),
        ("file", &["notes.txt"]),
        ("paths", &["--extra", "../tool-name"]),
        ("unnamed", &[]),
    ]);
    home.write("project/notes.txt", "");
    home.write("tool-name", "read_path");
    home.run("optimize --yes --share anywhere --share dot --share file --share paths").succeeds();
    let shares =
        ["anywhere", "dot", "file", "paths", "unnamed"].map(|name| settings(&home)[name]["share"].take());
    assert_eq!(json!(shares), json!(["user", "project", "project", "project", null]));
    assert!(!launch_starts(&home, "anywhere") && !launch_starts(&home, "dot"));
}

#[test]
fn one_that_cannot_be_shared_is_left_as_it_was() {
    let mut home = Home::new();
    home.set("ACCOUNT", "me");
    home.write("needy", format!("#!/bin/sh\n: \"${{ACCOUNT:?}}\"\nexec '{}'\n", *FIXTURE));
    home.set_mode("needy", 0o755);
    let servers =
        json!({ "needy": { "command": home.path("needy") }, "chat": home.server("chat", &["--channel"]) });
    home.write(MASTER, json!({ "mcpServers": servers }));
    home.run("optimize --yes --share needy --share chat").fails(1, &["`passEnv`", "and it offers a channel"]);
    assert_eq!(settings(&home), servers);
    home.run("optimize --yes --share neddy").fails(2, &["did you mean `needy`?"]);
}

#[test]
fn the_one_question_offers_no_browser_and_shares_what_is_ticked() {
    let browser: &[&str] = &["--extra", "../tool-name"];
    let home = in_claudes_config(&[("web", browser), ("chat", &["--channel"]), ("a", &[]), ("b", &[])]);
    home.write("tool-name", "browser_click");
    let mut terminal = Terminal::sh(&home, "mcpsel optimize", 200);
    terminal.shows("[ ] a: shared by all sessions").shows("[ ] b: shared by all sessions");
    assert_eq!(terminal.screen().matches("[ ]").count(), 2);
    terminal.press(" ").shows("[x] a").press("\r");
    assert_eq!(terminal.exit_code(), Some(0));
    let lazy = json!({ "lazy": true });
    let shared = json!({ "lazy": true, "share": "user" });
    assert_eq!(settings(&home), json!({ "web": lazy, "chat": { "lazy": false }, "a": shared, "b": lazy }));
}
