//! Five real servers from npm.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::mcp::Mcp;
use crate::harness::real::{self, offline};
use crate::harness::{Home, eventually};
use crate::listen::Listening;

const PROGRAMS: [&str; 5] = [
    "mcp-server-everything",
    "mcp-server-memory",
    "mcp-server-filesystem",
    "mcp-server-sequential-thinking",
    "playwright-mcp",
];

/// Each leaves a file in `logs` when it starts.
fn configure(home: &mut Home) {
    real::use_real_programs(home);
    std::fs::create_dir_all(home.path("logs")).unwrap();
    let entry = |program: &str| {
        let name = program.trim_start_matches("mcp-server-").trim_end_matches("-mcp");
        let script =
            format!("touch ~/logs/{name}; exec {program} {}", if name == "filesystem" { "." } else { "" });
        (name.to_owned(), json!({ "command": "sh", "args": ["-c", script] }))
    };
    home.servers(PROGRAMS.into_iter().map(entry).collect());
}

#[test]
fn lazy_servers_give_claude_the_same_tools_and_start_only_when_called() {
    offline(&[&PROGRAMS[..], &["claude"]].concat(), || {
        let mut claude = Agent::new("claude");
        configure(&mut claude.home);
        let direct = claude.prompt("++all")[0]["tools"].clone();
        assert!(
            direct
                .as_array()
                .unwrap()
                .iter()
                .filter(|tool| tool["name"].to_string().contains("mcp__"))
                .count()
                > 50
        );
        claude.prompt("++all ++lazy");
        assert_eq!(claude.home.started().len(), 5);
        claude.will_call("everything", "get-sum", json!({ "a": 20, "b": 22 }));
        let requests = claude.prompt("++all ++lazy --allowedTools=mcp__everything");
        assert!(requests[0]["tools"] == direct, "the tools differ");
        assert!(requests[1]["messages"].to_string().contains("is 42"));
        assert_eq!(claude.home.started(), ["everything"]);
    });
}

#[test]
fn a_server_that_starts_for_a_call_keeps_to_the_clients_roots() {
    offline(&PROGRAMS[2..3], || {
        let mut home = Home::new();
        let [inside, outside] = ["root/file", "other/file"].map(|file| home.write(file, "content"));
        let program = real::tool(PROGRAMS[2]).unwrap();
        home.servers(json!({ "a": { "command": program, "args": [home.path("other")], "lazy": true } }));
        let relay = home.claude("+a").entry("a").clone();
        real::use_real_programs(&mut home);
        let warmed = |open: &dyn Fn() -> Mcp| {
            let mut first = open().opened();
            first.names("tools");
            first.close();
            open().opened()
        };
        // With no cache, it is started during `initialize`, before the client can be asked anything.
        let (listening, far) = (Listening::start(&home, &["--flat"]), Home::new());
        for mut mcp in [
            listening.client(&far, "/mcp").opened_with(&json!({ "roots": {} })),
            warmed(&|| Mcp::spawn(home.command_of(&relay))),
            warmed(&|| Mcp::serve(&home, "--flat")),
        ] {
            let calls =
                [&outside, &inside].map(|path| mcp.begin_call("read_text_file", json!({ "path": path })));
            let asked = mcp.hears("roots/list");
            mcp.reply(
                &asked,
                &json!({ "roots": [{ "uri": format!("file://{}", home.path("root").display()) }] }),
            );
            assert_eq!(calls.map(|id| mcp.answer(id)["result"]["isError"] == true), [true, false]);
        }
    });
}

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Serving {
    fn everything(home: &Home, transport: &str, port: u16) -> Self {
        let mut command = home.command(PROGRAMS[0]);
        command.arg(transport).env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
        let serving = Self(command.spawn().unwrap());
        eventually(|| std::net::TcpStream::connect(("127.0.0.1", port)).map_err(|error| error.to_string()));
        serving
    }
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn a_remote_server_that_dies_fails_its_call_and_is_reached_again_when_it_is_back() {
    offline(&PROGRAMS[..1], || {
        let (mut home, port) = (Home::new(), free_port());
        real::use_real_programs(&mut home);
        home.servers(json!({ "a": { "url": format!("http://127.0.0.1:{port}/mcp") } }));
        let serving = Serving::everything(&home, "streamableHttp", port);
        let mut mcp = Mcp::serve(&home, "--flat").opened_with(&json!({}));
        let arguments = json!({ "duration": 600, "steps": 6000 });
        let call = json!({ "name": "trigger-long-running-operation", "arguments": arguments, "_meta": { "progressToken": 1 } });
        let id = mcp.begin("tools/call", call);
        mcp.hears("notifications/progress");
        drop(serving);
        assert!(mcp.answer(id)["error"].is_object());
        let _serving = Serving::everything(&home, "streamableHttp", port);
        assert!(mcp.call("echo", json!({ "message": "lost" }))["error"].to_string().contains("expired"));
        assert_eq!(mcp.text("echo", json!({ "message": "back" })), "Echo: back");
    });
}

#[test]
fn http_sse_and_an_address_with_no_type_all_connect() {
    offline(&PROGRAMS[..1], || {
        let mut home = Home::new();
        real::use_real_programs(&mut home);
        let serve = |transport| {
            let port = free_port();
            (Serving::everything(&home, transport, port), format!("http://127.0.0.1:{port}"))
        };
        let ((_http, http), (_sse, sse)) = (serve("streamableHttp"), serve("sse"));
        home.servers(json!({
            "http": { "type": "http", "url": format!("{http}/mcp") },
            "sse": { "type": "sse", "url": format!("{sse}/sse") },
            "untyped": { "url": format!("{sse}/sse") },
        }));
        home.run("test").succeeds().says(&["3 of 3"]);
        for mut mcp in
            [Mcp::serve(&home, "").opened_with(&json!({})), Mcp::serve(&home, "--stateless").stateless()]
        {
            for name in ["http", "sse", "untyped"] {
                let image = mcp.call(name, json!({ "tool": "get-tiny-image" }));
                assert_eq!(image["result"]["content"][1]["type"], "image", "{name}: {image}");
                let slow = json!({ "tool": "trigger-long-running-operation", "arguments": { "duration": 0.1, "steps": 1 } });
                mcp.request(
                    "tools/call",
                    json!({ "name": name, "arguments": slow, "_meta": { "progressToken": name } }),
                );
                assert_eq!(mcp.hears("notifications/progress")["params"]["progressToken"], name);
            }
        }
    });
}

#[test]
fn the_switchboards_list_is_small_and_find_tools_finds() {
    offline(&PROGRAMS, || {
        let mut home = Home::new();
        configure(&mut home);
        let mut mcp = Mcp::serve(&home, "").opened();
        let requests = include_str!("../find_tools.tsv").lines().filter(|line| !line.starts_with('#'));
        let requests: Vec<_> = requests.map(|line| line.split_once('\t').unwrap()).collect();
        let missed = requests.iter().filter(|(tool, query)| {
            let found: Value =
                serde_json::from_str(&mcp.text("find_tools", json!({ "query": query }))).unwrap();
            !found["found"].as_array().unwrap().iter().take(5).any(|found| found["tool"] == *tool)
        });
        let missed: Vec<_> = missed.collect();
        assert!(requests.len() == 50 && missed.len() <= 5, "{missed:#?}");
        let list = mcp.request("tools/list", json!({}))["result"].to_string();
        assert!(list.len() <= 1800, "{} bytes: {list}", list.len());
    });
}
