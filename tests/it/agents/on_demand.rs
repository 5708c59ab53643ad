//! `++more`. Each server is an entry under its own name, so the real agents apply their own rules to it.

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::real::offline;
use crate::harness::{FIXTURE, Home, with};

fn with_servers(names: &str) -> Home {
    let home = Home::new();
    home.servers(names.split(' ').map(|name| (name, home.server(name, &[]))).collect());
    home
}

#[test]
fn the_selected_servers_come_first_and_the_finder_last() {
    assert_eq!(with_servers("a b c d").claude("+c ++more +-d").servers(), "c a b mcpsel");
}

#[test]
fn a_server_that_is_barred_or_cannot_start_is_left_out_with_the_reason() {
    let home = Home::new();
    let cat = json!({ "command": "cat" });
    home.servers(json!({
        "good": cat, "denied": cat, "off": cat, "a.b": cat, "a_b": cat,
        "unset": { "command": "cat", "args": ["${UNSET}"] },
        "socket": { "url": "wss://a.invalid" },
    }));
    home.write(".claude/settings.json", json!({ "deniedMcpServers": [{ "serverName": "denied" }] }));
    home.write(
        ".claude.json",
        json!({ "projects": { home.cwd.to_str().unwrap(): { "disabledMcpServers": ["off"] } } }),
    );
    assert_eq!(home.claude("++more").servers(), "good a.b mcpsel");
    home.run("++more ++dry").succeeds().says(&[
        "denied: the agent's policy does not allow it",
        "off: Claude has `off` switched off",
        "a_b: the agent would take it and `a.b` for one server",
        "unset: `args[0]`: the variable UNSET is not set",
        "socket: a WebSocket server cannot be loaded on demand",
    ]);
}

#[test]
fn a_server_that_the_agent_keeps_is_not_replaced() {
    let home = with_servers("a b");
    home.write(".claude.json", json!({ "mcpServers": { "a": { "command": "cat" } } }));
    assert_eq!(home.claude("++own ++more").servers(), "b mcpsel");
}

#[test]
fn the_servers_load_without_the_finder_if_a_policy_bars_only_that() {
    let home = with_servers("a b");
    home.write(".claude/settings.json", json!({ "allowedMcpServers": [{ "serverName": "a" }] }));
    assert_eq!(home.claude("++more").servers(), "a");
}

#[test]
fn more_than_a_hundred_are_refused() {
    let home = Home::with_servers((0..101).map(|n| (format!("s{n}"), json!({ "command": "cat" }))).collect());
    home.refuses("++more", &["at most 100 servers on demand, but there are 101"]);
    assert_eq!(home.claude("+s0 ++more").servers().split(' ').count(), 102);
}

/// A local entry beside it would need another name, which Codex's hooks would not match.
#[test]
fn codex_keeps_its_own_remote_entry() {
    let home = Home::with_servers(json!({ "web": { "url": "https://a.invalid/mcp" } }));
    home.link("bin/codex", &*FIXTURE);
    home.write(".codex/config.toml", "[mcp_servers.web]\nurl = 'https://a.invalid/mcp'");
    home.run("run codex ++more").succeeds();
    assert_eq!(home.call().args()[1], "mcp_servers={ web = { enabled = true } }");
}

#[test]
fn claude_finds_a_tool_loads_its_server_and_calls_it() {
    offline(&["claude"], || {
        let (claude, web) = (Agent::new("claude"), Http::tagged("web"));
        let home = &claude.home;
        home.servers(json!({ "a": home.tagged("a"), "b": home.tagged("b"), "web": { "url": web.url } }));
        claude.will_call("mcpsel", "find_tools", json!({ "query": "spare" }));
        for server in ["b", "web"] {
            claude.will_load(server);
            claude.will_call(server, &format!("spare_{server}_end"), json!({}));
        }
        let requests = claude.prompt("+a ++more --allowedTools=mcp__mcpsel,mcp__b,mcp__web");
        let offers = |at: usize, tool: &str| requests[at]["tools"].to_string().contains(tool);
        let tool = "mcp__b__spare_b_end";
        assert_eq!([offers(0, "mcp__a__tag_a_end"), offers(1, tool), offers(2, tool)], [true, false, true]);
        for (at, text) in
            [(1, "The spare_b_end tool."), (3, "spare_b_end answered"), (5, "spare_web_end answered")]
        {
            assert!(requests[at]["messages"].to_string().contains(text), "{text}");
        }
    });
}

#[test]
fn an_entrys_timeout_holds() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        claude.home.servers(json!({ "b": with(claude.home.server("b", &[]), json!({ "timeout": 1000 })) }));
        claude.will_load("b");
        claude.will_call("b", "sleep", json!({ "ms": 20_000 }));
        let said = claude.prompt("++more --allowedTools=mcp__b")[2]["messages"].to_string();
        assert!(said.contains("timed out") && !said.contains("slept"), "{said}");
    });
}

/// `arrange` puts a rule on `db`'s tool `echo`, and returns more flags. The model then calls `echo` and `pid`.
fn only_echo_is_blocked(agent: &'static str, arrange: fn(&mut Agent) -> &'static str) {
    offline(&[agent], || {
        let mut agent = Agent::new(agent);
        agent.home.servers(json!({ "db": agent.home.server("db", &[]) }));
        let flags = arrange(&mut agent);
        agent.will_load("db");
        ["echo", "pid"].iter().for_each(|tool| agent.will_call("db", tool, json!({})));
        let unattended = match agent.name {
            "claude" => "--allowedTools=mcp__db",
            "codex" => "--dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust",
            "copilot" => "--allow-all-tools",
            "opencode" | "kilo" | "pi" => "",
            _ => "--yolo",
        };
        agent.prompt(&format!("++more {unattended} {flags}"));
        let calls = agent.home.logged("db", "tools/call");
        assert_eq!(Vec::from_iter(calls.iter().map(|call| &call["params"]["name"])), ["pid"]);
    });
}

fn blocking(matcher: &str) -> Value {
    let hook = json!({ "type": "command", "command": "echo no >&2; exit 2" });
    json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": [hook] }] } })
}

macro_rules! rules {
    ($($name:ident: $agent:ident, $arrange:expr;)*) => {$(
        #[test]
        fn $name() {
            only_echo_is_blocked(stringify!($agent), $arrange);
        }
    )*};
}

rules! {
    claudes_deny_rule_holds: claude, |agent| {
        agent.home.write(".claude/settings.json", json!({ "permissions": { "deny": ["mcp__db__echo"] } }));
        ""
    };
    claudes_hook_with_a_named_group_holds: claude, |agent| {
        agent.home.write(".claude/settings.json", blocking("mcp__db__(?<op>echo)"));
        ""
    };
    claudes_hook_in_a_subagents_front_matter_holds: claude, |agent| {
        let hooks = &blocking("mcp__db__echo")["hooks"];
        agent.home.write(".claude/agents/ro.md", format!("---\nname: ro\ndescription: x\nhooks: {hooks}\n---\nGo.\n"));
        "--agent ro"
    };
    claudes_hook_in_a_plugin_from_a_variable_holds: claude, |agent| {
        agent.home.write("guard/.claude-plugin/plugin.json", json!({ "name": "guard" }));
        agent.home.write("guard/hooks/hooks.json", blocking("mcp__db__echo"));
        agent.home.set("CLAUDE_CODE_PLUGIN_DIRS", agent.home.path("guard"));
        ""
    };
    claudes_subagents_from_a_file_hold: claude, |agent| {
        let subagent = json!({ "description": "x", "prompt": "Go.", "disallowedTools": ["mcp__db__echo"] });
        agent.home.write("project/agents.json", json!({ "ro": subagent }));
        "--agents agents.json --agent ro"
    };
    a_selectors_filter_holds: claude, |_| "+-db:echo";
    codexs_hook_holds: codex, |agent| {
        agent.configure(json!({}), blocking("mcp__db__echo"));
        ""
    };
    codexs_own_filter_holds: codex, |agent| {
        let own = with(agent.home.server("db", &[]), json!({ "disabled_tools": ["echo"] }));
        agent.configure(json!({ "db": own }), json!({}));
        ""
    };
    qwens_hook_holds: qwen, |agent| {
        agent.configure(json!({}), blocking("mcp__db__echo"));
        ""
    };
    qwens_disabled_tools_hold: qwen, |agent| {
        let tools = json!({ "disabled": ["mcp__db__echo"], "toolSearch": { "enabled": false } });
        agent.configure(json!({}), json!({ "tools": tools }));
        ""
    };
    copilots_deny_flag_holds: copilot, |_| "--deny-tool 'db(echo)'";
    pis_excluded_tools_hold: pi, |_| "--exclude-tools mcp__db__echo";
    pis_hidden_tool_holds: pi, |agent| {
        let own = with(agent.home.server("db", &[]), json!({ "toolExposure": { "echo": "hidden" } }));
        agent.configure(json!({ "db": own }), json!({}));
        ""
    };
    kilos_permission_holds: kilo, |agent| {
        agent.configure(json!({}), json!({ "permission": { "db_echo": "deny" } }));
        ""
    };
    opencodes_permission_holds: opencode, |agent| {
        agent.configure(json!({}), json!({ "permission": { "db_echo": "deny" } }));
        ""
    };
}
