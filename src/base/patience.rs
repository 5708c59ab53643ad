//! Blocking waits on other processes. Any process may be suspended, as by Ctrl-Z, so each wait has a limit.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use humantime::format_duration;
use rustix::process::{Pid, Signal, kill_process};

use super::os::processes::open_files::one_spawn_at_a_time;

/// For what takes another mcpsel process only a moment, such as changing a file or giving its status.
pub const MOMENT: Duration = Duration::from_secs(10);
/// For another program that is only asked something, which may have to start Node or Python first.
const TIME_TO_ANSWER: Duration = Duration::from_mins(2);

/// The result of `wait`, unless it takes longer than `limit`. It then goes on alone, and its result is dropped.
fn within<T: Send + 'static>(
    limit: Duration,
    wait: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Option<io::Result<T>> {
    let (sender, result) = mpsc::channel();
    match std::thread::Builder::new().spawn(move || drop(sender.send(wait()))) {
        Ok(_) => result.recv_timeout(limit).ok(),
        Err(error) => Some(Err(error)),
    }
}

/// Takes the exclusive lock on a file or folder, which holds until the result is dropped.
pub fn lock(file: File, limit: Duration) -> io::Result<File> {
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => within(limit, || file.lock().map(|()| file)).unwrap_or_else(|| {
            let why = format!(
                "another process has held it for {}; if you have suspended one, resume it with `fg`",
                format_duration(limit)
            );
            Err(io::Error::new(io::ErrorKind::TimedOut, why))
        }),
    }
}

/// Whether a process listens on the socket. Connecting blocks once a suspended one has a full backlog.
pub fn is_listening(socket: &Path) -> bool {
    let socket = socket.to_owned();
    within(MOMENT, || UnixStream::connect(socket)).is_none_or(|connected| connected.is_ok())
}

/// [`Command::output`], but a program that takes too long is killed.
pub fn output(command: &mut Command) -> io::Result<Output> {
    output_within(command, TIME_TO_ANSWER)
}

fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = one_spawn_at_a_time(|| command.spawn())?;
    let pid = Pid::from_child(&child);
    within(limit, || child.wait_with_output()).unwrap_or_else(|| {
        let _ = kill_process(pid, Signal::KILL);
        Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it did not finish within {}", format_duration(limit)),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_suspends_itself_is_given_up() {
        let mut stopping = Command::new("/bin/sh");
        let error =
            output_within(stopping.args(["-c", "kill -STOP $$"]), Duration::from_millis(50)).unwrap_err();
        assert_eq!(error.to_string(), "it did not finish within 50ms");
    }
}
