//! Writing `sandbox`, seeing it, and being told what is wrong with it.

use serde_json::{Value, json};

use crate::harness::mcp::{Mcp, text_of};
use crate::harness::{FIXTURE, Home, with};
use crate::watch::console::Console;
use crate::watch::running::{server, session};

fn sandboxed(sandbox: Value) -> Value {
    with(json!({ "command": *FIXTURE }), Value::from_iter([("sandbox", sandbox)]))
}

#[test]
fn an_entry_that_could_not_be_confined_as_written_is_refused() {
    let home = Home::new();
    home.link("bin/docker", &*FIXTURE);
    home.write(".ssh/key", "");
    home.link("project/out", "../.ssh");
    home.write(".local/share/mcpsel/pins/copy", "");
    home.link("data/inner", "../.ssh");
    for (entry, cause) in [
        (
            json!({ "command": "docker", "args": ["run", "a"], "sandbox": true }),
            "a container is started by a service",
        ),
        (json!({ "url": "https://a.invalid", "sandbox": true }), "a remote server runs on another machine"),
        (json!({ "command": "cat", "sandbx": true }), "did you mean `sandbox`?"),
        (sandboxed(json!({ "netwrok": false })), "did you mean `network`?"),
        (sandboxed(json!("strict")), "`sandbox` must be true, or a map"),
        (sandboxed(json!({ "read": "~/data" })), "`sandbox.read` must be a list of paths"),
        (sandboxed(json!({ "read": ["~/nowhere"] })), "`sandbox.read`: ~/nowhere does not exist"),
        (sandboxed(json!({ "read": ["${UNSET:-}"] })), "a path is empty"),
        (sandboxed(json!({ "read": ["~/.local"] })), "would give the server mcpsel's own files"),
        (
            sandboxed(json!({ "write": ["~/.local/share/mcpsel/pins"] })),
            "would give the server mcpsel's own files",
        ),
        (sandboxed(json!({ "write": ["~/.mcp-master.json"] })), "would give the server the master file"),
        (sandboxed(json!({ "write": ["~"] })), "~ would give the server your whole home folder"),
        (
            sandboxed(json!({ "write": ["${workspaceFolder}/out"] })),
            "a link leads from ~/project/out to ~/.ssh",
        ),
        (
            sandboxed(json!({ "write": ["~/data"], "read": ["~/data/inner"] })),
            "a link leads from ~/data/inner",
        ),
    ] {
        home.servers(json!({ "a": entry }));
        home.refuses("+a", &["server `a`", cause]);
    }
}

#[test]
fn a_policy_that_forbids_mcpsels_command_stops_the_launch() {
    let home = Home::with_servers(json!({ "a": sandboxed(json!(true)) }));
    home.write(".claude/settings.json", json!({ "allowedMcpServers": [{ "serverCommand": [*FIXTURE] }] }));
    home.refuses("+a", &["does not allow mcpsel's command, which sets up the sandbox"]);
}

#[test]
fn a_program_that_reads_the_master_dialect_is_not_left_to_enforce_it() {
    let home = Home::new();
    let agents = json!({ "show": { "command": "cat", "args": ["{config}"] } });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "a": sandboxed(json!(true)) }, "agents": agents }),
    );
    let entry = home.run("run show +a").succeeds().json()["mcpServers"]["a"].take();
    assert_eq!((&entry["args"][0], &entry["sandbox"]), (&json!("shim"), &Value::Null));
}

#[test]
fn listings_and_the_approval_show_what_a_server_may_touch() {
    let home = Home::with_servers(json!({ "b": { "sandbox": true } }));
    home.write("notes/note", "");
    let a = sandboxed(json!({ "read": ["~/notes"], "network": false }));
    home.write("project/.mcpsel.json", json!({ "mcpServers": { "a": a, "b": { "command": "cat" } } }));
    let (a, b) = ("reads ~/notes, no network", "none of your files, network on");
    home.run("trust --yes").succeeds().says(&[&format!("sandboxed: {a}\n"), &format!("sandboxed: {b}\n")]);
    home.run("list").succeeds().says(&["SANDBOX", a, b]);
    home.run("list a").succeeds().says(&[&format!("sandbox {a}\n")]);
    home.run("run claude +a ++dry").succeeds().says(&["sandboxed"]).hides("fills in");
    let listed = Vec::from_iter(home.listed("").iter().map(|server| server["sandbox"].clone()));
    assert_eq!(listed, [json!({ "read": ["~/notes"], "network": false }), json!(true)]);
}

#[test]
fn taking_a_projects_sandbox_away_needs_a_new_approval() {
    let home = Home::new();
    home.write("project/.mcpsel.json", json!({ "mcpServers": { "a": sandboxed(json!(true)) } }));
    home.run("trust --yes").succeeds();
    home.claude("+a");
    home.write("project/.mcpsel.json", json!({ "mcpServers": { "a": sandboxed(json!(false)) } }));
    home.refuses("+a", &["not approved"]);
}

#[test]
fn lists_that_were_cached_without_the_sandbox_are_not_used_with_it() {
    let home = Home::new();
    let entry =
        json!({ "command": *FIXTURE, "args": ["--extra", home.write("extra", "more")], "lazy": true });
    for sandbox in [false, true] {
        home.servers(json!({ "a": with(entry.clone(), json!({ "sandbox": sandbox })) }));
        let mut mcp = Mcp::launched(&home, "+a", "a").opened();
        assert_eq!(mcp.names("tools").contains(&"more".to_owned()), !sandbox);
        mcp.close();
    }
}

#[test]
fn export_never_drops_the_sandbox() {
    let home = Home::with_servers(json!({ "a": sandboxed(json!({ "network": false })) }));
    let exported =
        home.run("export cursor").succeeds().says(&["`a` is left out: cursor cannot express its sandbox"]);
    assert_eq!(exported.json()["mcpServers"], json!({}));
    assert_eq!(
        home.run("export master").succeeds().json()["mcpServers"]["a"]["sandbox"],
        json!({ "network": false })
    );
}

#[test]
fn add_sandboxes_a_clients_server_without_copying_it() {
    let home = Home::new();
    home.write(".claude.json", json!({ "mcpServers": { "a": { "command": "cat" } } }));
    home.run("add a --sandbox")
        .succeeds()
        .says(&["set `sandbox` in ~/.config/mcpsel/config.json, for every launch that selects +a"]);
    let master: Value = serde_json::from_str(&home.read(".config/mcpsel/config.json")).unwrap();
    assert_eq!(master, json!({ "mcpServers": { "a": { "sandbox": true } } }));
    home.run("run claude +a ++dry").succeeds().says(&["sandboxed"]);
}

#[test]
fn add_says_which_of_an_entrys_paths_the_sandbox_keeps_from_it() {
    let home = Home::new();
    let (script, note) = (home.write("server.js", ""), home.write("notes/note", ""));
    let env = json!({ "DATA": "${HOME}/data.json", "MODE": "fast" });
    home.servers(json!({ "a": { "command": "cat", "args": [script, note.parent()], "env": env } }));
    home.run("add a --sandbox")
        .succeeds()
        .says(&["`args[1]` is a path that the sandbox keeps from it", "`env.DATA` is a path"])
        .hides("args[0]")
        .hides("MODE");
}

#[test]
fn add_keeps_the_paths_and_comments_of_the_entry_that_it_changes() {
    let home = Home::new();
    let file = |more: &str| {
        format!(
            r#"{{"mcpServers": {{"a": {{ /* mine */ "command": "cat", "sandbox": {{"network": false}}, "lazy": {more} }}}}}}"#
        )
    };
    home.write(".mcp-master.json", file("false"));
    home.run("add a --sandbox --lazy").succeeds();
    assert_eq!(home.read(".mcp-master.json"), file("true"));
}

#[test]
fn add_writes_the_key_and_refuses_it_for_a_remote_server() {
    let home = Home::new();
    home.run("add a --sandbox -- cat").succeeds();
    assert_eq!(home.listed("")[0]["sandbox"], true);
    home.run("add b --sandbox https://b.invalid").fails(2, &["a sandbox cannot confine it"]);
    home.run("add c -- cat").succeeds();
    home.run("add c --sandbox -- cat").fails(2, &["has another `c`", "--force"]);
}

#[test]
fn a_failure_on_a_permission_gives_the_key_that_mends_it() {
    let home = Home::new();
    let note = home.write("notes/note", "text");
    let script = home.write("start.sh", format!("cat {} >/dev/null && exec $1", note.display()));
    let servers = |sandbox: Value| {
        let tools = json!({ "show": { "command": format!("cat {}", note.display()) } });
        home.servers(json!({
            "a": { "command": "sh", "args": [script, *FIXTURE], "sandbox": sandbox },
            "c": { "type": "cli", "tools": tools, "sandbox": sandbox },
        }));
    };
    servers(json!(true));
    let advice =
        r#"kept it from ~/notes/note; to allow that, add "sandbox": {"read":["~/notes/note"]} to its entry"#;
    home.run("test a").fails(1, &[advice]);
    home.run("call c show").fails(1, &[advice]);
    let console = Console::start(&home);
    assert_eq!(
        console.call("c", "show", &json!({}))["advice"],
        format!("its sandbox seems to have {advice}")
    );
    servers(json!({ "read": ["~/notes/note"] }));
    home.run("test a").succeeds();
    assert_eq!(home.run("call c show").succeeds().stdout, "text\n");
    let answer = console.call("c", "show", &json!({}));
    assert_eq!((text_of(&answer).trim(), answer.get("advice")), ("text", None));
}

#[test]
fn a_failed_start_that_names_no_permission_still_mentions_the_sandbox() {
    let home = Home::with_servers(json!({ "a": { "command": "false", "sandbox": true } }));
    home.run("test a").fails(1, &["it is sandboxed (none of your files, network on); if it needs more, add"]);
}

#[test]
fn a_running_server_keeps_its_sandbox_until_a_restart_gives_it_the_new_one() {
    let home = Home::new();
    let note = home.write("notes/note", "text");
    let define = |sandbox: Value| {
        let tools = json!({ "show": { "command": format!("cat {}", note.display()) } });
        home.servers(json!({ "a": { "type": "cli", "tools": tools, "sandbox": sandbox } }));
    };
    define(json!({ "read": ["~/notes"] }));
    let mut mcp = session(&home, "+a", "a");
    let mut can_read = || mcp.call("show", json!({})).to_string().contains(r#""text":"text"#);
    assert!(can_read());
    define(json!(true));
    assert!(can_read());
    assert_eq!(server(&home, "a")["sandboxed"], true);
    home.run("restart a").succeeds();
    assert!(!can_read());
    define(json!(false));
    home.run("restart a").succeeds();
    assert!(can_read());
    assert_eq!(server(&home, "a")["sandboxed"], false);
}

#[test]
fn each_server_has_a_temporary_folder_that_leaves_room_for_a_sockets_name() {
    let entry =
        json!({ "type": "cli", "tools": { "show": { "command": "printenv TMPDIR" } }, "sandbox": true });
    let names = ["a-server-with-a-long-name", "b"];
    let home = Home::with_servers(Value::from_iter(names.map(|name| (name, entry.clone()))));
    let [a, b] = names.map(|name| home.run(&format!("call {name} show")).succeeds().stdout);
    assert_ne!(a, b);
    assert!(a.strip_prefix(home.root.to_str().unwrap()).unwrap().len() < 40, "{a}");
}

#[test]
fn a_servers_home_follows_a_rename_and_is_not_that_of_a_projects_namesake() {
    let tools = json!({ "save": { "command": "sh -c 'echo kept >~/data'" }, "load": { "command": "sh -c 'cat ~/data'" } });
    let entry = json!({ "type": "cli", "tools": tools, "sandbox": true });
    let home = Home::with_servers(json!({ "a": entry }));
    home.run("call a save").succeeds();
    home.run("rename a b").succeeds();
    assert_eq!(home.run("call b load").succeeds().stdout, "kept\n");
    home.write("project/.mcpsel.json", json!({ "mcpServers": { "b": entry } }));
    home.run("trust --yes").succeeds();
    home.run("call b@team load").fails(1, &["No such file"]);
}
