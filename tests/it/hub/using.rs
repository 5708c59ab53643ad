//! A machine's servers as the hub's clients see them.

use std::io::{Read, Write};
use std::sync::Arc;

use serde_json::json;

use super::rig::{Hub, Running, error_of, join};
use crate::harness::mcp::Mcp;
use crate::harness::{Home, MCPSEL};

#[test]
fn flat_names_drop_what_the_path_already_says() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    for (path, name) in
        [("/mcp", "laptop__git__echo"), ("/mcp/@laptop", "git__echo"), ("/mcp/git@laptop", "echo")]
    {
        for mut mcp in [hub.client(path).opened(), hub.client(path).stateless()] {
            let tool = mcp.request("tools/list", json!({}))["result"]["tools"][0].clone();
            assert_eq!([&tool["name"], &tool["title"]], [name, "echo (git@laptop)"]);
            assert_eq!(tool["_meta"], json!({ "mcpsel/machine": "laptop" }));
            assert_eq!(mcp.text(name, json!({ "text": "hi" })), "hi");
        }
    }
}

#[test]
fn the_suite_has_a_tool_for_each_server_of_the_hub_and_of_its_machines() {
    let home = Home::new();
    home.servers(json!({ "own": home.server("own", &[]) }));
    let hub = Hub::start(Arc::new(home), "0", "0", &[]);
    let laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp").opened();
    assert_eq!(mcp.names("tools"), ["own", "laptop__git", "laptop__db", "find_tools", "servers"]);
    assert_eq!(laptop.home.started(), [""; 0]);
    assert_eq!(mcp.text("laptop__db", json!({ "tool": "echo", "arguments": { "text": "hi" } })), "hi");
    assert_eq!(laptop.home.started(), ["db"]);
}

#[test]
fn a_client_is_told_when_a_machine_joins_and_each_call_goes_to_its_own_machine() {
    let hub = Hub::flat();
    let mut mcp = hub.client("/mcp").opened();
    assert_eq!(mcp.names("tools"), [""; 0]);
    let (laptop, office) = (hub.joined("laptop"), hub.joined("office"));
    mcp.hears("notifications/tools/list_changed");
    assert_eq!(mcp.text("office__git__echo", json!({ "text": "hi" })), "hi");
    assert_eq!([laptop, office].map(|it| it.home.logged("git", "tools/call").len()), [0, 1]);
}

#[test]
fn a_result_keeps_its_bytes_through_the_tunnel() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let raw = format!(
        r#"{{"content":[], "n":123456789012345678901234567890,"f":1.50,"s":"{}"}}"#,
        "é".repeat(1_000_000)
    );
    let mut mcp = hub.client("/mcp/git@laptop").opened();
    let call = mcp.begin_call("echo", json!({ "raw": raw }));
    assert!(mcp.raw_answer(call).contains(&raw));
}

#[test]
fn a_servers_question_reaches_the_client() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/git@laptop").opened();
    let call = mcp.begin_call("ask", json!({ "method": "elicitation/create", "params": {} }));
    let question = mcp.hears("elicitation/create");
    mcp.reply(&question, &json!({ "action": "accept" }));
    assert!(mcp.answer(call).to_string().contains("accept"));
}

#[test]
fn a_machine_is_a_source_for_launches_and_for_tab() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let mut mcp = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    assert_eq!(hub.home.run("complete claude +git@").stdout, "+git@laptop\tVersion control (laptop)\n");
}

#[test]
fn a_call_through_the_hub_is_logged_once_and_can_be_recorded() {
    for (flags, recorded) in [(&["--flat"][..], 0), (&["--flat", "--record"], 2)] {
        let hub = Hub::start(Arc::new(Home::new()), "0", "0", flags);
        let _laptop = hub.joined("laptop");
        let mut launched = Mcp::launched(&hub.home, "+git@laptop", "git").opened();
        launched.text("echo", json!({ "text": "hi" }));
        launched.close();
        hub.client("/mcp/git@laptop").opened().text("pid", json!({}));
        let calls = |words: &str| hub.home.run(words).json()["calls"].as_array().unwrap().clone();
        let logged = crate::harness::eventually(|| {
            Some(calls("log --json"))
                .filter(|all| all.iter().any(|call| call["tool"] == "pid"))
                .ok_or_else(String::new)
        });
        let logged: Vec<_> = logged.iter().map(|call| [&call["server"], &call["tool"]]).collect();
        assert_eq!(logged, [["git", "echo"], ["git@laptop", "pid"]]);
        assert_eq!(calls("log --recorded --json").len(), recorded);
    }
}

#[test]
fn a_machine_changes_the_meaning_of_no_name_that_is_in_use_here() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    hub.home.write(".cursor/mcp.json", json!({ "mcpServers": { "git": { "command": "cat" } } }));
    assert_eq!(hub.home.claude("+git").entry("git")["command"], "cat");
    assert_eq!(hub.home.claude("++all").servers(), "git");
    assert_eq!(hub.home.run("import").succeeds().hides("laptop").stdout.lines().count(), 2);
}

#[test]
fn an_offline_machine_or_a_hub_that_is_not_running_stops_the_launch() {
    let mut hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    laptop.process.kill();
    hub.process.says("`laptop` is offline");
    hub.home.refuses("+git@laptop", &["the machine `laptop` is offline"]);
    laptop.process = join(&laptop.home);
    laptop.process.says("joined the hub");
    hub.process.kill();
    hub.home.refuses("+git@laptop", &["the hub is not running"]);
}

#[test]
fn list_shows_each_invited_machine() {
    let mut hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    hub.invite("office", &hub.tunnel);
    let table = "MACHINE  STATE    SERVERS\nlaptop   online   git, db\noffice   offline\n";
    assert_eq!(hub.home.run("hub list").succeeds().says(&[&hub.tunnel]).stdout, table);
    assert!(hub.machines()[0]["bytesReceived"].as_u64().unwrap() > 0);
    hub.process.kill();
    assert_eq!(hub.home.run("hub list").says(&["not running"]).stdout, table.replace("online ", "offline"));
}

#[test]
fn a_machine_remembers_the_invite_that_worked_and_may_change_its_offer() {
    let hub = Hub::flat();
    let mut laptop = hub.joined("laptop");
    let mut mcp = hub.client("/mcp/@laptop").opened();
    assert!(mcp.names("tools").contains(&"db__echo".to_owned()));
    laptop.process.kill();
    assert_eq!(laptop.home.mode(".local/state/mcpsel/hub/invite.json"), 0o600);
    laptop.process = Running::start(laptop.home.command(MCPSEL).args(["hub", "join", "+git:pid"]));
    laptop.process.says("as `laptop`, with 1 server");
    assert_eq!(mcp.names("tools"), ["git__pid"]);
    assert_eq!(error_of(&mcp.call("db__echo", json!({}))), "Unknown tool: db__echo");
}

#[test]
fn a_second_hub_and_bad_arguments_are_refused_with_the_cause() {
    let hub = Hub::flat();
    hub.home.servers(json!({ "a": { "command": "cat" }, "a@b": { "command": "cat" } }));
    hub.home.write("half", &hub.invite("laptop", &hub.tunnel)[..60]);
    for (line, cause) in [
        ("start --listen 0 --tunnel 0", "a hub is running already"),
        ("invite ../x --at h:1", "cannot be a machine's name"),
        ("invite cursor --at h:1", "already names a source"),
        ("invite x --at 0.0.0.0:1", "by which the machine reaches"),
        ("invite x --at host", "HOST:PORT"),
        ("revoke lapto", "did you mean `laptop`"),
        ("join +a", "this machine has no invite"),
        ("join +a --invite ../half", "not a whole invite"),
        ("join +a@b", "cannot be offered"),
    ] {
        hub.home.run(&format!("hub {line}")).fails(2, &[cause]);
    }
}

#[test]
fn metrics_show_each_machine_and_its_traffic() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    let (mut stream, mut metrics) = (std::net::TcpStream::connect(&hub.listen).unwrap(), String::new());
    let token = hub.home.read(".local/state/mcpsel/token");
    write!(
        stream,
        "GET /metrics HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n",
        token.trim()
    )
    .unwrap();
    stream.read_to_string(&mut metrics).unwrap();
    assert!(metrics.contains("mcpsel_machine_online{machine=\"laptop\"} 1\n"), "{metrics}");
    let traffic = metrics.lines().filter(|line| line.starts_with("mcpsel_tunnel_bytes_total{"));
    assert_eq!(traffic.filter(|line| !line.ends_with(" 0")).count(), 2, "{metrics}");
}

#[test]
fn an_invite_to_the_clients_port_says_which_port_is_the_tunnels() {
    let hub = Hub::flat();
    let invite = |at: &str| hub.home.run(&format!("hub invite laptop --at {at}")).succeeds();
    invite(&hub.listen).says(&[&format!("machines join at {};", hub.tunnel.rsplit(':').next().unwrap())]);
    invite(&hub.tunnel).hides("port for clients");
}

#[test]
fn the_same_server_of_two_machines_is_selected_as_the_error_says() {
    let hub = Hub::flat();
    let (_laptop, desk) = (hub.joined("laptop"), hub.joined("desk"));
    let add = "add git-desk -- mcpsel serve --flat +git@desk";
    hub.home.refuses("+git@laptop +git@desk", &[add]);
    hub.home.run(add).succeeds();
    let mut mcp = Mcp::launched(&hub.home, "+git@laptop +git-desk", "git-desk").opened();
    assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
    desk.has_had_calls(1);
}

#[test]
fn a_machines_server_is_neither_imported_nor_restarted_from_the_hub() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    hub.home.run("import git@laptop").fails(2, &["`laptop` is a machine of your hub"]);
    hub.home.run("restart git@laptop").fails(1, &["run `mcpsel restart` there"]);
}

#[test]
fn the_name_of_a_machines_server_is_not_masked() {
    let hub = Hub::flat();
    let _laptop = hub.joined("laptop");
    hub.home.run("tools git@laptop --json").succeeds().says(&[r#""title": "echo (git@laptop)""#]);
}

#[test]
fn an_invite_that_is_pasted_on_a_terminal_is_not_shown() {
    let hub = Hub::flat();
    let invite = hub.invite("laptop", &hub.tunnel);
    let home = super::rig::machines_home("");
    let mut terminal =
        crate::harness::terminal::Terminal::sh(&home, "exec mcpsel hub join +git --invite -", 100);
    terminal
        .shows("Paste the hub's invite")
        .hides_typing()
        .press(&format!("{}\r", invite.trim()))
        .shows("joined the hub");
    assert!(!terminal.screen().contains("mcpsel-invite"));
}
