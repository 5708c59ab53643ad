//! Remote servers, where mcpsel itself connects: messages, sessions, headers and redirects.

mod login;
pub mod network;
pub mod provider;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{Sender, channel};

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply};
use crate::harness::mcp::{Mcp, stateless_meta};
use crate::harness::protocol::Protocol;
use crate::harness::{CANARY, Home, MCPSEL, eventually};

fn mcp_server(is_modern: bool) -> Http {
    Http::serve(move |request, _| Reply::of_mcp(&Protocol { is_modern, ..Protocol::default() }, request))
}

#[test]
fn an_entry_that_the_agent_cannot_take_goes_through_the_relay_with_its_headers() {
    for is_modern in [false, true] {
        let (home, web) = (Home::new(), mcp_server(is_modern));
        home.write("secret", CANARY);
        home.servers(
            json!({ "a": { "url": format!("{}/mcp", web.url), "headers": { "X-Key": "${file:~/secret}" } } }),
        );
        let mcp = Mcp::launched(&home, "+a:image,structured,rpcfail", "a");
        let mut mcp = if is_modern { mcp.stateless() } else { mcp.opened() };
        assert_eq!(mcp.names("tools"), ["image", "structured", "rpcfail"]);
        assert_eq!(mcp.call("image", json!({}))["result"]["content"][0]["mimeType"], "image/png");
        assert_eq!(mcp.call("structured", json!({}))["result"]["structuredContent"]["answer"], 42);
        assert_eq!(mcp.call("rpcfail", json!({}))["error"]["code"], -32050);
        assert!(web.requests().iter().all(|request| request.headers["x-key"] == CANARY));
        home.run("test a").succeeds();
    }
}

/// Has what rmcp has no type for, what `f64` would round, and what is not valid Unicode.
const ODD: &str =
    r#"{"content":[{"type":"text","text":"cut \ud83d","novel":1.50}],"n":123456789012345678901234567890}"#;

#[test]
fn messages_over_http_arrive_whole_in_both_directions() {
    let progress = r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1,"novel":2}}"#;
    for (is_modern, is_stream) in [(false, false), (false, true), (true, false), (true, true)] {
        let web = Http::serve(move |request, _| {
            let (head, protocol) =
                (request.body.replace("\\ud83d", ""), Protocol { is_modern, ..Protocol::default() });
            let head: Value = serde_json::from_str(&head).unwrap_or_default();
            let result = match head["method"].as_str() {
                Some("tools/list") => {
                    r#"{"tools":[{"name":"odd","inputSchema":{},"execution":{"taskSupport":"optional"}}]}"#
                }
                Some("tools/call") => ODD,
                _ => return Reply::of_mcp(&protocol, request),
            };
            let answer = format!("{{\"jsonrpc\":\"2.0\",\r\"id\":{},\"result\":{result}}}", head["id"]);
            let (body, kind) = if is_stream {
                (
                    format!(
                        "ping\nnovel: 1\nretry: x\ndata: {progress}\n\ndata: {}\n\n",
                        answer.replace('\r', "\ndata:")
                    ),
                    "text/event-stream",
                )
            } else {
                (format!("{progress}\n{answer}"), "application/json; charset=utf-8")
            };
            Reply { body, ..Reply::status(200) }.header("Content-Type", kind)
        });
        let home = Home::with_servers(json!({ "a": { "url": web.url } }));
        let mcp = Mcp::launched(&home, "+a:odd", "a");
        let mut mcp = if is_modern { mcp.stateless() } else { mcp.opened() };
        assert_eq!(
            mcp.request("tools/list", json!({}))["result"]["tools"][0]["execution"]["taskSupport"],
            "optional"
        );
        let mut meta = if is_modern { stateless_meta() } else { json!({}) };
        meta["progressToken"] = 1.into();
        let params = format!(r#"{{"name":"odd","task":{{"ttl":5}},"arguments":{ODD},"_meta":{meta}}}"#);
        mcp.write(
            format!("{{\"jsonrpc\":\"2.0\",\"id\":\"x\",\"method\":\"tools/call\",\"params\":{params}}}\n")
                .as_bytes(),
        );
        assert!(mcp.raw_answer("x").contains(ODD));
        assert_eq!(mcp.hears("notifications/progress")["params"]["novel"], 2);
        let call = web.requests().into_iter().find(|request| request.body.contains(&params)).unwrap();
        assert_eq!(call.headers.get("mcp-name").is_some_and(|name| name == "odd"), is_modern);
    }
}

#[test]
fn a_stateless_server_gets_the_headers_that_its_tools_ask_for() {
    let tool = |name, header| json!({ "name": name, "inputSchema": { "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": header } } } });
    let tools =
        json!({ "tools": [tool("echo", "Region"), tool("pid", "Region"), tool("illegal", "no header")] });
    let web = Http::serve(move |request, _| match request.json() {
        list if list["method"] == "tools/list" => {
            Reply::json(&json!({ "jsonrpc": "2.0", "id": list["id"], "result": tools }))
        }
        call if call["params"]["name"] == "pid" => Reply::status(401),
        _ => Reply::of_mcp(&Protocol { is_modern: true, ..Protocol::default() }, request),
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url, "includeTools": ["?*"] } }));
    let mut mcp = Mcp::launched(&home, "+a", "a").stateless();
    assert_eq!(mcp.names("tools"), ["echo", "pid"]);
    assert_eq!(mcp.text("echo", json!({ "region": "eu", "text": "hi" })), "hi");
    // This ends the bridge, so the next call comes to one that has seen no list.
    assert!(mcp.call("pid", json!({ "region": "eu" }))["error"].to_string().contains("refused access"));
    assert_eq!(mcp.text("echo", json!({ "region": "eu", "text": "again" })), "again");
    let calls = web.requests().into_iter().filter(|request| request.json()["method"] == "tools/call");
    assert_eq!(Vec::from_iter(calls.map(|call| call.headers["mcp-param-region"].clone())), ["eu"; 3]);
}

#[test]
fn a_refused_token_is_fetched_anew_and_a_ping_may_come_before_initialized() {
    let web = Http::serve(|request, _| {
        match (request.json()["method"].as_str(), request.headers["x-key"].as_str()) {
            (Some("tools/call"), "stale") => Reply::status(401),
            _ => Reply::of_mcp(&Protocol::default(), request),
        }
    });
    let home = Home::with_servers(
        json!({ "a": { "url": web.url, "headers": { "X-Key": "${file:~/key}" }, "includeTools": ["?*"] } }),
    );
    home.write("key", "stale");
    let mut mcp = Mcp::launched(&home, "+a", "a");
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    mcp.request("initialize", hello);
    assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
    mcp.notify("notifications/initialized", &json!({}));
    assert!(mcp.call("echo", json!({}))["error"].to_string().contains("refused access"));
    assert_eq!(web.requests().iter().filter(|request| request.body.contains("initialized")).count(), 1);
    home.write("key", "fresh");
    assert_eq!(mcp.text("echo", json!({ "text": "in" })), "in");
}

#[test]
fn a_stateless_server_that_refused_everything_gets_the_new_token() {
    let web = Http::serve(|request, _| match request.headers["x-key"].as_str() {
        "stale" => Reply::status(401),
        _ => Reply::of_mcp(&Protocol { is_modern: true, ..Protocol::default() }, request),
    });
    let home = Home::with_servers(
        json!({ "a": { "url": web.url, "headers": { "X-Key": "${file:~/key}" }, "includeTools": ["?*"] } }),
    );
    home.write("key", "stale");
    let mut mcp = Mcp::launched(&home, "+a", "a").stateless();
    assert!(mcp.call("echo", json!({}))["error"].to_string().contains("refused access"));
    home.write("key", "fresh");
    assert_eq!(mcp.text("echo", json!({ "text": "in" })), "in");
}

#[test]
fn a_refused_call_costs_no_other_its_answer_and_the_sessions_stream_outlasts_an_outage() {
    let (mut gets, mut held) = (0, Value::Null);
    let stream = |message: Value| Reply::events(format!("retry: 1\ndata: {message}\n\n"));
    let web = Http::serve(move |request, _| {
        gets += usize::from(request.method == "GET");
        let (message, invalid) =
            (request.json(), json!({ "code": -32602, "message": "session_name is required" }));
        match (request.method.as_str(), message["params"]["name"].as_str()) {
            ("GET", _) if gets == 1 => stream(json!({ "jsonrpc": "2.0", "method": "notifications/first" })),
            ("GET", _) if gets < 5 => Reply::status([429, 503][gets % 2]),
            ("GET", _) => stream(json!({ "jsonrpc": "2.0", "id": held, "result": { "late": true } })),
            (_, Some("slow")) => {
                held = message["id"].clone();
                Reply::status(202)
            }
            (_, Some("locked")) => Reply::status(401),
            (_, Some("invalid")) => Reply {
                status: 400,
                ..Reply::json(&json!({ "jsonrpc": "2.0", "id": message["id"], "error": invalid }))
            },
            _ => Reply::of_mcp(&Protocol::default(), request).header("Mcp-Session-Id", "s"),
        }
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url, "includeTools": ["?*"] } }));
    let mut mcp = Mcp::launched(&home, "+a", "a").opened();
    let slow = mcp.begin_call("slow", json!({}));
    assert!(mcp.call("locked", json!({}))["error"].to_string().contains("refused access"));
    assert_eq!(mcp.call("invalid", json!({}))["error"]["code"], -32602);
    assert_eq!(mcp.answer(slow)["result"]["late"], true);
}

#[test]
fn a_server_that_is_down_is_not_said_to_lack_the_method() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let home =
        Home::with_servers(json!({ "a": { "url": format!("http://{}", port.local_addr().unwrap()) } }));
    std::thread::spawn(move || port.incoming().for_each(drop));
    let error = Mcp::launched(&home, "+a:echo", "a").stateless().call("echo", json!({}))["error"].clone();
    assert!(error["code"] == -32603 && error["message"].to_string().contains("http://127.0.0.1"), "{error}");
}

#[test]
fn a_call_that_the_server_does_not_answer_in_mcp_fails_with_the_cause() {
    let web = Http::serve(|request, _| match request.json()["params"]["name"].as_str() {
        Some("down") => Reply { body: "upstream is down".to_owned(), ..Reply::status(502) },
        Some("page") => {
            Reply { body: "<html>".to_owned(), ..Reply::status(200) }.header("Content-Type", "text/html")
        }
        Some("empty") => Reply::json(&json!({})),
        Some("refused") => Reply {
            status: 400,
            ..Reply::json(
                &json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32050, "message": "no" } }),
            )
        },
        _ => Reply::of_mcp(&Protocol::default(), request),
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url, "includeTools": ["?*"] } }));
    let mut mcp = Mcp::launched(&home, "+a", "a").opened();
    for (tool, cause) in [
        ("down", "upstream is down"),
        ("page", "text/html"),
        ("empty", "closed before"),
        ("refused", "-32050"),
    ] {
        let error = mcp.call(tool, json!({}))["error"].to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(mcp.text("echo", json!({ "text": "still here" })), "still here");
}

#[test]
fn headers_follow_a_redirect_only_within_the_origin() {
    let elsewhere = mcp_server(false);
    let away = format!("{}/mcp", elsewhere.url);
    let web = Http::serve(move |request, _| match request.url.as_str() {
        "/near" => Reply::status(307).header("Location", "/mcp"),
        "/SECRET-far" => Reply::status(307).header("Location", &away),
        "/SECRET-sse" => Reply { body: format!("event: endpoint\ndata: {away}\n\n"), ..Reply::status(200) },
        _ => Reply::of_mcp(&Protocol::default(), request),
    });
    let entry = |kind, path| json!({ "type": kind, "url": format!("{}/{path}", web.url), "headers": { "X-Key": "SECRET" } });
    let home = Home::with_servers(
        json!({ "near": entry("http", "near"), "far": entry("http", "SECRET-far"), "sse": entry("sse", "SECRET-sse") }),
    );
    home.run("test near").succeeds();
    for name in ["far", "sse"] {
        home.run(&format!("test {name}")).fails(1, &["another site"]).hides("SECRET");
    }
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn a_call_into_an_expired_session_is_not_sent_again_and_the_next_one_works() {
    let web = Http::serve(|request, _| match request.json()["params"]["name"].as_str() {
        Some("pid") => Reply::status(404),
        _ => Reply::of_mcp(&Protocol::default(), request).header("Mcp-Session-Id", "s"),
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url } }));
    let mut mcp = Mcp::launched(&home, "+a:pid,echo", "a").opened();
    assert!(mcp.call("pid", json!({}))["error"].to_string().contains("expired"));
    assert_eq!(mcp.text("echo", json!({ "text": "again" })), "again");
    assert_eq!(web.requests().iter().filter(|request| request.json()["params"]["name"] == "pid").count(), 1);
}

/// The bridge alone, with nothing between it and the test.
fn bridge(home: &Home, url: &str) -> Mcp {
    let mut command = home.command(MCPSEL);
    command.arg("bridge");
    let mut mcp = Mcp::spawn(command);
    mcp.write(format!("{}\n", json!({ "name": "a", "url": url, "headers": {} })).as_bytes());
    mcp
}

#[test]
fn deep_nesting_and_huge_ids_keep_their_bytes_in_both_directions() {
    let deep = format!("{}1e999{}", "[".repeat(500), "]".repeat(500));
    let id = "123456789012345678901234567890";
    let call = format!(r#"{{"id": {id}, "jsonrpc":"2.0","method":"tools/call","params":{{"deep":{deep}}}}}"#);
    let answer = format!(r#"{{"result":{{"deep":{deep}}}, "jsonrpc":"2.0","id":{id},"novel":1}}"#);
    let body = answer.clone();
    let web = Http::serve(move |_, _| Reply { body: body.clone(), ..Reply::json(&Value::Null) });
    let home = Home::new();
    let mut command = home.command(MCPSEL);
    command.arg("bridge").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let address = json!({ "name": "a", "url": web.url, "headers": {} });
    writeln!(child.stdin.as_mut().unwrap(), "{address}\n{call}").unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), answer);
    assert_eq!(web.requests()[0].body.trim_end(), call);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_batch_is_served_in_both_directions_and_nan_gets_its_answer() {
    let web = Http::serve(|request, _| {
        let note = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{}}"#;
        let answer = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"n":NaN}}}}"#, request.json()["id"]);
        Reply { body: format!("[{note},\n{answer}]"), ..Reply::json(&Value::Null) }
    });
    let home = Home::new();
    let mut mcp = bridge(&home, &web.url);
    let ping = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
    mcp.write(format!("{}\n", json!([ping(1), ping(2)])).as_bytes());
    for id in [1, 2] {
        assert_eq!(mcp.answer(id)["result"], json!({ "n": null }));
        mcp.hears("notifications/message");
    }
}

#[test]
fn past_the_limit_of_waiting_requests_one_is_refused_and_a_cancellation_makes_room() {
    let url = Http::serve(|_, _| Reply::status(202)).url;
    let home = Home::new();
    let mut mcp = bridge(&home, &url);
    for _ in 0..64 {
        (0..16).for_each(|_| _ = mcp.begin("ping", json!({})));
        // The bridge waits for a notification's response, which keeps the number of connections small.
        mcp.notify("notifications/pace", &json!({}));
    }
    let refusal = mcp.request("ping", json!({}));
    assert_eq!(
        refusal["error"]["message"],
        format!("{url}: 1024 requests are already waiting for an answer")
    );
    mcp.notify("notifications/cancelled", &json!({ "requestId": 1 }));
    mcp.begin("ping", json!({}));
    assert!(mcp.request("ping", json!({}))["error"].is_object());
    assert_eq!(mcp.close(), Vec::<Value>::new());
}

#[test]
fn a_broken_stream_is_taken_up_after_its_last_event() {
    let mut asked = Value::Null;
    let web = Http::serve(move |request, _| match request.headers.get("last-event-id").map(String::as_str) {
        Some("half") => Reply::events(format!(
            "data: {}\n\n",
            json!({ "jsonrpc": "2.0", "id": asked, "result": { "n": 2 } })
        )),
        _ if request.json()["method"] == "tools/call" => {
            asked = request.json()["id"].clone();
            Reply::events("id: half\nretry: 1\ndata:\n\n")
        }
        _ => Reply::of_mcp(&Protocol::default(), request),
    });
    assert_eq!(bridge(&Home::new(), &web.url).opened().call("long", json!({}))["result"]["n"], 2);
}

#[test]
fn a_session_is_named_with_its_revision_and_is_deleted_at_the_end() {
    let web =
        Http::serve(|request, _| Reply::of_mcp(&Protocol::default(), request).header("Mcp-Session-Id", "s"));
    bridge(&Home::new(), &web.url).opened().close();
    let last = web.requests().into_iter().find(|request| request.method == "DELETE").unwrap();
    assert_eq!([&last.headers["mcp-session-id"], &last.headers["mcp-protocol-version"]], ["s", "2025-11-25"]);
}

#[test]
fn a_call_that_is_refused_for_a_missing_header_is_sent_again_with_it() {
    let web = Http::serve(|request, _| {
        let (message, region) = (request.json(), json!({ "type": "string", "x-mcp-header": "Region" }));
        let (status, key, value) = match request.headers.get("mcp-param-region") {
            _ if message["method"] == "tools/list" => {
                let tool = json!({ "name": "go", "inputSchema": { "properties": { "region": region } } });
                (200, "result", json!({ "tools": [tool] }))
            }
            Some(region) => (200, "result", json!({ "header": region })),
            None => (400, "error", json!({ "code": -32020, "message": "Header mismatch" })),
        };
        Reply { status, ..Reply::json(&json!({ "jsonrpc": "2.0", "id": message["id"], key: value })) }
    });
    let answer = bridge(&Home::new(), &web.url).stateless().call("go", json!({ "region": "é" }));
    assert_eq!(answer["result"], json!({ "header": "=?base64?w6k=?=" }));
}

#[test]
fn a_cancelled_stateless_call_has_its_response_closed() {
    let (events, more) = channel();
    let mut more = Some(more);
    let web = Http::serve(move |_, _| Reply {
        more: more.take(),
        ..Reply::events("data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\"}\n\n")
    });
    let home = Home::new();
    let mut mcp = bridge(&home, &web.url).stateless();
    let call = mcp.begin_call("long", json!({}));
    mcp.hears("notifications/progress");
    mcp.notify("notifications/cancelled", &json!({ "requestId": call }));
    eventually(|| events.send(":\n\n".to_owned()).err().ok_or_else(|| "it is still open".to_owned()));
    assert_eq!(web.requests().len(), 1);
}

/// A legacy SSE server. A call of `pid` makes it forget the session, though it keeps the stream open.
fn legacy_server() -> Http {
    let (mut streams, mut live): (Vec<Sender<String>>, _) = (Vec::new(), None);
    Http::serve(move |request, _| {
        let (message, session) = (request.json(), request.field("session").parse::<usize>().ok());
        live = live.filter(|_| message["params"]["name"] != "pid");
        match (request.method.as_str(), session) {
            ("GET", _) => {
                let (stream, more) = channel();
                live = Some(streams.len());
                let first = format!("event: endpoint\ndata: /post?session={}\n\n", streams.len());
                streams.push(stream);
                Reply { more: Some(more), ..Reply::events(first) }
            }
            (_, None) => Reply::status(405),
            (_, session) if session != live => Reply::status(404),
            (_, Some(session)) => {
                if !message["id"].is_null() {
                    let _ =
                        streams[session].send(format!("data: {}\n\n", Protocol::default().respond(&message)));
                }
                Reply::status(202)
            }
        }
    })
}

#[test]
fn a_legacy_server_works_though_vs_code_calls_it_http() {
    let (home, web) = (Home::new(), legacy_server());
    let file = home.write("mcp.json", json!({ "servers": { "a": { "type": "http", "url": web.url } } }));
    let called =
        home.run(&format!("--config {} call a echo '{{\"text\":\"hi\"}}'", file.display())).succeeds();
    assert_eq!(called.stdout, "hi\n");
}

#[test]
fn a_legacy_session_that_the_server_has_forgotten_is_replaced() {
    let web = legacy_server();
    let home = Home::with_servers(json!({ "a": { "type": "sse", "url": web.url } }));
    let mut mcp = Mcp::launched(&home, "+a:pid,echo", "a").opened();
    assert!(mcp.call("pid", json!({}))["error"].to_string().contains("the session has expired"));
    assert_eq!(mcp.text("echo", json!({ "text": "again" })), "again");
}
