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
    Terminal::sh(&home, "mcpsel + ++all", 100)
        .shows("2 selected, 1 not measured: 12 tools")
        .shows("if loaded");
    assert_eq!(home.started().len(), 0);
}

/// A home with the server `a`, which offers only `echo`.
fn with_one_tool() -> Home {
    let home = Home::new();
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "includeTools": ["echo"] })) }));
    home
}

/// The estimate for the first request, and that for the full schemas.
fn estimates(home: &Home, flags: &str) -> (u64, u64) {
    let report = home.run(&format!("test --json {flags}")).succeeds().json();
    (report["startTokens"].as_u64().unwrap(), report["servers"][0]["estimatedTokens"].as_u64().unwrap())
}

#[test]
fn claude_pays_for_schemas_at_the_start_only_without_tool_search() {
    let home = with_one_tool();
    let (with_search, schemas) = estimates(&home, "");
    for (env, has_search) in [
        (json!({ "ENABLE_TOOL_SEARCH": "false" }), false),
        (json!({ "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1" }), false),
        (json!({ "ENABLE_TOOL_SEARCH": "true" }), true),
    ] {
        home.write(".claude/settings.json", json!({ "env": env }));
        let (at_start, _) = estimates(&home, "");
        assert_eq!(
            (at_start == with_search, at_start >= with_search + schemas),
            (has_search, !has_search),
            "{env}"
        );
        for verb in ["++", "test", "tools a"] {
            assert_eq!(
                home.run(verb).succeeds().stdout.contains("IF LOADED"),
                has_search,
                "{verb} with {env}"
            );
        }
    }
}

#[test]
fn a_cost_is_for_the_agent_that_asks_or_else_the_default_one() {
    let home = with_one_tool();
    home.run("test").succeeds().says(&["if loaded (estimate for claude)"]);
    home.run("tools a --agent gemini").succeeds().says(&["tokens (estimate for gemini)"]);
    home.run("run gemini ++").succeeds().says(&["EST. TOKENS"]).hides("IF LOADED");
    home.run("run codex ++").succeeds().says(&["IF LOADED"]);
    home.run("run codex ++ -m local").succeeds().hides("IF LOADED");
    let master = with(
        serde_json::from_str(&home.read(".mcp-master.json")).unwrap(),
        json!({ "defaultAgent": "codex" }),
    );
    home.write(".mcp-master.json", master);
    let (by_default, schemas) = estimates(&home, "");
    assert_eq!(by_default, estimates(&home, "--agent codex").0);
    home.write(".codex/config.toml", r#"model = "local""#);
    assert!(estimates(&home, "").0 > by_default + schemas);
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
