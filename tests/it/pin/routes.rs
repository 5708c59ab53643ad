//! Where a pin is used and shown.

use serde_json::json;

use super::packages::{is_pinned, npx, one_run, runs, with_npm};
use crate::harness::mcp::Mcp;
use crate::harness::{Home, with};

#[test]
fn every_route_starts_the_pinned_copy_and_asks_no_registry() {
    with_npm(|mut home, registry| {
        home.set("SECRET", "from the shell");
        let entry =
            with(npx(&["-y", "tool@latest", "--own", "x y"]), json!({ "env": { "TOKEN": "${cmd:echo t}" } }));
        home.servers(json!({ "a": npx(&["-y", "tool@latest", "--own", "x y"]), "shim": entry }));
        let before = home.read(".mcp-master.json");
        assert_eq!(home.run("pin a").succeeds().stdout, "✓  a: pinned at 1.0.0\n");
        assert_eq!(home.read(".mcp-master.json"), before);
        registry.http.requests();

        let echo = |mut server: Mcp, tool| assert_eq!(server.text(tool, json!({ "text": "hi" })), "hi");
        let routes: [&dyn Fn(); 6] = [
            &|| echo(Mcp::launched(&home, "+a", "a").opened(), "echo"),
            &|| echo(Mcp::launched(&home, "+a ++lazy", "a").opened(), "echo"),
            &|| echo(Mcp::launched(&home, "+shim", "shim").opened(), "echo"),
            &|| drop(home.run("test a").succeeds()),
            &|| drop(home.run("call a pid").succeeds()),
            &|| echo(Mcp::serve(&home, "--flat +a"), "echo"),
        ];
        for (at, route) in routes.iter().enumerate() {
            route();
            let runs = runs(&home);
            assert!(!runs.is_empty(), "route {at}");
            for run in runs {
                assert!(is_pinned(&run), "route {at}: {run}");
                assert_eq!(run["args"], json!(["--own", "x y"]));
                assert_eq!(run["token"].as_str(), (at == 2).then_some("t"));
            }
        }
        assert_eq!(registry.http.requests().len(), 0);
    });
}

#[test]
fn the_listing_shows_the_version_and_test_suggests_the_rest() {
    with_npm(|home, _| {
        let lazy = |entry| crate::harness::with(entry, json!({ "lazy": true }));
        let servers = |args| json!({ "a": lazy(npx(args)), "plain": lazy(home.server("plain", &[])) });
        home.servers(servers(&["-y", "tool"]));
        let hint =
            "mcpsel: `mcpsel optimize` would pin 1 server, for a start that is sooner and works offline\n";
        assert_eq!(home.run("test").succeeds().stderr, hint);
        home.run("pin").succeeds();
        assert_eq!(home.run("test").succeeds().stderr, "");
        home.run("++").succeeds().says(&["PINNED", "1.0.0"]);
        home.run("list a").succeeds().says(&["pinned  1.0.0\n"]);
        home.run("run claude +a ++dry").succeeds().says(&["pinned at 1.0.0"]);
        assert_eq!(home.listed("")[0]["pinned"], "1.0.0");

        home.servers(servers(&["-y", "tool@1.0.0"]));
        home.run("++").succeeds().says(&["lapsed"]);
        assert_eq!(home.listed("")[0]["pinned"], json!(null));
    });
}

#[test]
fn the_agents_policy_is_applied_to_the_command_as_it_is_written() {
    with_npm(|home, _| {
        home.run("pin").succeeds();
        let command = json!([{ "serverCommand": ["npx", "-y", "tool@latest", "--own", "x y"] }]);
        home.write(".claude/settings.json", json!({ "deniedMcpServers": command }));
        home.refuses("+a", &["the agent's policy does not allow it"]);

        // The agent has to see the real command where mcpsel cannot judge a rule, and where only that is allowed.
        let unknown = json!([{ "serverFingerprint": "x" }]);
        for settings in [json!({ "allowedMcpServers": command }), json!({ "deniedMcpServers": unknown })] {
            home.write(".claude/settings.json", settings);
            let note = "mcpsel: the pin of `a` is not used, because the agent's policy has to check the entry's own command\n";
            assert_eq!(home.run("run claude +a").succeeds().stderr, note);
            assert_eq!(home.call().entry("a")["command"], "npx");
        }

        home.write(".claude/settings.json", json!({ "allowedMcpServers": [{ "serverName": "a" }] }));
        home.start(home.claude("+a").entry("a")).succeeds();
        assert!(is_pinned(&one_run(&home)));
    });
}

#[test]
fn a_form_that_is_not_understood_is_left_alone_with_the_reason() {
    let home = Home::with_servers(json!({
        "call": npx(&["-c", "SECRET"]), "local": npx(&["./server"]), "other": { "command": "cat" },
    }));
    let lines = "-  call: left alone: mcpsel does not know what `-c` would mean for a pin\n\
        -  local: left alone: it runs a package from a local path, and a pin would miss changes to it\n";
    assert_eq!(home.run("pin").succeeds().stdout, lines);
    let named = home.run("pin other").fails(1, &[]);
    assert_eq!(named.stdout, "-  other: left alone: its command is not `npx` or `uvx`\n");
}
