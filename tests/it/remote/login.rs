//! `login`, and the tokens that it stores.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::network::behind_tls;
use super::provider::{Guarded, State};
use crate::harness::mcp::Mcp;
use crate::harness::{Home, MCPSEL, Ran};

fn home_for(url: &str) -> Home {
    let mut home = Home::with_servers(json!({ "a": { "url": url } }));
    home.set("BROWSER", "true");
    home
}

fn guarded(state: State) -> (Guarded, Home) {
    let server = Guarded::new(state);
    let home = home_for(&format!("{}/mcp", server.web.url));
    (server, home)
}

/// What a browser does with an address: it asks for it, and follows a redirect.
fn browse(address: &str) -> String {
    let url = url::Url::parse(address).unwrap();
    let mut stream = TcpStream::connect(url.authority()).unwrap();
    write!(stream, "GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", &url[url::Position::BeforePath..], url.authority())
        .unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    page.lines().find_map(|line| line.strip_prefix("Location: ")).map_or(page.clone(), browse)
}

/// Runs `login a`, and hands `user` the address that it shows. The result has the page as its stdout.
fn log_in_with(home: &Home, flags: &[&str], user: impl FnOnce(&str) -> String) -> Ran {
    let mut child =
        home.command(MCPSEL).args(["login", "a"]).args(flags).stderr(Stdio::piped()).spawn().unwrap();
    let (mut output, mut stderr) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    output.read_line(&mut stderr).unwrap();
    let page = stderr.trim().strip_prefix("mcpsel: log in at ").map(user).unwrap_or_default();
    output.read_to_string(&mut stderr).unwrap();
    Ran { code: child.wait().unwrap().code(), stdout: page, stderr }
}

#[track_caller]
fn log_in(home: &Home) {
    log_in_with(home, &[], browse).succeeds().says(&["Logged in. You can close", "logged in to `a`"]);
}

#[test]
fn a_server_that_needs_a_login_fails_with_the_command_until_there_is_one() {
    let (server, home) = guarded(State::default());
    home.run("test a").fails(1, &[&format!("{} refused access", server.web.url), "mcpsel login a"]);
    log_in(&home);
    assert_eq!(Mcp::launched(&home, "+a:echo", "a").opened().text("echo", json!({ "text": "in" })), "in");
    home.run("login a --forget").succeeds();
    home.run("test a").fails(1, &["mcpsel login a"]);
}

/// What a launch says, whose agent then tries to open the server.
fn said_at_launch(home: &Home, selector: &str) -> String {
    let said = home.run(&format!("run claude {selector}")).succeeds().stderr;
    let entry = home.call().entry("a").clone();
    if entry["command"].is_string() {
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t" } });
        Mcp::spawn(home.command_of(&entry)).request("initialize", hello);
    }
    said.split_inclusive('\n').filter(|line| line.contains("login")).collect()
}

/// Sends the server through the relay. A filter in a selector would have the launch itself connect.
fn filter_in_entry(home: &Home, url: &str) {
    home.servers(json!({ "a": { "url": url, "includeTools": ["echo"] } }));
}

const MAY_NEED_LOGIN: &str =
    "mcpsel: `a` goes through mcpsel, without the agent's login; if it needs one, run `mcpsel login a`\n";

#[test]
fn a_launch_names_the_login_command_until_there_is_a_login() {
    let (server, home) = guarded(State::default());
    let url = format!("{}/mcp", server.web.url);
    filter_in_entry(&home, &url);
    assert_eq!(said_at_launch(&home, "+a"), MAY_NEED_LOGIN);
    assert_eq!(said_at_launch(&home, "+a"), "mcpsel: `a` needs a login; run `mcpsel login a`\n");
    home.servers(json!({ "a": { "url": url } }));
    assert_eq!(said_at_launch(&home, "+a"), "", "the agent connects by itself");
    filter_in_entry(&home, &url);
    log_in(&home);
    assert_eq!(said_at_launch(&home, "+a"), "");
}

#[test]
fn a_launch_stops_mentioning_a_login_once_the_server_has_worked_without_one() {
    let home = Home::new();
    filter_in_entry(&home, &crate::harness::http::Http::tagged("a").url);
    assert_eq!([(); 2].map(|()| said_at_launch(&home, "+a")), [MAY_NEED_LOGIN, ""]);
}

#[test]
fn a_login_follows_its_server_to_a_new_name() {
    let (_server, home) = guarded(State::default());
    log_in(&home);
    home.run("rename a b").succeeds().says(&["and its login"]);
    home.run("test b").succeeds();
}

#[test]
fn the_browser_is_given_the_address() {
    let (_server, mut home) = guarded(State::default());
    let script = "#!/bin/sh\nprintf %s \"$1\" >~/opened.part; mv ~/opened.part ~/opened\n";
    home.set("BROWSER", home.write("browser", script));
    home.set_mode("browser", 0o755);
    let opened = || std::fs::read_to_string(home.path("opened")).map_err(|error| error.to_string());
    log_in_with(&home, &[], |_| browse(&crate::harness::eventually(opened))).succeeds();
}

#[test]
fn a_login_is_stored_privately_and_its_token_is_never_shown() {
    let (_server, home) = guarded(State::default());
    log_in(&home);
    let login = home.own_files().into_iter().find(|file| file.ends_with("login.json")).unwrap();
    assert_eq!(home.mode(login), 0o600);
    home.run("call a fail").fails(1, &["Bearer ***"]).hides("SECRET");
}

#[test]
fn the_providers_reason_for_a_refusal_is_shown() {
    let (_server, home) = guarded(State::default());
    let refuse = |address: &str| {
        let address = url::Url::parse(address).unwrap();
        let callback = address.query_pairs().find(|(key, _)| key == "redirect_uri").unwrap().1;
        browse(&format!("{callback}?error=access_denied&error_description=Ask+your+admin"))
    };
    log_in_with(&home, &[], refuse).fails(2, &["(access_denied): Ask your admin", "The login failed"]);
}

#[test]
fn of_several_processes_only_one_refreshes() {
    let (server, home) = guarded(State { refresh_time: Duration::from_millis(500), ..State::default() });
    log_in(&home);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| home.run("test a").succeeds()))));
    assert_eq!(server.state().issued, 2);
}

#[test]
fn a_revoked_token_is_refreshed() {
    let (server, home) = guarded(State::default());
    log_in(&home);
    home.run("test a").succeeds();
    server.state().is_revoked = true;
    home.run("test a").succeeds();
    assert_eq!(server.state().issued, 3);
}

#[test]
fn a_refresh_names_the_resource_that_the_login_named() {
    for (query, names_origin, path) in [("?team=1", false, "/mcp"), ("", true, "")] {
        let server = Guarded::new(State { names_origin, ..State::default() });
        let home = home_for(&format!("{}/mcp{query}", server.web.url));
        log_in(&home);
        home.run("test a").succeeds();
        let state = server.state();
        assert_eq!((state.issued, &state.resource), (2, &format!("{}{path}", server.web.url)));
    }
}

#[test]
fn a_login_stored_by_release_0_1_0_is_used_and_refreshed() {
    let (server, home) = guarded(State { issued: 1, names_origin: true, ..State::default() });
    server.state().resource.clone_from(&server.web.url);
    let key = Sha256::digest(format!("a\n{}/mcp", server.web.url));
    let key = format!("{:032x}", u128::from_be_bytes(key[..16].try_into().unwrap()));
    let file = format!(".local/state/mcpsel/logins/{key}/login.json");
    home.write(&file, include_str!("login-0.1.0.json").replace("http://127.0.0.1:1", &server.web.url));
    home.run("test a").succeeds();
    let stored: Value = serde_json::from_str(&home.read(&file)).unwrap();
    assert_eq!(stored["credentials"]["token_response"]["refresh_token"], "refresh-2");
    assert_eq!(stored["resource"], server.web.url);
}

#[test]
fn the_next_login_adds_a_missing_scope_and_a_running_session_gets_it() {
    let (server, home) = guarded(State::default());
    log_in(&home);
    let mut mcp = Mcp::launched(&home, "+a:image", "a").opened();
    let refusal =
        format!("{} refused access for lack of the scope `write`; run `mcpsel login a`", server.web.url);
    assert_eq!(mcp.call("image", json!({}))["error"]["message"], refusal);
    log_in(&home);
    assert_eq!(server.state().scopes, "read write");
    assert_eq!(mcp.call("image", json!({}))["result"]["content"][0]["mimeType"], "image/png");
}

#[test]
fn an_issuer_that_differs_from_its_address_is_accepted_only_by_name() {
    let issuer = "https://sso.invalid/{tenant}";
    let (_server, home) = guarded(State { issuer: Some(issuer), ..State::default() });
    let way_out = format!("run `mcpsel login a --issuer '{issuer}'`");
    home.run("login a").fails(2, &["issuer mismatch", &way_out, "`Authorization` header"]);
    home.run("login a --issuer https://other.invalid").fails(2, &["issuer mismatch"]);
    log_in_with(&home, &["--issuer", issuer], browse).succeeds();
    home.run("test a").succeeds();
}

#[test]
fn a_provider_that_refuses_the_loopback_ip_takes_the_callback_port_that_the_help_names() {
    let (server, home) = guarded(State { refuses_loopback_ip: true, ..State::default() });
    home.run("login a").fails(2, &["invalid_redirect_uri", "callbackPort", "localhost"]).hides("clientId");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    home.servers(
        json!({ "a": { "url": format!("{}/mcp", server.web.url), "oauth": { "callbackPort": port } } }),
    );
    log_in(&home);
}

#[test]
fn a_registration_that_is_forbidden_without_a_reason_names_both_ways_out() {
    let (_server, home) = guarded(State { forbids_registration: true, ..State::default() });
    home.run("login a").fails(2, &["403", "callbackPort", "oauth.clientId"]);
}

#[test]
fn a_login_and_its_refresh_take_fields_as_providers_really_send_them() {
    // With a lifetime of zero, each use needs a refresh.
    for (odd_fields, is_refreshed) in [
        (json!({ "expires_in": "0", "client_id_issued_at": "1700000000" }), true),
        (json!({ "expires_in": 0.5, "client_id": 12345 }), true),
        (json!({ "expires_in": "3600", "scope": ["read", "write"] }), false),
        (json!({ "expires_in": -1, "redirect_uris": null }), false),
        (json!({ "expires_in": null, "scope": null, "token_type": null, "client_secret": null }), false),
    ] {
        let (server, home) = guarded(State { odd_fields: odd_fields.clone(), ..State::default() });
        log_in(&home);
        home.run("test a").succeeds();
        assert_eq!(server.state().issued > 1, is_refreshed, "{odd_fields}");
    }
}

#[test]
fn a_login_and_its_refresh_trust_a_private_ca() {
    let server = Guarded::new(State::default());
    let (url, authority) = behind_tls(&server.web.url);
    server.state().base = Some(url.clone());
    let mut home = home_for(&format!("{url}/mcp"));
    home.set("NODE_EXTRA_CA_CERTS", home.write("ca.pem", authority));
    log_in_with(&home, &[], |address| browse(&address.replace(&url, &server.web.url))).succeeds();
    home.run("test a").succeeds();
}

/// Runs the test in a network namespace of its own, whose loopback device also has these addresses.
#[cfg(target_os = "linux")]
fn with_addresses(addresses: &[&str], body: impl FnOnce()) {
    crate::harness::real::offline(&[], || {
        for address in addresses {
            let script = format!("PATH=$PATH:/sbin:/usr/sbin ip address add {address}/32 dev lo");
            assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
        }
        body();
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_private_server_may_have_a_private_provider() {
    with_addresses(&["10.9.8.7"], || {
        let server = Guarded::on("10.9.8.7", State::default());
        let home = home_for(&format!("{}/mcp", server.web.url));
        log_in(&home);
        home.run("test a").succeeds();
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_is_private_if_its_name_resolves_to_a_private_address() {
    with_addresses(&["10.9.8.7"], || {
        let server = Guarded::on("10.9.8.7", State::default());
        let provider = Guarded::on("10.9.8.7", State::default());
        let url = server.web.url.replace("10.9.8.7", "mcp.test");
        let provider_url = provider.web.url.replace("10.9.8.7", "sso.test");
        server.state().base = Some(url.clone());
        server.state().provider = Some(provider_url.clone());
        provider.state().base = Some(provider_url);
        let home = home_for(&format!("{url}/mcp"));
        crate::harness::real::write_in_private_etc(&home, "hosts", "10.9.8.7 mcp.test sso.test\n");
        log_in(&home);
        assert_eq!(provider.state().issued, 1);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_public_server_may_not_name_a_private_provider() {
    with_addresses(&["10.9.8.7", "203.0.113.7"], || {
        let private = Guarded::on("10.9.8.7", State::default());
        let public = Guarded::on("203.0.113.7", State::default());
        let home = home_for(&format!("{}/mcp", public.web.url));
        for provider in [private.web.url.clone(), private.web.url.replace("10.9.8.7", "localhost")] {
            public.state().provider = Some(provider);
            home.run("login a").fails(2, &["cannot log in"]);
        }
        assert_eq!(private.web.requests().len(), 0);
    });
}
