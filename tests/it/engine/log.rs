//! The log loses no record and holds up no call.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{lazy, relay, suspend};
use crate::harness::{Home, MCPSEL, eventually};

const CALLS: &str = ".local/state/mcpsel/log/calls.jsonl";

/// A record that fills a file.
fn full_file(tool: &str) -> String {
    let record = json!({ "time": "2020-01-01T00:00:00Z", "server": "a", "tool": tool, "durationMs": 1, "bytes": 1, "outcome": "ok" });
    format!("{record}{}\n", " ".repeat(1 << 20))
}

fn logged_tools(home: &Home) -> Vec<Value> {
    let log = home.run("log --json").succeeds().json();
    log["calls"].as_array().unwrap().iter().map(|call| call["tool"].clone()).collect()
}

#[test]
fn a_process_that_is_suspended_while_it_rotates_the_log_holds_up_no_session() {
    let home = lazy(&[], json!({}));
    // A session of an earlier release holds this lock while it rotates.
    let folder = std::fs::File::open(home.write(CALLS, full_file("old")).parent().unwrap()).unwrap();
    folder.lock().unwrap();
    let mut mcp = relay(&home).opened();
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    mcp.close();
    assert_eq!(logged_tools(&home), ["old", "echo"]);
}

#[test]
fn a_follower_misses_nothing_when_the_log_rotates_several_times_between_two_reads() {
    let home = lazy(&[], json!({}));
    home.write(CALLS, full_file("first"));
    let output = std::fs::File::create(home.path("followed")).unwrap();
    let follower = home.command(MCPSEL).args(["log", "-f", "--json"]).stdout(Stdio::from(output)).spawn();
    let follower = scopeguard::guard(follower.unwrap(), |mut child| drop((child.kill(), child.wait())));
    let has_followed = |expected: &[&str]| {
        eventually(|| {
            let text = home.read("followed");
            let records = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let mut tools: Vec<_> = records.filter_map(|it| it["tool"].as_str().map(String::from)).collect();
            tools.sort();
            (tools == expected).then_some(()).ok_or(text)
        });
    };
    has_followed(&["first"]);
    let suspended = suspend(follower.id());
    for round in ["round 1", "round 2", "round 3"] {
        let mut mcp = relay(&home).opened();
        mcp.text("echo", json!({ "text": "hi" }));
        mcp.close();
        home.write(CALLS, home.read(CALLS) + &full_file(round));
    }
    drop(suspended);
    has_followed(&["echo", "echo", "echo", "first", "round 1", "round 2", "round 3"]);
}

#[test]
fn ten_thousand_calls_are_kept_even_with_the_longest_names() {
    let home = lazy(&[], json!({}));
    let record = json!({
        "time": "2020-01-01T00:00:00.000Z", "session": "4194304", "server": "s".repeat(64), "tool": "t".repeat(128),
        "durationMs": 1000, "bytes": 100_000, "outcome": "tool-error", "recording": "1577836800000-4194304-7.33554432",
    });
    let line = format!("{record}\n");
    for number in 1..=8 {
        let path = home.write(
            &CALLS.replace("jsonl", &format!("{number}.jsonl")),
            line.repeat((1 << 20) / line.len() + 1),
        );
        std::fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let mut mcp = relay(&home).opened();
    mcp.text("echo", json!({ "text": "hi" }));
    mcp.close();
    let kept = logged_tools(&home).len();
    assert!((10_000..15_000).contains(&kept), "{kept}");
}

#[test]
fn half_a_record_that_a_full_disk_has_left_spoils_no_other() {
    let home = lazy(&[], json!({}));
    home.write(CALLS, &full_file("cut")[..40]);
    let mut mcp = relay(&home).opened();
    mcp.text("echo", json!({ "text": "hi" }));
    mcp.close();
    assert_eq!(logged_tools(&home), ["echo"]);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_full_disk_did_not_take_is_logged_once_when_there_is_room() {
    use crate::harness::Ran;

    crate::harness::real::offline(&[], || {
        let home = lazy(&[], json!({}));
        let disk = home.write(CALLS, "").parent().unwrap().to_owned();
        Ran::of(home.command("mount").args(["-t", "tmpfs", "-o", "size=64k", "tmpfs"]).arg(&disk), "")
            .succeeds();
        let _mounted = scopeguard::guard((), |()| drop(home.command("umount").arg("-l").arg(&disk).status()));
        std::fs::write(disk.join("filler"), vec![0; 56 << 10]).unwrap();
        let mut mcp = relay(&home).opened();
        (0..200).for_each(|_| assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi"));
        eventually(|| home.read(CALLS).len().ge(&4096).then_some(()).ok_or("there is room".to_owned()));
        assert!(logged_tools(&home).len() < 200);
        std::fs::remove_file(disk.join("filler")).unwrap();
        eventually(|| {
            Some(logged_tools(&home).len()).filter(|count| *count >= 200).ok_or("some wait".to_owned())
        });
        mcp.close();
        assert_eq!(logged_tools(&home), ["echo"; 200]);
    });
}
