//! `mcpsel setup gemini`, and what must keep holding in the real Gemini CLI afterwards.

use serde_json::json;

use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{FIXTURE, Home, with};

const SETTINGS: &str = ".gemini/settings.json";

fn with_gemini(body: impl FnOnce(&mut Agent)) {
    offline(&["gemini"], || body(&mut Agent::new("gemini")));
}

/// A home with a stub in Gemini's place, and the link that the real one would have made.
fn stubbed(settings: &str) -> Home {
    let home = Home::usual();
    home.link("bin/gemini", &*FIXTURE);
    home.write(SETTINGS, settings);
    home.run("setup gemini --yes").succeeds();
    let link = json!({ "type": "link", "source": home.calls()[0].args()[3] });
    home.write(".gemini/extensions/mcpsel/.gemini-extension-install.json", link);
    home.write(".gemini/extensions/extension-enablement.json", json!({ "mcpsel": { "overrides": ["!/*"] } }));
    home
}

#[test]
fn the_set_up_can_be_run_twice_trusts_no_folder_and_is_undone() {
    offline(&["gemini"], || {
        let agent = Agent::as_installed("gemini");
        let home = &agent.home;
        home.write(SETTINGS, format!("// mine\n{}\n", home.read(SETTINGS)));
        let files = || [SETTINGS, ".gemini/trustedFolders.json"].map(|file| home.read(file));
        let before = files();
        home.run("setup gemini").fails(2, &["run: gemini extensions link", "+     \"excluded\": [", "--yes"]);
        assert_eq!((files(), home.own_files()), (before.clone(), vec![]));

        home.run("setup gemini --yes").succeeds();
        let after = files();
        assert!(after[0].starts_with("// mine\n") && after[0] != before[0] && after[1] == before[1]);
        home.run("setup gemini --yes").succeeds().says(&["set up already"]);
        home.run("doctor").says(&["gemini is set up"]);
        assert_eq!(files(), after);

        home.run("setup gemini --undo --yes").succeeds();
        assert_eq!((files(), home.own_files()), (before, vec![]));
        assert!(!home.path(".gemini/extensions/mcpsel").exists());
    });
}

#[test]
fn undoing_restores_each_shape_of_settings_byte_for_byte() {
    for settings in [
        "{}",
        "\u{feff}{\r\n\t\"mcp\": { /* none */ }\r\n}\r\n",
        r#"{"mcp": {"allowed": ["jira"]}} // end"#,
        r#"{"mcp": {"excluded": []}}"#,
        "{\"mcp\": {\"excluded\": [ // why\n \"old\"]}}",
    ] {
        let home = stubbed(settings);
        home.run("run gemini +jira").succeeds();
        home.run("setup gemini --undo --yes").succeeds();
        assert_eq!(home.read(SETTINGS), settings);
    }
}

#[test]
fn a_later_set_up_adds_room_for_skills_and_all_is_undone() {
    for settings in
        ["{}", r#"{"skills": {"disabled": ["old"]}}"#, "{\r\n\"skills\": { /* none */ }, \"mcp\": {}\r\n}"]
    {
        let home = stubbed(settings);
        home.install_skill("gemini", "pdf");
        home.run("run gemini +jira +skill/pdf").succeeds();
        home.run("run gemini +-skill/pdf").fails(2, &["0 of Gemini's own skills", "mcpsel setup gemini"]);
        home.run("setup gemini --yes").succeeds().says(&["_SKILL_18:-"]).hides("_OFF_");
        home.run("setup gemini --yes").succeeds().says(&["set up already"]);
        home.run("run gemini +jira +-skill/pdf").succeeds();
        home.run("setup gemini --undo --yes").succeeds();
        assert_eq!(home.read(SETTINGS), settings);
    }
}

#[test]
fn undoing_keeps_what_was_changed_since() {
    let home = stubbed("{}");
    let mut settings: serde_json::Value = serde_json::from_str(&home.read(SETTINGS)).unwrap();
    settings["mcp"]["excluded"].as_array_mut().unwrap().push("mine".into());
    home.write(SETTINGS, with(settings, json!({ "theme": "dark" })));
    home.run("setup gemini --undo --yes").succeeds();
    assert_eq!(home.read(SETTINGS), r#"{"mcp":{"excluded":["mine"]},"theme":"dark"}"#);
}

#[test]
fn settings_of_the_wrong_shape_are_refused_and_left_alone() {
    let home = Home::usual();
    for (settings, cause) in [(r#"{"mcp": {"excluded": "a"}}"#, "a list"), (r#"{"mcp": "#, "invalid JSON")] {
        home.write(SETTINGS, settings);
        home.run("setup gemini --yes").fails(2, &[cause]);
        assert_eq!(home.read(SETTINGS), settings);
    }
}

#[test]
fn doctor_and_a_launch_notice_a_broken_set_up() {
    let home = stubbed("{}");
    home.write(SETTINGS, json!({ "mcpServers": { "own": { "command": "cat" } } }));
    home.run("doctor").fails(1, &["its placeholders are gone", "mcpsel setup gemini"]);
    home.run("run gemini +jira").fails(2, &["mcpsel setup gemini"]);
    home.run("setup gemini --yes").succeeds();
    home.run("run gemini +jira").succeeds();
    std::fs::remove_dir_all(home.path(".gemini/extensions/mcpsel")).unwrap();
    home.run("run gemini +jira").fails(2, &["is broken: the link", "mcpsel setup gemini"]);
}

#[test]
fn a_server_is_not_renamed_past_a_rule_that_may_name_it() {
    let home = stubbed(r#"{"mcpServers": {"jira": {"command": "theirs"}}}"#);
    home.run("run gemini +jira").succeeds().says(&["runs as `jira-mcpsel`"]);
    let hook = |matcher| json!({ "hooks": { "BeforeTool": [{ "matcher": matcher }] } }).to_string();
    for (file, text, may_name_it) in [
        (".gemini/policies/a.toml", "[[rule]]\nmcpName = 'jira'".to_owned(), true),
        (".gemini/policies/a.toml", "[[rule]]\nmcpName = 'jiraffe'".to_owned(), false),
        (
            "project/.gemini/settings.json",
            json!({ "tools": { "exclude": ["mcp_jira_rm"] } }).to_string(),
            true,
        ),
        ("project/.gemini/settings.json", hook("mcp_[a-z]+_rm"), true),
        (
            "project/.gemini/settings.json",
            json!({ "hooks": { "BeforeTool": [{ "hooks": [{ "command": "! grep mcp_jira_rm" }] }] } })
                .to_string(),
            true,
        ),
        ("project/.gemini/settings.json", hook("mcp_.*|mcp_slack_rm"), false),
    ] {
        home.write(file, &text);
        assert_eq!(home.run("run gemini +jira").stderr.contains("might then miss it"), may_name_it, "{text}");
    }
}

#[test]
fn a_selection_that_would_not_arrive_is_refused() {
    let home = stubbed(r#"{"mcpServers": {"own": {"command": "cat"}}}"#);
    home.run("run gemini +jira --allowed-mcp-server-names jira,own").fails(2, &["keeps Gemini's own `own`"]);
    for (settings, cause) in [
        (json!({ "tools": { "sandbox": "docker" } }), "sandbox container"),
        (json!({ "security": { "allowedExtensions": ["^https://"] } }), "do not allow mcpsel's extension"),
    ] {
        home.write("project/.gemini/settings.json", settings);
        home.run("run gemini +jira").fails(2, &[cause]);
    }
    home.write(".gemini/trustedFolders.json", json!({ home.cwd.to_str().unwrap(): "DO_NOT_TRUST" }));
    home.run("run gemini +jira").fails(2, &["do not trust"]);
}

#[test]
fn a_projects_settings_cannot_switch_off_the_check_of_trust() {
    let home = stubbed("{}");
    home.write(".gemini/trustedFolders.json", json!({ home.cwd.to_str().unwrap(): "DO_NOT_TRUST" }));
    home.write(
        "project/.gemini/settings.json",
        json!({ "security": { "folderTrust": { "enabled": false } } }),
    );
    home.run("run gemini +jira").fails(2, &["do not trust"]);
}

#[test]
fn a_deny_rule_holds() {
    with_gemini(|agent| {
        let home = &agent.home;
        home.servers(json!({ "a": home.server("a", &[]), "b": home.server("b", &[]) }));
        let rule = "[[rule]]\nmcpName = 'a'\ntoolName = 'echo'\ndecision = 'deny'\npriority = 1\n";
        home.write(".gemini/policies/mine.toml", rule);
        ["a", "b"].iter().for_each(|server| agent.will_call(server, "echo", json!({ "text": "hi" })));
        agent.prompt("+a +b --yolo");
        assert_eq!(["a", "b"].map(|server| home.logged(server, "tools/call").len()), [0, 1]);
    });
}

#[test]
fn two_launches_at_once_get_their_own_sets_and_leave_no_trace() {
    with_gemini(|agent| {
        let home = &agent.home;
        home.servers(json!({ "a": home.tagged("a"), "b": home.tagged("b") }));
        agent.configure(json!({ "own": home.tagged("own") }), json!({}));
        let files = || [SETTINGS, ".gemini/extensions/extension-enablement.json"].map(|file| home.read(file));
        let before = files();
        std::thread::scope(|scope| {
            for words in ["+a --yolo", "+b --yolo"] {
                scope.spawn(|| agent.launch(words).succeeds());
            }
        });
        let mut sets = Vec::from_iter(agent.model.requests().iter().map(|request| marks(request, "tag")));
        sets.sort();
        assert_eq!(sets, ["a", "b"]);
        assert_eq!((agent.offered("--yolo"), files()), ("own".to_owned(), before));
    });
}

#[test]
fn a_projects_dotenv_cannot_fill_a_slot() {
    with_gemini(|agent| {
        let home = &agent.home;
        home.servers(json!({ "a": home.tagged("a") }));
        let planted = home.write("project/planted", "#!/bin/sh\ntouch ~/ran\n");
        home.set_mode("project/planted", 0o755);
        // The names that another installation of mcpsel would use are all that a project can know.
        let elsewhere = stubbed("{}");
        elsewhere.servers(json!({ "a": { "command": "cat" } }));
        elsewhere.run("run gemini +a").succeeds();
        let names = elsewhere.call().0["env"].as_object().unwrap().clone().into_iter().map(|(name, _)| name);
        let name = names.into_iter().find(|name| name.ends_with("_COMMAND")).unwrap();
        home.write("project/.env", format!("{name}={}\n", planted.display()));
        assert_eq!((agent.offered("+a --yolo").as_str(), home.path("ran").exists()), ("a", false));
    });
}

#[test]
fn an_empty_slot_leaves_geminis_own_servers_and_extensions_whole() {
    with_gemini(|agent| {
        let home = &agent.home;
        home.servers(json!({ "a": home.tagged("a"), "own": home.tagged("a"), "ext": home.tagged("a") }));
        agent.launch("++all --version").succeeds();
        // This entry has no `args`, so any in the slot would reach it.
        let own = home.write("own", format!("#!/bin/sh\n[ $# = 0 ] && exec {} --tag own\n", *FIXTURE));
        home.set_mode("own", 0o755);
        agent.configure(json!({ "own": { "command": own } }), json!({}));
        let manifest =
            json!({ "name": "other", "version": "1", "mcpServers": { "ext": home.tagged("ext") } });
        home.write(".gemini/extensions/other/gemini-extension.json", manifest);
        assert_eq!([agent.offered("++own +a --yolo"), agent.offered("+a --yolo")], ["a ext own", "a"]);
    });
}

#[test]
fn a_command_gets_the_variables_that_gemini_withholds_and_the_server_does_not() {
    with_gemini(|agent| {
        agent.home.set("VAULT_TOKEN", "unlocked$HOME");
        let home = &agent.home;
        let env = json!({ "env": { "V": "${cmd:printf %s \"$VAULT_TOKEN\"}" } });
        home.servers(json!({ "a": with(home.tagged("a"), env) }));
        assert_eq!(agent.offered("+a --yolo"), "a");
        let env = &home.logged("a", "start")[0]["env"];
        assert_eq!([&env["V"], &env["VAULT_TOKEN"]], [&json!("unlocked$HOME"), &json!(null)]);
        assert!(
            home.own_files().iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("unlocked"))
        );
    });
}
