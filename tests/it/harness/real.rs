//! Real shells, agents and servers, and keeping the agents off the network.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Home, Ran};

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

/// The one in `$CHROMIUM`, else Chromium or Chrome from its usual place.
pub fn chromium() -> Option<PathBuf> {
    let usual = ["chromium", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];
    let mut names = std::env::var_os("CHROMIUM").into_iter().chain(usual.map(Into::into));
    names.find_map(|name| which::which(name).ok()).or_else(|| skip("Chromium is not installed"))
}

fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/node_modules/.bin")
}

/// A program from the pinned npm packages. One that is already on the machine is never used.
pub fn tool(name: &str) -> Option<String> {
    let path =
        Some(tools().join(name)).filter(|path| path.exists()).map(|path| path.to_str().unwrap().to_owned());
    path.or_else(|| skip(&format!("{name} is not installed")))
}

/// Puts the pinned programs, Node among them, in the place of the stubs.
pub fn use_real_programs(home: &mut Home) {
    let path = format!("{}:{}", tools().display(), home.env["PATH"]);
    home.set("PATH", path);
}

/// Set in the copy of the test process that [`offline`] starts.
const MARK: &str = "MCPSEL_TEST_IS_OFFLINE";

/// Writes a file under /etc that only this test and its children see. It needs Linux and [`offline`].
pub fn write_in_private_etc(home: &Home, relative: &str, contents: &str) {
    assert!(cfg!(target_os = "linux") && std::env::var_os(MARK).is_some(), "/etc is not private here");
    let layer = home.path("etc-layer");
    if !layer.exists() {
        std::fs::create_dir(&layer).unwrap();
        // The layer is unmounted at once, so that the scratch home can be removed. The overlay keeps it alive.
        let script = "mount -t tmpfs tmpfs . && cd \"$PWD\" && mkdir upper work && \
            mount -t overlay overlay -o lowerdir=/etc,upperdir=$PWD/upper,workdir=$PWD/work /etc && \
            umount -l \"$PWD\"";
        Ran::of(home.command("sh").args(["-c", script]).current_dir(&layer), "").succeeds();
    }
    let path = Path::new("/etc").join(relative);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

/// Runs the test's body in a copy of this process that has no network but loopback. On Linux it has mounts
/// of its own as well.
pub fn offline(needs: &[&str], body: impl FnOnce()) {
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
        let flags = if rustix::process::geteuid().is_root() { "-nm" } else { "-rnm" };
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
