//! What the other agents are launched with, seen by a stub in their place.

mod claude_plugins;
mod drift;
mod on_demand;
pub mod real_agents;
mod real_claude;
mod real_gemini;
mod real_kilo_and_pi;

use serde_json::{Value, json};

use crate::harness::{Call, FIXTURE, Home, with};

fn home() -> Home {
    let home = Home::usual();
    ["codex", "copilot", "opencode", "gemini", "qwen"]
        .iter()
        .for_each(|agent| home.link(&format!("bin/{agent}"), &*FIXTURE));
    home
}

fn launch(home: &Home, line: &str) -> Call {
    home.run(&format!("run {line}")).succeeds();
    home.call()
}

fn codex_table(call: &Call) -> Value {
    toml::from_str::<Value>(&call.args()[1]).unwrap()["mcp_servers"].clone()
}

fn opencode_inline(call: &Call) -> Value {
    serde_json::from_str(call.0["env"]["OPENCODE_CONFIG_CONTENT"].as_str().unwrap()).unwrap()
}

#[test]
fn no_value_is_on_argv_or_in_the_environment_and_subcommands_pass_through() {
    let mut home = home();
    home.run("use ++all").succeeds();
    for (agent, conversation, other) in [
        ("codex", "resume --last", "-m exec mcp list"),
        ("codex", "exec login", "login"),
        ("copilot", "-p mcp", "mcp list"),
        ("opencode", "run models", "models"),
        ("qwen", "-m mcp", "mcp list"),
    ] {
        let call = launch(&home, &format!("{agent} {conversation}"));
        let seen = format!("{} {}", call.args().join(" "), call.0["env"]);
        assert!(
            seen.contains("mcpsel/run")
                && !seen.contains("SECRET")
                && call.args().join(" ").ends_with(conversation),
            "{seen}"
        );
        assert_eq!(launch(&home, &format!("{agent} {other}")).args().join(" "), other);
        home.run(&format!("run {agent} +jira {other}")).fails(2, &["does not apply"]);
        home.run(&format!("run {agent} ++dry")).succeeds().says(&["jira"]).hides("SECRET");
    }
    home.set("OPENCODE_CONFIG", "mine.json");
    home.set(
        "OPENCODE_CONFIG_CONTENT",
        r#"{"theme": "mine", "mcp": {"inline": {"type": "local", "command": ["x"]}}}"#,
    );
    let call = launch(&home, "opencode");
    assert!(call.0["env"]["OPENCODE_CONFIG"] == "mine.json" && !call.0["env"].to_string().contains("SECRET"));
    assert_eq!(
        [&opencode_inline(&call)["theme"], &opencode_inline(&call)["mcp"]["inline"]["enabled"]],
        [&json!("mine"), &json!(false)]
    );
}

#[test]
fn flags_that_move_the_directory_or_the_profile_are_followed() {
    let home = home();
    home.write("other/.git/HEAD", "");
    home.write("other/.codex/config.toml", "[mcp_servers.there]\nurl = 'https://a.invalid'");
    home.write(".codex/work.config.toml", "[mcp_servers.profiled]\ncommand = 'x'");
    home.write(".codex/plugins/cache/m/p/1/.mcp.json", json!({ "plugged": { "command": "x" } }));
    let table = codex_table(&launch(&home, "codex ++none exec -C ../other --profile=work"));
    let stub = json!({ "enabled": false, "command": "-" });
    assert_eq!(
        table,
        json!({ "plugged": stub, "profiled": stub, "there": { "enabled": false, "url": "http://disabled.invalid" } })
    );
    home.write("other/opencode.json", json!({ "mcp": { "there": { "type": "local", "command": ["x"] } } }));
    for words in ["../other", "run --dir ../other"] {
        assert_eq!(
            opencode_inline(&launch(&home, &format!("opencode ++none {words}"))),
            json!({ "mcp": { "there": { "enabled": false } } })
        );
    }
    home.write("other/.mcp.json", json!({ "mcpServers": { "there": { "command": "x" } } }));
    home.write("plugin/plugin.json", json!({ "mcpServers": { "plugged": { "command": "x" } } }));
    let args = launch(&home, "copilot ++none -C ../other --plugin-dir ~/plugin").args();
    assert!(
        ["there", "plugged"].iter().all(|name| args.contains(&format!("--disable-mcp-server={name}"))),
        "{args:?}"
    );
}

#[test]
fn codex_gets_what_is_public_natively_and_the_rest_through_mcpsel() {
    let mut home = home();
    let remote = |url: &str| json!({ "url": url });
    home.servers(json!({
        "plain": { "url": "https://a.invalid/v1/mcp", "headers": { "Authorization": "Bearer ${T}" }, "timeout": 90000, "excludeTools": ["x"] },
        "query": remote("https://a.invalid/mcp?k=v"),
        "user": remote("https://u@a.invalid/mcp"),
        "opaque": remote("https://a.invalid/a1b2c3d4e5f6a7/mcp"),
        "referred": remote("https://a.invalid/${T}"),
        "events": remote("https://a.invalid/sse"),
        "my vault": with(home.server("vault", &[]), json!({ "env": { "A": "${cmd:echo $SESSION}", "B": "${T}" }, "passEnv": ["KEPT"] })),
    }));
    ["T", "SESSION", "KEPT"].iter().for_each(|name| home.set(name, "1"));
    let table = codex_table(&launch(&home, "codex ++all"));
    let native = json!({ "url": "https://a.invalid/v1/mcp", "bearer_token_env_var": "T", "disabled_tools": ["x"], "tool_timeout_sec": 90, "enabled": true });
    assert_eq!(table["plain"], native);
    assert!(
        ["query", "user", "opaque", "referred", "events"]
            .iter()
            .all(|name| table[name]["args"][0] == "relay"),
        "{table:#}"
    );
    assert!(table["my-vault"]["env_vars"].as_array().unwrap().contains(&"SESSION".into()));
    home.start(&table["my-vault"]).succeeds();
    let env = &home.logged("vault", "start")[0]["env"];
    assert_eq!(
        ["A", "B", "KEPT", "SESSION", "T"].map(|name| env[name].is_string()),
        [true, true, true, false, false]
    );
    home.servers((0..1500).map(|n| (format!("s{n}"), json!({ "command": "cat", "args": [n] }))).collect());
    home.run("run codex ++all").fails(2, &["128 KiB"]);
}

#[test]
fn an_equal_entry_is_the_agents_own_and_a_differing_one_keeps_its_rules_under_a_new_name() {
    let home = home();
    let own = "[mcp_servers.slack]\ncommand = 'cat'\n[mcp_servers.jira]\ncommand = 'theirs'\ndisabled_tools = ['rm']\n\
        default_tools_approval_mode = 'approve'\ntools.edit.approval_mode = 'prompt'";
    home.write(".codex/config.toml", own);
    home.run("run codex +jira +slack").succeeds().says(&["runs as `jira-mcpsel`"]);
    let table = codex_table(&home.call());
    assert_eq!([&table["slack"], &table["jira"]["enabled"]], [&json!({ "enabled": true }), &json!(false)]);
    let renamed = &table["jira-mcpsel"];
    assert_eq!(
        [&renamed["disabled_tools"], &renamed["tools"]],
        [&json!(["rm"]), &json!({ "edit": { "approval_mode": "prompt" } })]
    );
    assert!(!renamed.to_string().contains("\"approve\""));
    let rules = json!({ "jira_rm": "deny", "j?ra_edit": "ask", "jira_get": "allow" });
    home.write(
        "project/opencode.json",
        json!({ "mcp": { "jira": { "type": "local", "command": ["theirs"] } }, "permission": rules }),
    );
    assert_eq!(
        opencode_inline(&launch(&home, "opencode +jira"))["permission"],
        json!({ "jira_mcpsel_rm": "deny", "jira_mcpsel_edit": "ask" })
    );
}

#[test]
fn only_the_users_own_exclusion_gives_way_and_only_to_a_name() {
    let mut home = home();
    let excluding = |name: &str| json!({ "mcp": { "excluded": [name] } });
    home.write(".qwen/settings.json", excluding("jira"));
    home.set("QWEN_CODE_SYSTEM_SETTINGS_PATH", home.write("admin.json", excluding("sl*")));
    let allowed =
        |words: &str| launch(&home, &format!("qwen {words}")).flag("--allowed-mcp-server-names").unwrap();
    assert_eq!([allowed("++all"), allowed("++last"), allowed("+jira")], ["miro", "miro", "jira"]);
    home.run("run qwen +slack").fails(2, &["administrator"]);
    home.write(".copilot/settings.json", json!({ "disabledMcpServers": ["jira"] }));
    home.write("project/.github/copilot/settings.json", json!({ "disabledMcpServers": ["slack"] }));
    let enabled = |words: &str| launch(&home, &format!("copilot {words}")).flag("--enable-mcp-server");
    assert_eq!([enabled("++all"), enabled("+jira")], [None, Some("jira".to_owned())]);
    home.run("run copilot +slack").fails(2, &["this project's settings"]);
}

#[test]
fn gemini_names_the_set_up_that_a_selection_needs() {
    let home = home();
    home.run("run gemini +jira").fails(2, &["mcpsel setup gemini"]);
    assert_eq!(launch(&home, "gemini ++own -p x").args(), ["-p", "x"]);
}

#[test]
fn restrictions_on_the_command_line_hold() {
    let home = home();
    home.write(
        ".qwen/settings.json",
        json!({ "mcpServers": { "a": { "command": "x" }, "b": { "command": "x" } } }),
    );
    let args = launch(&home, "qwen +-slack --allowed-mcp-server-names b").args();
    assert_eq!((args[0].as_str(), args.len()), ("--allowed-mcp-server-names=b", 2));
    home.write(".codex/config.toml", "[mcp_servers.jira]\ncommand = 'theirs'");
    let table = codex_table(&launch(
        &home,
        r#"codex +jira -c 'mcp_servers.jira.disabled_tools=["rm"]' -c mcp_servers.mine.command=x"#,
    ));
    assert_eq!([&table["jira-mcpsel"]["disabled_tools"], &table["mine"]], [&json!(["rm"]), &Value::Null]);
    home.run("run codex ++more ++dry -c mcp_servers.slack.enabled=false")
        .says(&["slack: this project's settings, or this command, exclude it"]);
}

#[test]
fn an_alias_through_another_program_is_read_from_the_agents_name_on() {
    let home = home();
    home.write("moved/work.config.toml", "[mcp_servers.profiled]\ncommand = 'x'");
    home.run(&format!(
        "via codex env -u X CODEX_HOME={} codex -p work --mcpsel-args ++none",
        home.path("moved").display()
    ))
    .succeeds();
    assert!(home.call().args()[3].contains("profiled"));
}

#[test]
fn a_plugins_server_can_be_taken_out_and_a_dry_run_shows_no_path() {
    let home = home();
    home.write(".codex/plugins/cache/m/p/1/.mcp.json", json!({ "plugged": { "command": "x" } }));
    assert_eq!(codex_table(&launch(&home, "codex +-plugged"))["plugged"]["enabled"], false);
    home.servers(json!({ "web": { "url": "https://a.invalid/SECRET/mcp" } }));
    home.run("run codex +web ++dry").succeeds().says(&["a.invalid"]).hides("SECRET");
}

#[test]
fn a_profile_through_another_program_is_read_from_the_agents_name_on() {
    let home = home();
    let through = |agent| json!({ "like": agent, "command": "env", "args": ["-u", "X", "--", agent] });
    let agents = json!({
        "cl": through("claude"),
        "cx": through("codex"),
        "oc": { "like": "opencode", "command": "npx", "args": ["-y", "opencode-ai@latest"] },
        "script": { "like": "claude", "command": "cat", "args": ["--settings", "claude.json", "--add-dir", "/", "~/.claude"] },
        "short": { "like": "codex", "command": "cat", "args": ["-p", "work", "-m", "gpt-5-codex"] },
        "flagged": { "like": "claude", "args": ["--model", "opus"] },
    });
    home.write(".mcp-master.json", json!({ "mcpServers": { "a": { "command": "cat" } }, "agents": agents }));
    home.write("project/claude.json", json!({ "deniedMcpServers": [{ "serverName": "a" }] }));
    home.write(".codex/work.config.toml", "[mcp_servers.profiled]\ncommand = 'x'");
    home.run("run cl +a --settings claude.json").fails(2, &["policy does not allow"]);
    home.run("run script +a").fails(2, &["policy does not allow"]);
    assert_eq!(codex_table(&launch(&home, "cx +a exec -p work hi"))["profiled"]["enabled"], false);
    home.run("run short +a ++dry").succeeds().says(&["profiled"]);
    home.run("run oc +a ++dry run hi").succeeds();
    assert_eq!(launch(&home, "flagged logs abc").args(), ["logs", "abc"]);
}

#[test]
fn the_agents_own_entry_is_used_only_if_the_agent_understands_all_of_it() {
    let mut home = home();
    home.set("V", "v");
    home.write("file", "A=b");
    for (more, is_theirs) in [
        (json!({ "env": { "A": "${V}" }, "description": "x" }), true),
        (json!({ "disabledTools": ["rm"] }), false),
        (json!({ "envFile": home.path("file") }), false),
        (json!({ "env": { "A": "${env:V}" } }), false),
        (json!({ "env": { "A": "${file:~/file}" } }), false),
    ] {
        let file = json!({ "mcpServers": { "a": with(json!({ "command": "cat" }), more.clone()) } });
        for path in [".mcp-master.json", ".copilot/mcp-config.json", ".qwen/settings.json"] {
            home.write(path, &file);
        }
        for agent in ["copilot", "qwen"] {
            let dry = home.run(&format!("run {agent} +a ++dry")).succeeds().stdout;
            assert_eq!(dry.contains("from the agent's own config"), is_theirs, "{agent} {more}");
        }
    }
}

#[test]
fn subagents_count_wherever_their_files_lie() {
    let home = home();
    home.write(
        "project/opencode.json",
        json!({ "mcp": { "jira": { "type": "local", "command": ["theirs"] } } }),
    );
    home.write("project/.opencode/agents/team/ro.md", "---\npermission:\n  jira_rm: deny\n---\n");
    home.run("run opencode +jira").fails(2, &["ro.md would then miss it"]);
    for (name, folder) in
        [("a", "project/.claude/agents"), ("b", "project/.github/agents/team"), ("c", "added/.github/agents")]
    {
        home.write(&format!("{folder}/x.md"), format!("---\nmcp-servers:\n  {name}:\n    command: x\n---\n"));
        let args = launch(&home, "copilot ++none --add-dir ../added").args();
        assert!(args.contains(&format!("--disable-mcp-server={name}")), "{folder}");
    }
    for level in 0..30 {
        ["a", "b"].iter().for_each(|name| {
            home.link(&format!("maze/{level}/{name}"), home.path(&format!("maze/{}", level + 1)))
        });
    }
    home.link("project/.github/agents/maze", home.path("maze/0"));
    assert_eq!(
        launch(&home, "copilot +-github-mcp-server").args(),
        ["--disable-mcp-server=github-mcp-server"]
    );
}

#[test]
fn a_name_that_the_agent_skips_is_neither_exported_nor_left_to_its_own_entry() {
    let home = home();
    home.servers(json!({ "my srv": { "command": "cat" }, "workspace": { "command": "cat" } }));
    home.run("export codex").succeeds().says(&["[mcp_servers.my-srv]", "does not take the name"]);
    home.run("export claude").succeeds().says(&["\"workspace-mcpsel\""]);
    home.write(".codex/config.toml", "[mcp_servers.'my srv']\ncommand = 'cat'");
    assert_eq!(codex_table(&launch(&home, "codex +my-srv"))["my-srv"]["command"], "cat");
}

#[test]
fn a_default_that_cannot_be_launched_is_named_and_spares_help() {
    let home = home();
    home.run("use +jira").succeeds();
    home.run("via claude env -v claude --mcpsel-args -p hi").succeeds();
    assert_eq!(home.call().servers(), "jira");
    assert_eq!(launch(&home, "claude --safe-mode").args(), ["--safe-mode"]);
    home.servers(json!({ "jira": { "command": "no-such-program" } }));
    home.run("run codex").fails(2, &["mcpsel use --clear"]);
    for line in ["gemini --version", "codex exec --help"] {
        assert_eq!(launch(&home, line).args().join(" "), line.split_once(' ').unwrap().1);
    }
}

#[test]
fn a_users_setting_does_not_hide_an_administrators_safe_mode() {
    let home = Home::usual();
    for (file, value) in [("settings.json", "0"), ("remote-settings.json", "1")] {
        home.write(&format!(".claude/{file}"), json!({ "env": { "CLAUDE_CODE_SAFE_MODE": value } }));
    }
    home.refuses("+jira", &["safe mode"]);
}

#[test]
fn qwens_trusted_folders_are_read_where_its_variable_puts_them() {
    let mut home = Home::usual();
    home.link("bin/qwen", &*crate::harness::FIXTURE);
    home.write(".qwen/settings.json", json!({ "security": { "folderTrust": { "enabled": true } } }));
    let rules = home.write("rules.json", json!({ home.cwd.to_str().unwrap(): "DO_NOT_TRUST" }));
    home.set("QWEN_CODE_TRUSTED_FOLDERS_PATH", rules);
    home.run("run qwen +jira").fails(2, &["do not trust"]);
}
