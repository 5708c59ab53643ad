//! Many servers in one engine.

use serde_json::json;

use crate::harness::mcp::Mcp;
use crate::harness::{FIXTURE, Home, MCPSEL};

#[test]
fn servers_that_hang_at_their_start_do_not_keep_a_healthy_one_out_of_the_list() {
    let home = Home::new();
    let hung = (0..13).map(|n| (format!("hung{n}"), home.server("hung", &["--hang"])));
    home.servers(hung.chain([("good".to_owned(), home.tagged("good"))]).collect());
    let tools = Mcp::serve(&home, "--flat").opened().names("tools");
    assert_eq!(tools, ["good__tag_good_end", "good__spare_good_end"]);
}

#[test]
fn seventy_servers_run_with_256_open_files_and_keep_that_limit() {
    let (home, names) = (Home::new(), Vec::from_iter((0..70).map(|n| format!("s{n}"))));
    let script = r#"{ ulimit -Sn; printenv OF_COMMAND; } >>~/limits; exec "$0""#;
    let entry = json!({ "command": "sh", "args": ["-c", script, *FIXTURE], "env": { "OF_COMMAND": "${cmd:ulimit -Sn}" } });
    let mut servers: serde_json::Value = names.iter().map(|name| (name, entry.clone())).collect();
    servers["s69"]["share"] = "user".into();
    home.servers(servers);
    let mut command = home.command("sh");
    command.args(["-c", r#"ulimit -Sn 256 && exec "$0" serve"#, MCPSEL]);
    let mut mcp = Mcp::spawn(command).opened();
    for name in &names {
        assert_eq!(mcp.text(name, json!({ "tool": "echo", "arguments": { "text": name } })), *name);
    }
    assert_eq!(home.read("limits"), "256\n".repeat(140));
}
