//! A process group that ends when mcpsel does, however mcpsel ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::base::sync::lock;

/// The group's leader only waits for its stdin to end. The kernel ends it when mcpsel goes, even by
/// SIGKILL, and the leader then takes the group with it.
const WATCHDOG: &str = "trap '' TERM INT HUP; read -r _; kill -TERM 0; /bin/sleep 1 || sleep 1; kill -KILL 0";

/// The leader is not reaped until the end, so the group's id cannot have passed to another process.
pub struct Group(Mutex<Option<Child>>);

impl Group {
    /// Starts the command in a new group.
    pub fn spawn(command: &mut tokio::process::Command) -> io::Result<(Self, tokio::process::Child)> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).current_dir("/").env_clear().process_group(0);
        let leader = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = Pid::from_child(&leader).as_raw_nonzero().get();
        let group = Self(Mutex::new(Some(leader)));
        Ok((group, command.process_group(id).spawn()?))
    }

    pub fn terminate(&self) {
        if let Some(leader) = &*lock(&self.0) {
            let _ = kill_process_group(Pid::from_child(leader), Signal::TERM);
        }
    }

    pub fn kill(&self) {
        if let Some(mut leader) = lock(&self.0).take() {
            let _ = kill_process_group(Pid::from_child(&leader), Signal::KILL);
            let _ = leader.wait();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
