//! `"type": "cli"` entries.

use serde_json::{Value, json};

use crate::harness::mcp::{Mcp, ends, text_of};
use crate::harness::{Home, eventually};

fn home_with(tools: Value) -> Home {
    Home::with_servers(
        json!({ "sh": Value::from_iter([("type", "cli".into()), ("env", json!({ "K": "v" })), ("tools", tools)]) }),
    )
}

#[test]
fn a_value_fills_its_place_once_and_is_never_code_or_an_option() {
    let (text, needed) = (json!({ "type": "string" }), json!({ "type": "string", "required": true }));
    let home = home_with(json!({
        "echo": { "command": "echo {a} {b} 'x{a}y' stash@{0}", "parameters": { "a": needed, "b": text } },
        "sort": { "command": "sort {a}{b}", "parameters": { "a": needed, "b": { "default": "" } } },
        "dashed": { "command": "sort -{a}", "parameters": { "a": needed } },
        "after": { "command": "printf -- %s {a}", "parameters": { "a": needed } },
    }));
    let mut mcp = Mcp::launched(&home, "+sh", "sh").opened();
    assert_eq!(mcp.text("echo", json!({ "a": "{b}", "b": "; touch m" })), "{b} ; touch m x{b}y stash@{0}\n");
    assert_eq!(mcp.text("echo", json!({ "a": "$(touch m)" })), "$(touch m) x$(touch m)y stash@{0}\n");
    for arguments in [json!({ "a": "--output=m" }), json!({ "a": "", "b": "-om" })] {
        assert!(mcp.text("sort", arguments).contains("option"));
    }
    assert!(mcp.text("dashed", json!({ "a": "-output=m" })).contains("option"));
    assert_eq!(mcp.text("after", json!({ "a": "-n" })), "-n");
    assert!(!home.path("project/m").exists());
}

#[test]
fn parameters_are_checked() {
    let parameters = json!({ "count": { "type": "integer", "required": true }, "mode": { "enum": ["a", "b"], "default": "a" } });
    let home = home_with(
        json!({ "t": { "command": "echo {count} {mode}", "description": "Says", "parameters": parameters } }),
    );
    let mut mcp = Mcp::serve(&home, "--flat").opened();
    assert_eq!(
        mcp.request("tools/list", json!({}))["result"]["tools"][0]["inputSchema"]["required"],
        json!(["count"])
    );
    assert_eq!(mcp.text("t", json!({ "count": 3 })), "3 a\n");
    for (arguments, fault) in [
        (json!({}), "required"),
        (json!({ "count": "3" }), "integer"),
        (json!({ "count": 1, "mode": "c" }), "one of"),
        (json!({ "cuont": 1 }), "`count`"),
    ] {
        let answer = mcp.call("t", arguments);
        assert!(answer["result"]["isError"] == true && text_of(&answer).contains(fault), "{answer}");
    }
}

#[test]
fn failure_output_and_time_are_bounded() {
    let home = home_with(json!({
        "fails": { "command": "sh -c 'echo $K >&2; exit 3'" },
        "floods": { "command": "seq 200000" },
        "hangs": { "command": "sh -c 'sleep 60 & echo $!; wait'", "timeout": 2000 },
        "leaves": { "command": "perl -MPOSIX -e 'setsid; $pid = fork or exec qw(sleep 50); print $pid'" },
        "all": { "command": "sh -c 'echo $#' sh --since={a} {b}", "parameters": { "a": {}, "b": {} } },
        "positional": { "command": "sh -c 'echo 1=$1 2=$2' sh {a} {b}", "parameters": { "a": {}, "b": {} } },
        "waits": { "command": "sh -c 'echo $$ >~/pid; exec sleep 60'" },
    }));
    home.run("call sh fails").fails(1, &["v\n", "exit status: 3"]);
    assert!(home.run("call sh floods").succeeds().says(&["bytes were cut"]).stdout.len() < 300_000);
    ends(home.run("call sh hangs").fails(1, &["stopped after 2000 ms"]).stdout.lines().next().unwrap());
    let left = home.run("call sh leaves").succeeds().stdout;
    assert!(home.command("kill").arg(left.trim()).status().unwrap().success());
    assert_eq!(home.run(r#"call sh positional '{"b": "B"}'"#).stdout, "1= 2=B\n");
    assert_eq!(home.run(r#"call sh all '{"b": "B"}'"#).stdout, "1\n");
    let mut mcp = Mcp::launched(&home, "+sh", "sh").opened();
    let id = mcp.begin_call("waits", json!({}));
    let pid = eventually(|| {
        std::fs::read_to_string(home.path("pid"))
            .ok()
            .filter(|pid| pid.ends_with('\n'))
            .ok_or_else(String::new)
    });
    mcp.notify("notifications/cancelled", &json!({ "requestId": id }));
    ends(pid.trim());
}

#[test]
fn a_template_that_would_be_unsafe_or_wrong_is_refused() {
    for (command, cause) in [
        ("sh -c 'cat {a}'", "run as code"),
        ("flock f -c 'cat {a}'", "run as code"),
        ("ssh host.invalid cat {a}", "run as code"),
        ("any-program 'cat {a}'", "run as code"),
        ("{a} x", "choose the program"),
        ("cat {a} | wc", "no shell"),
        ("cat {a} {b}", "{b}"),
        ("cat", "no {a}"),
    ] {
        home_with(json!({ "t": { "command": command, "parameters": { "a": {} } } })).refuses("+sh", &[cause]);
    }
}

#[test]
fn a_number_or_a_fixed_choice_may_stand_in_a_script() {
    let parameters = json!({ "n": { "type": "integer" }, "sign": { "enum": ["+", "*"] } });
    let home = home_with(
        json!({ "t": { "command": "awk 'BEGIN { print 3 {sign} {n} }'", "parameters": parameters } }),
    );
    assert_eq!(home.run(r#"call sh t '{"n": 4, "sign": "*"}'"#).succeeds().stdout, "12\n");
}

/// The programs need not be installed, since listing only reads the entry.
fn fault_of(command: &str) -> Value {
    let mut parameters = json!({ "a": { "required": true } });
    if command.contains("{maybe}") {
        parameters["maybe"] = json!({});
    }
    home_with(json!({ "t": { "command": command, "parameters": parameters } })).listed("")[0]["error"].take()
}

#[test]
fn a_value_never_chooses_the_program_behind_a_launcher() {
    for command in [
        "timeout 5 {a}",
        "timeout --signal KILL -k 1 5 {a}",
        "xargs {a}",
        "xargs -0 -n 1 {a}",
        "/usr/bin/env A=1 nice -n 5 nohup bin/{a}",
        "env LD_PRELOAD={a} ls",
        "env {a} ls",
        "sudo -u me -- {a}",
        "flock {maybe} cat {a}",
        "find . -name x -execdir {a} +",
        "npx -y {a}",
        "uvx --with={a} ruff",
        "uv run {a}",
        "docker exec -it box {a}",
        "kubectl exec pod -- {a}",
        "sh {a}",
        "timeout 5 python3 -m {a}",
        "node scripts/{a}.js",
        r#"sh -c 'cd /; exec "$@"' sh {a}"#,
        r#"sh -c 'eval "ls $1"' sh {a}"#,
    ] {
        let fault = fault_of(command);
        assert!(fault.to_string().contains("choose the program"), "{command}: {fault}");
    }
}

#[test]
fn a_value_is_never_a_flags_command_or_a_script_that_looks_like_a_path() {
    for command in [
        "git -C . -c {a} log",
        "rg --pre {a} x",
        "tar --use-compress-program={a} -xf f",
        "any-program '/bin/cat {a}'",
        "any-program 'bin/{a} now'",
        "ssh host.invalid 'My Notes/{a}.md'",
    ] {
        let fault = fault_of(command);
        assert!(fault.to_string().contains("run as code"), "{command}: {fault}");
    }
}

#[test]
fn a_value_may_follow_the_program_behind_a_launcher() {
    for command in [
        "timeout 5 cat {a}",
        "timeout --foreground {a} cat f",
        "timeout 5 grep 'to {a}' f",
        "xargs -0 -n1 grep {a}",
        "env NAME={a} printenv NAME",
        "sudo -n systemctl status {a}",
        "find . -name {a} -exec cat {} +",
        "npx -y prettier {a}",
        "npm run {a}",
        "docker logs {a}",
        "docker exec -it box cat {a}",
        "git commit -c {a}",
        "git log time {a}",
        "python3 -u -m json.tool {a}",
        "node --no-warnings tool.js {a}",
        "python3 -c 'n=1; print(n)' {a}",
        r#"sh -c 'timeout 5 grep -- "$1" log | head' sh {a}"#,
    ] {
        assert_eq!(fault_of(command), Value::Null, "{command}");
    }
}

#[test]
fn a_path_may_have_a_space() {
    let tool = |command| json!({ "command": command, "parameters": { "a": {} } });
    let home = home_with(
        json!({ "cat": tool(r#"cat "My Notes/{a}.md""#), "other": tool(r#"sort "My Notes/{a}.md""#) }),
    );
    home.write("project/My Notes/Q&A (old).md", "one\n");
    home.write("project/My Notes/to do.md", "two\n");
    let mut mcp = Mcp::launched(&home, "+sh", "sh").opened();
    assert_eq!(mcp.text("cat", json!({ "a": "Q&A (old)" })), "one\n");
    assert_eq!(mcp.text("other", json!({ "a": "to do" })), "two\n");
    // For all that mcpsel knows, this program hands its argument to a shell.
    for value in ["x; touch m", "$(touch m)", "x\ntouch m", "x -o m"] {
        assert!(mcp.text("other", json!({ "a": value })).starts_with("`a` may have only letters"), "{value}");
    }
}
