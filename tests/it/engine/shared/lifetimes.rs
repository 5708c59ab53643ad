//! A shared server's old process ends before its new one starts, and its host depends on no one session.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{parent_of, pid, session, shared};
use crate::harness::mcp::{Mcp, dice, ends, text_of};
use crate::harness::sockets::{clean_sockets, sockets, with_own_sockets};
use crate::harness::{Home, MCPSEL, Ran, eventually, with};

/// Makes `a` a shared server that holds a lock, with `token` in its entry.
fn define(home: &Home, flags: &[&str], token: &str) {
    let lock = home.path("lock");
    let server = home.server("a", &[&["--lock", lock.to_str().unwrap()], flags].concat());
    home.servers(json!({ "a": with(server, json!({ "share": "project", "env": { "TOKEN": token } })) }));
}

/// It keeps its lock for a while after it is told to end, so a new process that does not wait for it fails.
const SLOW_TO_END: &[&str] = &["--save", "500"];

fn locking(flags: &[&str]) -> Home {
    let home = Home::new();
    define(&home, flags, "old");
    home
}

fn served(home: &Home) -> Mcp {
    Mcp::serve(home, "--flat +a").opened()
}

fn tokens(home: &Home) -> Vec<Value> {
    home.logged("a", "start").iter().map(|start| start["env"]["TOKEN"].clone()).collect()
}

fn begin_long_call(mcp: &mut Mcp, ms: u64) -> u64 {
    let call = json!({ "name": "sleep", "arguments": { "ms": ms }, "_meta": { "progressToken": 1 } });
    let id = mcp.begin("tools/call", call);
    mcp.hears("notifications/progress");
    id
}

fn signal(home: &Home, signal: &str, pid: &str) {
    home.command("kill").args([signal, pid]).output().unwrap();
}

#[test]
fn a_restart_with_a_new_token_ends_the_old_process_first() {
    for count in [1, 3] {
        let home = locking(SLOW_TO_END);
        let mut sessions = Vec::from_iter((0..count).map(|_| served(&home)));
        sessions.iter_mut().for_each(|mcp| drop(pid(mcp)));
        define(&home, SLOW_TO_END, "new");
        home.run("restart a --all").succeeds();
        assert_eq!(sessions.iter_mut().map(pid).collect::<HashSet<_>>().len(), 1);
        assert_eq!(tokens(&home), ["old", "new"]);
    }
}

#[test]
fn a_call_that_comes_during_a_restart_of_all_waits_for_the_new_process() {
    let home = locking(&["--save", "2000"]);
    let mut sessions = [served(&home), served(&home)];
    sessions.iter_mut().for_each(|mcp| drop(pid(mcp)));
    define(&home, &[], "new");
    let mut restart = home.command(MCPSEL).args(["restart", "a", "--all"]).spawn().unwrap();
    // The session that left the host first shows no process, while the old one is still saving its work.
    eventually(|| {
        let shown = home.run("ps --json").json();
        let is_off = |at: &usize| shown["sessions"][*at]["servers"][0]["state"] == "off";
        let off = (0..2).find(is_off).map(|at| shown["sessions"][at]["pid"].clone());
        let mcp =
            sessions.iter_mut().find(|mcp| Some(mcp.child.id().into()) == off || tokens(&home).len() > 1);
        mcp.map(pid).ok_or_else(|| shown.to_string())
    });
    assert!(restart.wait().unwrap().success());
    assert_eq!(tokens(&home), ["old", "new"]);
}

#[test]
fn a_launch_with_a_new_token_waits_for_the_process_that_the_last_session_left() {
    let home = locking(SLOW_TO_END);
    let mut old = session(&home);
    pid(&mut old);
    define(&home, SLOW_TO_END, "new");
    let new = super::relay(&home);
    old.close();
    pid(&mut new.opened());
    assert_eq!(tokens(&home), ["old", "new"]);
}

#[test]
fn after_a_signal_to_the_host_the_old_process_ends_first() {
    for name in ["-TERM", "-KILL"] {
        let home = locking(&["--stubborn"]);
        let mut mcp = session(&home);
        let (first, call) = (pid(&mut mcp), begin_long_call(&mut mcp, 60_000));
        signal(&home, name, &parent_of(&home, &first).unwrap());
        assert!(mcp.answer(call)["error"].is_object());
        assert_ne!(pid(&mut mcp), first);
        assert_eq!(tokens(&home), ["old", "old"]);
    }
}

#[test]
fn a_refused_restart_changes_nothing() {
    let home = shared("project", json!({}));
    let [mut restarting, mut other] = [served(&home), served(&home)];
    let (first, own_call) = (pid(&mut restarting), begin_long_call(&mut restarting, 11_000));
    begin_long_call(&mut other, 60_000);
    home.servers(
        json!({ "a": with(home.server("a", &[]), json!({ "share": "project", "excludeTools": ["pid"] })) }),
    );
    home.run(&format!("restart a --session {}", restarting.child.id())).fails(1, &["it was left running"]);
    assert_eq!(pid(&mut restarting), first);
    assert_eq!(text_of(&restarting.answer(own_call)), "slept");
}

#[test]
fn a_session_goes_on_when_an_upgrade_has_deleted_its_version() {
    let tools = json!({ "type": "cli", "tools": { "pid": { "command": "echo 1" } }, "share": "user" });
    for home in [shared("user", json!({})), Home::with_servers(json!({ "a": tools }))] {
        // A copy by another process, since a file that this one has written may still be open in a child.
        Ran::of(home.command("sh").args(["-c", r#"mkdir ~/old && cp "$0" ~/old/mcpsel"#, MCPSEL]), "")
            .succeeds();
        let entry = with(home.claude("+a").entry("a").clone(), json!({ "command": home.path("old/mcpsel") }));
        let mut mcp = Mcp::spawn(home.command_of(&entry)).opened();
        std::fs::remove_dir_all(home.path("old")).unwrap();
        home.run("stop a").succeeds();
        home.run("restart a").succeeds();
        assert!(pid(&mut mcp).trim().parse::<u32>().is_ok());
    }
}

#[test]
fn the_host_keeps_no_descriptor_of_the_session_that_started_it() {
    let home = shared("user", json!({}));
    let (entry, lock) = (home.claude("+a").entry("a").clone(), home.write("script.lock", ""));
    let held = std::fs::File::open(&lock).unwrap();
    held.lock().unwrap();
    // The script has the locked file as its descriptor 9, as after `flock 9`.
    let mut script = home.command("sh");
    script.args(["-c", r#"exec 9<&2 2>/dev/null; exec "$@""#, "sh", entry["command"].as_str().unwrap()]);
    script.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    let mut first = Mcp::spawn_with_stderr(script, held.into()).opened();
    let (server, mut other) = (pid(&mut first), session(&home));
    assert_eq!(pid(&mut other), server);
    first.close();
    eventually(|| std::fs::File::open(&lock).unwrap().try_lock().map_err(|error| error.to_string()));
    assert_eq!(pid(&mut other), server);
}

#[test]
fn when_the_sockets_are_cleaned_away_it_is_not_started_twice() {
    with_own_sockets("size=1m", || {
        let home = locking(&[]);
        let mut first = served(&home);
        let server = pid(&mut first);
        let host = parent_of(&home, &server).unwrap();
        // The host cannot bind again before the second session has found no socket.
        signal(&home, "-STOP", &host);
        clean_sockets();
        let mut second = served(&home);
        let call = second.begin_call("pid", json!({}));
        std::thread::sleep(std::time::Duration::from_millis(300));
        signal(&home, "-CONT", &host);
        assert_eq!(text_of(&second.answer(call)), server);
        eventually(|| {
            let stopped = home.run(&format!("stop a --session {}", first.child.id()));
            (stopped.code == Some(0)).then_some(()).ok_or(stopped.stderr)
        });
    });
}

#[test]
fn with_no_room_for_a_socket_the_launch_stops() {
    with_own_sockets("nr_inodes=1", || {
        shared("user", json!({}))
            .refuses("+a", &["cannot make a socket in /tmp/mcpsel-", "No space left on device"]);
    });
}

#[test]
fn with_room_for_sockets_but_no_data_it_works() {
    with_own_sockets("size=4k", || {
        std::fs::write(sockets().join("filler"), [1; 4096]).unwrap();
        let home = shared("user", json!({}));
        let [mut first, mut second] = [session(&home), session(&home)];
        assert_eq!(pid(&mut first), pid(&mut second));
    });
}

#[test]
fn whatever_happens_no_two_processes_overlap_and_each_call_is_answered_once() {
    const FLAGS: &[&str] = &["--save", "30"];
    let play = |seed| {
        let (home, mut roll) = (locking(FLAGS), dice(seed));
        let mut sessions = Vec::from_iter((0..3).map(|_| served(&home)));
        let (mut hosts, mut succeeded) = (HashSet::new(), 0);
        for round in 0..20 {
            let mark = |at: usize| format!("mark-{round}-{at}");
            let begin = |(at, mcp): (usize, &mut Mcp)| {
                mcp.begin_call("sleep", json!({ "ms": roll(40), "say": mark(at) }))
            };
            let mut calls: Vec<_> = sessions.iter_mut().enumerate().map(begin).map(Some).collect();
            let server = home.logged("a", "start").pop().map(|start| start["pid"].to_string());
            let host = server.as_ref().and_then(|server| parent_of(&home, server));
            hosts.extend(host.clone());
            let (event, at) = (roll(10), usize::try_from(roll(3)).unwrap());
            let in_one =
                |verb: &str| drop(home.run(&format!("{verb} a --session {}", sessions[at].child.id())));
            match (event, server, host) {
                (0, ..) => in_one("start"),
                (1, ..) => in_one("stop"),
                (2, ..) => in_one("restart"),
                (3, ..) => drop(home.run("stop a --all")),
                (4, ..) => {
                    define(&home, FLAGS, &format!("token{round}"));
                    home.run("restart a --all").succeeds();
                }
                (5, Some(pid), Some(_)) | (6, _, Some(pid)) => signal(&home, "-KILL", &pid),
                (7, _, Some(host)) => signal(&home, "-TERM", &host),
                (8, ..) => {
                    let answers = std::mem::replace(&mut sessions[at], served(&home)).close();
                    let call = calls[at].take();
                    assert_eq!(Vec::from_iter(answers.iter().map(|answer| answer["id"].as_u64())), [call]);
                }
                (9, ..) => (sessions[at], calls[at]) = (served(&home), None),
                _ => {}
            }
            for (at, call) in calls.into_iter().enumerate().filter_map(|(at, call)| Some((at, call?))) {
                let answer = sessions[at].answer(call);
                assert!(answer["error"].is_object() || text_of(&answer) == mark(at), "{answer}");
                succeeded += usize::from(answer["error"].is_null());
            }
            assert_eq!(home.logged("a", "overlap").len(), 0, "seed {seed}, round {round}, event {event}");
        }
        let calls = home.logged("a", "tools/call");
        let marks: HashSet<_> = calls.iter().map(|call| &call["params"]["arguments"]["say"]).collect();
        assert_eq!(marks.len(), calls.len(), "seed {seed}: a call was sent twice");
        assert!(succeeded > 10, "seed {seed}: only {succeeded} calls worked");
        sessions.into_iter().for_each(|mcp| assert_eq!(mcp.close(), [Value::Null; 0], "seed {seed}"));
        hosts.into_iter().for_each(ends);
        home.logged("a", "start").iter().for_each(|start| ends(&start["pid"]));
        // Every host holds a lock on one of these files, and so does what is left of a server's group.
        for file in home.own_files().iter().filter(|file| file.extension().is_some_and(|kind| kind == "life"))
        {
            eventually(|| {
                std::fs::File::open(file).unwrap().try_lock().map_err(|_| format!("{file:?} is held"))
            });
        }
    };
    std::thread::scope(|scope| (1..=3).for_each(|seed| drop(scope.spawn(move || play(seed)))));
}
