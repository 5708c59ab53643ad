//! A process group that ends when mcpsel does, however mcpsel ends.

use std::fs::File;
use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use crate::base::os::processes::open_files;

/// The group's leader only waits for its stdin to end. The kernel ends it when mcpsel goes, even by
/// SIGKILL, and the leader then takes the group with it.
const WATCHDOG: &str = "trap '' TERM INT HUP; read -r _; kill -TERM 0; /bin/sleep 1 || sleep 1; kill -KILL 0";

/// The leader is not reaped while this lives, so the group's id cannot have passed to another process. Dropping
/// it closes the leader's stdin, which ends the group just as mcpsel's own end would.
pub struct Group {
    id: Pid,
    _leader: Child,
}

impl Group {
    /// Starts the command in a new group. The leader holds `lock` until the group has been killed.
    pub fn spawn(command: &mut Command, lock: Option<&File>) -> io::Result<(Self, Child)> {
        open_files::keep_original_limit(command.as_std_mut());
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).current_dir("/").env_clear().process_group(0);
        let lock = lock.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
        watchdog.stdin(Stdio::piped()).stdout(lock).stderr(Stdio::null());
        let leader = open_files::one_spawn_at_a_time(|| watchdog.spawn())?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        command.process_group(id.as_raw_nonzero().get());
        Ok((Self { id, _leader: leader }, open_files::one_spawn_at_a_time(|| command.spawn())?))
    }

    pub fn terminate(&self) {
        let _ = kill_process_group(self.id, Signal::TERM);
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}
