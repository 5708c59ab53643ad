//! The real Claude Code, against a loopback model.

use serde_json::{Value, json};

use crate::harness::http::Http;
use crate::harness::model::{Model, marks};
use crate::harness::real::{self, offline};
use crate::harness::{CANARY, Home, Ran, with};

pub struct Claude {
    pub home: Home,
    pub model: Model,
}

impl Claude {
    pub fn new() -> Self {
        let (mut home, model) = (Home::new(), Model::new());
        real::use_real_programs(&mut home);
        std::fs::remove_dir_all(home.path("project/.git")).unwrap();
        Ran::of(home.command("git").args(["init", "-q"]), "").succeeds();
        home.set("ANTHROPIC_BASE_URL", model.url());
        home.set("CLAUDE_CODE_TMPDIR", home.root.clone());
        for (name, value) in [
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("ENABLE_TOOL_SEARCH", "false"),
        ] {
            home.set(name, value);
        }
        Self { home, model }
    }

    /// The requests that the model gets from a one-shot prompt.
    pub fn prompt(&self, words: &str) -> Vec<Value> {
        self.home.run(&format!("run claude -p hi {words}")).succeeds();
        self.model.requests()
    }

    pub fn offered(&self, words: &str) -> String {
        marks(&self.prompt(words)[0], "tag")
    }
}

#[test]
fn the_model_is_offered_exactly_the_selection() {
    offline(&["claude"], || {
        let claude = Claude::new();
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
fn a_cursor_config_is_enough() {
    offline(&["claude"], || {
        let claude = Claude::new();
        claude
            .home
            .write(".cursor/mcp.json", json!({ "mcpServers": { "github": claude.home.tagged("github") } }));
        assert_eq!(claude.offered("+github"), "github");
    });
}

#[test]
fn secrets_arrive_byte_for_byte_and_a_failing_command_sends_nothing() {
    offline(&["claude"], || {
        let mut claude = Claude::new();
        claude.home.set("PLAIN", CANARY);
        claude.home.set("E", "expanded twice");
        let (home, web, failing) = (&claude.home, Http::tagged("web"), Http::tagged("failing"));
        home.write("secret", format!("{CANARY}\n"));
        let all = json!({ "a": "${PLAIN}", "b": "${file:~/secret}", "c": "${cmd:cat ~/secret}", "d": CANARY.replace("${", "$${"), "e": "${UNSET:-${PLAIN}}" });
        home.servers(json!({
            "native": with(home.tagged("native"), json!({ "env": { "a": "${PLAIN}", "e": all["e"] } })),
            "shimmed": with(home.tagged("shimmed"), json!({ "env": all, "cwd": "~" })),
            "web": { "url": web.url, "headers": all },
            "failing": { "url": failing.url, "headers": { "a": "${cmd:exit 1}" } },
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
        let help = Ran::of(Claude::new().home.command("claude").arg("--help"), "").succeeds().stdout;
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
