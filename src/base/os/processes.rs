//! The system's processes. Linux is asked through /proc, which is exact and quick enough for a launch, and
//! other systems through sysinfo.

pub mod open_files;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const HAS_PROC: bool = cfg!(target_os = "linux");

#[derive(Clone, Copy)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// When it started, in the system's own unit. It tells the process from a later one with its pid.
    pub start: u64,
}

impl Process {
    /// `None` once it has ended, even if its parent has not yet noticed.
    pub fn with_pid(pid: u32) -> Option<Self> {
        if !HAS_PROC {
            return with_sysinfo(pid, ProcessRefreshKind::nothing(), Self::from_sysinfo)?;
        }
        let mut buffer = [0; 1024];
        let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut buffer).ok()?;
        // The name before these fields may hold any character, brackets included.
        let after_name = &buffer[memchr::memrchr(b')', &buffer[..length])? + 1..length];
        let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
        fields.next().filter(|state| !["Z", "X"].contains(state))?;
        Some(Self { pid, parent: fields.next()?.parse().ok()?, start: fields.nth(17)?.parse().ok()? })
    }

    pub fn age(&self) -> Option<Duration> {
        if !HAS_PROC {
            return (SystemTime::UNIX_EPOCH + Duration::from_secs(self.start)).elapsed().ok();
        }
        let uptime = std::fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
        // Linux gives the start in hundredths of a second since boot.
        Some(Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(Duration::from_millis(self.start * 10)))
    }

    fn from_sysinfo(process: &sysinfo::Process) -> Option<Self> {
        (process.status() != ProcessStatus::Zombie).then(|| Self {
            pid: process.pid().as_u32(),
            parent: process.parent().map_or(0, sysinfo::Pid::as_u32),
            start: process.start_time(),
        })
    }
}

/// Whether a signal has stopped the process, as Ctrl-Z does.
pub fn is_suspended(pid: u32) -> bool {
    with_sysinfo(pid, ProcessRefreshKind::nothing(), sysinfo::Process::status) == Some(ProcessStatus::Stop)
}

/// This process, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let parent =
        |process: &Process| Process::with_pid(process.parent).filter(|parent| parent.pid != process.pid);
    std::iter::successors(Process::with_pid(std::process::id()), parent)
}

/// Who started whom, at one moment.
pub struct Tree(HashMap<u32, Vec<Process>>);

impl Tree {
    pub fn read() -> Self {
        let all: Vec<_> = if HAS_PROC {
            let folders = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            folders
                .filter_map(|folder| Process::with_pid(folder.file_name().to_str()?.parse().ok()?))
                .collect()
        } else {
            let system = refreshed(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
            system
                .iter()
                .flat_map(|system| system.processes().values())
                .filter_map(Process::from_sysinfo)
                .collect()
        };
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for process in all.into_iter().filter(|process| process.pid != process.parent) {
            children.entry(process.parent).or_default().push(process);
        }
        Self(children)
    }

    pub fn children(&self, pid: u32) -> &[Process] {
        self.0.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// The process and all below it.
    pub fn family(&self, pid: u32) -> Vec<u32> {
        let (mut found, mut next) = (vec![pid], 0);
        while let Some(&parent) = found.get(next) {
            found.extend(self.children(parent).iter().map(|child| child.pid).filter(|child| *child != pid));
            next += 1;
        }
        found
    }
}

/// A process's command line, which it may have rewritten.
pub fn arguments(pid: u32) -> Vec<String> {
    let words = words(
        pid,
        "cmdline",
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
        sysinfo::Process::cmd,
    );
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// The variables that one of the user's processes was started with, if the system tells.
pub fn variables(pid: u32) -> Option<Vec<(OsString, OsString)>> {
    let words = words(
        pid,
        "environ",
        ProcessRefreshKind::nothing().with_environ(UpdateKind::Always),
        sysinfo::Process::environ,
    );
    let pairs = words.iter().filter_map(|word| {
        let (name, value) = word.as_bytes().split_at(memchr::memchr(b'=', word.as_bytes())?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    });
    Some(pairs.collect::<Vec<_>>()).filter(|pairs| !pairs.is_empty())
}

fn words(
    pid: u32,
    file: &str,
    what: ProcessRefreshKind,
    read: fn(&sysinfo::Process) -> &[OsString],
) -> Vec<OsString> {
    if !HAS_PROC {
        return with_sysinfo(pid, what, |process| read(process).to_vec()).unwrap_or_default();
    }
    proc_file(pid, file)
        .unwrap_or_default()
        .split(|byte| *byte == 0)
        .map(|word| OsStr::from_bytes(word).into())
        .collect()
}

/// In bytes. On Linux, pages that several processes share are split between them (PSS), so that sums are right.
pub fn memory(pid: u32) -> Option<u64> {
    let proportional = || {
        let text = String::from_utf8(proc_file(pid, "smaps_rollup")?).ok()?;
        let kibibytes = text.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"))?;
        Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
    };
    proportional()
        .or_else(|| with_sysinfo(pid, ProcessRefreshKind::nothing().with_memory(), sysinfo::Process::memory))
}

/// These files have no size, so `fs::read` would take several small reads.
fn proc_file(pid: u32, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    std::fs::File::open(format!("/proc/{pid}/{name}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Tells apart the places whose pids mean different processes, when they share a home directory.
pub fn place() -> OsString {
    let mut place = OsString::from(System::host_name().unwrap_or_default());
    place.extend(std::fs::read_link("/proc/self/ns/pid").map(OsString::from));
    place
}

/// Changes when the machine restarts, after which Linux counts start times from zero again.
pub fn boot() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

fn refreshed(which: ProcessesToUpdate, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Some(system)
}

fn with_sysinfo<T>(
    pid: u32,
    what: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(pid);
    refreshed(ProcessesToUpdate::Some(&[pid]), what)?.process(pid).map(read)
}
