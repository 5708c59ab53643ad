//! The system's processes.

pub mod open_files;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};

pub use super::decode::Process;
use super::system;
pub use super::system::{any_listens_on_a_port, boot, memory, place};

impl Process {
    /// `None` once it has ended, even if its parent has not yet noticed.
    pub fn with_pid(pid: u32) -> Option<Self> {
        system::process(pid)
    }

    pub fn age(&self) -> Option<Duration> {
        system::time_since(self.start)
    }
}

pub fn is_suspended(pid: u32) -> bool {
    Process::with_pid(pid).is_some_and(|process| process.is_suspended)
}

/// Whether no process has this pid, not even another user's.
pub fn is_gone(pid: u32) -> bool {
    Pid::from_raw(pid.cast_signed()).is_none_or(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// This process, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    ancestors_of(std::process::id())
}

pub fn ancestors_of(pid: u32) -> impl Iterator<Item = Process> {
    let parent =
        |process: &Process| Process::with_pid(process.parent).filter(|parent| parent.pid != process.pid);
    std::iter::successors(Process::with_pid(pid), parent)
}

/// Who started whom, at one moment.
pub struct Tree(HashMap<u32, Vec<Process>>);

impl Tree {
    pub fn read() -> Self {
        let all = system::pids().into_iter().filter_map(Process::with_pid);
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for process in all.filter(|process| process.pid != process.parent) {
            children.entry(process.parent).or_default().push(process);
        }
        Self(children)
    }

    pub fn children(&self, pid: u32) -> &[Process] {
        self.0.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// The process and all below it.
    pub fn family(&self, pid: u32) -> Vec<u32> {
        let mut found = vec![pid];
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            found.extend(self.children(parent).iter().map(|child| child.pid).filter(|child| *child != pid));
            next += 1;
        }
        found
    }
}

/// A process's command line, which it may have rewritten.
pub fn arguments(pid: u32) -> Vec<String> {
    let [words, _] = system::arguments_and_variables(pid);
    words.iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// The variables that one of the user's processes was started with, if the system tells.
pub fn variables(pid: u32) -> Option<Vec<(OsString, OsString)>> {
    let [_, words] = system::arguments_and_variables(pid);
    let pairs = words.iter().filter_map(|word| {
        let (name, value) = word.split_at(memchr::memchr(b'=', word)?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    });
    Some(pairs.collect::<Vec<_>>()).filter(|pairs| !pairs.is_empty())
}
