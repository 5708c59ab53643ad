//! Remote servers, where mcpsel itself connects: headers, redirects and logins.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply, Request};
use crate::harness::mcp::{Mcp, stateless_meta};
use crate::harness::protocol::Protocol;
use crate::harness::terminal::Terminal;
use crate::harness::{CANARY, Home};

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
        let meta = if is_modern { stateless_meta() } else { json!({}) };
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
    let home = Home::with_servers(json!({ "a": { "url": web.url } }));
    let mut mcp = Mcp::launched(&home, "+a:echo,pid,illegal", "a").stateless();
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
    let home =
        Home::with_servers(json!({ "a": { "url": web.url, "headers": { "X-Key": "${file:~/key}" } } }));
    home.write("key", "stale");
    let mut mcp = Mcp::launched(&home, "+a:echo", "a");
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
    let home =
        Home::with_servers(json!({ "a": { "url": web.url, "headers": { "X-Key": "${file:~/key}" } } }));
    home.write("key", "stale");
    let mut mcp = Mcp::launched(&home, "+a:echo", "a").stateless();
    assert!(mcp.call("echo", json!({}))["error"].to_string().contains("refused access"));
    home.write("key", "fresh");
    assert_eq!(mcp.text("echo", json!({ "text": "in" })), "in");
}

#[test]
fn a_refused_call_costs_no_other_its_answer_and_the_sessions_stream_outlasts_an_outage() {
    let (mut gets, mut held) = (0, Value::Null);
    let stream = |message: Value| {
        Reply { body: format!("data: {message}\n\n"), ..Reply::status(200) }
            .header("Content-Type", "text/event-stream")
    };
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
    let home = Home::with_servers(json!({ "a": { "url": web.url } }));
    let mut mcp = Mcp::launched(&home, "+a:slow,locked,invalid", "a").opened();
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
    let home = Home::with_servers(json!({ "a": { "url": web.url } }));
    let mut mcp = Mcp::launched(&home, "+a:down,page,empty,refused,echo", "a").opened();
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
        home.run(&format!("test {name}")).fails(1, &["another origin"]).hides("SECRET");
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

/// An OAuth provider and the server that it guards. Each token has the number of its issue, and only the
/// latest works, until it is revoked.
fn guarded_server(issued: Arc<AtomicU32>, is_revoked: Arc<AtomicBool>) -> Http {
    let challenge = Mutex::new(String::new());
    Http::serve(move |request: &Request, base| {
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, &request.body));
        let field = |name: &str| {
            url::form_urlencoded::parse(query.as_bytes())
                .find(|(key, _)| key == name)
                .unwrap_or_default()
                .1
                .into_owned()
        };
        let latest = issued.load(Ordering::SeqCst);
        match path {
            "/mcp" if request.method != "POST" => Reply::status(405),
            "/mcp" if request.json()["params"]["name"] == "fail" => {
                Reply { body: request.headers["authorization"].clone(), ..Reply::status(500) }
            }
            "/about-mcp" => Reply::json(
                &json!({ "resource": format!("{base}/mcp"), "authorization_servers": [format!("{base}/tenant")] }),
            ),
            "/.well-known/oauth-authorization-server/tenant" => Reply::json(&json!({
                "issuer": format!("{base}/tenant"), "authorization_endpoint": format!("{base}/authorize"), "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/tenant/register"), "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/tenant/register" => Reply::json(
                &json!({ "client_id": "registered", "redirect_uris": request.json()["redirect_uris"] }),
            ),
            "/authorize" => {
                *challenge.lock().unwrap() = field("code_challenge");
                Reply::status(302).header(
                    "Location",
                    format!("{}?code=granted&state={}", field("redirect_uri"), field("state")),
                )
            }
            "/token" => {
                let has_code = field("code") == "granted"
                    && !field("code_verifier").is_empty()
                    && !challenge.lock().unwrap().is_empty();
                if !has_code && field("refresh_token") != format!("refresh-{latest}") {
                    return Reply { status: 400, ..Reply::json(&json!({ "error": "invalid_grant" })) };
                }
                // Long enough for every process to find that the token has run out.
                std::thread::sleep(std::time::Duration::from_millis(if has_code { 0 } else { 500 }));
                let n = issued.fetch_add(1, Ordering::SeqCst) + 1;
                is_revoked.store(false, Ordering::SeqCst);
                let life = if has_code { 1 } else { 3600 };
                Reply::json(
                    &json!({ "access_token": format!("SECRET-{n}"), "token_type": "Bearer", "expires_in": life, "refresh_token": format!("refresh-{n}") }),
                )
            }
            "/mcp"
                if !is_revoked.load(Ordering::SeqCst)
                    && request.headers.get("authorization") == Some(&format!("Bearer SECRET-{latest}")) =>
            {
                Reply::of_mcp(&Protocol::default(), request)
            }
            "/mcp" => Reply::status(401)
                .header("WWW-Authenticate", format!(r#"Bearer resource_metadata="{base}/about-mcp""#)),
            _ => Reply::status(404),
        }
    })
}

/// What a browser does with an address: it asks for it, and follows a redirect.
fn browse(address: &str) -> String {
    let url = url::Url::parse(address).unwrap();
    let mut stream = std::net::TcpStream::connect(url.authority()).unwrap();
    write!(stream, "GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", &url[url::Position::BeforePath..], url.authority())
        .unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    page.lines().find_map(|line| line.strip_prefix("Location: ")).map_or(page.clone(), browse)
}

#[test]
fn a_login_is_stored_privately_used_and_refreshed() {
    let (issued, is_revoked) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicBool::new(false)));
    let web = guarded_server(issued.clone(), is_revoked.clone());
    let mut home = Home::with_servers(json!({ "a": { "url": format!("{}/mcp", web.url) } }));
    home.run("test a").fails(1, &[&format!("{} refused access", web.url), "mcpsel login a"]);
    home.set(
        "BROWSER",
        home.write("browser", "#!/bin/sh\nprintf %s \"$1\" >~/opened.part; mv ~/opened.part ~/opened\n"),
    );
    home.set_mode("browser", 0o755);
    let begin = || {
        let terminal = Terminal::sh(&home, "exec mcpsel login a", 200);
        let address = crate::harness::eventually(|| {
            std::fs::read_to_string(home.path("opened")).map_err(|_| terminal.screen())
        });
        std::fs::remove_file(home.path("opened")).unwrap();
        (terminal, address)
    };
    let (mut terminal, address) = begin();
    let address = url::Url::parse(&address).unwrap();
    let callback = address.query_pairs().find(|(key, _)| key == "redirect_uri").unwrap().1;
    browse(&format!("{callback}?error=access_denied&error_description=Ask+your+admin"));
    assert_eq!(terminal.shows("(access_denied): Ask your admin").exit_code(), Some(2));
    let (mut terminal, address) = begin();
    assert!(browse(&address).contains("Logged in"));
    assert_eq!(terminal.shows("logged in to `a`").exit_code(), Some(0));
    let login = home.own_files().into_iter().find(|file| file.ends_with("login.json")).unwrap();
    assert_eq!(home.mode(login), 0o600);
    std::thread::sleep(std::time::Duration::from_secs(2));
    // The first token has run out, and its refresh token works once, whoever gets there first.
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| home.run("test a").succeeds().hides("SECRET"))));
    });
    assert_eq!(issued.load(Ordering::SeqCst), 2);
    assert_eq!(Mcp::launched(&home, "+a:echo", "a").opened().text("echo", json!({ "text": "in" })), "in");
    home.run("call a fail").fails(1, &["Bearer ***"]).hides("SECRET");
    is_revoked.store(true, Ordering::SeqCst);
    home.run("test a").succeeds();
    assert_eq!(issued.load(Ordering::SeqCst), 3);
    home.run("login a --forget").succeeds();
    home.run("test a").fails(1, &["mcpsel login a"]);
}
