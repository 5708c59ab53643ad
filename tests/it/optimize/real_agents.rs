//! Each real agent's first launch after `optimize`. If an agent's update fails this, correct its `opening.json`.

use serde_json::json;

use super::claudes_opening;
use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::terminal::Terminal;
use crate::harness::{Ran, eventually};

fn first_launch_starts_nothing(name: &'static str) {
    let mut agent = Agent::as_installed(name);
    let home = &agent.home;
    let mut servers = json!({ "own": home.tagged("own"), "shared": home.tagged("shared") });
    let mut tags = "own shared";
    if ["claude", "codex", "copilot"].contains(&name) {
        (servers["modern"], tags) =
            (home.server("modern", &["--tag", "modern", "--modern"]), "modern own shared");
    }
    agent.configure(servers, json!({}));
    home.run("optimize --yes --share shared").succeeds().hides(&format!("not cached for {name}"));
    if name == "gemini" {
        home.run("setup gemini --yes").succeeds();
    }
    let commit =
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "first"];
    for args in [&commit[..], &["worktree", "add", "--detach", "inner"]] {
        Ran::of(home.command("git").args(args), "").succeeds();
    }
    home.started();
    agent.home.enter("project/inner");
    // Gemini offers the model only the tools that it may run unasked.
    let offered = marks(&agent.prompt(if name == "gemini" { "++all --yolo" } else { "++all" })[0], "tag");
    let openings = agent.home.logged("own", "initialize");
    assert_eq!(
        (offered.as_str(), agent.home.started()),
        (tags, vec![]),
        "it opened with {}",
        json!(openings)
    );
}

macro_rules! agents {
    ($($name:ident)*) => {
        $(#[test] fn $name() { offline(&[stringify!($name)], || first_launch_starts_nothing(stringify!($name))) })*
    };
}

agents!(claude codex copilot gemini kilo opencode pi qwen);

/// Claude is the one agent that opens a server in another way at a terminal.
#[test]
fn claude_at_a_terminal_opens_as_was_captured() {
    offline(&["claude"], || {
        let agent = Agent::new("claude");
        let home = &agent.home;
        let welcomed = json!({
            "hasCompletedOnboarding": true, "customApiKeyResponses": { "approved": ["dummy"] },
            "projects": { home.cwd.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        agent.configure(json!({ "a": home.tagged("a") }), welcomed);
        let terminal = Terminal::sh(home, "exec claude", 120);
        for request in claudes_opening() {
            let method = request["method"].as_str().unwrap();
            let sent = eventually(|| home.logged("a", method).pop().ok_or_else(|| terminal.screen()));
            assert_eq!(sent["params"], request["params"]);
        }
    });
}
