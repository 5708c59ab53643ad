//! `--record`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{CANARY, Home, MCPSEL, Ran, with};

const FOLDER: &str = ".local/state/mcpsel/log/recorded";

/// `idle` never starts.
fn home() -> Home {
    let home = Home::new();
    let env = json!({ "TOKEN": "${SECRET}", "FETCHED": "${cmd:echo fetched-$((6*7))-token}" });
    let idle = with(home.server("idle", &[]), json!({ "env": { "KEY": "the-other-secret" } }));
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "env": env })), "idle": idle }));
    let mut home = home;
    home.set("SECRET", CANARY);
    home
}

fn serve(home: &Home, flags: &str) -> Mcp {
    Mcp::serve(home, &format!("--flat {flags}")).opened()
}

fn recorded(home: &Home) -> Vec<Value> {
    home.run("log --recorded --json").succeeds().json()["calls"].as_array().unwrap().clone()
}

fn files(home: &Home) -> Vec<PathBuf> {
    home.own_files().into_iter().filter(|path| path.starts_with(home.path(FOLDER))).collect()
}

#[test]
fn nothing_is_recorded_by_default() {
    let home = home();
    let mut mcp = serve(&home, "");
    mcp.text("a__echo", json!({ "text": "private words" }));
    mcp.close();
    assert_eq!(home.run("log --json").json()["calls"][0]["tool"], "echo");
    assert_eq!(recorded(&home).len(), 0);
    for file in home.own_files() {
        assert!(!std::fs::read_to_string(&file).unwrap().contains("private words"), "{file:?}");
    }
}

#[test]
fn the_latest_calls_are_found_whichever_process_has_recorded_them() {
    let home = home();
    let echo = |mcp: &mut Mcp, who: &str| {
        (1..=6).for_each(|count| _ = mcp.text("a__echo", json!({ "text": format!("{who} {count}") })));
    };
    let mut lasting = serve(&home, "--record");
    echo(&mut lasting, "early");
    let mut brief = serve(&home, "--record");
    echo(&mut brief, "brief");
    brief.close();
    echo(&mut lasting, "late");
    lasting.close();
    let log = home.run("log --recorded -n 5 --json").succeeds().json();
    let texts: Vec<_> =
        log["calls"].as_array().unwrap().iter().map(|call| &call["arguments"]["text"]).collect();
    assert_eq!(texts, ["late 2", "late 3", "late 4", "late 5", "late 6"]);
}

#[test]
fn arguments_results_and_errors_are_kept_privately() {
    let home = home();
    let mut mcp = serve(&home, "--record");
    mcp.text("a__echo", json!({ "text": "hi" }));
    mcp.call("a__rpcfail", json!({}));
    mcp.close();
    let calls = recorded(&home);
    let kept = |call: &Value| ["server", "tool", "arguments", "result", "error"].map(|key| call[key].clone());
    assert_eq!(
        json!(calls.iter().map(kept).collect::<Vec<_>>()),
        json!([
            ["a", "echo", { "text": "hi" }, { "content": [{ "type": "text", "text": "hi" }] }, null],
            ["a", "rpcfail", {}, null, { "code": -32050, "message": "it broke" }],
        ])
    );
    assert_eq!((home.mode(FOLDER), home.mode(&files(&home)[0])), (0o700, 0o600));
    home.run("log --recorded").succeeds().says(&["echo: ok", r#"  arguments: {"text":"hi"}"#]);
    let logged = home.run("log --json").hides("arguments").json();
    assert!(logged["calls"][0]["recording"].is_string());
}

#[test]
fn every_servers_values_and_any_password_are_masked_in_the_recording_only() {
    let home = home();
    let mut mcp = serve(&home, "--record");
    let text = format!("<{CANARY}> <fetched-42-token> <the-other-secret>");
    assert_eq!(mcp.text("a__echo", json!({ "text": text, "login": { "password": "hunter2" } })), text);
    mcp.close();
    let call = &recorded(&home)[0];
    assert_eq!(call["arguments"], json!({ "text": "<***> <***> <***>", "login": { "password": "***" } }));
    assert_eq!(call["result"]["content"][0]["text"], "<***> <***> <***>");
}

#[test]
fn the_oldest_calls_go_to_stay_within_the_size_and_a_huge_result_is_left_out() {
    let home = home();
    let mut mcp = serve(&home, "--record --record-size 1");
    for n in (30_000..30_060).chain([100_000]) {
        assert_eq!(mcp.text("a__big", json!({ "n": n })).len(), n);
    }
    mcp.close();
    let size: u64 = files(&home).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((700_000..=1 << 20).contains(&size), "{size}");
    let calls = recorded(&home);
    let [first, .., before_last, last] = &calls[..] else { panic!("{}", calls.len()) };
    assert!(first["arguments"]["n"].as_u64() > Some(30_020));
    assert_eq!(before_last["result"]["content"][0]["text"].as_str().unwrap().len(), 30_059);
    assert_eq!([&last["result"], &last["omitted"]], [&Value::Null, &json!(["result"])]);
}

#[test]
fn calls_are_deleted_after_their_days_even_if_nothing_records_any_more() {
    let home = home();
    for days in [2, 4] {
        let mut mcp = serve(&home, &format!("--record --record-days {days}"));
        mcp.text("a__echo", json!({ "text": days.to_string() }));
        mcp.close();
    }
    for file in files(&home) {
        std::fs::File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(72))
            .unwrap();
    }
    home.run("log").succeeds();
    assert_eq!(files(&home).len(), 1);
    assert_eq!(recorded(&home)[0]["arguments"]["text"], "4");
}

#[test]
fn following_gives_each_recording_as_a_line() {
    let home = home();
    let words = ["log", "--recorded", "-f", "--json"];
    let mut log = home.command(MCPSEL).args(words).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(log.stdout.take().unwrap()).lines();
    let mut mcp = serve(&home, "--record");
    let followed = ["one", "two"].map(|text| {
        mcp.text("a__echo", json!({ "text": text }));
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["arguments"]["text"].take()
    });
    log.kill().unwrap();
    log.wait().unwrap();
    assert_eq!(followed, ["one", "two"]);
}

#[test]
fn a_disk_that_hangs_delays_no_call_and_no_exit() {
    let home = home();
    // Opening a pipe that has no reader blocks for ever.
    let log = home.write(".local/state/mcpsel/log/calls.jsonl", "");
    std::fs::remove_file(&log).unwrap();
    Ran::of(home.command("mkfifo").arg(log), "").succeeds();
    let mut mcp = serve(&home, "--record");
    (0..20).for_each(|_| assert_eq!(mcp.text("a__echo", json!({ "text": "hi" })), "hi"));
    mcp.close();
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_fails_no_call_and_loses_no_recording_once_there_is_room() {
    use crate::harness::eventually;
    use crate::harness::real::offline;

    offline(&[], || {
        let home = home();
        let disk = home.write(".local/state/mcpsel/log/x", "").parent().unwrap().to_owned();
        Ran::of(home.command("mount").args(["-t", "tmpfs", "-o", "size=64k", "tmpfs"]).arg(&disk), "")
            .succeeds();
        std::fs::write(disk.join("filler"), vec![0; 60 << 10]).unwrap();
        let mut command = home.command("sh");
        command.args(["-c", "exec mcpsel serve --flat --record 2>~/stderr"]);
        let mut mcp = Mcp::spawn(command).opened();
        assert_eq!(mcp.text("a__big", json!({ "n": 10_000 })).len(), 10_000);
        eventually(|| {
            let said = home.read("stderr");
            if said.contains("calls are not being recorded: No space left") { Ok(()) } else { Err(said) }
        });
        std::fs::remove_file(disk.join("filler")).unwrap();
        mcp.text("a__echo", json!({ "text": "hi" }));
        mcp.close();
        let tools: Vec<_> = recorded(&home).iter().map(|call| call["tool"].clone()).collect();
        Ran::of(home.command("umount").arg("-l").arg(&disk), "").succeeds();
        assert_eq!(tools, ["big", "echo"]);
    });
}
