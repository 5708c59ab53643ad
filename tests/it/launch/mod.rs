//! The launch itself: arguments, the run file, and becoming the agent.

mod defaults;
mod picker;
mod projects;
mod sessions;
mod teams;
mod trust;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home, MCPSEL, Ran, properties};

#[test]
fn the_agent_gets_a_private_strict_config_with_just_the_selection() {
    let home = Home::usual();
    let call = home.claude("+jira +slack hello");
    let file = call.flag("--mcp-config").unwrap();
    let id = format!("--session-id={}", call.flag("--session-id").unwrap());
    assert_eq!(call.args(), [&id, &format!("--mcp-config={file}"), "--strict-mcp-config", "hello"]);
    assert_eq!(call.servers(), "jira slack");
    assert_eq!(
        call.entry("jira"),
        &json!({ "command": "cat", "args": ["SECRET-ARG"], "env": { "TOKEN": "SECRET-ENV" } })
    );
    assert_eq!((home.mode(&file), home.mode(".cache/mcpsel/run")), (0o600, 0o700));
    assert!(!call.0["env"].to_string().contains("SECRET"));
    let stored: String = home.own_files().iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert!(!stored.contains("SECRET-HEADER"), "a server that was not selected went to disk");
}

#[test]
fn mcpsel_becomes_the_agent() {
    let mut home = Home::usual();
    home.set("AGENT_EXIT", "7");
    let ran = Ran::of(home.command("sh").args(["-c", "echo $$; exec mcpsel run claude +jira -p"]), "hi\n");
    let call = home.call();
    assert_eq!(ran.stdout, format!("{}\nagent ran\n", call.0["pid"]));
    assert_eq!((ran.code, ran.stderr.as_str(), &call.0["stdin"]), (Some(7), "", &json!("hi\n")));
}

#[test]
fn other_words_arrive_unchanged() {
    let home = Home::usual();
    for rest in [
        "'fix it'",
        "-p '+1 this PR'",
        "-- +b",
        "''",
        "--mcp-config mine.json",
        "--model doctor",
        "-p doctor",
        "--help",
    ] {
        assert_eq!(home.claude(&format!("+jira {rest}")).user_args(), shlex::split(rest).unwrap());
    }
    assert_eq!(home.claude("-p x '+jira +slack' y").user_args(), ["-p", "x", "y"]);
}

proptest! {
    #![proptest_config(properties(40))]

    #[test]
    fn any_bytes_that_are_not_selectors_arrive_unchanged(
        before in prop::collection::vec(prop_oneof![
            prop::collection::vec(1..=255_u8, 0..12).prop_filter("a selector", |word| !word.starts_with(b"+")),
            "\\+[a-z]{0,3} [a-z$'\"*]{1,5}|-[abef]{1,2}=?\\+?".prop_map(String::into_bytes),
        ], 0..6),
        after in prop::collection::vec("\\+{0,2}[a-z-]{0,4}".prop_map(String::into_bytes), 0..3),
        position in any::<prop::sample::Index>(),
    ) {
        let home = Home::usual();
        let words = [vec![b"-p".to_vec()], before.clone(), vec![b"--".to_vec()], after].concat();
        let words: Vec<_> = words.into_iter().map(OsString::from_vec).collect();
        let mut typed = words.clone();
        typed.insert(position.index(before.len() + 2), "+jira".into());
        home.run_with([vec!["run".into(), "claude".into()], typed].concat(), "").succeeds();
        let arrived = home.call().raw_args();
        prop_assert_eq!(&arrived[3..], words);
    }
}

#[test]
fn a_plain_launch_reads_no_config_and_changes_nothing() {
    let home = Home::new();
    home.write(".mcp-master.json", "{ broken");
    assert_eq!(home.claude("-p hi").args(), ["-p", "hi"]);
    assert_eq!(home.own_files().len(), 0);
}

#[test]
fn subcommands_pass_through_even_with_a_default() {
    let home = Home::usual();
    home.run("use +jira").succeeds();
    for line in ["doctor", "logs ID", "--model x mcp list", "-- doctor", "mcp add x -- cmd +y"] {
        assert_eq!(home.claude(line).args(), shlex::split(line).unwrap());
    }
    assert_eq!(home.claude("--verbose logs ID").servers(), "jira");
    home.refuses("+jira mcp list", &["a selection does not apply to this subcommand", "claude mcp"]);
}

#[test]
fn the_short_form_takes_the_default_agent() {
    let home = Home::usual();
    home.run("+slack -p x").succeeds();
    assert_eq!(home.call().servers(), "slack");
    let agents = json!({ "show": { "command": "cat", "args": ["{config}"] } });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "a": { "command": "absent" } }, "defaultAgent": "show", "agents": agents }),
    );
    assert_eq!(
        home.run("+a").succeeds().json(),
        json!({ "mcpServers": { "a": { "command": "absent", "args": [] } } })
    );
    assert_eq!(home.run("run show").succeeds().json(), json!({ "mcpServers": {} }));
}

#[test]
fn a_profile_is_like_its_agent_with_its_own_environment() {
    let home = Home::new();
    let work = json!({ "like": "claude", "args": ["--verbose"], "env": { "CLAUDE_CONFIG_DIR": "~/.work" } });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "a": { "command": "cat" } }, "agents": { "work": work } }),
    );
    home.run("run work +a -c").succeeds();
    let call = home.call();
    assert_eq!((call.args()[0].as_str(), call.user_args()), ("--verbose", vec!["-c".to_owned()]));
    assert_eq!(call.0["env"]["CLAUDE_CONFIG_DIR"], json!(home.path(".work")));
    home.write(
        ".work/.claude.json",
        json!({ "projects": { home.cwd.to_str().unwrap(): { "disabledMcpServers": ["a"] } } }),
    );
    home.run("run work +a").fails(2, &["switched off"]);
    home.run("run wrok +a").fails(2, &["`work`"]);
}

#[test]
fn a_missing_agent_exits_127_and_a_link_to_mcpsel_is_not_the_agent() {
    let mut home = Home::usual();
    home.link("first/claude", MCPSEL);
    home.set("PATH", format!("{}:{}", home.path("first").display(), home.env["PATH"]));
    assert_eq!(home.claude("+jira").servers(), "jira");
    home.run("run /nowhere/claude +jira").fails(127, &["cannot find"]);
}

#[test]
fn entries_are_written_so_that_claude_does_not_skip_them() {
    let home = Home::with_servers(json!({
        "_comment": "not a server",
        "bare": { "url": "https://a.invalid/mcp", "command": null, "oauth": { "scopes": ["r", "w"], "xaa": true } },
        "events": { "url": "https://a.invalid/sse" },
        "cline": { "type": "streamableHttp", "url": "https://a.invalid", "timeout": "30000", "autoApprove": ["x"] },
        "local": { "type": "local", "command": "cat", "env": { "PORT": 8080, "DEBUG": true, "V": 1.5 }, "novel": { "kept": [1] } },
    }));
    let call = home.claude("++all");
    assert_eq!(
        call.0["config"]["mcpServers"],
        json!({
            "bare": { "type": "http", "url": "https://a.invalid/mcp", "oauth": { "scopes": "r w", "xaa": true } },
            "events": { "type": "sse", "url": "https://a.invalid/sse" },
            "cline": { "type": "http", "url": "https://a.invalid", "timeout": 30000 },
            "local": { "command": "cat", "args": [], "env": { "PORT": "8080", "DEBUG": "true", "V": "1.5" }, "novel": { "kept": [1] } },
        })
    );
}

#[test]
fn what_claude_would_drop_is_renamed_or_refused() {
    let cat = json!({ "command": "cat" });
    let home = Home::with_servers(
        json!({ "a.b": cat, "a_b": cat, "workspace": cat, "x": { "command": "cat", "alwaysLoad": "yes" } }),
    );
    home.refuses("+a.b +a_b", &["`a.b`", "`a_b`"]);
    home.refuses("+x", &["alwaysLoad"]);
    home.run("run claude +workspace").succeeds().says(&["workspace-mcpsel"]);
    assert_eq!(home.call().servers(), "workspace-mcpsel");
}

#[test]
fn a_command_is_never_split_and_must_exist() {
    let home = Home::new();
    home.link("my tools/srv", &*FIXTURE);
    let spaced = home.path("my tools/srv");
    home.servers(json!({ "a": { "command": spaced }, "b": { "command": "cat -y SECRET" }, "c": { "command": "absent" }, "d": { "command": "~/my tools/srv" } }));
    assert_eq!(home.claude("+a").entry("a")["command"], json!(spaced));
    assert_eq!(home.claude("+d").entry("d")["command"], json!(spaced));
    home.refuses("+b", &[r#""command": "cat""#, "args"]).hides("SECRET");
    home.refuses("+c", &["`absent` is not on PATH"]);
}

#[test]
fn a_server_that_claude_has_switched_off_needs_a_yes() {
    let mut home = Home::usual();
    let off = |name| json!({ "disabledMcpServers": [name] });
    home.write(
        ".claude.json",
        json!({ "projects": { home.cwd.to_str().unwrap(): off("jira"), "/other": off("slack") } }),
    );
    home.enter("project/deep");
    home.refuses("+jira", &["switched off", "/mcp enable jira"]);
    assert_eq!(home.claude("+slack").servers(), "slack");
    for (key, code, runs) in [("n", 130, 0), ("\x03", 130, 0), ("y", 0, 1)] {
        let mut terminal = Terminal::sh(&home, "exec mcpsel run claude +jira", 80);
        assert_eq!(terminal.shows("Start anyway?").is_silent().press(key).exit_code(), Some(code));
        assert_eq!(home.calls().len(), runs);
    }
}

#[test]
fn a_switched_off_server_is_found_wherever_the_project_stands_in_the_file() {
    for folder in ["project", "projé"] {
        let mut home = Home::usual();
        home.enter(folder);
        let key = json!(home.cwd).to_string().replace('é', "\\u00e9");
        for padding in (16_280..16_400).step_by(20) {
            let before = format!(r#""paths": [{key}], "pad": "{}""#, "x".repeat(padding - key.len()));
            home.write(
                ".claude.json",
                format!(r#"{{{before}, "projects": {{{key} : {{"disabledMcpServers": ["jira"]}}}}}}"#),
            );
            home.refuses("+jira", &["switched off"]);
        }
    }
}

#[test]
fn a_policy_holds_behind_the_shim() {
    let shimmed = |arg| json!({ "command": "cat", "args": [arg], "cwd": "/" });
    let home = Home::with_servers(
        json!({ "a": shimmed("a"), "b": shimmed("b"), "web": { "url": "https://X.invalid/mcp" } }),
    );
    home.write(".claude/settings.json", json!({ "deniedMcpServers": [{ "serverCommand": ["cat", "a"] }, { "serverUrl": "https://x.invalid" }] }));
    home.refuses("+a", &["policy"]);
    home.refuses("+web", &["policy"]);
    assert_eq!(home.claude("+b").servers(), "b");
    home.write(".claude/settings.json", json!({ "allowedMcpServers": [{ "serverCommand": ["cat", "b"] }] }));
    home.refuses("+b", &["does not allow mcpsel's command"]);
}

#[test]
fn taking_out_one_of_the_agents_own_merges_the_users_settings() {
    let home = Home::usual();
    home.write(
        "conf/s.json",
        json!({ "model": "m", "permissions": { "deny": ["Read(/private)", "Bash(rm *)"] } }),
    );
    let call = home.claude("+-slack --settings ../conf/s.json -p hi");
    assert_eq!(call.args()[2..], ["-p", "hi"]);
    let settings: Value = serde_json::from_str(&home.read(&call.flag("--settings").unwrap())).unwrap();
    let rule = format!("Read(/{}/../conf/private)", home.cwd.display());
    assert_eq!(
        settings,
        json!({ "model": "m", "permissions": { "deny": [rule, "Bash(rm *)"] }, "deniedMcpServers": [{ "serverName": "slack" }] })
    );
}

#[test]
fn five_hundred_servers_launch_and_twenty_launches_do_not_mix() {
    let home = Home::with_servers(
        (0..500).map(|n| (format!("s{n}"), json!({ "command": "cat", "args": [n] }))).collect(),
    );
    assert_eq!(home.claude("++all").servers().split(' ').count(), 500);
    std::thread::scope(|scope| {
        for n in 0..20 {
            let home = &home;
            scope.spawn(move || home.run(&format!("run claude +s{} +s499 s{}", n % 10, n % 10)).succeeds());
        }
    });
    let calls = home.calls();
    assert_eq!(calls.len(), 20);
    calls.iter().for_each(|call| assert_eq!(call.servers(), format!("{} s499", call.user_args()[0])));
}

#[test]
fn run_files_are_repaired_kept_while_used_and_swept_after_two_weeks() {
    let home = Home::usual();
    let file_of = |line| home.claude(line).flag("--mcp-config").unwrap();
    let [unused, recent, reused] = ["+jira", "+slack", "+miro"].map(file_of);
    for (file, days) in [(&unused, 15), (&recent, 13), (&reused, 15)] {
        std::fs::File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(days * 86400))
            .unwrap();
    }
    assert_eq!(file_of("+miro"), reused);
    assert_eq!([&unused, &recent, &reused].map(|file| home.path(file).exists()), [false, true, true]);
    home.write(&reused, "");
    assert_eq!(home.claude("+miro").servers(), "miro");
}

#[test]
fn a_dry_run_shows_the_plan_but_no_value_and_does_nothing() {
    let home = Home::usual();
    let says = ["--strict-mcp-config -p 'a b'", "jira", "https://miro.invalid", "TOKEN", "old: disabled"];
    home.run("run claude +work ++dry -p 'a b'").succeeds().says(&says).hides("SECRET");
    home.run("run claude ++dry").succeeds().says(&["since nothing is selected"]);
    assert_eq!((home.calls().len(), home.own_files().len()), (0, 0));
}
