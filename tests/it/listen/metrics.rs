//! `/metrics`.

use serde_json::json;

use super::Listening;
use super::client::{Client, call};
use crate::harness::{Home, Ran, eventually, real};

pub fn scrape(server: &Listening) -> String {
    let mut response = Client::of(server, "/metrics").send("GET", "");
    assert_eq!((response.status, &response.headers["content-type"][..10]), (200, "text/plain"));
    std::iter::from_fn(|| response.next_raw()).map(|line| line + "\n").collect()
}

fn series<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let mut found: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix(name))
        .filter(|it| it.starts_with(['{', ' ']))
        .collect();
    found.sort_unstable();
    found
}

/// A listener that has served a call of each outcome that a client can bring about at once.
fn after_some_calls(home: &Home) -> Listening {
    let server = Listening::start(home, &["--flat"]);
    let client = Client::of(&server, "/mcp/old").opened(&json!({}));
    for tool in ["echo", "echo", "fail", "rpcfail", "big", "made-up", "made \"up\"\ntoo"] {
        client.post(&call(1, tool, &json!({ "text": "ARGUMENT" }))).message();
    }
    server
}

#[test]
fn it_needs_the_token() {
    let home = crate::switchboard::home();
    let server = Listening::start(&home, &[]);
    assert_eq!(Client::of(&server, "/metrics").with("Authorization", "").send("GET", "").status, 401);
}

#[test]
fn calls_are_counted_by_outcome_and_only_a_listed_tool_becomes_a_label() {
    let home = crate::switchboard::home();
    let text = scrape(&after_some_calls(&home));
    assert_eq!(
        series(&text, "mcpsel_calls_total"),
        [
            r#"{server="old",tool="(other)",outcome="error"} 2"#,
            r#"{server="old",tool="(other)",outcome="refused"} 1"#,
            r#"{server="old",tool="echo",outcome="ok"} 2"#,
            r#"{server="old",tool="fail",outcome="tool-error"} 1"#,
            r#"{server="old",tool="rpcfail",outcome="error"} 1"#,
        ]
    );
    assert_eq!(
        series(&text, "mcp_client_operation_duration_seconds_count"),
        [r#"{server="old",mcp_method_name="tools/call"} 7"#]
    );
    assert!(!text.contains("SECRET") && !text.contains("ARGUMENT"), "{text}");
}

#[test]
fn it_has_the_servers_states_tools_and_clients() {
    let home = crate::switchboard::home();
    let server = after_some_calls(&home);
    let text = scrape(&server);
    assert_eq!(
        series(&text, "mcpsel_servers"),
        [r#"{state="failed"} 0"#, r#"{state="off"} 1"#, r#"{state="running"} 1"#, r#"{state="starting"} 0"#]
    );
    assert_eq!(
        series(&text, "mcpsel_server_state"),
        [r#"{server="new",state="off"} 1"#, r#"{server="old",state="running"} 1"#]
    );
    assert_eq!(series(&text, "mcpsel_tools"), [r#"{server="old"} 11"#]);
    assert_eq!(series(&text, "mcpsel_sessions"), [" 1"]);
    let _idle = std::net::TcpStream::connect(&server.address).unwrap();
    eventually(|| {
        let text = scrape(&server);
        if series(&text, "mcpsel_connections") == [" 2"] { Ok(()) } else { Err(text) }
    });
}

#[test]
fn promtool_finds_no_fault_before_or_after_calls_even_with_an_odd_name() {
    let Some(promtool) = real::shell("promtool") else { return };
    let (home, odd) = (crate::switchboard::home(), Home::new());
    odd.servers(json!({ "a\"b\\c é": odd.server("odd", &[]) }));
    for server in [Listening::start(&odd, &[]), after_some_calls(&home)] {
        let ran = Ran::of(home.command(&promtool).args(["check", "metrics"]), &scrape(&server)).succeeds();
        assert_eq!(ran.stdout + &ran.stderr, "");
    }
}
