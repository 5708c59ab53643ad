//! How a run ends, with a stand-in for the agent that would go on whatever happens.

use serde_json::{Value, json};

use super::crashing;
use crate::harness::mcp::ends;
use crate::harness::{FIXTURE, Home, Ran, with};

/// Makes `claude` a launcher whose child starts the entry `a`, sends it these requests, and then asks the model.
/// Neither ends on SIGTERM.
fn stubborn_agent(home: &Home, requests: &[Value]) {
    let lines =
        requests.iter().map(|request| format!("{}\n", with(request.clone(), json!({ "jsonrpc": "2.0" }))));
    home.write("requests", String::from_iter(lines));
    let script = r#"#!/bin/sh
        trap '' TERM
        for word; do case $word in --mcp-config=*) file=$(grep -o '/[^"]*\.json' "${word#*=}"); esac; done
        rm -f ~/in ~/out; mkfifo ~/in ~/out
        (
            mcpsel relay "$file" <~/in >~/out 2>/dev/null &
            exec 3>~/in 4<~/out
            while read -r request; do echo "$request" >&3; read -r _ <&4; done <~/requests
            echo asked the model
        )
        echo went on"#;
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.write("bin/claude", script);
    home.set_mode("bin/claude", 0o755);
}

fn opening_and_listing() -> [Value; 2] {
    let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "x", "version": "1" } });
    [json!({ "id": 1, "method": "initialize", "params": client }), json!({ "id": 2, "method": "tools/list" })]
}

#[test]
fn any_failure_to_start_ends_the_agent_and_not_its_caller() {
    let fixture = |flags: &[&str], ignores| json!({ "command": *FIXTURE, "args": flags, "env": { "TOKEN": "SECRET-5f3a9c1b", "IGNORES": ignores } });
    let too_slow = "it did not start within 2s 250ms, which is as long as the agent waits; if it is just slow, raise MCP_TIMEOUT";
    for (entry, cause) in [
        (crashing(), "no database for ***"),
        (fixture(&["--blab", "--refuse"], ""), "mcpsel could not connect to it"),
        (fixture(&["--hang"], ""), too_slow),
        (fixture(&[], "tools/list"), too_slow),
    ] {
        let mut home = Home::with_servers(json!({ "a": entry }));
        home.set("MCP_TIMEOUT", if cause == too_slow { "3000" } else { "60000" });
        stubborn_agent(&home, &opening_and_listing());
        let script = "mcpsel run claude +a -p hi; echo status $?";
        let ran = Ran::of(home.command("sh").args(["-c", script]), "");
        assert_eq!(ran.succeeds().says(&["server `a`", cause]).hides("SECRET").stdout, "status 137\n");
    }
}

#[test]
fn a_crash_after_the_start_ends_nothing() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let crash = json!({ "id": 3, "method": "tools/call", "params": { "name": "crash" } });
    stubborn_agent(&home, &[&opening_and_listing()[..], &[crash]].concat());
    let ran = home.run("run claude +a -p hi").succeeds();
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("asked the model\nwent on\n", ""));
    assert_eq!(home.logged("a", "start").len(), 1);
}

/// What the stand-in printed and its status, and what mcpsel said.
fn run(home: &Home) -> (String, String) {
    let ran = Ran::of(home.command("sh").args(["-c", "mcpsel run claude +a -p hi; echo status $?"]), "");
    (ran.stdout, ran.stderr)
}

const WENT_ON: &str = "asked the model\nwent on\nstatus 0\n";

#[test]
fn a_lazy_or_shared_server_ends_the_run_only_when_it_fails_for_a_call() {
    for setting in [json!({ "lazy": true }), json!({ "share": "project", "idleTtl": 1 })] {
        let home = Home::new();
        let script =
            r#"if [ -e ~/broken ]; then echo no database >&2; exit 3; fi; echo $PPID >~/parent; exec "$0""#;
        home.servers(
            json!({ "a": with(json!({ "command": "sh", "args": ["-c", script, *FIXTURE] }), setting) }),
        );
        let agent_sends =
            |requests: &[Value]| stubborn_agent(&home, &[&opening_and_listing()[..], requests].concat());

        home.write("broken", "");
        agent_sends(&[]);
        let (printed, said) = run(&home);
        assert_eq!((printed.as_str(), said.lines().count()), (WENT_ON, 1));
        assert!(said.starts_with("mcpsel: `a` is left out: ") && said.ends_with("no database\n"), "{said}");

        std::fs::remove_file(home.path("broken")).unwrap();
        assert_eq!(run(&home), (WENT_ON.into(), String::new()));
        // A host that is still there has seen the server start.
        ends(home.read("parent").trim());

        home.write("broken", "");
        assert_eq!(run(&home), (WENT_ON.into(), String::new()));
        agent_sends(&[json!({ "id": 3, "method": "tools/call", "params": { "name": "echo" } })]);
        let (printed, said) = run(&home);
        assert!(printed == "status 137\n" && said.contains("no database"), "{printed}{said}");
    }
}

#[test]
fn a_sandboxed_server_is_required_and_stays_confined() {
    let home = Home::new();
    let key = home.write("key", "SECRET-91c0");
    let script = format!("cat {} >&2; exit 3", key.display());
    home.servers(json!({ "a": { "command": "sh", "args": ["-c", script], "sandbox": true } }));
    stubborn_agent(&home, &opening_and_listing());
    let (printed, said) = run(&home);
    assert!(
        printed == "status 137\n" && said.contains("server `a`") && !said.contains("SECRET"),
        "{printed}{said}"
    );
}
