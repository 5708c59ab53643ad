//! Sessions share a process only if each gets from it what it would get from its own.

use serde_json::{Value, json};

use super::{enter_new_worktree, pid, relay, session, shared};
use crate::harness::mcp::Mcp;
use crate::harness::{FIXTURE, Home, with};

fn last_start(home: &Home) -> Value {
    home.logged("a", "start").pop().unwrap()
}

fn script(home: &Home, path: &str, text: &str) {
    home.write(path, text);
    home.set_mode(path, 0o755);
}

#[test]
fn sessions_whose_paths_find_different_programs_each_get_their_own() {
    for entry in [
        json!({ "command": "tool" }),
        json!({ "command": "sh", "args": ["-c", "cd && tool"] }),
        json!({ "command": "script" }),
    ] {
        let mut home = Home::with_servers(json!({ "a": with(entry.clone(), json!({ "share": "user" })) }));
        script(&home, "bin/script", "#!/usr/bin/env tool\n");
        for version in ["one", "two"] {
            let text = format!("#!/bin/sh\necho {version} >> ~/ran\nexec '{}'\n", *FIXTURE);
            script(&home, &format!("{version}/tool"), &text);
        }
        // A version manager gives each shell a link of its own to the same folder.
        home.link("link", home.path("one"));
        let path = home.env["PATH"].clone();
        let mut sessions = ["one", "two", "link"].map(|folder| {
            home.set("PATH", format!("{}:{path}", home.path(folder).display()));
            let mut mcp = session(&home);
            pid(&mut mcp);
            mcp
        });
        let [one, two, linked] = sessions.each_mut().map(pid);
        assert!(one == linked && one != two, "{entry}: {one} {two} {linked}");
        assert_eq!(home.read("ran"), "one\ntwo\n", "{entry}");
    }
}

#[test]
fn a_worktree_that_was_removed_and_added_again_gets_a_new_process() {
    let mut home = shared("project", json!({}));
    enter_new_worktree(&mut home, "feature");
    let mut old = session(&home);
    let in_deleted_folder = pid(&mut old);
    std::fs::remove_dir_all(home.path("feature")).unwrap();
    enter_new_worktree(&mut home, "feature");
    assert_ne!(pid(&mut session(&home)), in_deleted_folder);
    assert_eq!(pid(&mut old), in_deleted_folder);
}

#[test]
fn a_projects_server_is_told_claudes_project_folder() {
    let mut home = shared("project", json!({}));
    home.set("CLAUDE_PROJECT_DIR", home.path("project"));
    pid(&mut session(&home));
    assert_eq!(last_start(&home)["env"]["CLAUDE_PROJECT_DIR"], json!(home.path("project")));
}

#[test]
fn an_inherited_variable_arrives_and_keeps_sessions_that_differ_in_it_apart() {
    for name in ["DOCKER_HOST", "DOCKER_CONTEXT", "HTTPS_PROXY"] {
        let mut home = shared("user", json!({}));
        let _sessions = ["first", "second"].map(|value| {
            home.set(name, value);
            let mut mcp = session(&home);
            pid(&mut mcp);
            assert_eq!(last_start(&home)["env"][name], value, "{name}");
            mcp
        });
    }
}

#[test]
fn a_variable_that_the_arguments_name_arrives() {
    let mut home = Home::new();
    let server = home.server("a", &["run", "-e", "ONE", "--env=TWO", "-e", "SET=here", "echo $THREE"]);
    home.servers(json!({ "a": with(server, json!({ "share": "user" })) }));
    let names = ["ONE", "TWO", "THREE", "SET", "OTHER"];
    names.into_iter().for_each(|name| home.set(name, "x"));
    pid(&mut session(&home));
    assert_eq!(names.map(|name| last_start(&home)["env"][name] == "x"), [true, true, true, false, false]);
}

#[test]
fn each_client_gets_a_server_that_was_offered_what_it_offers() {
    for capability in ["elicitation", "sampling", "roots"] {
        let (offering, plain) = (json!({ capability: {} }), json!({}));
        for order in [[&offering, &plain], [&plain, &offering]] {
            let home = shared("project", json!({}));
            let _sessions = order.map(|offers| {
                let mut mcp = relay(&home).opened_with(offers);
                pid(&mut mcp);
                assert_eq!(&home.logged("a", "initialize").pop().unwrap()["params"]["capabilities"], offers);
                mcp
            });
        }
    }
}

#[test]
fn clients_that_spell_the_same_offer_differently_share() {
    let home = shared("user", json!({}));
    let offers = [json!({ "elicitation": {}, "roots": {} }), json!({ "elicitation": { "form": {} } })];
    let mut sessions = offers.map(|offers| relay(&home).opened_with(&offers));
    let [first, second] = sessions.each_mut().map(pid);
    assert_eq!(first, second);
}

#[test]
fn the_consoles_client_joins_the_process_that_an_agent_uses() {
    let home = shared("project", json!({}));
    let (mut agent, mut console) = (session(&home), Mcp::serve(&home, "--flat +a"));
    let agents = pid(&mut agent);
    let client = json!({ "name": "mcpsel", "version": env!("CARGO_PKG_VERSION") });
    console.request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
    );
    assert_eq!(pid(&mut console), agents);
}
