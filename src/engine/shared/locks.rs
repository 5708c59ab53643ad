//! The locks that keep a shared server from running twice. They are in the state folder, which no cleaner of
//! `/tmp` touches, and the kernel releases them however their holders end.
//!
//! Each host has two. Its *life* lock is held until its server's whole process group has gone. Its *users* lock is
//! shared by the relays that have joined it.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::base::files::{self, names_in};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};

pub const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// A host that nobody uses has gone well within this time, unless it is suspended.
const TIME_TO_END: Duration = Duration::from_secs(12);
const LIFE: &str = ".life";
const USERS: &str = ".users";

pub struct Locks {
    folder: PathBuf,
    /// The name of the host's socket, which up to its first `-` is the same for all hosts of one server.
    host: String,
}

fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("shared")
}

/// Any user can see the names of sockets, so this secret keeps the values in them from being guessed.
pub fn salt(context: &Context) -> Result<String> {
    let path = folder(context).join("salt");
    let _lock = (!path.exists()).then(|| files::lock_folder_of(&path)).transpose()?;
    files::random_secret(&path)
}

impl Locks {
    pub fn of(context: &Context, socket: &Path) -> Self {
        let host = socket.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { folder: folder(context), host }
    }

    /// It is `None` while another host of this name, or its server, is still there.
    pub fn try_life(&self) -> Result<Option<File>> {
        self.try_take(LIFE, File::try_lock)
    }

    pub async fn as_user(&self) -> Result<File> {
        loop {
            match self.try_take(USERS, File::try_lock_shared)? {
                Some(lock) => return Ok(lock),
                None => sleep(RETRY_PAUSE).await,
            }
        }
    }

    fn try_take(&self, kind: &str, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<File>> {
        files::private_folder(&self.folder)?;
        let path = self.folder.join(format!("{}{kind}", self.host));
        let file = File::options().create(true).append(true).read(true).open(&path);
        let file = file.map_err(|error| Problem::io("create", &path, error))?;
        match lock(&file) {
            Ok(()) => Ok(is_at(&file, &path).then_some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Problem::io("lock", &path, error)),
        }
    }

    /// Returns when the same server's hosts that all their sessions have left are gone, as after a change of its
    /// token. The new process may need the old one's port or lock.
    pub async fn outlast_predecessors(&self) {
        let server = self.host.split('-').next();
        let has_predecessor = || {
            let held = self.sweep();
            let mut hosts = held.iter().filter_map(|name| name.strip_suffix(LIFE));
            hosts.any(|host| {
                host != self.host
                    && host.split('-').next() == server
                    && !held.contains(&format!("{host}{USERS}"))
            })
        };
        let waiting = async {
            while has_predecessor() {
                sleep(RETRY_PAUSE).await;
            }
        };
        let _ = timeout(TIME_TO_END, waiting).await;
    }

    /// Removes the files of the locks that nobody holds, and returns the names of the others.
    pub fn sweep(&self) -> Vec<String> {
        let is_held = |name: &String| {
            let path = self.folder.join(name);
            let Ok(file) = File::options().append(true).open(&path) else { return false };
            let is_held = file.try_lock().is_err() || !is_at(&file, &path);
            if !is_held {
                let _ = std::fs::remove_file(path);
            }
            is_held
        };
        names_in(&self.folder)
            .filter(|name| name.ends_with(LIFE) || name.ends_with(USERS))
            .filter(is_held)
            .collect()
    }
}

/// A sweep may remove a file between its opening and its locking, and a lock on it then keeps nobody off.
fn is_at(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|open| path.metadata().is_ok_and(|named| named.ino() == open.ino()))
}
