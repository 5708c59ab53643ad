//! References, and where their values may go.

mod secret_commands;
mod secret_files;

use serde_json::json;

use crate::harness::mcp::Mcp;
use crate::harness::{CANARY, FIXTURE, Home, Ran, with};

#[test]
fn a_variable_is_checked_only_when_selected_and_stays_off_the_disk() {
    let web =
        json!({ "url": "https://${HOST:-a.invalid}/mcp", "headers": { "Authorization": "Bearer ${TOKEN}" } });
    let mut home = Home::with_servers(
        json!({ "a": { "command": "cat", "args": ["$BARE", "${EMPTY:-d}", "${env:HOME}"] }, "web": web }),
    );
    home.set("EMPTY", "");
    assert_eq!(home.claude("+a").entry("a")["args"], json!(["$BARE", "d", "${HOME}"]));
    home.refuses("+web", &["TOKEN is not set", "headers.Authorization"]);
    home.set("TOKEN", "SECRET");
    let expected = json!({ "type": "http", "url": "https://a.invalid/mcp", "headers": { "Authorization": "Bearer ${TOKEN}" } });
    assert_eq!(home.claude("+web").entry("web"), &expected);
}

#[test]
fn an_unset_variable_in_a_script_is_the_shells() {
    let script = r#"X=1; echo "${X} ${X%1} ${SET} ${Y:-y} $${SET}""#;
    let mut home = Home::with_servers(
        json!({ "a": { "command": "sh", "args": ["-ec", script], "env": { "Y": "own" } } }),
    );
    home.set("SET", "set");
    assert_eq!(home.start(home.claude("+a").entry("a")).stdout, "1  set own set\n");
}

#[test]
fn a_canary_reaches_its_server_and_nothing_else() {
    let home = Home::new();
    home.write("secret", format!("{CANARY}\n"));
    home.write("a.env", format!("\u{feff}FROM_FILE={CANARY}\r\nCMD=loses\r\n"));
    let more =
        json!({ "env": { "FILE": "${file:~/secret}", "CMD": "${cmd:cat ~/secret}" }, "envFile": "a.env" });
    let web =
        json!({ "url": "https://a.invalid", "headers": { "A": "x ${cmd:cat ~/secret}", "B": "plain" } });
    home.servers(json!({ "a": with(home.server("a", &["${file:secret}"]), more), "web": web }));
    // A cloned repository's file of the same name must not be the one that is read.
    home.write("project/a.env", "FROM_FILE=planted");
    let call = home.claude("++all");
    home.start(call.entry("a")).succeeds().hides("CANARY");
    let start = home.logged("a", "start").remove(0);
    assert_eq!(
        [&start["env"]["FILE"], &start["env"]["CMD"], &start["env"]["FROM_FILE"], &start["args"][2]],
        [CANARY; 4]
    );
    let helper =
        Ran::of(home.command("sh").args(["-c", call.entry("web")["headersHelper"].as_str().unwrap()]), "");
    assert_eq!(helper.json(), json!({ "A": format!("x {CANARY}"), "B": "plain" }));
    assert!(!call.0.to_string().contains("CANARY") && !call.args().concat().contains("CANARY"));
    for line in ["++", "list --json", "++all ++dry", "doctor", "export cursor", "export master"] {
        home.run(line).hides("CANARY");
    }
    home.own_files()
        .iter()
        .for_each(|file| assert!(!std::fs::read_to_string(file).unwrap().contains("CANARY")));
}

#[test]
fn a_missing_or_empty_file_stops_the_launch() {
    let home = Home::new();
    home.write("empty", "\n");
    home.write("bad.env", "A=1\nSECRET\n");
    for (more, cause) in [
        (json!({ "env": { "A": "${file:~/absent}" } }), "~/absent"),
        (json!({ "env": { "A": "${file:~/empty}" } }), "is empty"),
        (json!({ "envFile": "~/absent" }), "~/absent"),
        (json!({ "envFile": "~/bad.env" }), "line 2"),
    ] {
        home.servers(json!({ "a": with(json!({ "command": "cat" }), more) }));
        home.refuses("+a", &["server `a`", cause]).hides("SECRET");
    }
}

#[test]
fn the_shim_runs_the_definition_as_it_was_at_launch() {
    let home = Home::with_servers(json!({ "a": { "command": "pwd", "cwd": "~/project/.git" } }));
    let call = home.claude("+a");
    home.servers(json!({ "a": { "command": *FIXTURE } }));
    assert_eq!(home.start(call.entry("a")).stdout, format!("{}/.git\n", home.cwd.display()));
}

#[test]
fn commands_are_honoured_in_the_master_file_only() {
    let home = Home::new();
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "a": { "command": "cat", "env": { "A": "${cmd:touch m}" } } } }),
    );
    home.refuses("+a", &["only in the master file"]);
}

#[test]
fn an_edit_that_is_killed_in_mid_write_leaves_no_copy() {
    let mut home = Home::new();
    let master = json!({ "mcpServers": { "a": { "command": "cat", "args": ["SECRET".repeat(1000)] } } });
    let path = home.write("config/master.json", &master);
    home.set("MCPSEL_CONFIG", &path);
    let files = || std::fs::read_dir(path.parent().unwrap()).unwrap().count();
    // Past this limit on a file's size, the system kills the writer.
    let killed =
        Ran::of(home.command("sh").args(["-c", "ulimit -c 0; ulimit -f 1; exec mcpsel add b -- cat"]), "");
    assert_eq!((killed.code, home.read("config/master.json")), (None, master.to_string()));
    assert_eq!(files(), if cfg!(target_os = "linux") { 1 } else { 2 });
    home.write("config/.mcpsel-unsaved-abc123", "SECRET");
    home.run("add b -- cat").succeeds();
    assert_eq!(files(), 1);
}

#[test]
fn a_secret_in_the_wrong_field_is_never_shown() {
    let url = "postgres://me:SECRET@db/SECRET";
    for entry in [
        json!({ "command": url }),
        json!({ "command": format!("{url} --read-only") }),
        json!({ "command": "TOKEN=SECRET server" }),
        json!({ "command": "me:SECRET@tcp(db)/app" }),
        json!({ "command": "https://host/mcp?key=SECRET" }),
        json!({ "command": "cat", "cwd": url }),
        json!({ "command": "cat", "envFile": url }),
        json!({ "command": "cat", "envFile": "TOKEN=SECRET" }),
        json!({ "command": "cat", "args": [format!("${{file:{url}}}")] }),
        json!({ "command": "cat", "env": { "TOKEN=SECRET": "${UNSET}" } }),
        json!({ "command": "cat", "env": ["TOKEN=SECRET"] }),
        json!({ "command": "cat", "type": url }),
        json!({ "url": url }),
        json!({ "url": "https://a.invalid", "headers": { "Authorization: Bearer SECRET": "" } }),
        json!({ "type": "cli", "tools": { "t": { "command": url } } }),
    ] {
        let home = Home::with_servers(json!({ "a": entry }));
        for line in [
            "doctor",
            "doctor --json",
            "++",
            "list --json",
            "+a",
            "+a ++dry",
            "++more ++dry",
            "complete claude +",
        ] {
            home.run(line).hides("SECRET");
        }
    }
}

#[test]
fn a_syntax_error_in_any_format_shows_no_value() {
    for (file, text) in [
        (".codex/config.toml", "[mcp_servers.a]\ncommand = SECRET\n"),
        (".codex/config.toml", "[mcp_servers.a]\nargs = [\"SECRET\" \"SECRET\"]\n"),
        (".config/goose/config.yaml", "extensions:\n  a: {cmd: \"SECRET\n"),
        (".config/goose/config.yaml", "extensions:\n  a:\n    envs: {K: *SECRET}\n"),
        (".config/goose/config.yaml", "extensions:\n  a:\n    timeout: !!int SECRET\n"),
        (".cursor/mcp.json", r#"{"mcpServers": {"a": {"args": ["x" SECRET]}}}"#),
    ] {
        let home = Home::new();
        home.write(file, text);
        home.run("doctor").fails(1, &[]).hides("SECRET");
        home.run("+a").fails(2, &[]).hides("SECRET");
    }
}

#[test]
fn a_value_among_the_names_to_pass_on_is_refused_and_not_shown() {
    let home = Home::with_servers(json!({ "a": { "command": "cat", "passEnv": ["TOKEN=hush"] } }));
    home.run("list a").fails(2, &["`passEnv` takes names"]).hides("hush");
}

#[test]
fn a_crash_takes_no_part_of_a_secret_to_the_model_or_the_log() {
    for (value, printed) in [
        (r#"{"Authorization": "Bearer hush-1234"}"#, "hush-1234"),
        ("postgres://me:hush@db/app", "hush"),
        ("postgres://me:hush%40x@db/app", "hush@x"),
        ("hush-12345678", r"hush-12\033[1m345678"),
        ("hush_ABCDEFGHIJ1234567890", "hush_ABCDEFGHIJ..."),
    ] {
        let home = Home::new();
        let script = home.write("server", format!("printf 'refused {printed}\\n' >&2; exec '{}'", *FIXTURE));
        home.servers(
            json!({ "a": { "command": "sh", "args": [script], "env": { "V": value }, "lazy": true } }),
        );
        let mut mcp = Mcp::launched(&home, "+a", "a").opened();
        let error = mcp.call("crash", json!({}))["error"]["message"].to_string();
        mcp.close();
        assert!(error.contains("refused ***") && !error.contains("hush"), "{error}");
        home.run("log --stderr").succeeds().says(&["refused ***"]).hides("hush");
    }
}

#[test]
fn tools_masks_a_secret_that_a_description_repeats() {
    let home = Home::new();
    // The fixture adds a tool with this file's text as its name, and in its description.
    let file = home.write("token", "hush-1234");
    let entry = home.server("a", &["--extra", file.to_str().unwrap()]);
    home.servers(json!({ "a": with(entry, json!({ "env": { "TOKEN": "${file:~/token}" } })) }));
    for line in ["tools a", "tools a --json"] {
        home.run(line).succeeds().says(&["The *** tool."]).hides("hush");
    }
}

/// What `test` shows of a server that prints with this script and exits.
fn last_words(home: &Home, script: &str, more: serde_json::Value) -> Ran {
    let script = home.write("server", format!("exec >&2; {script}; exit 1"));
    home.servers(
        json!({ "a": with(json!({ "command": "sh", "args": [script, "--pin", "4711", "plain"] }), more) }),
    );
    home.run("test a").fails(1, &[])
}

#[test]
fn a_servers_words_lose_its_secrets_and_keep_its_ordinary_values() {
    let mut home = Home::new();
    home.write("word", "filed");
    home.write("a.env", "LEVEL=verbose\nDBPASS=dotted\n");
    home.set("MY_TOKEN", "exported");
    let env = json!({
        "DIR": "/srv/notes", "MODE": "production", "TOKEN": "swordfish", "DB": "postgres://me:pw@db.corp/notes",
        "A": "${file:~/word}", "B": "${cmd:echo commanded}", "C": "${MY_TOKEN}", "D": "a1b2c3",
    });
    let script =
        r#"echo "cannot open $DIR in $MODE with $TOKEN"; echo "$DB $LEVEL $3: $A $B $C $D $DBPASS $2""#;
    last_words(&home, script, json!({ "env": env, "envFile": "a.env" })).says(&[
        "cannot open /srv/notes in production with ***",
        "postgres://***@db.corp/notes verbose plain: *** *** *** *** *** ***",
    ]);
}

#[test]
fn a_secret_that_stderr_wraps_is_masked_on_every_line() {
    let more = json!({ "env": { "TOKEN": "QQ1-QQ2!QQ3-QQ4!QQ5-QQ6!QQ7" } });
    for (script, masked) in [
        (r#"echo "bad $TOKEN end" | fold -w 10"#, "*** end"),
        (r#"echo "refused $TOKEN" | fold -w 10 | sed 's/.*/[app] & |/'"#, "[app] refused *** |"),
        (
            r#"echo "bad $TOKEN end" | fold -w 10 | while read -r line; do echo "$line"; sleep 0.02; done"#,
            "*** end",
        ),
    ] {
        last_words(&Home::new(), script, more.clone()).says(&[masked]).hides("QQ");
    }
}

#[test]
fn a_recording_keeps_its_text_and_hides_a_token_in_json_inside_a_text() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &[]) }));
    let mut mcp = Mcp::serve(&home, "--flat --record").opened();
    let numbers: serde_json::Value = (0..122).fold(json!(1), |inner, _| json!([inner]));
    let text = r#"{"access_token": "hush", "price": 1.10}"#;
    assert_eq!(mcp.text("echo", json!({ "text": text, "deep": numbers })), text);
    mcp.close();
    for line in ["log --recorded", "log --recorded --json"] {
        let masked = r#""text":"{\"access_token\": \"***\", \"price\": 1.10}""#;
        home.run(line).succeeds().says(&[masked, &numbers.to_string()]).hides("hush");
    }
}
