//! The real, interactive Claude Code, watched and controlled from another terminal.

use serde_json::{Value, json};

use super::running::server;
use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::terminal::Terminal;
use crate::harness::{eventually, with};

/// Types a prompt, and returns the model's first request that has it.
fn prompt(claude: &Agent, terminal: &mut Terminal, text: &str) -> Value {
    terminal.press(text).shows(text).press("\r");
    eventually(|| {
        // The request for a title has no tools.
        let mut requests =
            claude.model.requests().into_iter().filter(|request| request["tools"] != json!([]));
        requests.find(|request| request.to_string().contains(text)).ok_or_else(|| terminal.screen())
    })
}

/// The model's answers on the screen, each a bullet and one word.
fn answers(terminal: &Terminal) -> usize {
    terminal.screen().lines().filter(|line| line.split_whitespace().skip(1).eq(["done"])).count()
}

#[test]
fn ps_shows_its_servers_and_restart_and_start_reach_its_next_request() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        let lazy = with(home.tagged("lazy"), json!({ "lazy": true }));
        home.servers(json!({ "direct": home.tagged("direct"), "lazy": lazy, "later": home.tagged("later") }));
        let trusted = json!({ home.cwd.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
        let answered = json!({ "hasCompletedOnboarding": true, "customApiKeyResponses": { "approved": ["dummy"] }, "projects": trusted });
        home.write(".claude.json", answered);
        let mut terminal =
            Terminal::sh(home, "exec mcpsel run claude +direct +lazy ++more --allowedTools mcp__lazy", 120);
        terminal.shows("❯");
        let has_listed = |name| !home.logged(name, "tools/list").is_empty();
        eventually(|| {
            (has_listed("direct") && has_listed("lazy")).then_some(()).ok_or_else(|| terminal.screen())
        });

        let direct = server(home, "direct");
        assert_eq!(
            json!([direct["state"], direct["pid"]]),
            json!(["running", home.logged("direct", "start")[0]["pid"]])
        );
        assert_eq!(server(home, "later")["route"], "on-demand");

        let calls = || home.logged("lazy", "tools/call").len();
        let mut pids = Vec::new();
        for (count, text) in [(1, "first words"), (2, "second words")] {
            home.run("restart lazy").succeeds();
            claude.will_call("lazy", "tag_lazy_end", json!({}));
            assert_eq!(marks(&prompt(&claude, &mut terminal, text), "tag"), "direct lazy");
            eventually(|| (calls() == count).then_some(()).ok_or_else(|| terminal.screen()));
            // The turn is over once the model has the call's result.
            eventually(|| Some(()).filter(|()| answers(&terminal) == count).ok_or_else(|| terminal.screen()));
            pids.push(server(home, "lazy")["pid"].clone());
        }
        assert!(
            pids[0] != pids[1] && pids[1] == home.logged("lazy", "start").pop().unwrap()["pid"],
            "{pids:?}"
        );

        home.run("start later").succeeds().says(&["started and loaded"]);
        assert_eq!(marks(&prompt(&claude, &mut terminal, "third words"), "tag"), "direct later lazy");
    });
}
