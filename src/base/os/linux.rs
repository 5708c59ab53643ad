//! The calls that only Linux has. Most are reads of `/proc`.

pub mod sandbox;
mod seccomp;

use std::fs::{self, File};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::decode::{self, Process};

pub fn pids() -> Vec<u32> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok()).collect()
}

pub fn process(pid: u32) -> Option<Process> {
    decode::linux_stat(pid, &fs::read(format!("/proc/{pid}/stat")).ok()?)
}

/// A start is in hundredths of a second since boot.
pub fn time_since(start: u64) -> Option<Duration> {
    let uptime = line_of("/proc/uptime").split(' ').next()?.parse().ok()?;
    Some(Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(Duration::from_millis(start * 10)))
}

pub fn arguments_and_variables(pid: u32) -> [Vec<Vec<u8>>; 2] {
    ["cmdline", "environ"].map(|file| {
        let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        bytes.split(|byte| *byte == 0).map(<[u8]>::to_vec).collect()
    })
}

/// In bytes. Pages that several processes share are split between them, so that sums are right.
pub fn memory(pid: u32) -> Option<u64> {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"))?.trim().parse::<u64>().ok()
    };
    Some(field("smaps_rollup", "Pss:").or_else(|| field("status", "VmRSS:"))? * 1024)
}

/// Whether one of these processes accepts TCP connections.
pub fn any_listens_on_a_port(pids: &[u32]) -> bool {
    const LISTENING: &str = "0A";
    pids.iter().any(|pid| {
        let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let files: Vec<_> = files.filter_map(|file| file.path().read_link().ok()).collect();
        let tables = ["tcp", "tcp6"].map(|table| line_of(&format!("/proc/{pid}/net/{table}")));
        tables.iter().flat_map(|table| table.lines()).any(|socket| {
            matches!(Vec::from_iter(socket.split_whitespace())[..], [_, _, _, LISTENING, _, _, _, _, _, inode, ..]
                if files.contains(&format!("socket:[{inode}]").into()))
        })
    })
}

/// Tells apart the machines and containers that share a home directory, whose pids mean different processes.
pub fn place() -> Vec<u8> {
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{}{}", line_of("/proc/sys/kernel/hostname"), namespace.display()).into_bytes()
}

/// Changes when the machine restarts, after which start times count from zero again.
pub fn boot() -> String {
    line_of("/proc/sys/kernel/random/boot_id")
}

fn line_of(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// A file that vanishes if we are killed while writing it, and the path by which it can be given a name.
pub fn nameless_file(folder: &Path) -> Option<(File, PathBuf)> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?;
    let handle = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    handle.exists().then(|| (file.into(), handle))
}

/// Returns when what was written is on the disk.
pub fn flush(file: &File) -> std::io::Result<()> {
    file.sync_all()
}

/// Lets a large message through in fewer turns. The kernel rations pipe memory among all of a user's programs.
pub fn widen_pipe(pipe: BorrowedFd) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
}

#[cfg_attr(target_env = "gnu", expect(unsafe_code, reason = "std cannot trim the heap"))]
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and only releases pages that the allocator holds unused.
    unsafe {
        libc::malloc_trim(0);
    }
}
