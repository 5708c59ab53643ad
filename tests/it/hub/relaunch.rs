//! A launch that follows another, or follows a cleaning of `/tmp`.

use serde_json::{Value, json};

use super::rig::{Hub, Machine, join, machines_home};
use crate::harness::eventually;
use crate::harness::mcp::Mcp;
use crate::harness::sockets::{clean_sockets, with_own_sockets};

/// A machine whose `git` holds a lock, and keeps it for a while after it is told to end.
fn locking_machine(hub: &Hub) -> Machine {
    let home = machines_home(&hub.invite("laptop", &hub.tunnel));
    let git = home.server("git", &["--lock", home.path("lock").to_str().unwrap(), "--save", "500"]);
    home.servers(json!({ "git": git, "db": home.server("db", &[]) }));
    let mut process = join(&home);
    process.says("joined the hub");
    Machine { process, home }
}

#[test]
fn the_last_launchs_process_ends_before_the_next_ones_starts() {
    let hub = Hub::flat();
    let laptop = locking_machine(&hub);
    let entry = hub.home.claude("+git@laptop").entry("git").clone();
    for offers in [json!({ "roots": {} }), json!({ "roots": {} }), json!({}), json!({ "roots": {} })] {
        let mut mcp = Mcp::spawn(hub.home.command_of(&entry)).opened_with(&offers);
        assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
        mcp.close();
    }
    assert_eq!(laptop.home.logged("git", "overlap"), [Value::Null; 0]);
}

#[test]
fn it_does_so_too_when_the_last_launch_was_killed_during_a_call() {
    let hub = Hub::flat();
    let laptop = locking_machine(&hub);
    let mut killed = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
    let mut next = Mcp::launched(&hub.home, "+git@laptop", "git");
    killed.begin_call("sleep", json!({ "ms": 60_000 }));
    laptop.has_had_calls(1);
    drop(killed);
    next = next.opened();
    assert_eq!(next.text("echo", json!({ "text": "hi" })), "hi");
}

#[test]
fn a_hub_whose_sockets_were_cleaned_away_is_found_again() {
    with_own_sockets("size=1m", || {
        let hub = Hub::flat();
        let _laptop = hub.joined("laptop");
        clean_sockets();
        eventually(|| {
            let (launch, machines) = (hub.home.run("run claude +git@laptop"), hub.machines());
            let is_found = launch.code == Some(0) && machines[0]["online"] == true;
            is_found.then_some(()).ok_or_else(|| format!("{}{machines}", launch.stderr))
        });
    });
}
