//! Each form of rule that lets a server load or keeps it out.

use serde_json::{Value, json};

use super::compare::Expected::{Blocked, Loads, LoadsOnlyDirectly, LoadsWithoutOther, RefusedForOther};
use super::setup::Setup;

const POLICY: &str = "policy does not allow";
const UNSURE: &str = "cannot tell whether";

/// Claude's lists hold from the user's settings as from an administrator's, and that file needs no Linux.
fn claude_rule<'s>(setup: &'s mut Setup, list: &str, rule: Value) -> &'s mut Setup {
    setup.write(".claude/settings.json", json!({ format!("{list}McpServers"): Value::Array(vec![rule]) }))
}

fn claude_url<'s>(setup: &'s mut Setup, list: &str, pattern: &str, path: &str) -> &'s mut Setup {
    claude_rule(setup.remote(&format!("@ORIGIN@{path}")), list, json!({ "serverUrl": pattern }))
}

fn qwen_system(setup: &mut Setup, mut settings: Value) -> &mut Setup {
    settings["$version"] = 4.into();
    setup.write("system.json", settings).var("QWEN_CODE_SYSTEM_SETTINGS_PATH", "@HOME@/system.json")
}

/// The command line of a server that nobody selects.
fn other(setup: &Setup) -> String {
    format!("{} --tag other", setup.entry["command"].as_str().unwrap())
}

rows! {
    claude_with_no_rule: claude, Loads, |s| s;
    claude_denies_a_command: claude, Blocked(POLICY),
        |s| claude_rule(s, "denied", json!({ "serverCommand": s.command_line() }));
    claude_denies_a_command_by_a_variable: claude, Blocked(POLICY), |s| {
        let mut words = s.command_line();
        words.push("${STAGE}".into());
        claude_rule(s.arg("prod").var("STAGE", "prod"), "denied", json!({ "serverCommand": words }))
    };
    claude_denies_a_command_that_settings_complete: claude, Blocked(POLICY), |s| {
        let mut words = s.command_line();
        words.push("prod".into());
        let denied = json!([{ "serverCommand": words }]);
        s.arg("${STAGE:-test}")
            .write(".claude/settings.json", json!({ "env": { "STAGE": "prod" }, "deniedMcpServers": denied }))
    };
    claude_denies_a_shorter_command: claude, Loads,
        |s| claude_rule(s, "denied", json!({ "serverCommand": [s.entry["command"]] }));
    claude_denies_a_url_with_a_final_slash: claude, Blocked(POLICY),
        |s| claude_url(s, "denied", "@ORIGIN@/mcp", "/mcp/");
    claude_denies_a_url_with_a_query: claude, Blocked(POLICY),
        |s| claude_url(s, "denied", "@ORIGIN@/mcp", "/mcp?x=1");
    claude_denies_a_url_by_a_variable: claude, Blocked(POLICY),
        |s| claude_url(s.var("BASE", "@ORIGIN@"), "denied", "${BASE}/*", "/mcp");
    claude_denies_a_host_on_every_port: claude, Blocked(POLICY),
        |s| claude_url(s, "denied", "*://127.0.*/mcp", "/a/../mcp");
    claude_denies_another_path: claude, Loads, |s| claude_url(s, "denied", "@ORIGIN@/mcp", "/MCP");
    claude_has_a_rule_of_unknown_form: claude, LoadsOnlyDirectly(UNSURE),
        |s| claude_url(s, "denied", "*127.0.0.1*", "/mcp");
    claude_allows_a_name: claude, Loads, |s| claude_rule(s, "allowed", json!({ "serverName": "db" }));
    claude_allows_a_command: claude, LoadsOnlyDirectly(POLICY),
        |s| claude_rule(s, "allowed", json!({ "serverCommand": s.command_line() }));
    claude_allows_a_url_without_the_query: claude, Blocked(POLICY),
        |s| claude_url(s, "allowed", "@ORIGIN@/mcp", "/mcp?x=1");
    claude_is_in_safe_mode: claude, Blocked("safe mode"), |s| s.var("CLAUDE_CODE_SAFE_MODE", "1");

    codex_with_no_rule: codex, Loads, |s| s;
    codex_finds_its_root_by_a_marker: codex, LoadsWithoutOther, |s| {
        let config = s.file_with(json!({ "other": s.home.tagged("other") }), json!({}));
        let projects = json!({ "@HOME@/work": { "trust_level": "trusted" } });
        s.settings(json!({ "project_root_markers": [".jj"], "projects": projects }))
            .write("work/.jj/repo", "")
            .write("work/.codex/config.toml", config)
            .flags("--skip-git-repo-check")
            .enter("work/inner")
    };

    codex_has_a_server_at_its_marker: codex, Loads, |s| {
        let projects = json!({ "@HOME@/work": { "trust_level": "trusted" } });
        s.settings(json!({ "project_root_markers": [".jj"], "projects": projects }))
            .write("work/.jj/repo", "")
            .defined_in("work/.codex/config.toml")
            .flags("--skip-git-repo-check")
            .enter("work/inner")
    };

    qwen_allows_nothing: qwen, Blocked("administrator"), |s| qwen_system(s, json!({ "mcp": { "allowed": [] } }));
    qwen_excludes_by_a_variable: qwen, Blocked("administrator"),
        |s| qwen_system(s.var("BANNED", "d*"), json!({ "mcp": { "excluded": ["${BANNED}"] } }));
    qwen_adds_up_its_allow_lists: qwen, Loads,
        |s| qwen_system(s.settings(json!({ "mcp": { "allowed": ["db"] } })), json!({ "mcp": { "allowed": ["x"] } }));
    qwen_has_a_server_command: qwen, RefusedForOther("mcp.serverCommand"),
        |s| s.settings(json!({ "mcp": { "serverCommand": other(s) } }));

    gemini_with_no_rule: gemini, Loads, |s| s.flags("--yolo").moved_to_master();
    gemini_excludes_a_name: gemini, Blocked("exclude it"),
        |s| s.flags("--yolo").write("project/.gemini/settings.json", json!({ "mcp": { "excluded": ["db"] } }));
}

#[cfg(target_os = "linux")]
mod under_etc {
    use super::{Blocked, Loads, LoadsOnlyDirectly, POLICY, Setup, Value, json};

    const CLAUDE: &str = "claude-code/managed-settings.json";

    fn codex_requires(setup: &mut Setup, identity: Value) -> &mut Setup {
        let list = json!({ "mcp_servers": { "db": Value::from_iter([("identity", identity)]) } });
        setup.etc("codex/requirements.toml", toml::to_string(&list).unwrap())
    }

    /// A rule for the server's whole command line, with `last` for its last argument.
    fn codex_command(setup: &mut Setup, last: Option<Value>) -> &mut Setup {
        let words = setup.command_line();
        let mut args: Vec<_> =
            words[1..].iter().map(|word| json!({ "match": "exact", "value": word })).collect();
        if let Some(last) = last {
            *args.last_mut().unwrap() = last;
        }
        codex_requires(setup, json!({ "command": { "executable": words[0], "args": args } }))
    }

    rows! {
        claude_denies_a_name: claude, Blocked(POLICY),
            |s| s.etc(CLAUDE, json!({ "deniedMcpServers": [{ "serverName": "db" }] }));
        claude_denies_a_url_by_a_variable_in_settings: claude, Blocked(POLICY), |s| {
            s.remote("@ORIGIN@/mcp")
                .write(".claude/settings.json", json!({ "env": { "BASE": "@ORIGIN@" } }))
                .etc(CLAUDE, json!({ "deniedMcpServers": [{ "serverUrl": "${BASE}/*" }] }))
        };
        claude_takes_only_the_managed_allow_list: claude, Blocked(POLICY), |s| {
            super::claude_rule(s, "allowed", json!({ "serverName": "db" }))
                .etc(CLAUDE, json!({ "allowManagedMcpServersOnly": true, "allowedMcpServers": [] }))
        };
        claude_takes_only_plugins: claude, Blocked(POLICY),
            |s| s.etc(CLAUDE, json!({ "strictPluginOnlyCustomization": ["mcp"] }));
        claude_has_managed_servers: claude, Blocked("/etc/claude-code/managed-mcp.json"),
            |s| s.etc("claude-code/managed-mcp.json", json!({ "mcpServers": {} }));

        codex_requires_a_url_prefix: codex, LoadsOnlyDirectly(POLICY), |s| {
            codex_requires(s.remote("@ORIGIN@/mcp"), json!({ "url": { "match": "prefix", "value": "@ORIGIN@/" } }))
                .moved_to_master()
        };
        codex_requires_another_url: codex, Blocked(POLICY), |s| {
            codex_requires(s.remote("@ORIGIN@/mcp"), json!({ "url": { "match": "regex", "expression": "@ORIGIN@/m" } }))
        };
        codex_requires_a_command_line: codex, LoadsOnlyDirectly(POLICY), |s| codex_command(s, None).moved_to_master();
        codex_requires_an_argument_by_a_pattern: codex, LoadsOnlyDirectly(POLICY),
            |s| codex_command(s, Some(json!({ "match": "regex", "expression": "x|d[a-c]" })));
        codex_requires_another_argument: codex, Blocked(POLICY),
            |s| codex_command(s, Some(json!({ "match": "prefix", "value": "x" })));
        codex_requires_nothing_of_servers: codex, Loads, |s| s.etc("codex/requirements.toml", "");

        gemini_is_not_on_the_administrators_list: gemini, Blocked("administrator"), |s| {
            s.flags("--yolo")
                .settings(json!({ "mcp": { "allowed": ["db", "x"] } }))
                .etc("gemini-cli/settings.json", json!({ "mcp": { "allowed": ["x"] } }))
        };

        copilot_denies_a_url_by_a_bare_variable: copilot, Blocked(POLICY), |s| {
            s.remote("@ORIGIN@/mcp")
                .var("BASE", "@ORIGIN@")
                .etc("github-copilot/managed-settings.json", json!({ "deniedMcpServers": [{ "serverUrl": "$BASE/*" }] }))
        };
    }
}
