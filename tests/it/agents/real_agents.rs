//! One table of scenarios, run against each real agent.

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{CANARY, with};

/// Flags with which a headless run loads the project's servers and runs every tool.
pub fn unattended(agent: &Agent) -> &'static str {
    match agent.name {
        "claude" => "--allowedTools=mcp__a,mcp__b",
        "codex" => "--dangerously-bypass-approvals-and-sandbox",
        "copilot" => "--allow-all-tools",
        "qwen" | "gemini" => "--yolo",
        "pi" => "--approve",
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
        ("+user +jira ++lazy", "jira user", "jira user"),
        ("+user +jira ++lazy", "jira user", ""),
        ("+jira +web +my-é", "jira odd web", "jira odd"),
        ("++none", "", ""),
        ("++own +jira", "jira project user", "jira project user"),
        ("+-user", "project", "project"),
    ] {
        let got = agent.offered(&format!("{words} {}", unattended(agent)));
        assert_eq!((got.as_str(), home.started().join(" ").as_str()), (offered, started), "{words}");
    }
    let filtered = agent
        .prompt(&format!(
            "+jira:tag_jira_end +web:spare_web_end +user +-user:tag_user_end {}",
            unattended(agent)
        ))
        .remove(0);
    // Gemini reads only the first page of a server's tools, and these are on the second.
    let spare = if agent.name == "gemini" { "" } else { "user web" };
    assert_eq!([marks(&filtered, "tag"), marks(&filtered, "spare")], ["jira", spare]);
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
    assert_eq!(agent.offered(&format!("++all {}", unattended(agent))), "a b c d e ours slow twin web");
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
    let asking = match agent.name {
        "qwen" => "--approval-mode=default",
        "pi" => "-e ../gate.ts",
        _ => "",
    };
    // pi leaves asking to extensions, which know a tool by its name.
    home.write(
        "gate.ts",
        "export default (pi) => pi.on('tool_call', (call) => ({ block: call.toolName === 'mcp__a__echo' }));",
    );
    for (flags, calls) in [(unattended(agent), 1), (asking, 0)] {
        // OpenCode and Kilo run every tool unless they are told to ask.
        agent.configure(
            json!({}),
            if ["opencode", "kilo"].contains(&agent.name) && calls == 0 {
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

/// Codex and Qwen ignore `list_changed`, so they get the tools from the start.
fn an_on_demand_servers_tools_keep_their_names(agent: &Agent) {
    let tool = match agent.name {
        // With `b-` before it, this name has 62 of the 64 characters that Copilot takes.
        "copilot" => "x".repeat(60),
        // Gemini reads only the first page of a server's tools.
        "gemini" => "echo".to_owned(),
        _ => "x".repeat(50),
    };
    let extra = agent.home.write("extra", tool.replace("echo", "other"));
    agent.home.servers(json!({ "b": agent.home.server("b", &["--extra", extra.to_str().unwrap()]) }));
    let is_folded = agent.will_load("b");
    agent.will_call("b", &tool, json!({}));
    let requests = agent.prompt(&format!("++more {}", unattended(agent)));
    let first = requests[0].to_string();
    assert_eq!(
        [first.contains("find_tools"), first.contains(&format!("The {tool} tool"))],
        [true, !is_folded]
    );
    assert_eq!(agent.home.logged("b", "tools/call")[0]["params"]["name"], tool);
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

for_each_agent!(claude, codex, copilot, opencode, gemini, qwen, kilo, pi => [
    exactly_the_selection,
    a_clash_a_secret_and_a_slow_server,
    approval_is_still_needed,
    an_on_demand_servers_tools_keep_their_names
]);

#[test]
fn copilot_resumed_from_another_folder_gets_none_of_that_folders_servers() {
    offline(&["copilot"], || {
        let mut agent = Agent::new("copilot");
        agent.home.servers(json!({ "jira": agent.home.tagged("jira") }));
        agent
            .home
            .write("project/.mcp.json", json!({ "mcpServers": { "there": agent.home.tagged("there") } }));
        assert_eq!(
            agent.offered("--session-id=0cb916db-26aa-40f2-86b5-1ba81b225fd2 --name=earlier"),
            "there"
        );
        agent.home.enter("elsewhere");
        for session in ["0cb916db", "Earlier"] {
            assert_eq!(agent.offered(&format!("+jira --resume={session}")), "jira", "{session}");
        }
    });
}
