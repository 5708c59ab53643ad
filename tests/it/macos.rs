//! What macOS would ask of the real program, imitated here. The rules in `Os` have unit tests beside their users.

use serde_json::json;

use crate::harness::mcp::Mcp;
use crate::harness::sockets::with_own_sockets;
use crate::harness::{Home, Ran};

#[test]
fn the_launchd_jobs_run_what_the_systemd_units_do_and_restart_alike() {
    let page = include_str!("../../docs/advanced/monitoring.md");
    let blocks = page.split("```xml\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let jobs: Vec<serde_json::Value> = blocks.map(|xml| plist::from_bytes(xml.as_bytes()).unwrap()).collect();
    let units = page.lines().filter_map(|line| line.strip_prefix("ExecStart=%h/.cargo/bin/mcpsel hub "));
    let expected =
        [("mcpsel.hub", json!(true), [1, 2]), ("mcpsel.join", json!({ "SuccessfulExit": false }), [1, 0])];
    assert_eq!((jobs.len(), units.clone().count()), (2, 2));
    for ((job, unit), (label, keep_alive, statuses)) in jobs.iter().zip(units).zip(expected) {
        assert_eq!((&job["Label"], &job["KeepAlive"]), (&json!(label), &keep_alive));
        let mut home = Home::new();
        home.set("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
        home.write("Library/Logs/other", "");
        home.write(".cargo/bin/mcpsel", "#!/bin/sh\necho \"$*\"; exit $STATUS\n");
        home.set_mode(".cargo/bin/mcpsel", 0o755);
        let words = job["ProgramArguments"].as_array().unwrap();
        for (own_status, status) in [1, 2].into_iter().zip(statuses) {
            home.write(".config/mcpsel.env", format!("STATUS={own_status}\n"));
            let mut command = home.command_of(&json!({ "command": words[0], "args": words[1..] }));
            assert_eq!(Ran::of(&mut command, "").fails(status, &[]).stdout, format!("hub {unit}\n"));
        }
    }
}

/// Gemini's profiles let a process write under `~/.cache`, but neither to mcpsel's state nor to `/tmp`.
#[test]
fn the_shim_and_the_relay_work_where_seatbelt_would_let_them_write_nothing_but_the_cache() {
    with_own_sockets("ro", || {
        let home = Home::new();
        let mut shimmed = home.server("shimmed", &[]);
        shimmed["env"] = json!({ "A": "${cmd:echo a}" });
        home.servers(json!({ "shimmed": shimmed, "relayed": home.server("relayed", &[]) }));
        let calls = [home.claude("+shimmed"), home.claude("+relayed ++lazy")];
        let state = home.path(".local/state");
        let mount = |script| Ran::of(home.command("sh").args(["-c", script]).arg(&state), "").succeeds();
        mount(r#"mount --bind "$0" "$0" && mount -o remount,bind,ro "$0""#);
        for (call, name, verb) in [(&calls[0], "shimmed", "shim"), (&calls[1], "relayed", "relay")] {
            assert_eq!(call.entry(name)["args"][0], verb);
            let mut mcp = Mcp::spawn(home.command_of(call.entry(name))).opened();
            assert_eq!(mcp.text("echo", json!({ "text": "hi" })), "hi");
            mcp.close();
        }
        mount(r#"umount -l "$0""#);
    });
}
