//! Crashes, floods, stalled readers and idle stops, all at once.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{lazy, passthrough_and_flat};
use crate::harness::Home;
use crate::harness::mcp::{Mcp, dice, ends, text_of};

/// A debug build at rest has about a quarter of this.
const MOST_MEMORY_MIB: u64 = 100;

#[test]
fn a_flood_toward_a_client_that_does_not_read_takes_bounded_memory() {
    for mcp in passthrough_and_flat(&lazy(&[], json!({}))) {
        let mut mcp = mcp.opened();
        // That is 200 MB.
        let flood = mcp.begin_call("echo", json!({ "flood": 4000 }));
        mcp.hears("notifications/flood");
        std::thread::sleep(Duration::from_millis(500));
        (1..4000).for_each(|_| drop(mcp.hears("notifications/flood")));
        assert_eq!(text_of(&mcp.answer(flood)), "done");
        assert!(mcp.peak_memory() < MOST_MEMORY_MIB, "{} MiB", mcp.peak_memory());
    }
}

/// Checks an answer that need not have succeeded, and says whether it has.
fn is_right_or_a_named_crash(answer: &Value, expected: &str) -> bool {
    let Some(error) = answer["error"]["message"].as_str() else {
        assert_eq!(text_of(answer), expected);
        return true;
    };
    assert!(error.contains("exit status: 3"), "{error}");
    false
}

#[test]
fn through_seeded_faults_every_answer_is_right_and_no_process_is_left() {
    let (home, names) = (Home::new(), ["a", "b", "c"]);
    let entry = |name| crate::harness::with(home.server(name, &[]), json!({ "idleTtl": 0.01 }));
    home.servers(names.into_iter().map(|name| (name, entry(name))).collect());
    let (mut mcp, mut roll, mut succeeded) = (Mcp::serve(&home, "--flat").opened(), dice(23), 0);
    for round in 0..60 {
        let mut awaited = Vec::new();
        for call in 0..12 {
            let (name, mark) = (names[usize::try_from(roll(3)).unwrap()], format!("call-{round}-{call}"));
            let (tool, arguments, expected) = match roll(50) {
                0 => ("crash", json!({}), ""),
                1 => ("echo", json!({ "flood": 100 }), "done"),
                2..8 => ("sleep", json!({ "ms": roll(8) }), "slept"),
                _ => ("echo", json!({ "text": mark }), mark.as_str()),
            };
            awaited.push((mcp.begin_call(&format!("{name}__{tool}"), arguments), expected.to_owned()));
        }
        // The client stops reading for a while, and afterwards the servers have time to go idle.
        std::thread::sleep(Duration::from_millis(roll(20)));
        succeeded += awaited
            .iter()
            .filter(|(id, expected)| is_right_or_a_named_crash(&mcp.answer(*id), expected))
            .count();
        mcp.unread.retain(|(message, _)| message["method"].is_null());
        std::thread::sleep(Duration::from_millis(roll(30)));
    }
    assert!(
        succeeded > 500 && mcp.peak_memory() < MOST_MEMORY_MIB,
        "{succeeded} answers, {} MiB",
        mcp.peak_memory()
    );
    assert_eq!(mcp.close(), Vec::<Value>::new());
    let calls: Vec<_> = names
        .iter()
        .flat_map(|name| home.logged(name, "tools/call"))
        .map(|call| call["id"].clone())
        .collect();
    assert_eq!(calls.iter().collect::<HashSet<_>>().len(), calls.len(), "a call was sent twice");
    names.iter().flat_map(|name| home.logged(name, "start")).for_each(|start| ends(&start["pid"]));
}
