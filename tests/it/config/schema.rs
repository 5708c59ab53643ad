//! The JSON Schema says what the parser does.

use serde_json::{Value, json};

use crate::harness::{Home, with};

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../docs/master.schema.json")).unwrap()
}

#[test]
fn the_schema_and_the_parser_agree_on_every_key() {
    let schema = schema();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut cases = serde_json::Map::new();
    for (key, property) in schema["$defs"]["server"]["properties"].as_object().unwrap() {
        let base = match key.as_str() {
            "url" | "headers" | "headersHelper" | "oauth" => json!({ "url": "https://a.invalid" }),
            "tools" => json!({ "type": "cli" }),
            _ => json!({ "command": "cat" }),
        };
        cases.insert(format!("good {key}"), with(base.clone(), json!({ key: property["examples"][0] })));
        cases.insert(
            format!("bad {key}"),
            with(
                base,
                json!({ key: if key == "oauth" { json!({ "callbackPort": [] }) } else { json!([[]]) } }),
            ),
        );
    }
    let home = Home::with_servers(cases.clone().into());
    for server in home.listed("") {
        let name = server["name"].as_str().unwrap();
        let by_schema = validator.is_valid(&json!({ "mcpServers": { name: cases[name] } }));
        assert_eq!(
            (server["error"].is_null(), by_schema),
            (name.starts_with("good"), name.starts_with("good")),
            "{name}"
        );
    }
}

/// A key that the parser does not know would pass through to the agent.
#[test]
fn the_schema_has_no_key_that_the_parser_lacks() {
    let keys = schema()["$defs"]["server"]["properties"].clone();
    let misspelt = keys.as_object().unwrap().keys().map(|key| (format!("{key}x"), json!(1))).collect();
    let report =
        Home::with_servers(json!({ "a": with(json!({ "command": "cat" }), misspelt) })).run("doctor");
    keys.as_object()
        .unwrap()
        .keys()
        .for_each(|key| assert!(report.stdout.contains(&format!("mean `{key}`")), "{key}"));
}

#[test]
fn the_example_is_valid_and_does_the_main_job() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/master.jsonc");
    let text = std::fs::read_to_string(example).unwrap();
    let parsed = jsonc_parser::parse_to_ast(
        &text,
        &jsonc_parser::CollectOptions::default(),
        &jsonc_parser::ParseOptions::default(),
    );
    assert!(jsonschema::is_valid(&schema(), &parsed.unwrap().value.unwrap().into()));
    let shown =
        Home::new().run_with(["--config", example, "run", "show", "+jira", "+slack"], "").succeeds().json();
    assert_eq!(Vec::from_iter(shown["mcpServers"].as_object().unwrap().keys()), ["jira", "slack"]);
}
