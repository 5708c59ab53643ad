//! `ps`.

use serde_json::{Value, json};

use super::running::{pid, server, session, sessions};
use crate::harness::mcp::Mcp;
use crate::harness::{Home, eventually, with};

fn lazy(home: &Home, name: &str) -> Value {
    with(home.server(name, &[]), json!({ "lazy": true }))
}

#[test]
fn with_no_session_it_says_so() {
    let home = Home::usual();
    home.claude("+jira");
    assert_eq!(home.run("ps --json").succeeds().json(), json!({ "sessions": [], "memory": 0 }));
    assert_eq!(home.run("ps").succeeds().says(&["no session is running"]).stdout, "");
}

#[test]
fn a_relayed_server_has_its_state_pid_memory_and_calls() {
    let home = Home::new();
    home.servers(json!({ "a": lazy(&home, "a") }));
    let mut mcp = session(&home, "+a", "a");
    let process = (pid(&mut mcp), pid(&mut mcp)).0;
    let listed = sessions(&home).remove(0);
    let agent = mcp.child.id();
    assert_eq!(
        json!([listed["id"], listed["pid"], listed["agent"], listed["project"], listed["selectors"]]),
        json!([agent.to_string(), agent, "claude", home.cwd, ["+a"]])
    );
    let a = &listed["servers"][0];
    assert_eq!(
        json!([a["route"], a["state"], a["inferred"], a["pid"], a["calls"], a["lastError"]]),
        json!(["relay", "running", false, process, 2, null])
    );
    assert!(a["memory"].as_u64().unwrap() > 100_000);
    home.run("ps")
        .succeeds()
        .says(&[&format!("session {agent}: claude in ~/project"), "1 session, 1 of 1 server running"]);
}

#[test]
fn servers_that_the_agent_runs_itself_are_found_among_its_processes() {
    let home = Home::new();
    let wrapped = format!("{} --log ~/logs/wrapped; true", *crate::harness::FIXTURE);
    home.servers(json!({
        "a": lazy(&home, "a"),
        "one": home.server("one", &[]),
        "two": with(home.server("two", &[]), json!({ "env": { "T": "${cmd:echo t}" } })),
        "wrapped": { "command": "sh", "args": ["-c", wrapped] },
        "gone": { "command": "true" },
        "web": { "url": "https://a.invalid" },
    }));
    let _mcp = session(&home, "++all", "a");
    let started =
        |name| eventually(|| home.logged(name, "start").pop().ok_or_else(String::new))["pid"].clone();
    let pids = ["one", "two", "wrapped"].map(started);
    let summary = |name| {
        let server = server(&home, name);
        json!([server["route"], server["state"], server["inferred"], server["pid"]])
    };
    assert_eq!(summary("one"), json!(["direct", "running", true, pids[0]]));
    assert_eq!(summary("two"), json!(["shim", "running", true, pids[1]]));
    assert_eq!(summary("gone"), json!(["direct", "off", true, null]));
    assert_eq!(summary("web"), json!(["direct", "unknown", false, null]));
    // It is the shell that the agent started, with the server below it.
    let wrapped = server(&home, "wrapped");
    assert!(wrapped["state"] == "running" && wrapped["pid"] != pids[2], "{wrapped}");
    home.run("ps").succeeds().says(&["running*", "* inferred"]);
}

#[test]
fn a_crash_shows_with_its_cause_masked() {
    let home = Home::new();
    home.servers(json!({ "a": with(lazy(&home, "a"), json!({ "env": { "TOKEN": "SECRET-1" } })) }));
    let mut mcp = session(&home, "+a", "a");
    mcp.call("crash", json!({}));
    assert_eq!(server(&home, "a")["state"], "failed");
    home.run("ps").succeeds().says(&["last error: ", "the token *** expired"]).hides("SECRET");
}

#[test]
fn serve_is_a_session_too() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let _mcp = Mcp::serve(&home, "").opened();
    let a = server(&home, "a");
    assert_eq!(
        json!([sessions(&home)[0]["agent"], a["route"], a["state"]]),
        json!(["serve", "serve", "off"])
    );
}

#[test]
fn a_dead_session_is_not_listed_when_its_pid_is_used_again() {
    let home = Home::usual();
    let dead = home.claude("+jira").0["pid"].to_string();
    let record =
        home.own_files().into_iter().find(|file| file.extension().is_some_and(|pid| *pid == *dead)).unwrap();
    let live = std::process::id().to_string();
    let text = std::fs::read_to_string(&record)
        .unwrap()
        .replace(&format!("\"pid\":{dead}"), &format!("\"pid\":{live}"));
    // Outside Linux a start time has whole seconds, which this process may share with the dead one.
    let text = if cfg!(target_os = "linux") { text } else { text.replace("\"start\":", "\"start\":1") };
    std::fs::write(record.with_extension(live), text).unwrap();
    assert_eq!(sessions(&home).len(), 0);
}

#[test]
fn it_points_to_optimize_and_suggests_no_setting() {
    let home = Home::new();
    home.servers(json!({ "a": with(home.server("a", &["."]), json!({ "lazy": true })) }));
    let mut open = Vec::new();
    for is_duplicate in [false, true] {
        open.push(session(&home, "+a", "a"));
        pid(open.last_mut().unwrap());
        let advice = home.run("ps").succeeds().hides("share").stderr;
        assert_eq!(
            advice.starts_with("mcpsel: `mcpsel optimize` would save up to "),
            is_duplicate,
            "{advice}"
        );
    }
}

#[test]
fn a_shared_server_shows_in_each_session_and_counts_once() {
    let home = Home::new();
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "share": "project" })) }));
    let mut both = [session(&home, "+a", "a"), session(&home, "+a", "a")];
    let [process, _] = both.each_mut().map(pid);
    let all = home.run("ps --json").succeeds().json();
    let servers: Vec<_> =
        all["sessions"].as_array().unwrap().iter().map(|session| &session["servers"][0]).collect();
    assert_eq!(
        Vec::from_iter(servers.iter().map(|a| json!([a["shared"], a["pid"]]))),
        [json!([true, process]), json!([true, process])]
    );
    assert_eq!(all["memory"], servers[0]["memory"]);
    home.run("ps").succeeds().says(&["  shared with 1 session\n"]).hides("would save");

    home.run("restart a --all").succeeds();
    let after = both.each_mut().map(pid);
    assert!(after[0] == after[1] && after[0] != process, "{after:?}");
}

/// Crashes the server and ends its relay, and returns what `ps` then says of it. `word` is its name as typed.
fn dropped_server(name: &str, word: &str) -> (Home, Value) {
    let home = Home::new();
    home.servers(json!({ name: lazy(&home, "a") }));
    // This agent stays when its one relay has ended.
    let relay = home.claude(&format!("+{word}")).entry(name).clone();
    let relay = format!("{} relay {}", relay["command"], relay["args"][1]);
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.write("bin/claude", format!("#!/bin/sh\nsh -c 'echo $$ >~/relay; exec {relay}'\nexec sleep 60\n"));
    home.set_mode("bin/claude", 0o755);
    let mut launch = home.command(crate::harness::MCPSEL);
    launch.args(["run", "claude", &format!("+{word}")]);
    let mut mcp = Mcp::spawn(launch).opened();
    mcp.call("crash", json!({}));
    eventually(|| {
        Some(home.run(&format!("log {word}")).stdout)
            .filter(|log| log.contains("failed:"))
            .ok_or_else(String::new)
    });
    assert!(home.command("kill").args(["-9", home.read("relay").trim()]).status().unwrap().success());
    let a = eventually(|| Some(server(&home, name)).filter(|a| a["calls"].is_null()).ok_or_else(String::new));
    (home, a)
}

#[test]
fn a_server_that_the_agent_has_dropped_keeps_its_cause() {
    let (home, a) = dropped_server("a", "a");
    let error = "it ended (exit status: 3); `mcpsel log a --stderr` shows its output";
    assert_eq!([&a["state"], &a["lastError"]], ["failed", error]);
    home.run("log a --stderr").succeeds().says(&["FATAL"]);
}

#[test]
fn the_advice_for_a_dropped_server_has_its_name_as_one_word() {
    let (home, server) = dropped_server("my notes", "my-notes");
    assert_eq!(
        server["lastError"],
        "it ended (exit status: 3); `mcpsel log my-notes --stderr` shows its output"
    );
    home.run("log my-notes --stderr").succeeds().says(&["FATAL"]);
}

#[test]
fn the_agents_own_servers_that_a_launch_keeps_are_shown_and_counted() {
    let home = Home::new();
    let own =
        json!({ "one": home.server("one", &[]), "two": home.server("two", &[]), "x": home.server("x", &[]) });
    home.write(".claude.json", json!({ "mcpServers": own }));
    // The stub serves as `one`, with `two` beside it.
    let start = |name| format!("{} --log ~/logs/{name}", *crate::harness::FIXTURE);
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    let script = format!(
        "#!/bin/sh\nmkfifo ~/pipe\nexec 3<>~/pipe\n{} <~/pipe >/dev/null 3>&- &\n({} 3>&-)\nexit",
        start("two"),
        start("one")
    );
    home.write("bin/claude", script);
    home.set_mode("bin/claude", 0o755);
    let mut launch = home.command(crate::harness::MCPSEL);
    launch.args(["run", "claude", "++own", "+-x"]);
    let _mcp = Mcp::spawn(launch).opened();
    let two = eventually(|| home.logged("two", "start").pop().ok_or_else(String::new))["pid"].clone();
    assert_eq!((&server(&home, "two")["pid"], server(&home, "x")), (&two, Value::Null));
    home.run("ps").succeeds().says(&["1 session, 2 of 2 servers running"]);
}
