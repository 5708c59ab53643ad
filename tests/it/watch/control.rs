//! `start`, `stop` and `restart`.

use serde_json::{Value, json};

use super::running::{pid, server, session};
use crate::harness::mcp::{Mcp, ends, stateless_meta};
use crate::harness::terminal::Terminal;
use crate::harness::{Home, MCPSEL, eventually, with};
use crate::listen::Listening;
use crate::listen::client::{Client, call};

/// Makes `a` the one server of the master file: a lazy one, with more keys.
fn define(home: &Home, more: Value) {
    home.servers(json!({ "a": with(with(home.server("a", &[]), json!({ "lazy": true })), more) }));
}

fn last_start(home: &Home) -> Value {
    home.logged("a", "start").pop().unwrap()
}

#[test]
fn stop_ends_the_process_and_start_or_the_next_call_brings_another() {
    let home = Home::new();
    define(&home, json!({}));
    let mut mcp = session(&home, "+a", "a");
    let first = pid(&mut mcp);
    let said = format!("mcpsel: `a` in session {}: stopped; the next call starts it again\n", mcp.child.id());
    assert_eq!(home.run("stop a").succeeds().stderr, said);
    ends(first);
    assert_eq!(server(&home, "a")["state"], "off");
    assert_ne!(pid(&mut mcp), first);
    home.run("stop a").succeeds();
    home.run("start +a").succeeds();
    assert_eq!(server(&home, "a")["pid"], pid(&mut mcp));
}

#[test]
fn a_serve_with_no_client_starts_a_server_which_gives_way_to_the_first_clients() {
    let home = Home::new();
    let lock = home.path("lock");
    home.servers(json!({ "a": home.server("a", &["--lock", lock.to_str().unwrap(), "--save", "300"]) }));
    let serve = Listening::start(&home, &["--flat"]);
    for verb in ["restart a", "stop a", "start a", "restart a"] {
        home.run(verb).succeeds();
    }
    assert_eq!((home.logged("a", "start").len(), &server(&home, "a")["state"]), (3, &json!("running")));
    let client = Client::of(&serve, "/mcp").opened(&json!({}));
    let answer = client.post(&call(1, "pid", &json!({}))).message();
    assert_eq!(answer["result"]["content"][0]["text"], server(&home, "a")["pid"].to_string());
    assert_eq!((home.logged("a", "start").len(), home.logged("a", "overlap").len()), (4, 0));
}

#[test]
fn a_server_that_hangs_at_its_start_can_be_stopped() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &["--hang"]) }));
    let _serve = Listening::start(&home, &[]);
    let mut start = home.command(MCPSEL).args(["start", "a"]).spawn().unwrap();
    let hung = eventually(|| server(&home, "a")["pid"].as_u64().ok_or("it has not started".to_owned()));
    home.run("stop a").succeeds();
    ends(hung);
    assert_eq!((start.wait().unwrap().code(), &server(&home, "a")["state"]), (Some(1), &json!("off")));
}

#[test]
fn a_failed_start_shows_the_servers_stderr_as_lines() {
    let home = Home::with_servers(json!({ "a": { "command": "sh", "args": ["-c", "ls /no/one /no/two"] } }));
    let _serve = Listening::start(&home, &[]);
    home.run("start a").fails(1, &["No such file or directory\n"]).hides("\\n");
}

#[test]
fn start_waits_for_an_agent_that_is_still_opening_the_server() {
    let home = Home::new();
    define(&home, json!({}));
    let mut mcp = Mcp::launched(&home, "+a", "a");
    assert_eq!(mcp.request("server/discover", json!({ "_meta": stateless_meta() }))["error"]["code"], -32601);
    let mut start = home.command(MCPSEL).args(["start", "a"]).spawn().unwrap();
    // Nothing shows that the command has reached the relay. If it has not, this only tests a plain start.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let _mcp = mcp.opened();
    assert_eq!(start.wait().unwrap().code(), Some(0));
    assert_eq!((home.logged("a", "start").len(), &server(&home, "a")["lastError"]), (1, &Value::Null));
}

#[test]
fn restart_reads_the_entry_anew_with_the_sessions_own_variables() {
    let mut home = Home::new();
    define(&home, json!({}));
    home.set("STAGE", "the session's");
    let mut mcp = session(&home, "+a", "a");
    let first = pid(&mut mcp);
    define(&home, json!({ "env": { "NEW": "${STAGE}" } }));
    home.set("STAGE", "this terminal's");
    home.enter("elsewhere");
    home.run("restart a").succeeds();
    assert_ne!(pid(&mut mcp), first);
    let start = last_start(&home);
    assert_eq!(json!([start["env"]["NEW"], start["cwd"]]), json!(["the session's", home.path("project")]));
}

#[test]
fn restart_works_in_a_serve_session() {
    let home = Home::new();
    define(&home, json!({}));
    let mut mcp = Mcp::serve(&home, "--flat").opened();
    let first = pid(&mut mcp);
    define(&home, json!({ "env": { "NEW": "1" } }));
    home.run("restart a").succeeds();
    assert_ne!(pid(&mut mcp), first);
    assert_eq!(last_start(&home)["env"]["NEW"], "1");
}

#[test]
fn restart_never_widens_the_tools() {
    let home = Home::new();
    define(&home, json!({ "includeTools": ["big", "pid", "echo"] }));
    let mut mcp = session(&home, "+a +-a:echo", "a");
    pid(&mut mcp);
    define(&home, json!({}));
    home.run("restart a").succeeds();
    assert_eq!(mcp.names("tools"), ["big", "pid"]);
}

#[test]
fn a_restart_that_a_launch_would_refuse_leaves_the_server_running() {
    let home = Home::new();
    define(&home, json!({}));
    let denied = json!({ "deniedMcpServers": [{ "serverCommand": ["cat", "-n"] }, { "serverUrl": "https://a.invalid/*" }] });
    home.write("deny.json", denied);
    let mut mcp = session(&home, "+a --settings ../deny.json", "a");
    let first = pid(&mut mcp);
    for (servers, cause) in [
        (json!({ "a": { "command": "no-such-program" } }), "is not on PATH"),
        (json!({ "b": { "command": "cat" } }), "`a`"),
        (json!({ "a": { "command": "cat", "args": ["-n"], "lazy": false } }), "policy does not allow it"),
        (json!({ "a": { "url": "https://a.invalid/mcp" } }), "policy does not allow it"),
    ] {
        home.servers(servers);
        home.run("restart a").fails(2, &[cause, "was left as it is"]);
        assert_eq!(pid(&mut mcp), first);
    }
}

#[test]
fn a_changed_project_server_needs_approval_again() {
    let home = Home::new();
    let write = |env: Value| {
        home.write(
            "project/.mcp.json",
            json!({ "mcpServers": { "a": with(home.server("a", &[]), json!({ "env": env })) } }),
        )
    };
    write(json!({}));
    home.run("trust --yes").succeeds();
    let mut mcp = session(&home, "+a ++lazy", "a");
    let first = pid(&mut mcp);
    write(json!({ "NEW": "1" }));
    home.run("restart a").fails(2, &["mcpsel trust"]);
    assert_eq!(pid(&mut mcp), first);
    let mut terminal = Terminal::sh(&home, "mcpsel restart a", 100);
    assert_eq!(terminal.shows("[y/N]").press("y").exit_code(), Some(0));
    assert_eq!(last_start(&home)["env"]["NEW"], "1");
}

#[test]
fn restart_fails_a_call_in_flight_and_never_sends_it_again() {
    let home = Home::new();
    define(&home, json!({}));
    let mut mcp = session(&home, "+a", "a");
    let call = mcp.begin_call("sleep", json!({ "ms": 60_000 }));
    let sleeps =
        || home.logged("a", "tools/call").iter().filter(|call| call["params"]["name"] == "sleep").count();
    eventually(|| (sleeps() == 1).then_some(()).ok_or_else(String::new));
    home.run("restart a").succeeds();
    let answer = mcp.answer(call);
    assert!(answer["result"]["isError"] == true || answer["error"].is_object(), "{answer}");
    pid(&mut mcp);
    assert_eq!(sleeps(), 1);
}

#[test]
fn with_several_sessions_it_lists_the_choices() {
    let home = Home::new();
    define(&home, json!({}));
    let mut both = [session(&home, "+a", "a"), session(&home, "+a", "a")];
    let (ids, before) =
        (both.each_ref().map(|mcp| format!("--session {}", mcp.child.id())), both.each_mut().map(pid));
    home.run("restart a").fails(2, &["2 sessions have `a`", &ids[0], &ids[1]]);
    home.run("restart a --session 1").fails(2, &["no session 1 is running"]);
    home.run("restart b").fails(2, &["no running session has a server `b`"]);
    home.run(&format!("restart a {}", ids[1])).succeeds();
    let after_one = both.each_mut().map(pid);
    assert!(after_one[0] == before[0] && after_one[1] != before[1]);
    home.run("restart a --all").succeeds();
    assert!(both.each_mut().map(pid).iter().all(|pid| !after_one.contains(pid)));
}

#[test]
fn inside_a_session_it_means_that_session() {
    let home = Home::new();
    let tools = json!({ "stop": { "command": "mcpsel stop b" } });
    home.servers(json!({ "shell": { "type": "cli", "tools": tools }, "b": with(home.server("b", &[]), json!({ "lazy": true })) }));
    let mut other = session(&home, "+b", "b");
    let others = pid(&mut other);
    let mut mcp = session(&home, "+shell +b", "shell");
    let expected = format!("`b` in session {}: stopped", mcp.child.id());
    // The relay of `b` starts beside the one that is asked.
    eventually(|| {
        Some(mcp.text("stop", json!({}))).filter(|said| said.contains(&expected)).ok_or_else(String::new)
    });
    assert_eq!(pid(&mut other), others);
}

#[test]
fn for_a_direct_server_it_says_what_to_do() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let mut mcp = session(&home, "+a", "a");
    let first = pid(&mut mcp);
    home.run("restart a").fails(2, &["the agent holds the connection", "/mcp", "++lazy"]);
    assert_eq!(pid(&mut mcp), first);
}

#[test]
fn an_agent_that_hides_its_variables_never_gets_the_old_entry_in_place_of_a_changed_one() {
    let home = Home::new();
    define(&home, json!({}));
    let entry = home.claude("+a").entry("a").clone();
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    let relay = shlex::try_join(words.map(|word| word.as_str().unwrap())).unwrap();
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.write(
        "bin/claude",
        format!(
            "#!/bin/sh\nexec env -i /bin/sh -c 'env \"$@\"; exit' sh HOME=\"$HOME\" PATH=\"$PATH\" {relay}\n"
        ),
    );
    home.set_mode("bin/claude", 0o755);
    let mut launch = home.command(MCPSEL);
    launch.args(["run", "claude", "+a"]);
    let mut mcp = Mcp::spawn(launch).opened();
    let first = pid(&mut mcp);
    home.run("restart a").succeeds();
    let second = pid(&mut mcp);
    define(&home, json!({ "env": { "NEW": "1" } }));
    home.run("restart a").fails(2, &["launch the agent again", "was left as it is"]);
    assert!(first != second && second == pid(&mut mcp));
}

#[test]
fn a_direct_server_whose_script_has_become_another_command_is_not_called_off() {
    let home = Home::new();
    home.write("bin/wrapper", format!("#!/bin/sh\nexec '{}' --log ~/logs/b\n", *crate::harness::FIXTURE));
    home.set_mode("bin/wrapper", 0o755);
    home.servers(
        json!({ "a": with(home.server("a", &[]), json!({ "lazy": true })), "b": { "command": "wrapper" } }),
    );
    let _mcp = session(&home, "+a +b", "a");
    eventually(|| home.logged("b", "start").pop().ok_or_else(String::new));
    assert_eq!(server(&home, "b")["state"], "unknown");
}

#[test]
fn a_server_that_the_session_lacks_gets_the_line_that_resumes_with_it() {
    let home = Home::new();
    define(&home, json!({}));
    let _mcp = session(&home, "+a", "a");
    home.run("start notion").fails(2, &["resume with it: claude +a +notion --resume", "`++more`"]);
}
