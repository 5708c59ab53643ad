//! Streamable HTTP as the listener serves it, in both eras.

use serde_json::{Value, json};

use super::Listening;
use super::client::{Client, call, initialize, request, stateless};
use crate::harness::http::{Http, Reply};
use crate::harness::mcp::text_of;
use crate::harness::protocol::Protocol;
use crate::harness::{Home, eventually};

struct Served {
    home: Home,
    _server: Listening,
    client: Client,
}

/// `serve --flat` of one server, `s`, which `entry` defines.
fn served_with(entry: impl FnOnce(&Home) -> Value) -> Served {
    let home = Home::new();
    home.servers(json!({ "s": entry(&home) }));
    let server = Listening::start(&home, &["--flat"]);
    Served { client: Client::of(&server, "/mcp"), home, _server: server }
}

fn served() -> Served {
    served_with(|home| home.server("s", &[]))
}

/// A server that lists these tools, and answers a call with the body that it got, as a string.
fn listing(tools: &'static str) -> Served {
    let web = Http::serve(move |request, _| {
        // The parameters may be more than a parser takes.
        let before_params = request.body.split_once(r#","params""#).map(|(head, _)| format!("{head}}}"));
        let head: Value =
            serde_json::from_str(&before_params.unwrap_or(request.body.clone())).unwrap_or_default();
        let result = match head["method"].as_str() {
            Some("tools/list") => format!(r#"{{"tools":{tools}}}"#),
            Some("tools/call") => {
                json!({ "content": [{ "type": "text", "text": request.body }] }).to_string()
            }
            _ => return Reply::of_mcp(&Protocol::default(), request),
        };
        Reply {
            body: format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, head["id"]),
            ..Reply::json(&head)
        }
    });
    served_with(|_| json!({ "url": web.url }))
}

/// The clients of both eras, each with this request as it would send it.
fn in_both_eras(client: &Client, request: Value) -> [(Client, Value); 2] {
    [(client.opened(&json!({})), request.clone()), (client.about(&request), stateless(request))]
}

/// A call that reports progress at once, and then sleeps.
fn sleep(id: u64, milliseconds: u64) -> Value {
    let mut request = call(id, "sleep", &json!({ "ms": milliseconds }));
    request["params"]["_meta"] = json!({ "progressToken": format!("token {id}") });
    request
}

#[track_caller]
fn server_hears_of_cancellation(home: &Home) {
    eventually(|| {
        home.logged("s", "notifications/cancelled").pop().ok_or_else(|| "not cancelled".to_owned())
    });
}

/// JSON that a re-serialiser would change or refuse.
fn odd_json() -> String {
    let deep = format!("{}{}", "[".repeat(300), "]".repeat(300));
    format!(
        r#"{{"content":[{{"type":"hologram"}}], "n":123456789012345678901234567890,"f":1.50,"s":"\ud83d \u00e9","deep":{deep}}}"#
    )
}

#[test]
fn a_result_keeps_its_bytes_and_its_unknown_content_type() {
    let served = served();
    for (client, request) in in_both_eras(&served.client, call(1, "echo", &json!({ "raw": odd_json() }))) {
        let answer = client.post(&request).next_raw().unwrap();
        assert!(answer.contains(odd_json().trim_end_matches('}')), "{answer}");
    }
}

#[test]
fn a_request_keeps_its_bytes_and_its_id() {
    let served = listing(r#"[{"name":"t"}]"#);
    for (client, request) in in_both_eras(&served.client, call(77, "t", &json!("ODD"))) {
        let id = "98765432109876543210987654321";
        let body = request
            .to_string()
            .replace(r#""ODD""#, &odd_json())
            .replace(r#""id":77"#, &format!(r#""id":{id}"#));
        let answer = client.send("POST", &body).next_raw().unwrap();
        assert!(answer.contains(&format!(r#""id":{id}"#)), "{answer}");
        assert!(text_of(&serde_json::from_str(&answer).unwrap()).contains(&odd_json()));
    }
}

#[test]
fn a_tool_without_a_schema_is_listed_as_it_is() {
    const TOOLS: &str = r#"[{"name":"bare"},{"name":"b","inputSchema":{"maximum":1e400},"novel":1.50}]"#;
    let served = listing(TOOLS);
    for (client, request) in in_both_eras(&served.client, request(1, "tools/list")) {
        let answer = client.post(&request).next_raw().unwrap();
        assert!(answer.contains(TOOLS), "{answer}");
    }
}

#[test]
fn a_client_that_stops_reading_holds_up_no_other() {
    let served = served();
    let (stalled, other) = (served.client.opened(&json!({})), served.client.opened(&json!({})));
    let big = |id| call(id, "big", &json!({ "n": 3_000_000 }));
    let mut unread = stalled.post(&Value::from_iter((1..=8).map(big)));
    eventually(|| {
        served.home.logged("s", "tools/call").get(7).map(drop).ok_or_else(|| "not all sent".to_owned())
    });
    // The server answers in order, so this answer comes after all that the first client has not read.
    assert_eq!(text_of(&other.post(&call(1, "echo", &json!({ "text": "hi" }))).message()), "hi");
    assert_eq!(std::iter::from_fn(|| unread.next_raw()).filter(|answer| answer.len() > 3_000_000).count(), 8);
}

#[test]
fn a_session_works_only_at_its_path_and_until_it_is_deleted() {
    let served = served();
    let (client, ping) = (served.client.opened(&json!({})), request(1, "ping"));
    let mut own_stream = client.send("GET", "");
    assert_eq!(client.post(&ping).outcome(), (200, None));
    assert_eq!(client.at("/mcp/s").post(&ping).status, 404);
    assert_eq!(client.send("DELETE", "").status, 204);
    assert_eq!(own_stream.next_raw(), None);
    for method in ["POST", "GET", "DELETE"] {
        assert_eq!(client.send(method, &ping.to_string()).status, 404);
    }
}

#[test]
fn a_sessions_own_process_ends_with_it_and_one_that_others_may_use_stays() {
    let served = served();
    let pid_in_closed_session = |capabilities: Value| {
        let client = served.client.opened(&capabilities);
        let pid = text_of(&client.post(&call(1, "pid", &json!({}))).message());
        assert_eq!(client.send("DELETE", "").status, 204);
        pid
    };
    let with_roots = [(); 3].map(|()| served.client.opened(&json!({ "roots": {} })));
    let own =
        with_roots.each_ref().map(|client| text_of(&client.post(&call(1, "pid", &json!({}))).message()));
    let common = pid_in_closed_session(json!({}));
    // The common one has been unused for longer, so it would go first if these only timed out.
    for (client, pid) in with_roots.iter().zip(own) {
        assert_eq!(client.send("DELETE", "").status, 204);
        crate::harness::mcp::ends(pid);
    }
    assert_eq!(pid_in_closed_session(json!({})), common);
}

#[test]
fn deleting_a_session_cancels_its_calls() {
    let served = served();
    let (client, _other) = (served.client.opened(&json!({})), served.client.opened(&json!({})));
    let mut response = client.post(&sleep(1, 60_000));
    response.message();
    client.send("DELETE", "");
    assert_eq!(response.next_raw(), None);
    server_hears_of_cancellation(&served.home);
}

#[test]
fn past_the_limit_of_sessions_the_longest_idle_one_ends() {
    let served = served();
    let [listening, idle, next] = [(); 3].map(|()| served.client.opened(&json!({})));
    let _open = listening.send("GET", "");
    (0..998).for_each(|_| assert_eq!(served.client.post(&initialize(&json!({}))).status, 200));
    assert_eq!(
        [listening, idle, next].map(|client| client.post(&request(1, "ping")).status),
        [200, 404, 200]
    );
}

#[test]
fn a_malformed_request_gets_the_status_that_the_protocol_names() {
    let served = served();
    let (client, ping) = (served.client.opened(&json!({})), request(1, "ping").to_string());
    let batch = json!([initialize(&json!({})), request(1, "ping")]).to_string();
    for (client, method, body, outcome) in [
        (client.with("Mcp-Session-Id", ""), "POST", ping.as_str(), (400, Some(-32600))),
        (client.with("Mcp-Session-Id", ""), "GET", "", (405, Some(-32600))),
        (client.with("Mcp-Session-Id", "other"), "POST", &ping, (404, Some(-32600))),
        (client.with("MCP-Protocol-Version", "1999-01-01"), "POST", &ping, (400, Some(-32600))),
        (client.with("MCP-Protocol-Version", ""), "POST", &ping, (200, None)),
        (client.with("Accept", "application/json"), "POST", &ping, (406, Some(-32600))),
        (client.with("Accept", "*/*"), "POST", &ping, (200, None)),
        (client.with("Content-Type", "text/plain"), "POST", &ping, (415, Some(-32600))),
        (client.with("Last-Event-ID", "99-1"), "GET", "", (410, Some(-32600))),
        (client.clone(), "POST", "{", (400, Some(-32700))),
        (client.clone(), "POST", "[]", (400, Some(-32600))),
        (client.clone(), "POST", &batch, (400, Some(-32600))),
    ] {
        assert_eq!(client.send(method, body).outcome(), outcome, "{method} {body}");
    }
}

#[test]
fn a_body_over_the_limit_is_refused() {
    assert_eq!(served().client.send("POST", &" ".repeat((128 << 20) + 1)).outcome(), (413, Some(-32600)));
}

#[test]
fn progress_goes_to_the_response_of_its_own_request() {
    let served = served();
    let client = served.client.opened(&json!({}));
    let (_own_stream, mut slow) = (client.send("GET", ""), client.post(&sleep(1, 60_000)));
    let mut quick = client.post(&sleep(2, 0));
    assert_eq!(slow.message()["params"]["progressToken"], "token 1");
    assert_eq!(quick.message()["params"]["progressToken"], "token 2");
    assert_eq!(text_of(&quick.message()), "slept");
    assert_eq!(quick.next_raw(), None);
}

#[test]
fn a_change_of_a_list_comes_on_the_sessions_own_stream() {
    let served = served();
    let client = served.client.opened(&json!({}));
    client.post(&request(1, "tools/list")).message();
    let mut own_stream = client.send("GET", "");
    assert_eq!(text_of(&client.post(&call(2, "grow", &json!({}))).message()), "grew");
    assert_eq!(own_stream.message()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_broken_response_cancels_nothing_and_can_be_resumed() {
    let served = served();
    let client = served.client.opened(&json!({ "elicitation": {} }));
    let mut broken = client.post(&call(1, "ask", &json!({ "method": "elicitation/create", "params": {} })));
    let (question, last_event) = (broken.message(), broken.last_event.clone());
    drop(broken);
    let answer = json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept" } });
    assert_eq!(client.post(&answer).status, 202);
    let mut resumed = client.with("Last-Event-ID", &last_event).send("GET", "");
    assert!(text_of(&resumed.message()).contains("accept"));
    assert_eq!(resumed.next_raw(), None);
}

#[test]
fn a_cancelled_request_has_its_response_ended_and_its_id_freed() {
    let served = served();
    let client = served.client.opened(&json!({}));
    let mut response = client.post(&sleep(1, 60_000));
    response.message();
    assert_eq!(client.post(&request(1, "ping")).status, 400);
    client.post(
        &json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }),
    );
    assert_eq!(response.next_raw(), None);
    server_hears_of_cancellation(&served.home);
    assert_eq!(client.post(&request(1, "ping")).outcome(), (200, None));
}

#[test]
fn closing_a_stateless_response_cancels_its_request() {
    let (served, request) = (served(), stateless(sleep(1, 60_000)));
    served.client.about(&request).post(&request).message();
    server_hears_of_cancellation(&served.home);
}

#[test]
fn stateless_requests_find_the_same_process() {
    let (served, request) = (served(), stateless(call(1, "pid", &json!({}))));
    let [first, second] = [(); 2].map(|()| text_of(&served.client.about(&request).post(&request).message()));
    assert_eq!(first, second);
}

#[test]
fn a_stateless_requests_headers_must_say_what_its_body_says() {
    let served = listing(
        r#"[{"name":"t","inputSchema":{"properties":{"n":{"type":"integer","x-mcp-header":"N"},"s":{"type":"string","x-mcp-header":"S"}}}}]"#,
    );
    let request = stateless(call(1, "t", &json!({ "n": 42 })));
    let client = served.client.about(&request).with("Mcp-Param-N", "42");
    for (header, value, outcome) in [
        ("Mcp-Param-N", "42.0", (200, None)),
        ("Mcp-Name", "=?base64?dA==?=", (200, None)),
        ("Mcp-Param-N", "43", (400, Some(-32020))),
        ("Mcp-Param-N", "", (400, Some(-32020))),
        ("Mcp-Param-S", "absent from the body", (400, Some(-32020))),
        ("Mcp-Name", "other", (400, Some(-32020))),
        ("Mcp-Method", "", (400, Some(-32020))),
        ("MCP-Protocol-Version", "2025-11-25", (400, Some(-32020))),
    ] {
        assert_eq!(client.with(header, value).post(&request).outcome(), outcome, "{header}: {value}");
    }
}

#[test]
fn an_arguments_header_is_checked_among_several_servers_and_starts_no_other() {
    let schema = json!({ "properties": { "n": { "type": "integer", "x-mcp-header": "N" } } });
    let web = Http::serve(move |request, _| match request.json() {
        list if list["method"] == "tools/list" => {
            let result = json!({ "tools": [{ "name": "echo", "inputSchema": schema }] });
            Reply::json(&json!({ "jsonrpc": "2.0", "id": list["id"], "result": result }))
        }
        _ => Reply::of_mcp(&Protocol::default(), request),
    });
    let home = Home::new();
    home.servers(json!({ "s": { "url": web.url }, "other": home.server("other", &[]) }));
    let (server, request) =
        (Listening::start(&home, &["--flat"]), stateless(call(1, "s__echo", &json!({ "n": 1 }))));
    let client = Client::of(&server, "/mcp").about(&request);
    assert_eq!(client.with("Mcp-Param-N", "2").post(&request).outcome(), (400, Some(-32020)));
    assert_eq!(client.with("Mcp-Param-N", "1").post(&request).outcome(), (200, None));
    assert_eq!(home.started(), [""; 0]);
}

#[test]
fn a_stateless_request_that_cannot_be_served_gets_the_status_that_the_protocol_names() {
    let served = served();
    let post = |request: Value| served.client.about(&request).post(&request).outcome();
    assert_eq!(post(request(1, "tools/list")), (400, Some(-32602)));
    assert_eq!(post(stateless(request(1, "ping"))), (404, Some(-32601)));
    assert_eq!(post(stateless(request(1, "no/such"))), (404, Some(-32601)));
    assert_eq!(post(stateless(call(1, "rpcfail", &json!({})))), (200, Some(-32050)));
    let future = stateless(request(1, "tools/list"));
    let client = served.client.about(&future).with("MCP-Protocol-Version", "2099-01-01");
    let refusal = client.send("POST", &future.to_string().replace("2026-07-28", "2099-01-01")).message();
    assert_eq!(
        [&refusal["id"], &refusal["error"]["data"]["supported"][0]],
        [&json!(1), &json!("2026-07-28")]
    );
}
