//! The engine, through each of its views.

mod cache;
mod faults;
mod fidelity;
mod lifecycle;
mod log;
mod on_demand;
mod output;
mod shared;
mod stuck;

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{Home, with};

/// A home whose server `a` is lazy. `more` is added to its entry.
pub fn lazy(flags: &[&str], more: Value) -> Home {
    let home = Home::new();
    home.servers(json!({ "a": with(with(home.server("a", flags), json!({ "lazy": true })), more) }));
    home
}

pub fn relay(home: &Home) -> Mcp {
    Mcp::launched(home, "+a", "a")
}

/// The two views that show one server under its own names.
fn passthrough_and_flat(home: &Home) -> [Mcp; 2] {
    [relay(home), Mcp::serve(home, "--flat +a")]
}

/// Runs a session that only lists, and returns the names and whether the server was started for it.
fn listing_session(home: &Home, list: &str) -> (Vec<String>, bool) {
    home.started();
    let mut mcp = relay(home).opened();
    mcp.names("tools");
    let names = mcp.names(list);
    mcp.close();
    (names, !home.started().is_empty())
}

/// Links a new worktree to the repository `project` as git does, and goes there.
fn enter_new_worktree(home: &mut Home, name: &str) {
    let record = format!("project/.git/worktrees/{name}");
    home.write(&format!("{record}/commondir"), "../..\n");
    home.write(&format!("{record}/gitdir"), home.path(&format!("{name}/.git")).display());
    home.write(&format!("{name}/.git"), format!("gitdir: {}\n", home.path(&record).display()));
    home.enter(name);
}

fn enter_new_repository(home: &mut Home, name: &str) {
    home.write(&format!("{name}/.git/HEAD"), "ref: refs/heads/main\n");
    home.enter(name);
}

/// Kills a server that the test has had started.
fn kill(home: &Home, pid: &str) {
    assert!(home.command("kill").args(["-KILL", pid]).status().unwrap().success());
}

/// Suspends a process that the test has had started, until the result is dropped.
pub fn suspend(pid: u32) -> impl Drop {
    use rustix::process::{Pid, Signal, kill_process};
    let pid = Pid::from_raw(pid.cast_signed()).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    scopeguard::guard(pid, |pid| _ = kill_process(pid, Signal::CONT))
}
