//! Sessions that stay open while a test looks at them.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{FIXTURE, Home, MCPSEL};

/// Launches an agent that starts all its local entries. The test is its client for the entry `talked_to`.
pub fn session(home: &Home, words: &str, talked_to: &str) -> Mcp {
    // The stub tells the entries, which are the same at the next launch.
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.link("bin/claude", &*FIXTURE);
    let call = home.claude(words);
    let command = |entry: &Value| {
        let args = entry["args"].as_array().into_iter().flatten();
        shlex::try_join([&entry["command"]].into_iter().chain(args).map(|word| word.as_str().unwrap()))
            .unwrap()
    };
    // The other entries read a pipe that ends with the agent.
    let mut script = "#!/bin/sh\nmkfifo ~/pipe$$\nexec 3<>~/pipe$$\n".to_owned();
    for (name, entry) in call.0["config"]["mcpServers"].as_object().unwrap() {
        if name != talked_to && entry["command"].is_string() {
            writeln!(script, "{} <~/pipe$$ >/dev/null 3>&- &", command(entry)).unwrap();
        }
    }
    writeln!(script, "({} 3>&-)\nexit", command(call.entry(talked_to))).unwrap();
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.write("bin/claude", script);
    home.set_mode("bin/claude", 0o755);
    let mut launch = home.command(MCPSEL);
    launch.args(["run", "claude"]).args(shlex::split(words).unwrap());
    Mcp::spawn(launch).opened()
}

/// The pid of the process that answers a call.
pub fn pid(mcp: &mut Mcp) -> u64 {
    mcp.text("pid", json!({})).parse().unwrap()
}

pub fn sessions(home: &Home) -> Vec<Value> {
    home.run("ps --json").succeeds().json()["sessions"].as_array().unwrap().clone()
}

/// That server of the first session, as `ps` has it.
pub fn server(home: &Home, name: &str) -> Value {
    let sessions = sessions(home);
    let servers = sessions.first().and_then(|session| session["servers"].as_array());
    servers.into_iter().flatten().find(|server| server["name"] == name).cloned().unwrap_or_default()
}
