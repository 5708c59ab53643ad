//! The other clients' files, read in place.

use serde_json::{Value, json};

use crate::harness::terminal::Terminal;
use crate::harness::{Home, with};

/// A client, its user file (`APP` is the folder of desktop settings), and its project file.
fn clients() -> Vec<(&'static str, &'static str, &'static str)> {
    vec![
        ("claude", ".claude.json", ".mcp.json"),
        ("codex", ".codex/config.toml", ".codex/config.toml"),
        ("copilot", ".copilot/mcp-config.json", ".github/mcp.json"),
        ("opencode", ".config/opencode/opencode.jsonc", "opencode.json"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
        ("qwen", ".qwen/settings.json", ".qwen/settings.json"),
        ("kilo", ".config/kilo/kilo.json", ".kilo/kilo.json"),
        ("pi", ".pi/agent/mcp.json", ".pi/mcp.json"),
        ("claude-desktop", "APP/Claude/claude_desktop_config.json", ""),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
        ("vscode", "APP/Code/User/mcp.json", ".vscode/mcp.json"),
        ("windsurf", ".codeium/windsurf/mcp_config.json", ""),
        ("cline", ".cline/data/settings/cline_mcp_settings.json", ""),
        (
            "roo",
            "APP/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
            ".roo/mcp.json",
        ),
        ("zed", ".config/zed/settings.json", ".zed/settings.json"),
        ("kiro", ".kiro/settings/mcp.json", ".kiro/settings/mcp.json"),
        ("amazonq", ".aws/amazonq/mcp.json", ".amazonq/mcp.json"),
        ("amp", ".config/amp/settings.json", ".amp/settings.json"),
        ("goose", ".config/goose/config.yaml", ""),
        ("hermes", ".hermes/config.yaml", ""),
        ("openclaw", ".openclaw/openclaw.json", ""),
        ("mcp-switch", ".mcp-switch.yaml", "mcp-switch.yaml"),
        ("switchboard", "", ".switchboard/mcps/a/.mcp.json"),
    ]
}

pub fn user_file(client: &str) -> String {
    let settings = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    clients().into_iter().find(|(name, ..)| *name == client).unwrap().1.replace("APP", settings)
}

fn fixture(client: &str) -> (String, String) {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dialects")).unwrap();
    let path =
        folder.map(|file| file.unwrap().path()).find(|path| path.file_stem().unwrap() == client).unwrap();
    (path.to_str().unwrap().to_owned(), std::fs::read_to_string(path).unwrap())
}

fn expected(client: &str) -> Value {
    serde_json::from_str::<Value>(&fixture("expected").1).unwrap()[client].clone()
}

/// The sources' servers as `import` writes them.
fn imported(home: &Home, words: &str) -> Value {
    home.run(&format!("import {words}")).succeeds();
    let master = home.read(".config/mcpsel/config.json").replace(home.root.to_str().unwrap(), "HOME");
    serde_json::from_str::<Value>(&master).unwrap()["mcpServers"].clone()
}

#[test]
fn each_dialect_becomes_the_one_model_however_it_was_saved() {
    for (client, ..) in clients().into_iter().filter(|(_, user, _)| !user.is_empty()) {
        let clean = fixture(client).1;
        for text in [clean.clone(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
            let home = Home::new();
            let file = home.write(&user_file(client), &text);
            let before = file.metadata().unwrap().modified().unwrap();
            assert!(home.listed("").iter().all(|server| server["source"] == client), "{client}");
            assert_eq!(imported(&home, client), expected(client), "{client}");
            assert_eq!(
                (std::fs::read_to_string(&file).unwrap(), file.metadata().unwrap().modified().unwrap()),
                (text, before)
            );
        }
    }
}

#[test]
fn each_dialect_is_read_in_a_project_and_by_config() {
    for (client, _, project) in clients() {
        let (home, (path, text)) = (Home::new(), fixture(client));
        let names = |servers: Vec<Value>| {
            servers.iter().map(|server| server["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
        };
        let expected: Vec<_> = expected(client).as_object().unwrap().keys().cloned().collect();
        assert_eq!(names(home.listed(&format!("--config '{path}'"))), expected, "{client}");
        if !project.is_empty() {
            home.write(&format!("project/{project}"), text);
            assert!(
                home.listed("")
                    .iter()
                    .all(|server| server["needsApproval"] == true && server["source"] == client),
                "{client}"
            );
            assert_eq!(names(home.listed("")), expected, "{client}");
        }
    }
}

#[test]
fn variables_move_the_files() {
    for (client, variable, value, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "moved", "moved/.claude.json"),
        ("codex", "CODEX_HOME", "moved", "moved/config.toml"),
        ("copilot", "COPILOT_HOME", "moved", "moved/mcp-config.json"),
        ("opencode", "OPENCODE_CONFIG", "moved.json", "moved.json"),
        ("kilo", "KILO_CONFIG", "moved.json", "moved.json"),
        ("pi", "PI_CODING_AGENT_DIR", "moved", "moved/mcp.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved", "moved/.gemini/settings.json"),
        ("zed", "XDG_CONFIG_HOME", "moved", "moved/zed/settings.json"),
        ("hermes", "HERMES_HOME", "moved", "moved/config.yaml"),
    ] {
        let mut home = Home::new();
        home.write(file, fixture(client).1);
        home.set(variable, home.path(value));
        assert_eq!(home.listed("")[0]["source"], client);
    }
}

fn one(name: &str, mark: &str) -> Value {
    json!({ "mcpServers": { name: { "command": "cat", "args": [mark] } } })
}

#[test]
fn the_master_wins_then_the_agents_own_and_a_tie_asks() {
    let home = Home::new();
    let loaded = |word: &str| home.claude(word).entry("db")["args"][0].as_str().unwrap().to_owned();
    home.write(".cursor/mcp.json", one("db", "cursor"));
    home.write(".kiro/settings/mcp.json", one("db", "cursor"));
    assert_eq!((loaded("+db").as_str(), home.listed("").len()), ("cursor", 1));
    home.write(".gemini/settings.json", one("db", "gemini"));
    home.refuses("+db", &["+db@cursor", "+db@gemini"]);
    home.refuses("+db@cursor +db@gemini", &["same name"]);
    home.refuses("+db@cursr", &["`+db@cursor`"]);
    assert_eq!([loaded("+db@gemini"), loaded("++last")], ["gemini"; 2]);
    home.write(".claude.json", one("db", "claude"));
    assert_eq!(loaded("+db"), "claude");
    home.write("project/.roo/mcp.json", one("db", "project"));
    home.refuses("+db", &["+db@claude", "+db@roo-project"]);
    home.write(".mcp-master.json", one("db", "master"));
    assert_eq!([loaded("+db"), loaded("+db@cursor")], ["master", "cursor"]);
    home.run("++").succeeds().says(&["+db@cursor", "cursor, kiro", "shadowed, needs approval"]);
    home.write("project/.mcp.json", one("db", "other"));
    let ran = home.run("run claude +db").succeeds().says(&[".mcp.json defines it differently"]);
    assert_eq!(ran.stderr.lines().count(), 1);
}

#[test]
fn claudes_entry_for_this_project_beats_its_user_entry() {
    let home = Home::new();
    let projects = json!({ home.cwd.to_str().unwrap(): one("db", "local"), "/other": one("other", "x") });
    home.write(
        ".claude.json",
        json!({ "mcpServers": one("db", "user")["mcpServers"], "projects": projects }),
    );
    assert_eq!(home.claude("+db").entry("db")["args"][0], "local");
    assert_eq!(home.claude("+db@claude-user").entry("db")["args"][0], "user");
    home.refuses("+other", &["no server"]);
}

#[test]
fn a_broken_source_stops_only_a_launch_that_needs_it() {
    let home = Home::usual();
    home.write(".cursor/mcp.json", r#"{"mcpServers": {"db": {"args": ["SECRET" }"#);
    home.write(".gemini/settings.json", one("notes", "x"));
    assert_eq!(home.claude("+jira +notes").servers(), "jira notes");
    home.refuses("+db", &[".cursor/mcp.json:1"]).hides("SECRET");
    home.run("++").succeeds().says(&["+notes", ".cursor/mcp.json:1"]).hides("SECRET");
    home.run("doctor").fails(1, &[".cursor/mcp.json:1"]);
}

#[test]
fn a_restriction_moves_with_an_entry_and_an_approval_does_not() {
    let home = Home::new();
    let entry = json!({ "command": "cat", "timeout": 60, "alwaysAllow": ["x"], "disabledTools": ["rm"], "watchPaths": [] });
    home.write(&user_file("roo"), json!({ "mcpServers": { "a": entry } }));
    let call = home.claude("+a");
    assert_eq!(call.entry("a"), &json!({ "command": "cat", "args": [], "timeout": 60000 }));
    assert_eq!(call.flag("--disallowedTools").unwrap(), "mcp__a__rm");
    home.write(
        &user_file("vscode"),
        json!({ "servers": { "boxed": { "command": "cat", "sandboxEnabled": true } } }),
    );
    home.refuses("+boxed", &["sandbox"]);
}

#[test]
fn an_input_is_asked_for_on_a_terminal_and_is_otherwise_an_error() {
    let home = Home::new();
    let inputs = json!([{ "id": "key", "description": "API key", "password": true }, { "id": "user", "description": "Who" }]);
    let entry = json!({ "command": "cat", "args": ["${input:user}", "${input:key}"], "env": { "K": "${input:key}" } });
    home.write(&user_file("vscode"), json!({ "inputs": inputs, "servers": { "a": entry } }));
    home.refuses("+a", &["the input `key`"]);
    let mut terminal = Terminal::sh(&home, "mcpsel +a", 80);
    terminal
        .shows("Who (user)")
        .press("someone\r")
        .shows("API key (key)")
        .is_silent()
        .press("SECRET\r")
        .shows("agent ran");
    assert!(terminal.screen().contains("someone") && !terminal.screen().contains("SECRET"));
    assert_eq!(
        home.call().entry("a"),
        &json!({ "command": "cat", "args": ["someone", "SECRET"], "env": { "K": "SECRET" } })
    );
}

#[test]
fn each_listed_selector_means_its_own_definition() {
    let mut home = Home::new();
    let project = home.cwd.to_str().unwrap().to_owned();
    home.write(
        ".claude.json",
        with(one("db", "user"), json!({ "projects": { project: one("db", "local") } })),
    );
    home.write("project/.mcp.json", one("db", "root"));
    home.write("project/sub/.mcp.json", one("db", "sub"));
    let code = if cfg!(target_os = "macos") { "Library/Application Support/Code" } else { ".config/Code" };
    home.write(&format!("{code}/User/mcp.json"), json!({ "servers": one("db", "code")["mcpServers"] }));
    home.write(
        &format!("{code}/User/settings.json"),
        json!({ "mcp.servers": one("db", "settings")["mcpServers"] }),
    );
    home.enter("project/sub");
    home.run("trust --yes").succeeds();
    let meant = |selector: &str| {
        let exported = home.run(&format!("export master {selector}")).succeeds().json();
        format!("{selector} {}", exported["mcpServers"]["db"]["args"][0].as_str().unwrap())
    };
    assert_eq!(
        Vec::from_iter(home.listed("").iter().map(|row| meant(row["selector"].as_str().unwrap()))),
        [
            "+db@claude-local local",
            "+db@claude user",
            "+db@claude-project/sub sub",
            "+db@claude-project root",
            "+db@vscode code",
            "+db@vscode-2 settings"
        ]
    );
    assert_eq!(["+db@project", "++project"].map(meant), ["+db@project sub", "++project sub"]);
}

#[test]
fn yaml_is_read_whatever_its_other_settings_hold() {
    let huge = "9".repeat(60);
    for other in [
        "12345678901234567890123",
        "-12345678901234567890123",
        &huge,
        ".inf",
        "1e999",
        "{null: a, 1: b, true: c}",
        "!secret x",
        "2026-01-01",
    ] {
        let home = Home::new();
        home.write(".hermes/config.yaml", format!("other: {other}\nmcp_servers:\n  a:\n    command: cat\n"));
        assert_eq!(home.listed("").len(), 1, "{other}");
    }
}

#[test]
fn what_each_client_accepts_is_read_as_it_means_it() {
    for (client, text, expected) in [
        (
            "cursor",
            r#"{"mcpServers": {"a": {"command": "npx -y 'a b'", "args": ["c"]}, "b": {"command": "/my tools/b"}}}"#,
            json!({ "a": { "command": "npx", "args": ["-y", "a b", "c"] }, "b": { "command": "/my tools/b" } }),
        ),
        (
            "opencode",
            r#"{"mcp": {"servers": {"a": {"url": "https://a.invalid", "timeout": {"startup": 45000}, "oauth": {"client_id": "x"}}}}}"#,
            json!({ "a": { "url": "https://a.invalid", "startTimeout": 45000, "oauth": { "clientId": "x" } } }),
        ),
        (
            "vscode",
            r#"{"servers": {"a": {"command": "a", "tools": {"t": {}}}}}"#,
            json!({ "a": { "command": "a" } }),
        ),
        (
            "codex",
            "[mcp_servers.a]\nurl = 'https://a.invalid'\nbearer_token_env_var = ''",
            json!({ "a": { "type": "http", "url": "https://a.invalid" } }),
        ),
        (
            "goose",
            "extensions: {a: {cmd: a, envs: {K: v}, env_keys: [K]}}",
            json!({ "a": { "command": "a", "env": { "K": "v" } } }),
        ),
        (
            "hermes",
            "mcp_servers: {a: {command: a, tools: {include: [p], exclude: [p]}}}",
            json!({ "a": { "command": "a", "includeTools": ["p"] } }),
        ),
    ] {
        let home = Home::new();
        home.write(&user_file(client), text);
        assert_eq!(imported(&home, client), expected, "{client}");
    }
}

#[test]
fn a_file_with_no_servers_has_none_and_one_with_another_clients_key_says_so() {
    let home = Home::new();
    home.write("other.yaml", "model: {default: m}\nmcp_servers:\nproxy: {url: 'https://a.invalid'}\n");
    assert_eq!(home.listed("--config ~/other.yaml").len(), 0);
    home.write("project/.vscode/mcp.json", one("db", "x"));
    home.refuses("+db", &[".vscode/mcp.json", "`servers`"]);
}
