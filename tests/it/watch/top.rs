//! `top`, under a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use super::running::{pid, session};
use crate::harness::mcp::{Mcp, ends};
use crate::harness::terminal::Terminal;
use crate::harness::{Home, MCPSEL, eventually, with};

/// A session with the lazy server `a`. The server `unused` is only configured.
fn with_session(home: &Home) -> Mcp {
    let a = with(home.server("a", &[]), json!({ "lazy": true, "env": { "TOKEN": "SECRET-1" } }));
    home.servers(json!({ "a": a, "unused": { "command": "cat" } }));
    session(home, "+a", "a")
}

#[test]
fn it_shows_running_and_unused_servers_and_its_keys_act_on_them() {
    let home = Home::new();
    let mut mcp = with_session(&home);
    let first = pid(&mut mcp);
    let mut terminal = Terminal::sh(&home, "stty rows 24; mcpsel top", 80);
    terminal.shows("claude    a       mcpsel  running").shows("unused  -       off").shows("q quit");
    terminal.press("x").shows("stopped; the next call").shows("mcpsel  off");
    ends(first);
    terminal.press("s").shows(": started").shows("mcpsel  running");
    let second = pid(&mut mcp);
    terminal.press("r").shows(": restarted");
    assert_ne!(pid(&mut mcp), second);
    terminal.press("js").shows("no session has `unused`");
    assert_eq!(terminal.press("q").exit_code(), Some(0));
}

#[test]
fn it_follows_calls_and_masked_stderr_and_searches_them() {
    let home = Home::new();
    let mut mcp = with_session(&home);
    let mut terminal = Terminal::sh(&home, "mcpsel top", 160);
    terminal.shows("LAST ERROR").shows("~/project");
    mcp.call("echo", json!({}));
    terminal.shows("echo: ok");
    mcp.call("crash", json!({}));
    terminal.shows("| FATAL: the token *** expired").shows("failed");
    terminal.press("/fatal\r").shows("· /fatal");
    eventually(|| {
        Some(terminal.screen()).filter(|screen| !screen.contains("echo: ok")).ok_or_else(String::new)
    });
    assert!(!terminal.shows("| FATAL").screen().contains("SECRET"));
}

#[test]
fn it_shows_a_shared_server_as_such_while_it_is_off_and_then_its_stderr() {
    let home = Home::new();
    home.servers(json!({ "a": with(home.server("a", &[]), json!({ "share": "project" })) }));
    let mut mcp = session(&home, "+a", "a");
    home.run("stop a").succeeds();
    let mut terminal = Terminal::sh(&home, "mcpsel top", 80);
    terminal.shows("mcpsel  off").shows("starts at first use; shared");
    mcp.call("echo", json!({ "stderr": "from the host" }));
    terminal.shows("| from the host");
}

#[test]
fn a_long_table_follows_the_cursor_and_leaves_room_for_the_log_and_the_keys() {
    let home =
        Home::with_servers((10..40).map(|at| (format!("s{at}"), json!({ "command": "cat" }))).collect());
    let mut terminal = Terminal::sh(&home, "stty rows 10; mcpsel top", 80);
    terminal.shows("s10").press("jjjj\x1b[B").shows("s15 in earlier sessions · following ─");
    let screen = terminal.screen();
    let lines: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
    let expected = [
        "mcpsel top  0 sessions, 0 of 0 servers running, 0.0 MB",
        "  SESSION  AGENT     SERVER  RUN BY  STATE     MEMORY  CALLS  AGE",
        "  -        -         s12     -       off",
        "  -        -         s13     -       off",
        "  -        -         s14     -       off",
        "> -        -         s15     -       off",
        &format!("{:─<74} UTC ─", "─ s15 in earlier sessions · following "),
        "nothing is logged yet",
        "",
        "↑↓ move  s start  x stop  r restart  / search  a all logs  PgUp back  q quit",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn it_has_no_colour_under_no_color() {
    let home = Home::new();
    let mut mcp = with_session(&home);
    pid(&mut mcp);
    for (line, has_colour) in [("mcpsel top", true), ("NO_COLOR=1 mcpsel top", false)] {
        assert_eq!(
            Terminal::sh(&home, line, 80).shows("pid: ok").shows("mcpsel  running").has_colour(),
            has_colour
        );
    }
}

#[test]
fn it_restores_the_terminal_however_it_ends() {
    let home = Home::usual();
    for (keys, signal) in [("q", None), ("\x03", None), ("", Some("-TERM")), ("", Some("-HUP"))] {
        let mut terminal = Terminal::sh(
            &home,
            "echo before; sh -c 'echo $$ >~/pid; exec mcpsel top'; echo after; read _",
            80,
        );
        terminal.shows("jira").press(keys);
        if let Some(signal) = signal {
            assert!(home.command("kill").args([signal, home.read("pid").trim()]).status().unwrap().success());
        }
        terminal.shows("after").is_left_clean();
        assert_eq!(terminal.screen().trim(), "before\nafter");
    }
}

#[test]
fn it_ends_when_its_terminal_goes_away() {
    let home = Home::usual();
    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&keyboard, rustix::io::FdFlags::CLOEXEC).unwrap();
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = File::from(rustix::fs::open(ptsname(&keyboard, []).unwrap(), flags, Mode::empty()).unwrap());
    let mut command = home.command(MCPSEL);
    let mut top = command
        .arg("top")
        .stdin(device.try_clone().unwrap())
        .stdout(device)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // It is not this terminal's foreground job, so no signal tells it of the hang-up.
    File::from(keyboard).read_exact(&mut [0; 20]).unwrap();
    let pid = top.id();
    let ended = std::panic::catch_unwind(|| ends(pid));
    let _ = (top.kill(), top.wait());
    assert!(ended.is_ok());
}

#[test]
fn without_a_terminal_it_points_to_ps() {
    Home::usual().run("top").fails(2, &["needs a terminal", "mcpsel ps"]);
}
