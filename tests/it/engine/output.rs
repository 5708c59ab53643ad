//! Servers that print more than messages, or print them in the wrong form.

use serde_json::json;

use super::{lazy, passthrough_and_flat, relay};
use crate::harness::{FIXTURE, Home};

fn running(script: &str, start_timeout: u32) -> Home {
    let env = json!({ "TOKEN": "SECRET-1" });
    let args = ["-c", script, &FIXTURE];
    Home::with_servers(
        json!({ "a": { "command": "sh", "args": args, "env": env, "lazy": true, "startTimeout": start_timeout } }),
    )
}

#[test]
fn text_with_no_newline_before_the_first_answer_does_not_hide_it() {
    for noise in [r"\033]0;my {server}\007", r"\033[2J", "Starting... "] {
        let home = running(&format!(r#"printf '{noise}'; exec "$0""#), 20);
        for _first_and_cached_run in 0..2 {
            assert_eq!(relay(&home).opened().text("echo", json!({ "text": "hi" })), "hi");
        }
    }
}

#[test]
fn a_terminal_title_before_a_later_answer_does_not_hide_it() {
    let line = "\u{1b}]0;busy\u{7}{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"n\":1}}\n\
        {\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"n\":2}}";
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        assert_eq!(mcp.opened().call("echo", json!({ "line": line }))["result"], json!({ "n": 1 }));
    }
}

#[test]
fn a_log_line_that_quotes_an_answer_is_not_taken_for_it() {
    let line = "\u{1b}[2mbackend said\u{1b}[0m {\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"n\":1}}\n\
        {\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"n\":2}}";
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        assert_eq!(mcp.opened().call("echo", json!({ "line": line }))["result"], json!({ "n": 2 }));
    }
}

#[test]
fn an_answer_in_a_form_that_mcp_does_not_have_is_named() {
    let answer = json!({ "jsonrpc": "2.0", "id": 1, "result": {} });
    for (printed, quoted) in [
        (format!("Content-Length: 36\r\n\r\n{answer}"), "Content-Length: 36"),
        (format!("{answer:#}\n"), r#""result": {}"#),
        (answer.to_string(), r#""result":{}"#),
    ] {
        let home = running("cat ~/printed; cat >/dev/null", 1);
        home.write("printed", printed);
        home.run("test").fails(1, &["its answer cannot be read", quoted]).hides("startTimeout");
    }
}

#[test]
fn what_a_server_prints_on_stdout_before_it_fails_is_quoted_without_its_secret() {
    let home = running("echo the key $(printenv TOKEN) has expired; exit 1", 20);
    home.run("test").fails(1, &["exit status: 1", "the key *** has expired"]).hides("SECRET");
}
