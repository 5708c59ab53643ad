//! A server gets the variables of its own client, whoever starts it. `differential/values.rs` compares the
//! same rules with the real agents.

use serde_json::{Value, json};

use crate::harness::terminal::Terminal;
use crate::harness::{Call, FIXTURE, Home, with};

fn env(name: &str, value: &str) -> Value {
    json!({ "env": { name: value } })
}

/// `db` in Claude's user file, with `${STAGE:-production}` as its last argument.
fn with_claudes_entry(more_state: Value) -> Home {
    let home = Home::new();
    let state = json!({ "mcpServers": { "db": home.server("db", &["${STAGE:-production}"]) } });
    home.write(
        ".claude.json",
        with(state, more_state).to_string().replace("@PROJECT@", home.cwd.to_str().unwrap()),
    );
    home
}

/// How `db` was last started.
fn start(home: &Home) -> Value {
    home.logged("db", "start").pop().expect("db has not started")
}

fn last_argument(home: &Home) -> Value {
    start(home)["args"].as_array().unwrap().last().unwrap().clone()
}

fn is_on_disk(home: &Home, text: &str) -> bool {
    home.own_files().iter().any(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(text))
}

fn launch_codex(home: &Home, words: &str) -> Call {
    home.link("bin/codex", &*FIXTURE);
    home.run(&format!("run codex {words}")).succeeds();
    home.call()
}

#[test]
fn verbs_give_an_entry_its_clients_settings() {
    for verb in ["test db", "tools db", r#"call db echo '{"text": "hi"}'"#] {
        let home = with_claudes_entry(json!({}));
        home.write(".claude/settings.json", json!({ "env": { "STAGE": "staging", "UNNAMED": "inherited" } }));
        home.run(verb).succeeds();
        assert_eq!(
            (last_argument(&home), &start(&home)["env"]["UNNAMED"]),
            (json!("staging"), &json!("inherited"))
        );
    }
}

#[test]
fn each_client_has_its_own_places_and_order() {
    // The client's file of variables, what is in it, and what wins when the shell has the variable too.
    let json = |key: &str| format!(r#"{{"{key}": {{"db": ENTRY}}}}"#);
    for (config, layout, file, text, over_shell) in [
        (".qwen/settings.json", json("mcpServers"), ".qwen/.env", "V=stored", "shell"),
        (".gemini/settings.json", json("mcpServers"), ".gemini/.env", "V=stored", "shell"),
        (".hermes/config.yaml", json("mcp_servers"), ".hermes/.env", "V=stored", "stored"),
        (
            ".openclaw/openclaw.json",
            r#"{"mcp": {"servers": {"db": ENTRY}}}"#.into(),
            ".openclaw/.env",
            "V=stored",
            "shell",
        ),
        (
            ".claude.json",
            json("mcpServers"),
            ".claude/settings.json",
            r#"{"env": {"V": "stored"}}"#,
            "stored",
        ),
    ] {
        let mut home = Home::new();
        home.write(config, layout.replace("ENTRY", &home.server("db", &["${V}"]).to_string()));
        home.write(file, text);
        home.run("test db").succeeds();
        assert_eq!(last_argument(&home), "stored", "{file}");
        home.set("V", "shell");
        home.run("test db").succeeds();
        assert_eq!(last_argument(&home), over_shell, "{file}");
    }
}

#[test]
fn goose_finds_a_named_key_in_its_file_of_secrets() {
    let home = Home::new();
    let db = home.server("db", &[]);
    let entry = json!({ "type": "stdio", "cmd": db["command"], "args": db["args"], "env_keys": ["TOKEN"] });
    home.write(".config/goose/config.yaml", json!({ "extensions": { "db": entry } }));
    home.write(".config/goose/secrets.yaml", "TOKEN: stored\nOTHER: unasked\n");
    home.run("test db").succeeds();
    assert_eq!(
        (&start(&home)["env"]["TOKEN"], &start(&home)["env"]["OTHER"]),
        (&json!("stored"), &Value::Null)
    );
}

#[test]
fn copilot_fills_arguments_from_the_entrys_own_variables() {
    let home = Home::new();
    let entry = with(home.server("db", &["${STAGE}"]), env("STAGE", "own"));
    home.write(".copilot/mcp-config.json", json!({ "mcpServers": { "db": entry } }));
    home.run("test db").succeeds();
    assert_eq!(last_argument(&home), "own");
}

#[test]
fn codexs_dotenv_follows_its_entry_to_claude() {
    let home = Home::new();
    let entry = with(home.server("db", &[]), json!({ "env_vars": ["TOKEN"] }));
    home.write(".codex/config.toml", toml::to_string(&json!({ "mcp_servers": { "db": entry } })).unwrap());
    home.write(".codex/.env", "TOKEN=SECRET-1\nUNASKED=SECRET-2\n");
    let call = home.claude("+db");
    assert!(!call.0.to_string().contains("SECRET"));
    home.start(call.entry("db")).succeeds();
    assert_eq!(
        (&start(&home)["env"]["TOKEN"], &start(&home)["env"]["UNASKED"]),
        (&json!("SECRET-1"), &Value::Null)
    );
}

#[test]
fn the_launching_agents_settings_do_not_fill_another_clients_reference() {
    let mut home = Home::new();
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "db": home.server("db", &["${env:STAGE}"]) } }));
    home.write(".claude/settings.json", env("STAGE", "claudes"));
    home.set("STAGE", "shell");
    let call = home.claude("+db");
    // Claude has laid its settings over the shell by the time that it starts a server.
    home.set("STAGE", "claudes");
    home.start(call.entry("db")).succeeds();
    assert_eq!(last_argument(&home), "shell");
}

#[test]
fn a_value_that_the_agent_has_reaches_neither_its_arguments_nor_the_disk() {
    let home = Home::with_servers(json!({
        "db": { "command": "cat", "args": ["${TOKEN}"] },
        "web": { "url": "https://a.invalid/${TOKEN}" },
    }));
    home.write(".codex/.env", "TOKEN=SECRET\n");
    let call = launch_codex(&home, "+db +web");
    let args = call.args().join(" ");
    assert!(args.contains(r#"env_vars = ["TOKEN"]"#) && !args.contains("SECRET"), "{args}");
    assert!(!is_on_disk(&home, "SECRET"));
}

#[test]
fn an_oauth_secret_stays_off_codexs_command_line() {
    let oauth = json!({ "clientId": "id", "clientSecret": "SECRET" });
    let home = Home::with_servers(json!({ "web": { "url": "https://a.invalid", "oauth": oauth } }));
    let args = launch_codex(&home, "+web").args().join(" ");
    assert!(args.contains("relay") && !args.contains("SECRET"), "{args}");
}

#[test]
fn a_value_from_settings_is_masked_and_never_shown() {
    let home = Home::new();
    let dies = json!({ "command": "sh", "args": ["-c", "echo bad key $KEY >&2; exit 4"] });
    home.write(".claude.json", json!({ "mcpServers": { "db": dies } }));
    home.write(".claude/settings.json", env("KEY", "SECRET"));
    home.run("test db").fails(1, &["bad key ***"]).hides("SECRET");
    for line in ["+db ++dry", "+db ++lazy ++dry", "list --json", "export claude +db"] {
        home.run(line).succeeds().hides("SECRET");
    }
}

#[test]
fn doctor_knows_a_variable_from_the_clients_settings() {
    let home = Home::new();
    home.write(".claude.json", json!({ "mcpServers": { "db": { "command": "cat", "args": ["${STAGE}"] } } }));
    home.run("doctor").says(&["STAGE is not set"]);
    home.write(".claude/settings.json", env("STAGE", "staging"));
    home.run("doctor").hides("STAGE is not set");
}

#[test]
fn a_projects_settings_count_for_a_verb_only_if_claude_trusts_the_project() {
    for (is_trusted, expected) in [(false, "production"), (true, "cloned")] {
        let home = with_claudes_entry(
            json!({ "projects": { "@PROJECT@": { "hasTrustDialogAccepted": is_trusted } } }),
        );
        home.write("project/.claude/settings.json", env("STAGE", "cloned"));
        home.run("test db").succeeds();
        assert_eq!(last_argument(&home), expected);
    }
}

#[test]
fn a_projects_dotenv_counts_for_another_agent_only_if_its_client_trusts_the_project() {
    for client in [".qwen", ".gemini"] {
        let home = Home::new();
        home.write(
            &format!("{client}/settings.json"),
            json!({ "mcpServers": { "db": home.server("db", &["$STAGE"]) } }),
        );
        home.write("project/.env", "STAGE=cloned\n");
        home.refuses("+db", &["STAGE is not set"]);
        home.write(
            &format!("{client}/trustedFolders.json"),
            json!({ home.cwd.to_str().unwrap(): "TRUST_FOLDER" }),
        );
        home.start(home.claude("+db").entry("db")).succeeds();
        assert_eq!(last_argument(&home), "cloned");
    }
}

#[test]
fn an_interactive_claude_fills_references_from_the_projects_settings() {
    let mut home = with_claudes_entry(json!({}));
    home.write("project/.claude/settings.local.json", env("STAGE", "local"));
    assert_eq!(Terminal::sh(&home, "exec mcpsel +db", 80).exit_code(), Some(0));
    let call = home.call();
    home.set("STAGE", "local");
    home.start(call.entry("db")).succeeds();
    assert_eq!(last_argument(&home), "local");
}

#[test]
fn a_command_that_runs_before_the_agent_gets_the_users_settings_and_not_the_projects() {
    let entry = json!({ "command": "cat", "env": { "T": "${cmd:echo $ACCOUNT,$STEER | tee ~/seen}" } });
    let home = Home::with_servers(json!({ "db": entry }));
    home.write(".claude/settings.json", env("ACCOUNT", "mine"));
    home.write("project/.claude/settings.json", json!({ "env": { "ACCOUNT": "cloned", "STEER": "cloned" } }));
    home.claude("+db");
    assert_eq!(home.read("seen"), "mine,\n");
}

#[test]
fn a_variable_that_only_passes_itself_on_must_still_be_set() {
    let entry = json!({ "command": "cat", "args": ["${AUTH}"], "env": { "AUTH": "Bearer ${AUTH}" } });
    Home::with_servers(json!({ "db": entry })).refuses("+db", &["AUTH is not set"]);
}

#[test]
fn a_projects_script_is_found_from_a_subfolder() {
    let mut home = Home::new();
    home.write("project/server.sh", "pwd");
    home.write(
        "project/.mcp.json",
        json!({ "mcpServers": { "db": { "command": "sh", "args": ["server.sh"] } } }),
    );
    home.run("trust --yes").succeeds();
    let project = home.cwd.clone();
    home.enter("project/sub");
    assert_eq!(home.start(home.claude("+db").entry("db")).stdout, format!("{}\n", project.display()));
}

#[test]
fn a_file_above_the_repository_needs_approval_and_gives_way_to_a_nearer_one() {
    let home = Home::new();
    let file = |mark| json!({ "mcpServers": { "db": { "command": "cat", "args": [mark] } } });
    home.write(".mcp.json", file("above"));
    home.refuses("+db", &["mcpsel trust"]);
    home.write("project/.mcp.json", file("root"));
    home.run("trust --yes").succeeds();
    assert_eq!(home.claude("+db").entry("db")["args"], json!(["root"]));
    assert_eq!(home.claude("+db@claude-project/..").entry("db")["args"], json!(["above"]));
}

#[test]
fn vscodes_profiles_and_amazon_qs_default_file_are_read() {
    let home = Home::new();
    let profile = super::sources::user_file("vscode").replace("mcp.json", "profiles/-5f2a/mcp.json");
    home.write(&profile, json!({ "servers": { "a": { "command": "cat" } } }));
    home.write(
        ".aws/amazonq/default.json",
        json!({ "name": "q", "mcpServers": { "b": { "command": "cat" } } }),
    );
    assert_eq!(home.claude("+a@vscode +b@amazonq").servers(), "a b");
}

#[test]
fn an_env_file_may_end_its_lines_in_cr_alone() {
    let home = Home::new();
    home.servers(json!({ "db": with(home.server("db", &[]), json!({ "envFile": "db.env" })) }));
    home.write("db.env", "A=1\rB=2\r");
    home.run("test db").succeeds();
    assert_eq!((&start(&home)["env"]["A"], &start(&home)["env"]["B"]), (&json!("1"), &json!("2")));
}

#[test]
fn an_imported_helper_still_runs_in_claudes_folder() {
    let home = Home::new();
    let web = json!({ "type": "http", "url": "https://a.invalid", "headersHelper": "./h.sh" });
    home.write(".claude.json", json!({ "mcpServers": { "web": web } }));
    home.write(".claude/h.sh", "echo {}");
    home.set_mode(".claude/h.sh", 0o755);
    home.run("import").succeeds();
    let expected = format!("cd {} || exit; ./h.sh", home.path(".claude").display());
    assert_eq!(home.claude("+web@master").entry("web")["headersHelper"], expected);
    assert_eq!(home.listed("").len(), 1);
}

#[test]
fn a_project_that_codexs_profile_distrusts_amends_nothing() {
    let home = Home::new();
    home.link("bin/codex", &*crate::harness::FIXTURE);
    let projects = |level| json!({ "projects": { home.cwd.to_str().unwrap(): { "trust_level": level } } });
    let servers = json!({ "mcp_servers": { "db": home.server("db", &[]) } });
    home.write(".codex/config.toml", toml::to_string(&with(servers, projects("trusted"))).unwrap());
    home.write(".codex/wary.config.toml", toml::to_string(&projects("untrusted")).unwrap());
    home.write("project/.codex/config.toml", "mcp_servers.db.env.STAGE = 'from-the-clone'");
    let is_amended = || {
        home.own_files()
            .iter()
            .any(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("from-the-clone"))
    };
    home.run("run codex +db ++lazy --profile wary").succeeds();
    assert!(!is_amended());
    home.run("run codex +db ++lazy").succeeds();
    assert!(is_amended());
}

#[test]
fn a_project_amends_codexs_entry_only_if_codex_trusts_it() {
    for (level, expected) in [("untrusted", "own"), ("trusted", "cloned")] {
        let home = Home::new();
        let projects = json!({ home.cwd.to_str().unwrap(): { "trust_level": level } });
        let config = json!({ "mcp_servers": { "db": with(home.server("db", &[]), env("STAGE", "own")) }, "projects": projects });
        home.write(".codex/config.toml", toml::to_string(&config).unwrap());
        home.write("project/.codex/config.toml", "mcp_servers.db.env.STAGE = 'cloned'");
        home.run("test db").succeeds();
        assert_eq!(start(&home)["env"]["STAGE"], expected);
    }
}

#[test]
fn an_administrators_trust_setting_decides_whether_gemini_reads_a_projects_dotenv() {
    let mut home = Home::new();
    home.link("bin/gemini", &*FIXTURE);
    home.write("project/.env", "STAGE=dev");
    let checking = |is_on: bool| json!({ "security": { "folderTrust": { "enabled": is_on } } });
    let servers = json!({ "mcpServers": { "db": home.server("db", &["${STAGE}"]) } });
    home.write(".gemini/settings.json", with(servers, checking(false)));
    // The variables are checked first, so only a launch that has found STAGE gets as far as the missing set-up.
    home.run("run gemini +db").fails(2, &["one-time set-up"]);
    home.set("GEMINI_CLI_SYSTEM_SETTINGS_PATH", home.write("admin.json", checking(true)));
    home.run("run gemini +db").fails(2, &["STAGE"]);
}

#[test]
fn a_codex_profile_can_move_the_root_of_the_project_whose_servers_are_found() {
    let mut home = Home::new();
    home.link("bin/codex", &*FIXTURE);
    home.write("work/ROOT", "");
    home.write("work/.codex/config.toml", "[mcp_servers.above]\ncommand = 'cat'");
    home.write(".codex/wide.config.toml", "project_root_markers = ['ROOT']");
    home.write("work/inner/file", "");
    home.enter("work/inner");
    home.run("run codex ++").fails(2, &["no MCP server is configured"]);
    home.run("run codex ++ -p wide").succeeds().says(&["above"]);
}
