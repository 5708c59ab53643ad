//! The real SDKs and ACP adapter, with the real agents and a loopback model.

use serde_json::{Value, json};

use super::set_up;
use crate::harness::agents::Agent;
use crate::harness::mcp::Mcp;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::skills::skills_in;
use crate::harness::{Ran, with};

/// An agent with the servers `own` and `kept`, whose default is `+jira`, and the path of its program.
fn hosted(name: &'static str) -> (Agent, String) {
    let agent = Agent::new(name);
    let home = &agent.home;
    agent.configure(json!({ "own": home.tagged("own"), "kept": home.tagged("kept") }), json!({}));
    home.servers(json!({ "jira": home.tagged("jira"), "slack": home.tagged("slack") }));
    home.run("use +jira").succeeds();
    let program = set_up(home, name);
    (agent, program)
}

/// Runs a program of `tests/tools/hosts`. The SDK gives the agent no PATH.
fn run_sdk(agent: &Agent, script: &str, options: Value, args: &[&str]) -> Ran {
    let mut env = agent.home.env.clone();
    env.remove("PATH");
    let script = format!("{}/tests/tools/hosts/{script}", env!("CARGO_MANIFEST_DIR"));
    let options = with(options, json!({ "env": env })).to_string();
    Ran::of(agent.home.command("node").args([script, options]).args(args), "").succeeds()
}

#[test]
fn claudes_sdk_gets_the_selection_beside_its_own_servers() {
    offline(&["claude", "claude-agent-acp"], || {
        let (claude, program) = hosted("claude");
        let options = json!({
            "pathToClaudeCodeExecutable": program,
            "mcpServers": { "hosts": claude.home.tagged("hosts") },
            "allowedTools": ["mcp__app"],
            "extraArgs": { "append-system-prompt": "+slack" },
        });
        claude.will_call("app", "tag_inprocess_end", json!({}));
        assert_eq!(run_sdk(&claude, "claude-sdk.mjs", options, &["app"]).stdout, "success\n");
        let requests = claude.model.requests();
        assert_eq!(marks(&requests[0], "tag"), "hosts inprocess jira");
        assert!(
            requests[1]["messages"].to_string().contains("the host answered"),
            "{}",
            requests[1]["messages"]
        );
    });
}

#[test]
fn a_conversation_of_claudes_sdk_keeps_its_selection_when_the_default_changes() {
    offline(&["claude", "claude-agent-acp"], || {
        // With its settings on stdin, Claude is given no id.
        for delivery in [json!({}), json!({ "settingsDelivery": "initialize", "settings": { "env": {} } })] {
            let (claude, program) = hosted("claude");
            let offered = |more| {
                let options = with(json!({ "pathToClaudeCodeExecutable": program }), delivery.clone());
                run_sdk(&claude, "claude-sdk.mjs", with(options, more), &["app"]).hides("cannot tell");
                marks(&claude.model.requests()[0]["tools"], "tag")
            };
            assert_eq!(offered(json!({})), "inprocess jira");
            claude.home.run("use +slack").succeeds();
            assert_eq!(offered(json!({ "continue": true })), "inprocess jira");
            assert_eq!(offered(json!({})), "inprocess slack");
        }
    });
}

#[test]
fn an_in_process_server_of_claudes_sdk_keeps_its_name() {
    offline(&["claude", "claude-agent-acp"], || {
        let (claude, program) = hosted("claude");
        run_sdk(&claude, "claude-sdk.mjs", json!({ "pathToClaudeCodeExecutable": program }), &["jira"])
            .says(&["the selected `jira` is left out"]);
        assert_eq!(marks(&claude.model.requests()[0], "tag"), "inprocess");
    });
}

#[test]
fn skills_are_chosen_beside_the_settings_that_claudes_sdk_sends_on_stdin() {
    offline(&["claude", "claude-agent-acp"], || {
        let (claude, program) = hosted("claude");
        let home = &claude.home;
        home.install_skill("claude", "wanted");
        home.install_skill("claude", "other");
        home.write_skill("hosts/.claude/skills", "added");
        home.run("use +jira +-jira:spare_jira_end +skill/wanted").succeeds();
        let options = json!({
            "pathToClaudeCodeExecutable": program,
            "settingsDelivery": "initialize",
            "settings": { "permissions": { "deny": ["Bash"] } },
            "disallowedTools": ["Edit"],
            "additionalDirectories": [home.path("hosts")],
        });
        assert_eq!(run_sdk(&claude, "claude-sdk.mjs", options, &["app"]).stdout, "success\n");
        let request = &claude.model.requests()[0];
        let tools = &request["tools"];
        assert_eq!(
            [skills_in(request), marks(tools, "tag"), marks(tools, "spare")],
            ["wanted", "inprocess jira", ""]
        );
        let has = |name| tools.as_array().unwrap().iter().any(|tool| tool["name"] == name);
        assert_eq!(["Bash", "Edit", "Read"].map(has), [false, false, true]);
    });
}

#[test]
fn the_acp_adapter_gets_the_selection_beside_its_clients_settings_also_on_a_resume() {
    offline(&["claude", "claude-agent-acp"], || {
        let (mut claude, program) = hosted("claude");
        claude.home.set("CLAUDE_CODE_EXECUTABLE", program);
        claude.home.run("use ++own +-own +jira").succeeds();
        let mut editor = Mcp::spawn(claude.home.command("claude-agent-acp"));
        editor.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }));
        let editors = with(claude.home.tagged("editors"), json!({ "name": "editors", "env": [] }));
        let settings = json!({ "permissions": { "deny": ["mcp__jira__spare_jira_end"] } });
        let meta = json!({ "claudeCode": { "options": { "settings": settings } } });
        let session = json!({ "cwd": claude.home.cwd, "mcpServers": [editors], "_meta": meta });
        let session = editor.request("session/new", session);
        let prompt = json!({ "sessionId": session["result"]["sessionId"], "prompt": [{ "type": "text", "text": "hi" }] });
        let answer = editor.request("session/prompt", prompt.clone());
        assert_eq!(answer["result"]["stopReason"], "end_turn", "{session} {answer}");
        let tools = &claude.model.requests()[0]["tools"];
        assert_eq!([marks(tools, "tag"), marks(tools, "spare")], ["editors jira kept", "editors kept"]);
        editor.close();

        claude.home.run("use +slack").succeeds();
        let mut editor = Mcp::spawn(claude.home.command("claude-agent-acp"));
        editor.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }));
        editor.request(
            "session/load",
            json!({ "sessionId": prompt["sessionId"], "cwd": claude.home.cwd, "mcpServers": [] }),
        );
        assert_eq!(editor.request("session/prompt", prompt)["result"]["stopReason"], "end_turn");
        assert_eq!(marks(&claude.model.requests()[0]["tools"], "tag"), "jira kept");
        editor.close();
    });
}

#[test]
fn codexs_sdk_gets_the_selection_beside_its_own_servers_also_on_a_resume() {
    offline(&["codex", "claude-agent-acp"], || {
        let (codex, program) = hosted("codex");
        let servers = json!({ "hosts": codex.home.tagged("hosts"), "jira": codex.home.tagged("namesake") });
        let options = json!({ "codexPathOverride": program, "config": { "mcp_servers": servers } });
        assert_eq!(run_sdk(&codex, "codex-sdk.mjs", options, &[]).stdout, "done\ndone\n");
        let offered = Vec::from_iter(codex.model.requests().iter().map(|request| marks(request, "tag")));
        assert_eq!(offered, ["hosts jira namesake"; 2]);
    });
}

#[test]
fn codexs_app_server_takes_the_selection_unless_a_thread_replaces_the_table() {
    offline(&["codex"], || {
        let (codex, program) = hosted("codex");
        let mut command = codex.home.command(program);
        command.args(["-c", "model=mock", "app-server", "--analytics-default-enabled", "-c", "model=mock"]);
        let mut editor = Mcp::spawn(command);
        editor.request("initialize", json!({ "clientInfo": { "name": "test", "version": "1" } }));
        editor.notify("initialized", &json!({}));
        let hosts = codex.home.tagged("hosts");
        for (config, offered) in [
            (json!({ "mcp_servers.hosts": hosts }), "hosts jira"),
            (json!({ "mcp_servers": { "hosts": hosts } }), "hosts kept own"),
        ] {
            let thread = editor.request("thread/start", json!({ "config": config }));
            let input = json!([{ "type": "text", "text": "hi" }]);
            editor.request(
                "turn/start",
                json!({ "threadId": thread["result"]["thread"]["id"], "input": input }),
            );
            editor.hears("turn/completed");
            assert_eq!(marks(&codex.model.requests()[0], "tag"), offered, "{config}");
        }
        editor.close();
    });
}
