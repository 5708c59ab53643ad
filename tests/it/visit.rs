//! `test`, `tools` and `call`, and the costs that they leave for listings.

use serde_json::json;

use crate::harness::terminal::Terminal;
use crate::harness::{Home, with};

#[test]
fn test_reports_each_server_or_the_cause_of_its_failure() {
    let home = Home::new();
    home.servers(json!({
        "good": home.server("good", &["--junk"]),
        "modern": with(home.server("modern", &["--modern"]), json!({ "includeTools": ["echo"] })),
        "hung": home.server("hung", &["--hang"]),
        "dies": { "command": "sh", "args": ["-c", "echo bad key $KEY >&2; exit 4"], "env": { "KEY": "SECRET" } },
        "unset": { "command": "cat", "args": ["${UNSET}"] },
    }));
    let report = home.run("test --json --timeout 3").fails(1, &[]).hides("SECRET").json();
    let field = |at: usize, key: &str| report["servers"][at][key].to_string();
    assert_eq!(["tools", "resources", "prompts"].map(|key| field(0, key)), ["12", "1", "1"]);
    assert_eq!(field(1, "tools"), "1");
    for (at, cause) in [(2, "did not start within 3s"), (3, "bad key ***"), (4, "UNSET is not set")] {
        assert!(field(at, "error").contains(cause), "{report:#}");
    }
    home.run("test good").succeeds().says(&["EST. TOKENS", "1 of 1 server working: 12 tools"]);
    Terminal::sh(&home, "mcpsel test good hung --timeout 3", 100)
        .shows("waiting for hung")
        .shows("1 of 2 servers working");
}

#[test]
fn a_server_that_has_been_seen_shows_its_cost_and_listing_starts_nothing() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]), "b": home.tagged("b") }));
    home.run("++").hides("TOKENS");
    home.run("tools a").succeeds().says(&["echo", "The echo tool.", "12 tools"]);
    home.started();
    home.run("++").says(&["TOOLS  START  EST. TOKENS", "█████"]);
    assert_eq!(
        (&home.listed("")[0]["cost"]["tools"], &home.listed("")[1]["cost"]),
        (&json!(12), &json!(null))
    );
    Terminal::sh(&home, "mcpsel + ++all", 100).shows("2 selected: 12 tools").shows("tokens; 1 not measured");
    assert_eq!(home.started().len(), 0);
}

#[test]
fn call_prints_the_result_and_exits_1_on_the_tools_failure() {
    let home = Home::new();
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "excludeTools": ["crash"] })) }));
    assert_eq!(home.run(r#"call a echo '{"text": "hi"}'"#).succeeds().stdout, "hi\n");
    assert_eq!(home.run("call +a structured").succeeds().json()["structuredContent"]["answer"], 42);
    home.run("call a fail").fails(1, &["it failed"]);
    home.run("call a rpcfail").fails(1, &["it broke"]);
    home.run("call a ecko").fails(2, &["`echo`"]);
    home.run("call a crash").fails(2, &["no tool"]);
    home.run("call a echo '{text'").fails(2, &["invalid JSON"]);
}
