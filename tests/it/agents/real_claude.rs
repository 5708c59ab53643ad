//! The real Claude Code, against a loopback model.

use serde_json::json;

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{CANARY, with};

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

#[cfg(target_os = "linux")]
#[test]
fn doctor_names_the_file_in_which_an_administrator_fixed_the_servers() {
    offline(&[], || {
        let home = crate::harness::Home::with_servers(json!({ "a": { "command": "cat" } }));
        crate::harness::real::write_in_private_etc(&home, "claude-code/managed-mcp.json", "{}");
        home.run("doctor")
            .fails(1, &["an administrator has fixed Claude's servers in /etc/claude-code/managed-mcp.json"]);
    });
}
