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
