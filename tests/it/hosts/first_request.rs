//! The request that an SDK sends to Claude as the first line of stdin, with a stub for the agent.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::mcp::ends;
use crate::harness::{Home, MCPSEL, Ran, eventually, with};

const SDK: &str = "--input-format stream-json --await-initialize";
const REST: &str = "{\"type\":\"user\"}\nand no newline";

fn request(fields: Value) -> String {
    let request = with(json!({ "subtype": "initialize" }), fields);
    format!("{}\n", json!({ "request_id": "1", "type": "control_request", "request": request }))
}

fn launch(home: &Home, words: &str, stdin: &str) -> Ran {
    home.run_with(format!("run claude {words} {SDK}").split(' '), stdin)
}

/// The same, with a socket for stdin, as Node has it.
fn launch_on_socket(home: &Home, words: &str, stdin: &str) {
    let (mut hosts, agents) = UnixStream::pair().unwrap();
    let line = format!("run claude {words} {SDK}");
    let mut child = home
        .command(MCPSEL)
        .args(line.split(' '))
        .stdin(OwnedFd::from(agents))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    hosts.write_all(stdin.as_bytes()).unwrap();
    drop(hosts);
    assert!(child.wait().unwrap().success());
}

#[test]
fn stdin_arrives_byte_for_byte_where_nothing_has_to_go_into_the_request() {
    let home = Home::usual();
    let long = request(json!({ "systemPrompt": "é".repeat(200_000) })) + REST;
    for stdin in [&(request(json!({})) + REST), &long, "not JSON\nmore", "{}", ""] {
        launch(&home, "+jira", stdin).succeeds();
        assert!(home.call().0["stdin"] == stdin, "on a pipe: {stdin:.40}");
        launch_on_socket(&home, "+jira", stdin);
        assert!(home.call().0["stdin"] == stdin, "on a socket: {stdin:.40}");
    }
}

#[test]
fn our_rules_join_the_hosts_in_the_request_and_its_credentials_stay_off_the_disk() {
    let home = Home::usual();
    home.write(".claude.json", json!({ "mcpServers": { "own": { "command": "cat" } } }));
    home.servers(json!({ "jira": { "command": "cat", "excludeTools": ["delete"] } }));
    let fields = |servers: Value, tools: Value| {
        let settings = json!({ "env": { "KEY": "HOSTS-SECRET" }, "deniedMcpServers": servers });
        // Half of a surrogate pair is what JavaScript makes of a prompt that was cut.
        request(json!({ "prompt": "HALF", "settings": settings, "disallowedTools": tools }))
            .replace("HALF", r"\ud83d")
            + REST
    };
    let sent = fields(json!([{ "serverName": "x" }]), json!(["Bash"]));
    let merged =
        fields(json!([{ "serverName": "x" }, { "serverName": "own" }]), json!(["Bash", "mcp__jira__delete"]));
    let words = "++own +-own +jira --initialize-fields=settings,disallowedTools";
    launch(&home, words, &sent).succeeds();
    launch_on_socket(&home, words, &sent);
    let calls = home.calls();
    assert_eq!(calls.len(), 2);
    for call in calls {
        assert_eq!(call.0["stdin"], merged);
        assert_eq!((call.flag("--settings"), call.flag("--disallowedTools")), (None, None));
    }
    for file in home.own_files() {
        assert!(!std::fs::read_to_string(&file).unwrap().contains("HOSTS-SECRET"), "{}", file.display());
    }
}

#[test]
fn the_hosts_policy_holds_for_a_server_whose_command_claude_would_not_see() {
    let home = Home::with_servers(json!({ "a": { "command": "cat", "lazy": true } }));
    let denying =
        json!({ "env": { "KEY": "HOSTS-SECRET" }, "deniedMcpServers": [{ "serverCommand": ["cat"] }] });
    for (flag, fields) in [
        ("--initialize-fields=settings".to_owned(), json!({ "settings": denying })),
        ("--managed-settings-in-initialize".to_owned(), json!({ "managedSettings": denying })),
        (format!("--managed-settings={denying}"), json!({})),
    ] {
        launch(&home, &format!("+a {flag}"), &request(fields)).fails(2, &["policy"]).hides("HOSTS-SECRET");
        assert_eq!(home.calls().len(), 0, "{flag}");
    }
}

#[test]
fn a_selection_does_not_switch_on_what_the_host_has_switched_off() {
    let home = Home::usual();
    home.install_skill("claude", "pdf");
    let sent = request(json!({ "settings": { "skillOverrides": { "pdf": "off" } } }));
    launch(&home, "+skill/pdf --initialize-fields=settings", &sent).fails(2, &["this command, exclude it"]);
    home.run("use +skill/pdf").succeeds();
    launch(&home, "--initialize-fields=settings", &sent).succeeds().says(&["`skill/pdf` is left out"]);
    assert_eq!(home.call().0["stdin"], sent);
}

#[test]
fn the_hosts_server_keeps_its_name_and_the_clash_is_reported() {
    let home = Home::usual();
    let servers = json!({ "mcpServers": { "jira": { "command": "true" } } });
    home.write("project/hosts.json", &servers);
    for (words, fields) in [
        ("+jira +slack", servers.clone()),
        ("+jira +slack", json!({ "sdkMcpServers": ["jira"] })),
        ("+jira +slack --mcp-config hosts.json", json!({})),
    ] {
        assert_eq!(
            launch(&home, words, &request(fields)).succeeds().stderr,
            "mcpsel: the selected `jira` is left out: whoever started Claude has given it another server of that name\n"
        );
        assert_eq!(home.call().servers(), "slack");
    }
}

#[test]
fn what_passes_stdin_on_ends_with_the_agent_while_the_host_keeps_stdin_open() {
    let home = Home::usual();
    // The agent's only child is that process.
    home.write(
        "agent.sh",
        "read -r line; ps -A -o ppid= -o pid= -o args= | grep \"^ *$$ .*carry-stdi[n]\" > ~/child",
    );
    home.write(
        ".mcp-master.json",
        json!({
            "mcpServers": { "a": { "command": "cat" } },
            "agents": { "mine": { "like": "claude", "command": "sh", "args": [home.path("agent.sh")] } },
        }),
    );
    let line = format!("run mine +a {SDK}");
    let mut agent = home.command(MCPSEL).args(line.split(' ')).stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = agent.stdin.take().unwrap();
    stdin.write_all(request(json!({})).as_bytes()).unwrap();
    assert!(eventually(|| agent.try_wait().unwrap().ok_or_else(String::new)).success());
    ends(home.read("child").split_whitespace().nth(1).unwrap());
}
