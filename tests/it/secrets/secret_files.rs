//! The files that hold secrets: who gets which, and what becomes of them when an entry goes.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply};
use crate::harness::{Home, MCPSEL, eventually};

const FOLDER: &str = ".local/state/mcpsel/secrets";
const ADD: &str = "add s --from org.test/s --yes";

/// A home whose registry has a remote server with the secret input `TOKEN`.
fn home_with_registry() -> Home {
    let header =
        json!({ "name": "Authorization", "value": "Bearer {TOKEN}", "isRequired": true, "isSecret": true });
    let remote = json!({ "type": "streamable-http", "url": "https://s.invalid", "headers": [header] });
    let item = json!({ "server": { "name": "org.test/s", "version": "1.0.0", "description": "S", "remotes": [remote] } });
    let mut home = Home::with_servers(json!({}));
    home.set("MCPSEL_REGISTRY", &Http::serve(move |_, _| Reply::json(&item)).url);
    home
}

/// What the files hold that this master file refers to.
fn secrets_of(home: &Home, master: &str) -> Vec<String> {
    let text = home.read(master);
    text.split("${file:~/").skip(1).map(|rest| home.read(rest.split('}').next().unwrap())).collect()
}

fn is_on_disk(home: &Home, text: &str) -> bool {
    home.own_files().iter().any(|file| std::fs::read_to_string(file).is_ok_and(|it| it.contains(text)))
}

#[test]
fn two_fixes_at_once_each_keep_their_own_tokens() {
    let home = Home::new();
    let fix = |owner: &str| {
        let entry = json!({ "command": "cat", "env": { "TOKEN": format!("of-{owner}") } });
        let servers: Value = (0..100).map(|n| (format!("s{n}"), entry.clone())).collect();
        let master = home.write(&format!("{owner}/master.json"), json!({ "mcpServers": servers }));
        let mut command = home.command(MCPSEL);
        command.env("MCPSEL_CONFIG", master).args(["doctor", "--fix"]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    for mut child in ["a", "b"].map(fix) {
        child.wait().unwrap();
    }
    for owner in ["a", "b"] {
        assert_eq!(secrets_of(&home, &format!("{owner}/master.json")), vec![format!("of-{owner}\n"); 100]);
    }
}

/// A link to a file that is not there yet looks free and is taken, as a name is when another process takes it
/// just after a look. That process then writes its own token.
#[test]
fn a_name_that_another_process_takes_after_the_look_is_not_used() {
    for (line, name) in [("doctor --fix", "a.env.TOKEN"), (&format!("{ADD} -e TOKEN=ours"), "s.TOKEN")] {
        let home = home_with_registry();
        home.servers(json!({ "a": { "command": "cat", "env": { "TOKEN": "ours" } } }));
        home.link(&format!("{FOLDER}/{name}"), home.path("theirs"));
        home.run(line);
        home.write(&format!("{FOLDER}/{name}"), "theirs\n");
        assert_eq!(secrets_of(&home, ".mcp-master.json"), ["ours\n"], "{line}");
    }
}

#[test]
fn an_add_that_fails_leaves_no_secrets_file() {
    let home = home_with_registry();
    home.set_mode(".mcp-master.json", 0o400);
    home.run(&format!("{ADD} -e TOKEN=SECRET")).fails(2, &["read-only"]);
    assert!(!is_on_disk(&home, "SECRET"));
}

#[test]
fn a_secrets_file_is_named_when_its_last_reference_goes() {
    let mut home = home_with_registry();
    let named = |file: &str| format!("its secret is still in ~/{FOLDER}/{file};");
    home.run(&format!("{ADD} -e TOKEN=first")).succeeds().hides("still in");
    home.run(&format!("{ADD} -e TOKEN=second --force")).succeeds().says(&[&named("s.TOKEN")]);
    assert_eq!(secrets_of(&home, ".mcp-master.json"), ["second\n"]);
    home.run(&format!("add t -e 'T=${{file:~/{FOLDER}/s.TOKEN.2}}' -- cat")).succeeds();
    home.run("remove s").succeeds().hides("still in");
    home.run("remove t").succeeds().says(&[&named("s.TOKEN.2")]);

    home.run(&format!("{ADD} -e TOKEN=third")).succeeds();
    home.set("EDITOR", "echo '{\"mcpServers\": {}}' >");
    home.run("edit").succeeds().says(&[&named("s.TOKEN.3")]);
}

#[test]
fn no_value_of_a_removed_entry_stays_in_a_run_file() {
    for db in [
        json!({ "command": "cat", "env": { "DB_PW": "gone" } }),
        json!({ "command": "cat", "args": ["gone"], "lazy": true }),
        json!({ "command": "cat", "args": ["gone \"é\" ${env:HOME}"], "lazy": true }),
        json!({ "command": "cat", "env": { "X": "${UNSET:-gone}" } }),
        json!({ "url": "https://a.invalid/gone" }),
    ] {
        let home = Home::with_servers(json!({ "db": db, "other": { "command": "cat", "args": ["kept"] } }));
        for line in ["+db", "+db +other", "+other"] {
            home.claude(line);
        }
        home.run("remove db").succeeds();
        assert_eq!([is_on_disk(&home, "gone"), is_on_disk(&home, "kept")], [false, true], "{db}");
    }
}

#[test]
fn a_removed_entrys_run_file_goes_once_its_session_has_ended() {
    let home = Home::with_servers(
        json!({ "db": { "command": "cat", "args": ["gone"] }, "other": { "command": "cat" } }),
    );
    home.write(".mcp-master.json", home.read(".mcp-master.json").replacen('{', AGENT_THAT_WAITS, 1));
    let mut session =
        home.command(MCPSEL).args(["run", "waits", "+db"]).stdin(Stdio::piped()).spawn().unwrap();
    eventually(|| is_on_disk(&home, "gone").then_some(()).ok_or_else(String::new));
    home.run("remove db").succeeds();
    assert!(is_on_disk(&home, "gone"));
    drop(session.stdin.take());
    session.wait().unwrap();
    home.run("run waits +other").succeeds();
    assert!(!is_on_disk(&home, "gone"));
}

const AGENT_THAT_WAITS: &str =
    r#"{"agents": {"waits": {"command": "sh", "args": ["-c", "cat", "{config}"]}},"#;
