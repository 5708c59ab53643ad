//! Remote servers, where mcpsel itself connects: headers, redirects and logins.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::harness::http::{Http, Reply, Request};
use crate::harness::mcp::Mcp;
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
/// latest works.
fn guarded_server(issued: Arc<AtomicU32>) -> Http {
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
            "/.well-known/oauth-protected-resource/mcp" => {
                Reply::json(&json!({ "resource": format!("{base}/mcp"), "authorization_servers": [base] }))
            }
            "/.well-known/oauth-authorization-server" => Reply::json(&json!({
                "issuer": base, "authorization_endpoint": format!("{base}/authorize"), "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"), "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/register" => Reply::json(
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
                let n = issued.fetch_add(1, Ordering::SeqCst) + 1;
                let life = if has_code { 1 } else { 3600 };
                Reply::json(
                    &json!({ "access_token": format!("SECRET-{n}"), "token_type": "Bearer", "expires_in": life, "refresh_token": format!("refresh-{n}") }),
                )
            }
            "/mcp" if request.headers.get("authorization") == Some(&format!("Bearer SECRET-{latest}")) => {
                Reply::of_mcp(&Protocol::default(), request)
            }
            "/mcp" => Reply::status(401).header(
                "WWW-Authenticate",
                format!(r#"Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp""#),
            ),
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
    let issued = Arc::new(AtomicU32::new(0));
    let web = guarded_server(issued.clone());
    let mut home = Home::with_servers(json!({ "a": { "url": format!("{}/mcp", web.url) } }));
    home.run("test a").fails(1, &["mcpsel login a"]);
    home.set(
        "BROWSER",
        home.write("browser", "#!/bin/sh\nprintf %s \"$1\" >~/opened.part; mv ~/opened.part ~/opened\n"),
    );
    home.set_mode("browser", 0o755);
    let mut terminal = Terminal::sh(&home, "exec mcpsel login a", 200);
    let address = crate::harness::eventually(|| {
        std::fs::read_to_string(home.path("opened")).map_err(|_| terminal.screen())
    });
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
    home.run("login a --forget").succeeds();
    home.run("test a").fails(1, &["mcpsel login a"]);
}
