//! Real shells, agents and servers, and keeping the agents off the network.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Home;

/// Says that the test is skipped, which in CI is a failure.
fn skip<T>(why: &str) -> Option<T> {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{why}");
    // Straight to stderr, since the test runner hides what a passing test prints.
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", std::thread::current().name().unwrap());
    None
}

pub fn shell(name: &str) -> Option<PathBuf> {
    which::which(name).ok().or_else(|| skip(&format!("{name} is not installed")))
}

fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/node_modules/.bin")
}

/// A program from the pinned npm packages. One that is already on the machine is never used.
pub fn tool(name: &str) -> Option<String> {
    let path =
        Some(tools().join(name)).filter(|path| path.exists()).map(|path| path.to_str().unwrap().to_owned());
    path.or_else(|| skip(&format!("{name} is not installed; run `npm ci --prefix tests/tools`")))
}

/// Puts the pinned programs, Node among them, in the place of the stubs.
pub fn use_real_programs(home: &mut Home) {
    let path = format!("{}:{}", tools().display(), home.env["PATH"]);
    home.set("PATH", path);
}

/// Runs the test's body in a copy of this process that has no network but loopback.
pub fn offline(needs: &[&str], body: impl FnOnce()) {
    const MARK: &str = "MCPSEL_TEST_IS_OFFLINE";
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    if needs.iter().any(|name| tool(name).is_none()) {
        return;
    }
    let fence: &[&str] = if cfg!(target_os = "macos") {
        let rules = r#"(version 1)(allow default)(deny network-outbound (remote ip))(allow network-outbound (remote ip "localhost:*"))"#;
        &["sandbox-exec", "-p", rules]
    } else {
        let flags = if rustix::process::geteuid().is_root() { "-n" } else { "-rn" };
        &[
            "unshare",
            flags,
            "sh",
            "-c",
            r#"PATH=$PATH:/sbin:/usr/sbin ip link set lo up && exec "$@""#,
            "offline",
        ]
    };
    let fenced = || {
        let mut command = Command::new(fence[0]);
        command.args(&fence[1..]);
        command
    };
    if !fenced().arg("true").output().is_ok_and(|output| output.status.success()) {
        skip::<()>("the network cannot be fenced off here");
        return;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = fenced()
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &name])
        .env(MARK, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{}",
        printed.replace("test result", "inner result")
    );
}
