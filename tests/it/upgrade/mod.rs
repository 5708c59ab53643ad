//! What earlier builds stored opens whole. README.md in this folder says how their files were made.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::mcp::Mcp;
use crate::harness::{FIXTURE, Home, MCPSEL, Ran, with};
use crate::hub::rig::{Hub, Running};
use crate::listen::Listening;
use crate::listen::client::Client;
use crate::pin::packages::with_programs;
use crate::remote::provider::{self, Guarded};

const FFC4CCE: &str = include_str!("ffc4cce.txt");
const V78B42F8: &str = include_str!("78b42f8.txt");
const BUILDS: [&str; 2] = [FFC4CCE, V78B42F8];

/// For the tests that do not connect to the remote server.
const NO_PROVIDER: &str = "http://127.0.0.1:1";

fn unpack(home: &Home, archive: &str, provider: &str) {
    let mut text = archive.replace("<home>", home.root.to_str().unwrap()).replace("<provider>", provider);
    let digests = text.split_once("\n-- ").unwrap().0.to_owned();
    for line in digests.lines() {
        let [name, digits, source] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let digest = format!("{:x}", Sha256::digest(source.replace(r"\n", "\n")));
        text = text.replace(name, &digest[..digits.parse().unwrap()]);
    }
    for file in text.strip_suffix('\n').unwrap().split("\n-- ").skip(1) {
        let (heading, content) = file.split_once(" --\n").unwrap();
        match heading.split_once(' ').unwrap() {
            (path, "link") => home.link(path, content),
            (path, mode) => {
                home.write(path, content);
                home.set_mode(path, u32::from_str_radix(mode, 8).unwrap());
            }
        }
    }
    home.link("bin/fixture", &*FIXTURE);
}

fn home_of(archive: &str) -> Home {
    let home = Home::new();
    unpack(&home, archive, NO_PROVIDER);
    home
}

#[test]
fn the_master_file_gives_a_server_its_secret() {
    for home in BUILDS.map(home_of) {
        assert_eq!(home.claude("+work").servers(), "jira slack");
        assert_eq!(home.run("list jira --json").succeeds().json()["description"], "Tickets");
        let entry = home.claude("+jira").entry("jira").clone();
        std::fs::remove_file(home.path("bin/fixture")).unwrap();
        home.link("bin/fixture", "/usr/bin/env");
        let given = entry["env"].as_object().into_iter().flatten();
        let mut server = home.command_of(&entry);
        server.envs(given.map(|(name, value)| (name, value.as_str().unwrap())));
        Ran::of(&mut server, "").succeeds().says(&["JIRA_TOKEN=jira-4f9a8b7c6d5e4f3a2b1c\n"]);
    }
}

#[test]
fn the_last_selection_and_the_projects_default_apply() {
    for home in BUILDS.map(home_of) {
        assert_eq!(home.claude("++last").servers(), "slack lint");
        assert_eq!(home.claude("").servers(), "jira slack");
    }
}

/// 6567370 kept these records where 78b42f8 did, and had no journal of conversations.
#[test]
fn each_form_of_a_last_selection_from_6567370_opens_whole() {
    let home = home_of(V78B42F8);
    let projects = home.path(".local/state/mcpsel/projects");
    let record = projects.read_dir().unwrap().next().unwrap().unwrap().path().join("last-script-claude.json");
    for (words, servers) in [
        ("++none", ""),
        ("+db@team +lint@project +jira", "db lint jira"),
        ("++lazy +jira +-jira:echo", "jira"),
        ("+jira:echo", "jira"),
        ("++own +-lint +slack", "slack"),
    ] {
        let stored = json!({ "project": home.cwd, "selectors": Vec::from_iter(words.split(' ')) });
        let typed = home.claude(&format!("{words} --resume"));
        assert_eq!(typed.servers(), servers);
        // The agent's picker takes the last selection by itself.
        for line in ["++last --resume", "--resume"] {
            std::fs::remove_dir_all(home.path(".local/state/mcpsel/launches")).unwrap();
            std::fs::write(&record, format!("{stored:#}")).unwrap();
            assert_eq!(home.claude(line).args(), typed.args(), "{words}: {line}");
        }
    }
}

#[test]
fn the_defaults_of_a_folder_and_of_all_projects_apply() {
    let mut home = home_of(V78B42F8);
    for (folder, servers) in [("project/docs", "slack"), ("elsewhere", "jira")] {
        home.enter(folder);
        assert_eq!(home.claude("").servers(), servers);
    }
}

#[test]
fn an_approval_holds_until_its_definition_changes() {
    for home in BUILDS.map(home_of) {
        assert_eq!(home.claude("+lint").servers(), "lint");
        home.write("project/.mcp.json", home.read("project/.mcp.json").replace("--tag", "--log"));
        home.refuses("+lint", &["mcpsel trust"]);
    }
}

#[test]
fn the_teams_file_and_its_approvals_hold() {
    assert_eq!(home_of(V78B42F8).claude("+crew").servers(), "db jira");
}

#[test]
fn the_original_of_an_imported_server_stays_hidden_after_an_edit() {
    let home = home_of(V78B42F8);
    home.run("add slack --force -- fixture").succeeds();
    let is_cursors = |server: &&Value| server["source"] == "cursor";
    assert_eq!(home.listed("").iter().find(is_cursors), None);
    std::fs::remove_file(home.path(".local/state/mcpsel/imported.json")).unwrap();
    assert_eq!(home.listed("").iter().filter(is_cursors).count(), 1);
}

#[test]
fn a_login_is_refreshed_and_used() {
    for archive in BUILDS {
        let (server, home) =
            (Guarded::new(provider::State { issued: 1, ..provider::State::default() }), Home::new());
        server.state().resource = format!("{}/mcp", server.web.url);
        unpack(&home, archive, &server.web.url);
        assert_eq!(home.run(r#"call remote echo '{"text": "in"}'"#).succeeds().stdout, "in\n");
        assert_eq!(server.state().issued, 2);
    }
}

#[test]
fn a_client_keeps_its_token() {
    for home in BUILDS.map(home_of) {
        let token = home.read(".local/state/mcpsel/token");
        let server = Listening::start(&home, &["+jira"]);
        let hello = crate::listen::client::initialize(&json!({}));
        assert_eq!(Client::new(&server.address, token.trim(), "/mcp").post(&hello).outcome(), (200, None));
    }
}

#[test]
fn the_log_has_its_calls() {
    for home in BUILDS.map(home_of) {
        let stored: Value = serde_json::from_str(&home.read(".local/state/mcpsel/log/calls.jsonl")).unwrap();
        let shown = home.run("log --json").succeeds().json()["calls"].take();
        assert_eq!(shown, json!([with(json!({ "session": null }), stored)]));
    }
}

#[test]
fn a_recording_has_its_arguments_and_its_result() {
    let log = home_of(V78B42F8).run("log --recorded --json").succeeds().json();
    assert_eq!(log["calls"][0]["arguments"], json!({ "text": "hello", "stderr": "a warning" }));
    assert_eq!(log["calls"][0]["result"], json!({ "content": [{ "type": "text", "text": "hello" }] }));
}

#[test]
fn a_pin_starts_without_the_registry() {
    with_programs(&["node", "npm", "npx"], |home| {
        unpack(&home, V78B42F8, NO_PROVIDER);
        home.write(".npmrc", format!("registry={NO_PROVIDER}\n"));
        assert_eq!(home.run("pin tool").succeeds().stdout, "✓  tool: already pinned at 1.0.0\n");
        let mut tool = Mcp::launched(&home, "+tool", "tool").opened();
        assert_eq!(tool.names("tools"), ["tag_pinned_end", "spare_pinned_end"]);
    });
}

#[test]
fn a_machine_joins_its_hub_with_the_invite_that_it_has() {
    let home = home_of(V78B42F8);
    let known = home.run("hub list --json").succeeds().json();
    assert_eq!(known["machines"][0]["servers"], json!(["slack"]));
    let hub = Hub::start(home.into(), "0", "0", &["--flat", "++none"]);
    let invite = ".local/state/mcpsel/hub/invite.json";
    hub.home.write(invite, hub.home.read(invite).replace("<tunnel>", &hub.tunnel));
    let mut machine = Running::start(hub.home.command(MCPSEL).args(["hub", "join", "+jira"]));
    machine.says("as `laptop`");
    let mut jira = hub.client("/mcp/jira@laptop").opened();
    assert_eq!(jira.text("echo", json!({ "text": "through" })), "through");
}

#[test]
fn geminis_set_up_takes_a_selection_and_can_be_undone() {
    let home = home_of(V78B42F8);
    home.link("bin/gemini", &*FIXTURE);
    home.run("setup gemini").succeeds().says(&["Gemini is set up already"]);
    home.run("run gemini +slack").succeeds();
    let variables = home.call().0["env"].take();
    let has_stored_prefix = |name: &String| name.starts_with("MCPSEL_87B084A4A0EA3DE3_");
    assert!(variables.as_object().unwrap().keys().any(has_stored_prefix), "{variables}");
    home.run("setup gemini --undo --yes").succeeds();
    assert_eq!(home.read(".gemini/settings.json"), "{\n  // mine\n  \"ui\": { \"theme\": \"Default\" }\n}\n");
}

/// An agent that was launched before an upgrade starts its servers again with the new mcpsel.
#[test]
fn a_run_file_starts_its_server_with_its_clients_variables() {
    let home = Home::new();
    let process = json!({
        "env": { "TOKEN": [{ "var": { "name": "REFERRED", "default": null } }] },
        "passEnv": [], "cwd": [{ "text": "/" }], "envFile": null,
    });
    let args = json!([[{ "text": "-c" }], [{ "text": "echo $GIVEN $TOKEN" }]]);
    let mut options = json!({
        "description": null, "disabled": false, "filter": { "include": null, "exclude": [] }, "lazy": null,
        "share": null, "idleTtlMs": null, "startTimeoutMs": 5000, "callTimeoutMs": null,
    });
    options["supplied"] = json!({
        "references": { "REFERRED": "token" }, "environment": { "GIVEN": "given" }, "inherited": [], "commands": {},
    });
    let transport =
        json!({ "stdio": { "command": [{ "text": "/bin/sh" }], "args": args, "process": process } });
    let snapshot = json!({
        "name": "old", "server": { "transport": transport, "options": options }, "key": "6c8eacf66cbf5f79",
        "project": home.root, "withheld": [], "folded": false, "agent": "claude",
    });
    let file = home.write("run.json", snapshot);
    assert_eq!(home.run(&format!("shim {}", file.display())).succeeds().stdout, "given token\n");
}
