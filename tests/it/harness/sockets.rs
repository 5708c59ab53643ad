//! A folder of sockets that a test may fill or empty, in a mount namespace of its own.

use std::path::PathBuf;

use super::Ran;
use super::real::offline;

pub fn sockets() -> PathBuf {
    format!("/tmp/mcpsel-{}", rustix::process::geteuid().as_raw()).into()
}

/// Runs the body with a folder of sockets that no other test or program has, mounted with these options.
pub fn with_own_sockets(options: &str, body: impl FnOnce()) {
    if cfg!(target_os = "linux") {
        offline(&[], || {
            let script = r#"mkdir -p -m 700 "$0" && mount -t tmpfs -o "mode=700,$1" sockets "$0""#;
            Ran::of(std::process::Command::new("sh").args(["-c", script]).arg(sockets()).arg(options), "")
                .succeeds();
            body();
        });
    }
}

/// Only for a body of [`with_own_sockets`].
pub fn clean_sockets() {
    sockets().read_dir().unwrap().for_each(|file| std::fs::remove_file(file.unwrap().path()).unwrap());
}
