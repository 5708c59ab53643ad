//! Real servers make a real call inside the sandbox.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::{Http, Reply};
use crate::harness::real::{self, offline, shell};
use crate::harness::{Home, Ran, with};

fn call(home: &Home, server: &str, tool: &str, arguments: &Value) -> Ran {
    home.run_with(["call", server, tool, &arguments.to_string()], "")
}

#[test]
fn the_memory_filesystem_and_everything_servers() {
    offline(&["mcp-server-memory", "mcp-server-filesystem", "mcp-server-everything"], || {
        let mut home = Home::new();
        real::use_real_programs(&mut home);
        let [key, note] = [".ssh/key", "project/note"].map(|file| home.write(file, "text"));
        let memory = json!({ "MEMORY_FILE_PATH": home.write("memory/graph", "") });
        home.servers(json!({
            "memory": { "command": "mcp-server-memory", "env": memory, "sandbox": { "write": ["~/memory"] } },
            // Its own list of folders is wider than the sandbox.
            "files": { "command": "mcp-server-filesystem", "args": [home.root, "."], "sandbox": { "write": ["."] } },
            "everything": { "command": "mcp-server-everything", "sandbox": true },
        }));
        let entities = json!({ "entities": [{ "name": "Ada", "entityType": "person", "observations": [] }] });
        call(&home, "memory", "create_entities", &entities).succeeds();
        assert!(home.read("memory/graph").contains("Ada"));
        call(&home, "files", "write_file", &json!({ "path": note, "content": "new" })).succeeds();
        assert_eq!(home.read("project/note"), "new");
        call(&home, "files", "read_text_file", &json!({ "path": key }))
            .fails(1, &["kept it from ~/.ssh/key"]);
        call(&home, "everything", "get-sum", &json!({ "a": 20, "b": 22 })).succeeds().says(&["is 42"]);
    });
}

#[test]
fn the_fetch_time_and_git_servers() {
    let [Some(fetch), Some(time), Some(git)] =
        ["mcp-server-fetch", "mcp-server-time", "mcp-server-git"].map(shell)
    else {
        return;
    };
    offline(&[], || {
        let home = Home::new();
        let web = Http::serve(|_, _| Reply { body: "a page on loopback".into(), ..Reply::status(200) });
        let entry = |program: &Path, sandbox| json!({ "command": program, "sandbox": sandbox });
        // The page is on loopback, which the server fetches only if it is told that it may.
        let fetching = |sandbox| with(entry(&fetch, sandbox), json!({ "args": ["--allow-private-ips"] }));
        home.servers(json!({
            "fetch": fetching(json!(true)), "offline": fetching(json!({ "network": false })),
            "time": entry(&time, json!(true)), "git": entry(&git, json!({ "write": ["${workspaceFolder}"] })),
        }));
        let page = json!({ "url": web.url, "raw": true });
        call(&home, "offline", "fetch", &page).fails(1, &[r#""sandbox": {"network":true}"#]);
        assert!(web.requests().is_empty());
        call(&home, "fetch", "fetch", &page).succeeds().says(&["a page on loopback"]);
        let noon = json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
        call(&home, "time", "convert_time", &noon).succeeds().says(&["T21:00:00+09:00"]);
        Ran::of(home.command("git").arg("init"), "").succeeds();
        home.write("project/note", "");
        call(&home, "git", "git_add", &json!({ "repo_path": home.cwd, "files": ["note"] })).succeeds();
        assert_eq!(Ran::of(home.command("git").args(["status", "--short"]), "").stdout, "A  note\n");
    });
}

/// The agent's own config defines the server, and the master file only confines it.
fn the_filesystem_server_under(name: &'static str, flag: &str) {
    offline(&[name, "mcp-server-filesystem"], || {
        let agent = Agent::new(name);
        let home = &agent.home;
        let paths =
            [home.write("project/notes/note", "a plain note"), home.write("project/.env", "a private key")];
        let server = json!({ "command": real::tool("mcp-server-filesystem"), "args": [home.cwd] });
        agent.configure(json!({ "a": server }), json!({}));
        home.servers(json!({ "a": { "sandbox": { "read": ["notes"] } } }));
        agent.will_call("a", "read_multiple_files", json!({ "paths": paths }));
        let told = agent.prompt(&format!("+a {flag}")).pop().unwrap().to_string();
        assert!(told.contains("a plain note") && !told.contains("a private key"), "{told}");
        assert!(told.contains("EACCES") || told.contains("EPERM"), "{told}");
    });
}

#[test]
fn under_claude() {
    the_filesystem_server_under("claude", "--allowedTools=mcp__a");
}

#[test]
fn under_codex() {
    the_filesystem_server_under("codex", "--dangerously-bypass-approvals-and-sandbox");
}
