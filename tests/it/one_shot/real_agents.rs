//! The real agents, each with a server that crashes, one that refuses access, and optional members.

use serde_json::json;

use super::crashing;
use crate::agents::real_agents::unattended;
use crate::harness::FIXTURE;
use crate::harness::agents::Agent;
use crate::harness::http::{Http, Reply};
use crate::harness::model::marks;
use crate::harness::real::offline;

fn scenario(agent: &Agent) {
    let (home, web) = (&agent.home, Http::serve(|_, _| Reply::status(401)));
    let web = json!({ "url": web.url, "headers": { "Authorization": "Bearer SECRET-7d2e8b4a" } });
    let servers = json!({ "good": home.tagged("good"), "db": crashing(), "web": web });
    let groups = json!({ "needs": ["good", "db"], "team": ["good", "db?", "web?", "gone?"] });
    home.write(".mcp-master.json", json!({ "mcpServers": servers, "groups": groups }));

    // Codex reports the failure itself, and without the server's last words.
    let [crash, refusal] =
        if agent.name == "codex" { ["db", "401"] } else { ["no database for ***", "refused access"] };
    for (words, cause) in [("+needs", crash), ("+good +web", refusal)] {
        let ran = agent.launch(words).says(&[cause]).hides("SECRET");
        assert!(ran.code != Some(0) && agent.model.requests().is_empty(), "{words}: {ran:?}");
    }

    home.started();
    // Gemini leaves out the tools that need approval.
    let ran = agent.launch(if agent.name == "gemini" { "+team --yolo" } else { "+team" }).succeeds();
    let left_out =
        ran.stderr.lines().filter_map(|line| line.split_once("mcpsel: `")?.1.split_once("` is left out: "));
    let mut left_out = Vec::from_iter(left_out.map(|(name, _)| name));
    left_out.sort_unstable();
    assert_eq!(left_out, ["db", "gone", "web"], "{ran:?}");
    assert_eq!(marks(&agent.model.requests()[0], "tag"), "good");
    assert_eq!(home.logged("good", "start").len(), 1);
}

/// By then the agent is in full swing, and has its own plans for a signal.
fn a_lazy_server_fails_for_a_call(agent: &Agent) {
    let script = r#"[ ! -e ~/broken ] && exec "$0""#;
    agent.home.servers(json!({ "a": { "command": "sh", "args": ["-c", script, *FIXTURE], "lazy": true } }));
    let words = format!("+a {}", unattended(agent));
    agent.prompt(&words);
    agent.home.write("broken", "");
    agent.will_call("a", "echo", json!({ "text": "hi" }));
    let ran = agent.launch(&words).says(&["server `a`: it ended (exit status: 1)"]);
    assert!(ran.code != Some(0) && agent.model.requests().len() == 1, "{ran:?}");
}

macro_rules! agents {
    ($($agent:ident),*) => {$(
        mod $agent {
            use super::{Agent, offline};

            #[test]
            fn at_the_start() {
                offline(&[stringify!($agent)], || super::scenario(&Agent::new(stringify!($agent))));
            }

            #[test]
            fn at_a_call() {
                let name = stringify!($agent);
                offline(&[name], || super::a_lazy_server_fails_for_a_call(&Agent::new(name)));
            }
        }
    )*};
}

agents!(claude, codex, copilot, opencode, gemini, qwen, kilo, pi);

#[test]
fn claude_goes_on_without_a_server_of_all_also_through_last() {
    offline(&["claude"], || {
        let agent = Agent::new("claude");
        agent.home.servers(json!({ "good": agent.home.tagged("good"), "db": crashing() }));
        assert_eq!([agent.offered("++all"), agent.offered("++last")], ["good", "good"]);
    });
}

#[test]
fn claude_still_gets_a_server_that_ends_on_a_request_before_initialize() {
    offline(&["claude"], || {
        let agent = Agent::new("claude");
        let script = r#"read -r first; case $first in *server/discover*) exit 1; esac; { echo "$first"; cat; } | "$0" --tag picky"#;
        agent.home.servers(json!({ "picky": { "command": "sh", "args": ["-c", script, *FIXTURE] } }));
        assert_eq!(agent.offered("+picky"), "picky");
    });
}

#[test]
fn claude_is_ended_before_it_gives_up_on_a_silent_server() {
    offline(&["claude"], || {
        let mut agent = Agent::new("claude");
        agent.home.set("MCP_TIMEOUT", "5000");
        agent.home.servers(json!({ "db": agent.home.server("db", &["--hang"]) }));
        agent.launch("+db").fails(143, &["it did not start within 4s", "raise MCP_TIMEOUT"]);
        assert_eq!(agent.model.requests().len(), 0);
    });
}

#[test]
fn a_server_from_the_agents_own_file_is_required_under_its_own_name() {
    offline(&["copilot", "opencode"], || {
        for agent in ["copilot", "opencode"].map(Agent::new) {
            agent.configure(json!({ "db": crashing() }), json!({}));
            let ran = agent.launch("+db").says(&["no database for ***"]).hides("runs as");
            assert!(ran.code != Some(0) && agent.model.requests().is_empty(), "{}: {ran:?}", agent.name);
        }
    });
}
