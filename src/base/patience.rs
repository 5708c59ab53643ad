//! Blocking waits on other processes. Any process may be suspended, as by Ctrl-Z, so each wait has a limit.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use humantime::format_duration;

/// For what takes another mcpsel process only a moment, such as changing a file or giving its status.
pub const MOMENT: Duration = Duration::from_secs(10);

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
