//! Messages keep their bytes in every view.

use serde_json::json;

use super::{lazy, passthrough_and_flat};
use crate::harness::Home;
use crate::harness::mcp::Mcp;

/// JSON that a re-serialiser would change or refuse.
fn awkward() -> String {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    format!(
        r#"{{"big": 123456789012345678901234567890, "n":1.50,"e":1E999, "cut":"\ud83d","a":"\u0061\/","deep":{deep},"content":[{{"type":"hologram"}}]}}"#
    )
}

#[test]
fn a_result_keeps_its_bytes() {
    let (home, arguments) = (lazy(&[], json!({})), json!({ "raw": awkward() }));
    let [passthrough, flat] = passthrough_and_flat(&home);
    let through_suite = json!({ "tool": "echo", "arguments": arguments });
    for (mcp, tool, arguments) in [
        (passthrough, "echo", &arguments),
        (flat, "echo", &arguments),
        (Mcp::serve(&home, ""), "a", &through_suite),
    ] {
        let mut mcp = mcp.opened();
        let id = mcp.begin_call(tool, arguments.clone());
        assert_eq!(mcp.raw_answer(id), format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, awkward()));
    }
}

#[test]
fn call_prints_a_result_with_its_bytes() {
    let ran =
        lazy(&[], json!({})).run_with(["call", "a", "echo", &json!({ "raw": awkward() }).to_string()], "");
    assert_eq!(ran.succeeds().stdout, awkward() + "\n");
}

#[test]
fn arguments_keep_their_bytes() {
    let home = Home::new();
    // The fixture could not parse them, so they go to a file in its place.
    let script = format!(
        r#"while read -r line; do case $line in *hologram*) printf %s "$line" >~/got; exit;; *) printf '%s\n' "$line";; esac; done | {}"#,
        *crate::harness::FIXTURE
    );
    home.servers(json!({ "a": { "command": "sh", "args": ["-c", script], "lazy": true } }));
    let [passthrough, flat] = passthrough_and_flat(&home);
    let (plain, nested) = (
        format!(r#""echo","arguments":{}"#, awkward()),
        format!(r#""a","arguments":{{"tool":"echo","arguments":{}}}"#, awkward()),
    );
    for (mcp, params) in [(passthrough, &plain), (flat, &plain), (Mcp::serve(&home, ""), &nested)] {
        let mut mcp = mcp.opened();
        mcp.write(
            format!(
                r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{{"name":{params}}}}}{}"#,
                "\n"
            )
            .as_bytes(),
        );
        mcp.raw_answer("x");
        assert_eq!(
            home.read("got"),
            format!(r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{{"name":{plain}}}}}"#)
        );
    }
}

#[test]
fn an_answer_with_nan_arrives_as_json() {
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        let answer = mcp.opened().call("echo", json!({ "raw": r#"{"mean":NaN,"most":Infinity}"# }));
        assert_eq!(answer["result"], json!({ "mean": null, "most": null }));
    }
}

#[test]
fn an_answer_after_a_byte_order_mark_arrives_without_it() {
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        let mut mcp = mcp.opened();
        let id = mcp
            .begin_call("echo", json!({ "line": "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{}}" }));
        assert_eq!(mcp.raw_answer(id), format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
    }
}

#[test]
fn an_answer_with_no_result_fails_its_call_and_no_later_one() {
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        let mut mcp = mcp.opened();
        let pid = mcp.text("pid", json!({}));
        let answer = mcp.call("echo", json!({ "line": r#"{"jsonrpc":"2.0","id":ID}"# }));
        assert!(
            answer.to_string().contains("its answer has neither one `result` nor one `error`"),
            "{answer}"
        );
        assert_eq!(mcp.text("pid", json!({})), pid);
    }
}

#[test]
fn a_log_line_that_has_a_calls_id_does_not_fail_the_call() {
    let lines = "{\"id\":ID,\"level\":\"info\"}\n{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{}}";
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        assert_eq!(mcp.opened().call("echo", json!({ "line": lines }))["result"], json!({}));
    }
}

#[test]
fn a_batch_is_served_in_both_directions() {
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        let mut mcp = mcp.opened();
        let call = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "echo", "arguments": { "batch": true } } });
        mcp.write(format!("{}\n", json!([call(70), call(71)])).as_bytes());
        assert_eq!([70, 71].map(|id| crate::harness::mcp::text_of(&mcp.answer(id))), ["done"; 2]);
    }
}

#[test]
fn an_empty_cursor_is_followed_in_the_stateless_era() {
    for mcp in passthrough_and_flat(&lazy(&["--modern", "--empty-cursor"], json!({}))) {
        assert_eq!(mcp.stateless().names("tools").len(), 12);
    }
}

#[test]
fn tools_does_not_print_a_secret_that_a_description_repeats() {
    let home = lazy(&["--extra", "../token"], json!({ "env": { "TOKEN": "${file:~/token}" } }));
    home.write("token", "SECRET-1");
    for line in ["tools a", "tools a --json"] {
        home.run(line).succeeds().says(&["The *** tool."]).hides("SECRET");
    }
}
