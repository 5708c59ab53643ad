//! `${cmd:}` is tried before the agent starts, and every broken server is reported at once.

use serde_json::{Value, json};

use crate::harness::terminal::Terminal;
use crate::harness::{Home, eventually};

fn running(command: &str) -> Value {
    json!({ "command": "cat", "env": { "T": format!("${{cmd:{command}}}") } })
}

#[test]
fn a_failing_command_stops_the_launch_on_every_route() {
    let value = "${cmd:echo SECRET; echo the vault is locked: SECRET >&2; echo sign in >&2; exit 3}";
    let tools = json!({ "t": { "command": "true" } });
    for entry in [
        json!({ "command": "cat", "env": { "T": value } }),
        json!({ "command": "cat", "args": [value], "excludeTools": ["x"] }),
        json!({ "command": "cat", "env": { "T": format!("${{UNSET:-{value}}}") } }),
        json!({ "url": "https://a.invalid", "headers": { "A": value } }),
        json!({ "url": format!("https://a.invalid/{value}") }),
        json!({ "type": "cli", "tools": tools, "env": { "T": value } }),
    ] {
        let cause = "its command failed (exit status: 3): the vault is locked: *** sign in";
        Home::with_servers(json!({ "a": entry })).refuses("+a", &["server `a`", cause]).hides("SECRET");
    }
}

#[test]
fn output_that_cannot_be_used_stops_the_launch() {
    for (entry, cause) in [
        (running("true"), "its command's output is empty"),
        (running("yes"), "its command's output is over the limit of 1 MiB"),
        (json!({ "url": "https://a.invalid", "headers": { "A": "${cmd:seq 2}" } }), "has a line break"),
    ] {
        Home::with_servers(json!({ "a": entry })).refuses("+a", &[cause]);
    }
}

#[test]
fn a_command_runs_once_for_the_check_and_once_for_the_start() {
    let value = "${cmd:echo >>~/runs; echo SEC''RET}";
    let home =
        Home::with_servers(json!({ "a": { "command": "true", "args": [value], "env": { "A": value } } }));
    let call = home.claude("+a");
    assert_eq!(home.read("runs"), "\n");
    assert!(!call.0.to_string().contains("SECRET"));
    home.start(call.entry("a")).succeeds();
    assert_eq!(home.read("runs"), "\n\n");
}

#[test]
fn nothing_runs_for_a_server_that_is_not_about_to_start() {
    let home = Home::with_servers(json!({ "a": running("touch ~/ran"), "b": { "command": "cat" } }));
    home.claude("+b");
    home.claude("+b ++more");
    home.run("run claude +a ++dry").succeeds();
    assert!(!home.path("ran").exists());
}

#[test]
fn commands_run_side_by_side() {
    // Neither can finish until the other has started.
    let home = Home::with_servers(json!({
        "a": running("touch ~/a; until [ -e ~/b ]; do sleep 0.01; done; echo a"),
        "b": running("touch ~/b; until [ -e ~/a ]; do sleep 0.01; done; echo b"),
    }));
    assert_eq!(home.claude("+a +b").servers(), "a b");
}

#[test]
fn a_daemon_that_keeps_stderr_is_neither_waited_for_nor_killed() {
    let home = Home::with_servers(json!({ "a": running("sleep 100 >/dev/null & echo $! >~/pid; echo t") }));
    home.claude("+a");
    assert!(home.command("kill").arg(home.read("pid").trim()).status().unwrap().success());
}

#[test]
fn a_pipeline_that_takes_too_long_leaves_no_process_and_a_clean_terminal() {
    let mut entry = running("stty -echo </dev/tty; sh -c 'echo $$ >~/pid; exec sleep 100' | cat");
    entry["startTimeout"] = 2000.into();
    let home = Home::with_servers(json!({ "a": entry }));
    // The shell stays, since the terminal's hangup would end the pipeline too.
    let mut terminal = Terminal::sh(&home, "mcpsel run claude +a; echo status $?; read _", 200);
    terminal.shows("did not finish within 2s").shows("status 2").is_left_clean();
    eventually(|| {
        let state = home.command("ps").args(["-o", "stat=", "-p", home.read("pid").trim()]).output().unwrap();
        let state = String::from_utf8(state.stdout).unwrap();
        if state.is_empty() || state.contains('Z') { Ok(()) } else { Err(state) }
    });
}

#[test]
fn a_command_can_ask_on_the_terminal() {
    let asks = r#"printf 'Password: ' >&2; read p </dev/tty; [ "$p" = sesame ] && echo token"#;
    let home = Home::with_servers(json!({ "a": running(asks) }));
    let mut terminal = Terminal::sh(&home, "mcpsel run claude +a", 100);
    assert_eq!(terminal.line_is("Password:").press("sesame\r").exit_code(), Some(0));
    assert_eq!(home.call().servers(), "a");
}

#[test]
fn all_broken_servers_are_reported_at_once_with_the_words_that_skip_them() {
    let home = Home::with_servers(json!({
        "good": { "command": "cat" },
        "typo": { "command": 1 },
        "not here": { "command": "no-such-program" },
        "unset": { "command": "cat", "args": ["${UNSET}"] },
        "locked": running("echo locked out >&2; false"),
    }));
    let skips = "+-typo +-not-here +-unset +-locked";
    let causes = ["server `typo`", "is not on PATH", "UNSET is not set", "locked out"];
    home.refuses("++all", &causes)
        .says(&["4 of the selected servers cannot start", &format!("add: {skips}\n")]);
    assert_eq!(home.claude(&format!("++all {skips}")).servers(), "good");
}

#[test]
fn servers_that_the_agent_would_refuse_are_in_the_same_report() {
    let home = Home::with_servers(json!({
        "good": { "command": "cat" },
        "denied": { "command": "cat" },
        "leaky": { "url": "https://a.invalid/${NPM_TOKEN:-x}" },
        "missing": { "command": "no-such-program" },
    }));
    home.write(".claude/settings.json", json!({ "deniedMcpServers": [{ "serverName": "denied" }] }));
    home.refuses("++all", &["policy does not allow", "NPM_TOKEN", "add: +-missing +-denied +-leaky\n"]);
}

fn with_helper(helper: &str) -> Value {
    json!({ "url": "https://a.invalid", "headersHelper": helper })
}

#[test]
fn a_failing_headers_helper_stops_the_launch() {
    for (helper, cause) in [
        ("false", "`headersHelper`: its command failed (exit status: 1)"),
        ("echo please sign in >&2; exit 3", "(exit status: 3): please sign in"),
        ("echo Bearer SEC''RET", "did not print a JSON map of strings"),
    ] {
        let home = Home::with_servers(json!({ "a": with_helper(helper), "b": { "command": "cat" } }));
        home.refuses("+a +b", &["server `a`", cause, "add: +-a"]).hides("SECRET");
        assert_eq!(home.claude("+b ++more").servers(), "b a mcpsel");
    }
}

#[test]
fn a_headers_helper_is_tried_once_and_only_for_a_launch_that_may_go_ahead() {
    let helper = r#"echo $CLAUDE_CODE_MCP_SERVER_NAME >>~/runs; echo '{"A": "b"}'"#;
    let home = Home::with_servers(json!({ "a": with_helper(helper), "denied": with_helper(helper) }));
    home.write(".claude/settings.json", json!({ "deniedMcpServers": [{ "serverName": "denied" }] }));
    home.refuses("+denied", &["policy"]);
    home.run("run claude +a ++dry").succeeds();
    assert_eq!(home.claude("+a").entry("a")["headersHelper"], helper);
    assert_eq!(home.read("runs"), "a\n");
}

#[test]
fn a_headers_helper_that_may_need_the_projects_variables_is_left_to_the_agent() {
    let home = Home::with_servers(json!({ "a": with_helper("test -n \"$AWS_PROFILE\" && echo {}") }));
    home.write("project/.claude/settings.json", json!({ "env": { "AWS_PROFILE": "team" } }));
    home.run("run claude +a").succeeds().says(&["failed", "with this project's variables"]);
}
