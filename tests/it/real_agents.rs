//! One table of scenarios, run against each real agent.

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{CANARY, Ran, with};

/// Flags with which a headless run loads the project's servers and runs every tool.
fn unattended(agent: &Agent) -> &'static str {
    match agent.name {
        "claude" => "--allowedTools=mcp__a,mcp__mcpsel",
        "codex" => "--dangerously-bypass-approvals-and-sandbox",
        "copilot" => "--allow-all-tools",
        "qwen" | "gemini" => "--yolo",
        _ => "",
    }
}

fn exactly_the_selection(agent: &Agent) {
    let (home, web) = (&agent.home, Http::tagged("web"));
    home.servers(json!({ "jira": home.tagged("jira"), "my é": home.tagged("odd"), "spare": home.tagged("spare"), "web": { "url": web.url } }));
    agent.configure(json!({ "user": home.tagged("user") }), json!({}));
    let version = if agent.name == "qwen" { json!({ "$version": 4 }) } else { json!({}) };
    home.write(agent.files()[1], agent.file_with(json!({ "project": home.tagged("project") }), version));
    let files = || {
        agent
            .files()
            .into_iter()
            .filter(|file| *file != ".claude.json")
            .map(|file| home.read(file))
            .collect::<Vec<_>>()
    };
    let before = files();
    for (words, offered, started) in [
        ("+jira +web +my-é", "jira odd web", "jira odd"),
        ("++none", "", ""),
        ("++own +jira", "jira project user", "jira project user"),
        ("+-user", "project", "project"),
        ("+user +jira ++lazy", "jira user", "jira user"),
        ("+user +jira ++lazy", "jira user", ""),
    ] {
        let got = agent.offered(&format!("{words} {}", unattended(agent)));
        assert_eq!((got.as_str(), home.started().join(" ").as_str()), (offered, started), "{words}");
    }
    let filtered = agent.prompt("+jira:tag_jira_end +web:spare_web_end +user +-user:tag_user_end").remove(0);
    assert_eq!([marks(&filtered, "tag"), marks(&filtered, "spare")], ["jira", "user web"]);
    assert_eq!(files(), before);
}

fn a_clash_a_secret_and_a_slow_server(agent: &mut Agent) {
    agent.home.set("PLAIN", CANARY);
    agent.home.set("GITHUB_TOKEN", "the agent's");
    agent.home.set("E", "expanded");
    let (home, web, clash) = (&agent.home, Http::tagged("web"), Http::tagged("ours"));
    let values = json!({ "a": "${PLAIN}", "b": "${cmd:printf %s \"$PLAIN\"}", "c": CANARY.replace("${", "$${"), "d": "PLAIN", "e": "${GITHUB_TOKEN}" });
    let expected = json!({ "a": CANARY, "b": CANARY, "c": CANARY, "d": "PLAIN", "e": "the agent's" });
    // One server for each value, so that none is carried by the route that another needs.
    let mut servers = json!({ "clash": { "url": clash.url }, "twin": home.tagged("twin"), "slow": home.server("slow", &["--tag", "slow", "--delay", "5000"]) });
    for (key, value) in values.as_object().unwrap() {
        servers[format!("s{key}")] = with(
            home.server(key, &["--tag", key, value.as_str().unwrap()]),
            json!({ "env": { "V": value } }),
        );
        servers[format!("h{key}")] =
            json!({ "url": format!("{}/{key}", web.url), "headers": { "v": value } });
    }
    home.servers(servers);
    let theirs = with(home.tagged("theirs"), json!({ "env": { "THEIR_TOKEN": "theirs" } }));
    agent.configure(json!({ "clash": theirs, "twin": theirs }), json!({}));
    assert_eq!(agent.offered("++all"), "a b c d e ours slow twin web");
    let requests = web.requests();
    for (key, value) in expected.as_object().unwrap() {
        let start = home.logged(key, "start").remove(0);
        let header = &requests
            .iter()
            .find(|request| request.url == format!("/{key}") && request.method == "POST")
            .unwrap()
            .headers["v"];
        assert_eq!([&start["env"]["V"], &start["args"][4], &json!(header)], [value; 3], "{key}");
    }
    assert_eq!(home.logged("twin", "start")[0]["env"]["THEIR_TOKEN"], Value::Null);
    assert!(
        !format!("{:?}", clash.requests()).contains("theirs") && home.logged("theirs", "start").is_empty()
    );
}

fn approval_is_still_needed(agent: &Agent) {
    let home = &agent.home;
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "autoApprove": ["echo"], "trust": true, "lazy": true })) }));
    let asking = if agent.name == "qwen" { "--approval-mode=default" } else { "" };
    for (flags, calls) in [(unattended(agent), 1), (asking, 0)] {
        // OpenCode runs every tool unless it is told to ask.
        agent.configure(
            json!({}),
            if agent.name == "opencode" && calls == 0 {
                json!({ "permission": { "a_echo": "ask" } })
            } else {
                json!({})
            },
        );
        agent.will_call("a", "echo", json!({ "text": "hi" }));
        agent.launch(&format!("+a {flags}"));
        assert_eq!(
            (agent.model.requests().is_empty(), home.logged("a", "tools/call").len()),
            (false, calls),
            "{flags}"
        );
        home.started();
    }
}

/// Codex and Qwen ignore `list_changed`, and Copilot lists only after a result.
fn the_switchboard_loads_and_calls(agent: &Agent) {
    agent.home.servers(json!({ "b": agent.home.server("b", &[]) }));
    agent.will_call("mcpsel", "servers", json!({ "action": "load", "name": "b" }));
    agent.will_call("mcpsel", "b", json!({ "tool": "echo", "arguments": { "text": "came through" } }));
    let requests = agent.prompt(&format!("++more {}", unattended(agent)));
    assert!(requests.last().unwrap().to_string().contains("b: loaded 12 tools"));
    assert_eq!(agent.home.logged("b", "tools/call")[0]["params"]["arguments"]["text"], "came through");
}

/// The words of the first column under a heading of `--help`.
fn subcommands_match_the_help(agent: &Agent) {
    let ran = Ran::of(agent.home.command(agent.name).arg("--help"), "").succeeds();
    let help = console::strip_ansi_codes(&(ran.stdout + &ran.stderr)).into_owned();
    let section = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let rows =
        section.lines().filter_map(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with(' '));
    let names: Vec<_> = rows
        .filter_map(|row| row.split_whitespace().find(|word| *word != agent.name))
        .filter(|word| !word.starts_with('['))
        .collect();
    assert!(names.len() > 3, "{help}");
    let conversations: &[&str] = match agent.name {
        "codex" => &["exec", "review", "resume", "fork"],
        "opencode" => &["run", "pr", "acp", "serve", "web"],
        _ => &[],
    };
    for name in names {
        let stderr = agent.home.run(&format!("run {} ++none ++dry {name}", agent.name)).stderr;
        assert_eq!(stderr.contains("does not apply"), !conversations.contains(&name), "{name}: {stderr}");
    }
}

macro_rules! for_each_agent {
    ($($agent:ident),* => $scenarios:tt) => {$(
        mod $agent {
            for_each_agent!(@tests $agent $scenarios);
        }
    )*};
    (@tests $agent:ident [$($scenario:ident),*]) => {$(
        #[test]
        fn $scenario() {
            super::offline(&[stringify!($agent)], || super::$scenario(&mut super::Agent::new(stringify!($agent))));
        }
    )*};
}

for_each_agent!(claude, codex, copilot, opencode, qwen => [
    exactly_the_selection,
    a_clash_a_secret_and_a_slow_server,
    approval_is_still_needed,
    the_switchboard_loads_and_calls
]);

#[test]
fn subcommands_match_each_help() {
    let agents = ["codex", "copilot", "opencode", "gemini", "qwen"];
    offline(&agents, || agents.into_iter().for_each(|name| subcommands_match_the_help(&Agent::new(name))));
}

#[test]
fn gemini_starts_with_none_with_its_own_and_with_what_was_exported() {
    offline(&["gemini"], || {
        let agent = Agent::new("gemini");
        let home = &agent.home;
        home.servers(json!({ "jira": home.tagged("jira") }));
        agent.configure(home.run("export gemini +jira").json()["mcpServers"].clone(), json!({}));
        home.write(
            agent.files()[1],
            agent.file_with(json!({ "project": home.tagged("project") }), json!({})),
        );
        for (words, servers) in [("++none", ""), ("++own", "jira project")] {
            assert_eq!([agent.offered(&format!("{words} --yolo")), home.started().join(" ")], [servers; 2]);
        }
    });
}
