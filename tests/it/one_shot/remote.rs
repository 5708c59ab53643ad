//! Remote servers, which are asked before a one-shot run.

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply, Request};
use crate::harness::{Home, with};

const REFUSED: &str = "refused access (HTTP 401 Unauthorized)";

fn home_with(web: &Http, more: Value) -> Home {
    Home::with_servers(json!({ "web": with(json!({ "url": format!("{}/mcp", web.url) }), more) }))
}

#[track_caller]
fn goes_on(home: &Home) {
    assert_eq!(home.run("run claude +web -p hi").succeeds().stderr, "");
    assert!(home.call().entry("web")["url"].is_string(), "the agent must connect by itself");
}

#[test]
fn a_sound_server_gets_one_request_and_its_secret_is_fetched_once() {
    let web = Http::tagged("web");
    let home = home_with(&web, json!({ "headers": { "X-Key": "${cmd:echo >>~/ran; echo key}" } }));
    goes_on(&home);
    let seen = Vec::from_iter(
        web.requests().iter().map(|it| (it.json()["method"].clone(), it.headers["x-key"].clone())),
    );
    assert_eq!((seen, home.read("ran")), (vec![(json!("tools/list"), "key".to_owned())], "\n".to_owned()));
}

#[test]
fn no_other_launch_asks_it() {
    let web = Http::serve(|_, _| Reply::status(401));
    let home = home_with(&web, json!({}));
    for line in ["+web", "++all -p hi", "+web -p --input-format stream-json", "+web ++dry -p hi"] {
        home.run(&format!("run claude {line}")).succeeds();
    }
    assert_eq!(web.requests().len(), 0);
}

#[test]
fn one_that_fails_stops_the_run_unless_it_is_optional() {
    let page = || Reply::status(200).header("Content-Type", "text/html");
    let replies: [(fn() -> Reply, _); 5] = [
        (|| Reply::status(401), REFUSED),
        (|| Reply::status(403), "refused access (HTTP 403 Forbidden)"),
        (|| Reply::status(404), "HTTP 404 Not Found"),
        (|| Reply::status(503), "HTTP 503 Service Unavailable"),
        (page, "its answer is `text/html`, not MCP"),
    ];
    for (reply, cause) in replies {
        let home = home_with(
            &Http::serve(move |_, _| reply()),
            json!({ "headers": { "Authorization": "Bearer SECRET" } }),
        );
        home.refuses("+web -p hi", &["server `web`", cause, "'+web?' makes this one optional"])
            .hides("SECRET");
        let said = home.run("run claude +web? -p hi").succeeds().says(&["`web` is left out: ", cause]).stderr;
        assert_eq!((said.lines().count(), home.call().servers().as_str()), (1, ""));
    }
}

#[test]
fn one_that_is_down_stops_the_run() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = Home::with_servers(json!({ "web": { "url": format!("http://{closed}/mcp") } }));
    home.refuses("+web -p hi", &["server `web`", "Connection refused"]);
}

#[test]
fn a_server_that_wants_a_session_first_is_sound() {
    for status in [400, 401, 404] {
        let web = Http::serve(move |request, _| match request.json()["method"].as_str() {
            Some("initialize") => Reply::json(&json!({})).header("Mcp-Session-Id", "s"),
            _ => Reply::status(status),
        });
        goes_on(&home_with(&web, json!({})));
        let methods = Vec::from_iter(web.requests().into_iter().map(|request| request.method));
        assert_eq!(methods.join(" "), if status == 400 { "POST" } else { "POST POST DELETE" });
    }
}

#[test]
fn a_legacy_server_is_sound() {
    let web = Http::serve(
        |request, _| if request.method == "GET" { Reply::events("") } else { Reply::status(405) },
    );
    goes_on(&home_with(&web, json!({ "type": "sse" })));
    goes_on(&home_with(&web, json!({})));
}

#[test]
fn a_refusal_counts_only_if_the_agent_can_have_no_login() {
    let challenges: fn(&Request, &str) -> Reply = |_, url| {
        Reply::status(401).header("WWW-Authenticate", format!(r#"Bearer resource_metadata="{url}/m""#))
    };
    let has_metadata = |request: &Request, _: &str| match request.path() {
        "/.well-known/oauth-authorization-server" => Reply::json(&json!({})),
        _ => Reply::status(401),
    };
    let logged_in = |web, more| {
        let home = home_with(web, more);
        home.write(".claude/.credentials.json", json!({ "mcpOAuth": { "web|0": {} } }));
        home
    };
    let servers = [challenges, has_metadata].map(Http::serve);
    for web in &servers {
        goes_on(&logged_in(web, json!({})));
        logged_in(web, json!({ "headers": { "Authorization": "Bearer old" } }))
            .refuses("+web -p hi", &[REFUSED]);
        // On macOS the logins are in the keychain.
        if cfg!(target_os = "linux") {
            home_with(web, json!({})).refuses("+web -p hi", &[REFUSED]);
        }
    }
    logged_in(&Http::serve(|_, _| Reply::status(401)), json!({})).refuses("+web -p hi", &[REFUSED]);
}

#[test]
fn it_is_not_asked_with_variables_that_a_wrapper_may_change() {
    let web = Http::serve(|_, _| Reply::status(401));
    let mut home = home_with(&web, json!({ "headers": { "Authorization": "Bearer ${TOKEN}" } }));
    home.set("TOKEN", "op://vault/token");
    home.run("via claude env claude --mcpsel-args +web -p hi").succeeds();
    assert_eq!(web.requests().len(), 0);
}
