//! The calls that only macOS has. `linux.rs` says what each function is for.
#![expect(unsafe_code, reason = "std cannot ask about other processes")]

pub mod sandbox;

use std::fs::File;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::time::{Duration, UNIX_EPOCH};

use super::decode::{self, Process};
use crate::base::patience;

pub fn pids() -> Vec<u32> {
    // No pid has more than five digits.
    const MOST: i32 = 100_000;
    let mut pids = vec![0u32; MOST as usize];
    // SAFETY: the buffer has the size that is given, in bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), MOST * 4) };
    pids.truncate(count.try_into().unwrap_or(0));
    pids
}

/// # Safety
/// `T` must be the C structure that goes with `flavor`.
unsafe fn info<T>(pid: u32, flavor: i32) -> Option<T> {
    let mut info = std::mem::MaybeUninit::<T>::zeroed();
    let size = size_of::<T>().try_into().ok()?;
    // SAFETY: the buffer has the size that is given, and any bytes are a valid C structure.
    unsafe {
        let filled = libc::proc_pidinfo(pid.cast_signed(), flavor, 0, info.as_mut_ptr().cast(), size);
        (filled == size).then(|| info.assume_init())
    }
}

pub fn process(pid: u32) -> Option<Process> {
    // SAFETY: this is the flavor's structure.
    let info: libc::proc_bsdinfo = unsafe { info(pid, libc::PROC_PIDTBSDINFO) }?;
    let is_suspended = info.pbi_status == libc::SSTOP;
    let process = Process { pid, parent: info.pbi_ppid, start: info.pbi_start_tvsec, is_suspended };
    (info.pbi_status != libc::SZOMB).then_some(process)
}

/// A start is in seconds since 1970.
pub fn time_since(start: u64) -> Option<Duration> {
    (UNIX_EPOCH + Duration::from_secs(start)).elapsed().ok()
}

pub fn arguments_and_variables(pid: u32) -> [Vec<Vec<u8>>; 2] {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    let mut size = 0;
    // SAFETY: with no buffer, it only sets `size`.
    unsafe { libc::sysctl(name.as_mut_ptr(), 3, null_mut(), &raw mut size, null_mut(), 0) };
    let mut answer = vec![0u8; size];
    // SAFETY: the buffer has `size` bytes.
    let status = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, answer.as_mut_ptr().cast(), &raw mut size, null_mut(), 0)
    };
    answer.truncate(if status == 0 { size } else { 0 });
    decode::macos_arguments_and_variables(&answer).unwrap_or_default()
}

pub fn any_listens_on_a_port(pids: &[u32]) -> bool {
    let list = Vec::from_iter(pids.iter().map(u32::to_string)).join(",");
    let mut lsof = std::process::Command::new("/usr/sbin/lsof");
    lsof.args(["-nPt", "-a", "-iTCP", "-sTCP:LISTEN", "-p", &list]);
    !pids.is_empty() && patience::output(&mut lsof).is_ok_and(|found| !found.stdout.is_empty())
}

/// This counts shared pages in each process.
pub fn memory(pid: u32) -> Option<u64> {
    // SAFETY: this is the flavor's structure.
    unsafe { info::<libc::proc_taskinfo>(pid, libc::PROC_PIDTASKINFO) }.map(|info| info.pti_resident_size)
}

/// The hardware's id, since the host name changes with the network.
pub fn place() -> Vec<u8> {
    let mut id = vec![0; 16];
    // SAFETY: the id has 16 bytes.
    unsafe { libc::gethostuuid(id.as_mut_ptr(), &libc::timespec { tv_sec: 1, tv_nsec: 0 }) };
    id
}

/// Start times are dates, so a restart changes nothing.
pub fn boot() -> String {
    String::new()
}

pub fn nameless_file(_: &Path) -> Option<(File, PathBuf)> {
    None
}

/// `sync_all` asks for `F_FULLFSYNC`, which network shares and some other volumes refuse.
pub fn flush(file: &File) -> std::io::Result<()> {
    file.sync_all().or_else(|_| Ok(rustix::fs::fsync(file)?))
}

pub fn widen_pipe(_: BorrowedFd) {}

pub fn trim_heap() {}
