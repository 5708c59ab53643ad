//! Open files: their limit, and what a child inherits. Each running server takes several of an engine's, and macOS
//! allows only 256.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::base::sync::lock;

/// macOS refuses more than this, even if the hard limit is higher.
const WANTED: u64 = 10_240;

/// The limit that this process was started with, if it has been raised.
static ORIGINAL: OnceLock<Rlimit> = OnceLock::new();

/// Raises this process's limit as far as it may. A process that goes on to `exec` an agent must not call this.
pub fn raise_limit() {
    let original = getrlimit(Resource::Nofile);
    let wanted = original.maximum.map_or(WANTED, |hard| hard.min(WANTED));
    if original.current.is_some_and(|soft| soft < wanted)
        && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..original }).is_ok()
    {
        let _ = ORIGINAL.set(original);
    }
}

/// Gives the command the limit that it would have had without mcpsel. Programs that use `select` rely on it.
#[expect(unsafe_code, reason = "std cannot set a child's limits")]
pub fn keep_original_limit(command: &mut Command) {
    if let Some(&original) = ORIGINAL.get() {
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, original)?)) };
    }
}

/// macOS makes a pipe and hides it from children in two steps. A child that another thread started in between would
/// keep it open, so that its reader never saw the end.
pub fn one_spawn_at_a_time<T>(spawn: impl FnOnce() -> T) -> T {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    spawn()
}
