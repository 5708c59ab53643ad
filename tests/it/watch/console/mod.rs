//! `console`: who may use it, and what its API refuses.

mod browser;
#[cfg(target_os = "linux")]
mod memory;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{CANARY, Home, MCPSEL, eventually, mcp, with};
use crate::listen::Listening;
use crate::listen::client::Client;

pub struct Console {
    child: Child,
    address: String,
    token: String,
}

impl Console {
    pub fn start(home: &Home) -> Self {
        Self::start_with(home, &["--no-open"])
    }

    fn start_with(home: &Home, flags: &[&str]) -> Self {
        let mut command = home.command(MCPSEL);
        command.args(["console", "--listen", "0"]).args(flags);
        Self::of(command)
    }

    pub fn of(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = printed.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { child, address: address.to_owned(), token: token.to_owned() }
    }

    fn client(&self, path: &str) -> Client {
        Client::new(&self.address, &self.token, path)
    }

    fn status_and_answer(&self, operation: &str, input: &Value) -> (u16, Value) {
        let mut response = self.client(&format!("/api/{operation}")).post(input);
        (response.status, response.message())
    }

    #[track_caller]
    pub fn ask(&self, operation: &str, input: &Value) -> Value {
        let (status, answer) = self.status_and_answer(operation, input);
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn refuses(&self, operation: &str, input: &Value, needle: &str) {
        let (status, answer) = self.status_and_answer(operation, input);
        assert!(status == 409 && answer["error"].as_str().unwrap().contains(needle), "{status} {answer}");
    }

    #[track_caller]
    pub fn call(&self, server: &str, tool: &str, arguments: &Value) -> Value {
        self.outcome(self.ask("call", &json!({ "server": server, "name": tool, "arguments": arguments })))
    }

    /// Follows a slow call to its end, as the page does.
    fn outcome(&self, mut state: Value) -> Value {
        while let Some(id) = state["pending"].as_str() {
            state = self.ask("follow", &json!({ "ids": [id] }))[id].take();
        }
        state
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_needs_its_own_token_a_loopback_host_and_its_own_origin() {
    let home = crate::switchboard::home();
    let (console, serve) = (Console::start(&home), Listening::start(&home, &[]));
    assert!(console.address.starts_with("127.0.0.1:"));
    let client = console.client("/api/overview");
    for (header, value, status) in [
        ("Origin", format!("http://{}", console.address), 200),
        ("Host", "localhost:9".to_owned(), 200),
        ("Authorization", String::new(), 401),
        ("Authorization", format!("Bearer {}", serve.token), 401),
        ("Host", "foreign.test".to_owned(), 403),
        ("Origin", "https://foreign.test".to_owned(), 403),
        ("Origin", "http://127.0.0.1:9".to_owned(), 403),
        ("Origin", "null".to_owned(), 403),
    ] {
        assert_eq!(client.with(header, &value).post(&json!({})).status, status, "{header}: {value}");
    }
    assert_eq!(Client::new(&serve.address, &console.token, "/mcp").post(&json!({})).status, 401);
    assert_ne!(Console::start(&home).token, console.token);
}

#[test]
fn the_page_needs_no_token_holds_none_and_has_a_strict_policy() {
    let home = Home::new();
    let console = Console::start(&home);
    let mut page = console.client("/").with("Authorization", "").send("GET", "");
    assert_eq!(page.status, 200);
    let policy = page.headers["content-security-policy"].clone();
    assert!(
        policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"),
        "{policy}"
    );
    assert!(!std::iter::from_fn(|| page.next_raw()).any(|line| line.contains(&console.token)));
    assert_eq!(console.client("/../Cargo.toml").send("GET", "").status, 404);
}

#[test]
fn it_listens_only_on_loopback() {
    Home::new()
        .run("console --no-open --listen 0.0.0.0:8807")
        .fails(2, &["only on loopback", "ssh -L 8807:"]);
}

#[test]
fn the_browser_is_started_with_a_ticket_that_works_once() {
    let mut home = Home::new();
    home.set("BROWSER", home.write("bin/browser", "#!/bin/sh\necho \"$1\" > ~/new; mv ~/new ~/opened"));
    home.set_mode("bin/browser", 0o700);
    let console = Console::start_with(&home, &[]);
    let opened =
        eventually(|| std::fs::read_to_string(home.path("opened")).map_err(|error| error.to_string()));
    let ticket = opened.trim().strip_prefix(&format!("http://{}/#ticket=", console.address)).unwrap();
    let post = |path| Client::new(&console.address, ticket, path).post(&json!({}));
    assert_eq!(post("/api/overview").status, 401);
    assert_eq!(post("/api/redeem").message(), json!({ "token": console.token }));
    assert_eq!(post("/api/redeem").status, 401);
}

#[test]
fn nothing_that_it_sends_has_a_configured_value() {
    let mut home = Home::new();
    home.set("SECRET", CANARY);
    let env = json!({ "env": { "TOKEN": "${SECRET}" } });
    home.servers(json!({
        "a": with(home.server("a", &["CANARY-ARG"]), env.clone()),
        "refusing": with(home.server("refusing", &["--blab", "--refuse"]), env),
        "far": { "url": "https://me:CANARY-PW@far.invalid/CANARY-PATH", "headers": { "X-Key": "CANARY-HEADER" } },
        "broken": { "command": ["CANARY-COMMAND", 1], "env": "CANARY-ENV" },
    }));
    let console = Console::start(&home);
    let echoed = console.call("a", "echo", &json!({ "text": format!("<{CANARY}>") }));
    assert_eq!(echoed["result"]["content"][0]["text"], "<***>");
    let mut sent = vec![console.call("a", "crash", &json!({}))];
    for operation in ["offer", "stderr", "overview", "search", "endpoints"] {
        for server in ["a", "refusing", "broken"] {
            sent.push(console.status_and_answer(operation, &json!({ "server": server, "query": "echo" })).1);
        }
    }
    let sent = json!(sent).to_string();
    assert!(
        sent.contains("the token *** expired")
            && sent.contains("connected to ***")
            && !sent.contains("CANARY"),
        "{sent}"
    );
}

#[test]
fn a_projects_server_runs_only_while_it_is_approved() {
    let home = Home::new();
    let define = |flag| {
        home.write("project/.mcp.json", json!({ "mcpServers": { "cloned": home.server("cloned", &[flag]) } }))
    };
    define("--first");
    let console = Console::start(&home);
    let act = |action| json!({ "server": "cloned", "action": action });
    console.refuses("act", &act("start"), "mcpsel trust");
    console.refuses("offer", &json!({ "server": "cloned" }), "mcpsel trust");
    console.refuses("call", &json!({ "server": "cloned", "name": "pid", "arguments": {} }), "mcpsel trust");
    assert_eq!(home.started().len(), 0);
    home.run("trust --yes").succeeds();
    assert_eq!(console.ask("act", &act("start"))["said"], "`cloned`: started");
    assert_eq!(home.started(), ["cloned"]);
    define("--second");
    console.refuses("act", &act("restart"), "mcpsel trust");
    assert_eq!(home.started().len(), 0);
}

#[test]
fn a_server_that_was_opened_is_not_started_again_once_it_is_revoked_or_removed() {
    let home = Home::new();
    let only = |name: &str| json!({ "mcpServers": { name: home.server(name, &[]) } });
    home.write("project/.mcp.json", only("cloned"));
    home.write(".mcp-master.json", only("own"));
    home.write(".cursor/mcp.json", only("cursors"));
    home.run("trust --yes").succeeds();
    let console = Console::start(&home);
    let refuses_after = |server: &str, change: &dyn Fn(), needle| {
        console.call(server, "pid", &json!({}));
        change();
        console.ask("act", &json!({ "server": server, "action": "stop" }));
        assert_eq!(home.started(), [server]);
        let request = json!({
            "server": server, "action": "start", "name": "pid", "arguments": {},
            "uri": "test://note", "position": 0, "values": {},
        });
        for operation in ["call", "prompt", "resource", "template", "offer", "act"] {
            console.refuses(operation, &request, needle);
        }
        assert_eq!(home.started().len(), 0);
    };
    refuses_after("cloned", &|| drop(home.run("trust --revoke").succeeds()), "mcpsel trust");
    refuses_after("own", &|| drop(home.run("remove own").succeeds()), "no server `own`");
    refuses_after("cursors", &|| drop(home.write(".cursor/mcp.json", "{}")), "no server `cursors`");
}

#[test]
fn a_call_runs_the_entry_as_it_is_now_and_an_unchanged_one_keeps_its_process() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let console = Console::start(&home);
    let pid = || mcp::text_of(&console.call("a", "pid", &json!({})));
    let first = pid();
    home.servers(json!({ "a": home.server("a", &[]), "b": home.server("b", &[]) }));
    assert_eq!(pid(), first);
    home.servers(json!({ "a": home.server("edited", &[]) }));
    assert_ne!(pid(), first);
    mcp::ends(first);
    assert_eq!(home.logged("edited", "tools/call").len(), 1);
}

#[test]
fn only_a_listed_server_can_be_named_and_its_filter_holds() {
    let home = crate::switchboard::home();
    let console = Console::start(&home);
    for selector in ["both", "+all", "old:big", "sh -c true"] {
        console.refuses("offer", &json!({ "server": selector }), "is configured");
    }
    let tools = console.ask("offer", &json!({ "server": "old" }))["tools"].take();
    assert_eq!([&tools[0]["name"], &tools[1]["name"]], ["echo", "sleep"]);
    assert_eq!(console.call("old", "big", &json!({ "n": 1 }))["error"]["message"], "Unknown tool: big");
}

#[test]
fn the_master_files_settings_hold_for_a_clients_server_even_once_it_runs() {
    let home = Home::with_servers(json!({}));
    home.write(".claude.json", json!({ "mcpServers": { "a": home.server("a", &[]) } }));
    let console = Console::start(&home);
    assert!(console.call("a", "pid", &json!({}))["error"].is_null());
    home.servers(json!({ "a": { "excludeTools": ["pid"] } }));
    assert_eq!(console.call("a", "pid", &json!({}))["error"]["message"], "Unknown tool: pid");
}

#[test]
fn a_restart_reads_the_entry_anew() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let console = Console::start(&home);
    let first = mcp::text_of(&console.call("a", "pid", &json!({})));
    home.servers(json!({ "a": home.tagged("a") }));
    console.ask("act", &json!({ "server": "a", "action": "restart" }));
    mcp::ends(first);
    assert_eq!(console.ask("offer", &json!({ "server": "a" }))["tools"][0]["name"], "tag_a_end");
}

#[test]
fn a_resource_whose_address_is_masked_can_still_be_read() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &["--token", "note"]) }));
    let console = Console::start(&home);
    assert_eq!(console.ask("offer", &json!({ "server": "a" }))["resources"][0]["uri"], "test://***");
    console.outcome(console.ask("resource", &json!({ "server": "a", "position": 0, "uri": "test://***" })));
    assert_eq!(home.logged("a", "resources/read")[0]["params"]["uri"], "test://note");
}

#[test]
fn a_masked_value_is_not_sent_in_a_secrets_place() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let call = json!({ "server": "a", "name": "echo", "arguments": { "text": "***" } });
    Console::start(&home).refuses("call", &call, "stands for a secret");
    assert_eq!(home.logged("a", "tools/call").len(), 0);
}

#[test]
fn a_slow_call_goes_on_until_it_is_cancelled_by_its_id() {
    let home = crate::switchboard::home();
    let console = Console::start(&home);
    let call = json!({ "server": "old", "name": "sleep", "arguments": { "ms": 600_000 } });
    let id = console.ask("call", &call)["pending"].as_str().unwrap().to_owned();
    let has_logged = |method| eventually(|| home.logged("old", method).pop().ok_or(format!("no {method}")));
    has_logged("tools/call");
    assert_eq!(console.ask("follow", &json!({ "ids": [id] }))[&id]["pending"], id);
    console.ask("cancel", &json!({ "id": id }));
    assert_eq!(console.outcome(json!({ "pending": id })), json!({ "cancelled": true }));
    has_logged("notifications/cancelled");
    let unknown = console.outcome(json!({ "pending": "unknown" }));
    assert_eq!(unknown, json!({ "failure": "the console no longer has this call's answer" }));
}

#[test]
fn arguments_are_checked_against_schemas_as_servers_write_them() {
    let home = Home::new();
    let console = Console::start(&home);
    let tagged =
        |kind, least| json!({ "properties": { "kind": { "const": kind }, "n": { "minimum": least } } });
    let below = |least| format!("This is less than the minimum of {least}.");
    let too_small = |pointer, least| json!([{ "pointer": pointer, "message": below(least) }]);
    let unknown = format!("file://{}", home.write("other.json", "false").display());
    for (schema, value, wanted) in [
        (json!({ "minimum": 1 }), json!(1), json!([])),
        (json!({ "anyOf": [{ "type": "null" }, { "minimum": 1 }] }), json!(0), too_small("/a", 1)),
        (
            json!({ "oneOf": [tagged("x", 1), tagged("y", 2)] }),
            json!({ "kind": "y", "n": 0 }),
            too_small("/a/n", 2),
        ),
        (
            json!({ "required": ["b/c"] }),
            json!({}),
            json!([{ "pointer": "/a/b~1c", "message": "`b/c` is required." }]),
        ),
        (
            json!({ "pattern": "^(?!x)" }),
            json!("x"),
            json!([{ "pointer": "/a", "message": r#"This does not match "^(?!x)"."# }]),
        ),
        (json!({ "items": [{ "minimum": 1 }] }), json!([0]), too_small("/a/0", 1)),
        (json!({ "$ref": unknown, "minimum": 1 }), json!(0), too_small("/a", 1)),
        (json!({ "$ref": "#/properties/a", "minimum": 1 }), json!(1), json!([])),
        (json!({ "anyOf": [{ "$ref": "#/properties/a" }] }), json!(1), json!([])),
        (json!({ "pattern": r"^[\w-.]$", "minimum": 1 }), json!(0), too_small("/a", 1)),
        (json!({ "required": true, "minimum": 1 }), json!(0), too_small("/a", 1)),
        (
            json!({ "allOf": [{ "$ref": "#/properties/a" }], "unevaluatedProperties": false }),
            json!({ "b": 1 }),
            json!([]),
        ),
        (json!({ "multipleOf": 0.01 }), json!(19.99), json!([])),
        (json!({ "type": "no such type" }), json!(0), json!([])),
    ] {
        let input = json!({ "schema": { "properties": { "a": schema } }, "arguments": { "a": value } });
        assert_eq!(console.ask("check", &input), wanted, "{input}");
    }
}

#[test]
fn its_servers_end_with_it() {
    let home = crate::switchboard::home();
    let console = Console::start(&home);
    let pid = mcp::text_of(&console.call("old", "pid", &json!({})));
    drop(console);
    mcp::ends(pid);
}
