//! The real Claude Code, against a loopback model.

use serde_json::json;

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{CANARY, Home, Ran, with};

#[test]
fn the_model_is_offered_exactly_the_selection() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let (home, web) = (&claude.home, Http::tagged("web"));
        let [jira, slack, spare, user, local, project] =
            ["jira", "slack", "spare", "user", "local", "project"].map(|name| home.tagged(name));
        home.servers(json!({ "jira": jira, "slack": slack, "spare": spare, "web": { "url": web.url }, "workspace": slack }));
        let here = json!({ home.cwd.to_str().unwrap(): { "mcpServers": { "local": local } } });
        home.write(".claude.json", json!({ "mcpServers": { "user": user, "web": with(user.clone(), json!({ "env": { "T": "own" } })) }, "projects": here }));
        home.write("project/.mcp.json", json!({ "mcpServers": { "project": project } }));
        home.write("project/mine.json", json!({ "mcpServers": { "mine": home.tagged("mine") } }));
        for (words, offered, started) in [
            ("+jira +slack +web", "jira slack web", "jira slack"),
            ("++none", "", ""),
            ("", "local project user", "local project user"),
            ("++own +jira +web", "jira local project user web", "jira local project user"),
            ("+-user +-web +-project --settings '{\"env\": {}}'", "local", "local"),
            ("+jira --mcp-config mine.json", "jira mine", "jira mine"),
            ("+workspace +user", "slack user", "slack user"),
        ] {
            assert_eq!(
                (claude.offered(words).as_str(), home.started().join(" ").as_str()),
                (offered, started),
                "{words}"
            );
        }
        assert_eq!(marks(&claude.prompt("+jira +slack +-jira:spare_jira_end")[0], "spare"), "slack");
    });
}

#[test]
fn a_plugins_server_can_be_taken_out() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        let plugins = json!({ "name": "market", "owner": { "name": "x" }, "plugins": [{ "name": "kit", "source": "./kit" }] });
        home.write("market/.claude-plugin/marketplace.json", plugins);
        home.write(
            "market/kit/.mcp.json",
            json!({ "browser": home.tagged("browser"), "other": home.tagged("other") }),
        );
        home.run("run claude plugin marketplace add ../market").succeeds();
        home.run("run claude plugin install kit@market").succeeds();
        assert_eq!([claude.offered("++own"), claude.offered("+-browser")], ["browser other", "other"]);
    });
}

#[test]
fn a_tool_that_a_hook_blocks_is_not_reached_through_the_switchboard() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        home.servers(json!({ "b": home.server("b", &[]) }));
        let hook = |matcher, command| json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] });
        let hooks = [hook("mcp__b__(echo|big)", "exit 2"), hook("mcp__.*", "true")];
        home.write(".claude/settings.json", json!({ "hooks": { "PreToolUse": hooks } }));
        for tool in ["echo", "pid"] {
            claude.will_call("mcpsel", "b", json!({ "tool": tool }));
        }
        claude.prompt("++more --allowedTools=mcp__mcpsel");
        assert_eq!(
            Vec::from_iter(home.logged("b", "tools/call").iter().map(|call| &call["params"]["name"])),
            ["pid"]
        );
    });
}

#[test]
fn a_cursor_config_is_enough() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        claude
            .home
            .write(".cursor/mcp.json", json!({ "mcpServers": { "github": claude.home.tagged("github") } }));
        assert_eq!(claude.offered("+github"), "github");
    });
}

#[test]
fn secrets_arrive_byte_for_byte_and_a_failing_command_sends_nothing() {
    offline(&["claude"], || {
        let mut claude = Agent::new("claude");
        claude.home.set("PLAIN", CANARY);
        claude.home.set("E", "expanded twice");
        let (home, web, failing) = (&claude.home, Http::tagged("web"), Http::tagged("failing"));
        home.write("secret", format!("{CANARY}\n"));
        let all = json!({ "a": "${PLAIN}", "b": "${file:~/secret}", "c": "${cmd:cat ~/secret}", "d": CANARY.replace("${", "$${"), "e": "${UNSET:-${PLAIN}}" });
        home.servers(json!({
            "native": with(home.tagged("native"), json!({ "env": { "a": "${PLAIN}", "e": all["e"] } })),
            "shimmed": with(home.tagged("shimmed"), json!({ "env": all, "cwd": "~" })),
            "web": { "url": web.url, "headers": all },
            "failing": { "url": failing.url, "headers": { "a": "${cmd:mkdir ~/once && echo t}" } },
        }));
        assert_eq!(claude.offered("++all"), "native shimmed web");
        let (native, shimmed) = (&home.logged("native", "start")[0], &home.logged("shimmed", "start")[0]);
        assert_eq!(
            [&native["env"]["a"], &native["env"]["e"], &shimmed["cwd"]],
            [CANARY, CANARY, home.root.to_str().unwrap()]
        );
        let request = web.requests().remove(0);
        for name in ["a", "b", "c", "d", "e"] {
            assert_eq!(
                (shimmed["env"][name].as_str().unwrap(), request.headers[name].as_str()),
                (CANARY, CANARY)
            );
        }
        assert_eq!(failing.requests().len(), 0);
    });
}

/// A new subcommand would become a paid prompt, and a new flag's value could be taken for a subcommand.
#[test]
fn subcommands_and_flags_match_the_real_help() {
    offline(&["claude"], || {
        let help = Ran::of(Agent::new("claude").home.command("claude").arg("--help"), "").succeeds().stdout;
        let (options, commands) = help.split_once("\nCommands:\n").unwrap();
        let entries = |text: &str| -> Vec<String> {
            let lines =
                text.lines().filter_map(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with(' '));
            lines.map(|line| line.split("  ").next().unwrap().to_owned()).collect()
        };
        let home = Home::usual();
        let commands = entries(commands);
        assert!(commands.len() > 10);
        for name in commands.iter().flat_map(|command| command.split(' ').next().unwrap().split('|')) {
            home.refuses(&format!("+jira {name}"), &["does not apply"]);
        }
        for option in entries(options).iter().filter(|option| option.starts_with('-')) {
            for flag in option.split([' ', ',']).filter(|word| word.starts_with('-')) {
                let stderr = home.run(&format!("run claude +jira ++dry {flag} doctor")).stderr;
                let is_value = option.contains(['<', '[']) || option.contains("--print");
                assert!(
                    stderr.contains("this flag") || stderr.contains("this subcommand") != is_value,
                    "{option}: {stderr}"
                );
            }
        }
    });
}

#[test]
fn it_finds_calls_loads_and_unloads_a_server_through_the_switchboard() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        claude.home.servers(json!({ "a": claude.home.tagged("a"), "b": claude.home.tagged("b") }));
        for (tool, arguments) in [
            ("find_tools", json!({ "query": "spare" })),
            ("b", json!({ "tool": "spare_b_end" })),
            ("servers", json!({ "action": "load", "name": "b" })),
            ("b__tag_b_end", json!({})),
            ("servers", json!({ "action": "unload", "name": "b" })),
            ("b__tag_b_end", json!({})),
        ] {
            claude.will_call("mcpsel", tool, arguments);
        }
        let requests = claude.prompt("+a ++more --allowedTools=mcp__mcpsel");
        let has_native =
            requests.iter().map(|request| request["tools"].to_string().contains("mcp__mcpsel__b__tag_b_end"));
        // After `unload`, Claude keeps the definition in its requests, but no longer offers the tool.
        assert_eq!(Vec::from_iter(has_native.take(5)), [false, false, false, true, true]);
        for (at, text) in [
            (1, "The spare_b_end tool."),
            (2, "spare_b_end answered"),
            (4, "tag_b_end answered"),
            (6, "No such tool available"),
        ] {
            assert!(requests[at]["messages"].to_string().contains(text), "{text}");
        }
        assert!(requests[0]["tools"].to_string().contains("mcp__a__tag_a_end"));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn doctor_names_the_file_in_which_an_administrator_fixed_the_servers() {
    offline(&[], || {
        let home = Home::with_servers(json!({ "a": { "command": "cat" } }));
        crate::harness::real::write_in_private_etc(&home, "claude-code/managed-mcp.json", "{}");
        home.run("doctor")
            .fails(1, &["an administrator has fixed Claude's servers in /etc/claude-code/managed-mcp.json"]);
    });
}
