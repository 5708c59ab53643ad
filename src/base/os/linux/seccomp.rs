//! The system calls that a confined process may not make, which are those that its kernel's Landlock does not see.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
    sock_filter,
};

use crate::base::os::sandbox::Policy;

/// The first versions of Landlock that cover each of these.
const TRUNCATION: i32 = 3;
const SIGNALS: i32 = 6;
const UNIX_SOCKETS: i32 = 9;

/// Stands for the process's id, which is not known before the fork. No real id is this high.
const OWN_PID: u32 = 0x7fff_5eed;

/// These are newer than some of libc's tables, and the same on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const F_SETOWN_EX: u32 = 15;
const FIOSETOWN: u32 = 0x8901;
const SIOCSPGRP: u32 = 0x8902;
const FS_IOC_SETFLAGS: u32 = 0x4008_6602;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;

/// A test of the argument at a position.
#[derive(Clone, Copy)]
enum Test {
    Is(u8, u32),
    IsNot(u8, u32),
    /// It has these bits under this mask.
    Bits(u8, u32, u32),
    IsPointer(u8),
}

/// A call, and the tests that must all hold. With no test, it is any use of the call.
type Rule = (c_long, Vec<Test>);

/// The calls that only older architectures have.
struct Legacy {
    chmod: Option<c_long>,
    chown: &'static [c_long],
    open: Option<c_long>,
}

#[cfg(target_arch = "x86_64")]
const LEGACY: Legacy = Legacy {
    chmod: Some(libc::SYS_chmod),
    chown: &[libc::SYS_chown, libc::SYS_lchown],
    open: Some(libc::SYS_open),
};
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: Legacy = Legacy { chmod: None, chown: &[], open: None };

/// Each call that changes a mode, with the position of that.
fn chmods() -> impl Iterator<Item = (c_long, u8)> {
    let modern = [(libc::SYS_fchmod, 1), (libc::SYS_fchmodat, 2), (FCHMODAT2, 2)];
    modern.into_iter().chain(LEGACY.chmod.map(|call| (call, 1)))
}

fn is(at: u8, value: i32) -> Test {
    Test::Is(at, value.cast_unsigned())
}

fn is_not(at: u8, value: i32) -> Test {
    Test::IsNot(at, value.cast_unsigned())
}

/// What fails with `EPERM` under this version of Landlock.
fn refused(abi: i32, network: bool) -> Vec<Rule> {
    let always = [
        // A ring makes its calls out of this filter's sight.
        &[libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register][..],
        // The kernel's keyrings hold the user's secrets.
        &[libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key],
        // These reach other processes' memory and queues by a number or a name.
        &[libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_mq_open, libc::SYS_mq_unlink],
        &[libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl],
        &[libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl],
        &[libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_syslog],
        // Extended attributes hold access lists, and Landlock lets them be changed on any file.
        &[libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr, SETXATTRAT, FILE_SETATTR],
        &[libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr, REMOVEXATTRAT],
    ];
    let mut rules: Vec<Rule> = always.concat().into_iter().map(|call| (call, Vec::new())).collect();
    #[allow(clippy::cast_possible_truncation, reason = "the kernel reads a request as 32 bits")]
    let requests = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR];
    rules.extend(requests.map(|request| (libc::SYS_ioctl, vec![Test::Is(1, request)])));
    for (call, at) in chmods() {
        rules.extend([libc::S_IWOTH, libc::S_ISUID].map(|bit| (call, vec![Test::Bits(at, bit, bit)])));
    }
    // A limit on another process's time ends it as a signal would.
    rules.push((libc::SYS_prlimit64, vec![is_not(0, 0), Test::IsNot(0, OWN_PID), Test::IsPointer(2)]));

    let mut families = vec![libc::AF_NETLINK];
    families.extend([libc::AF_INET, libc::AF_INET6].into_iter().filter(|_| network));
    families.extend((abi >= UNIX_SOCKETS).then_some(libc::AF_UNIX));
    rules.push((libc::SYS_socket, families.into_iter().map(|family| is_not(0, family)).collect()));
    // The one protocol that is left only tells the machine's own addresses.
    rules.push((libc::SYS_socket, vec![is(0, libc::AF_NETLINK), is_not(2, libc::NETLINK_ROUTE)]));
    rules.push((libc::SYS_socketpair, vec![is_not(0, libc::AF_UNIX)]));
    if abi < UNIX_SOCKETS {
        // One end of a pair for datagrams can send to any address.
        let is_kind = |kind: i32| vec![Test::Bits(1, 0xf, kind.cast_unsigned())];
        rules.extend([libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| (libc::SYS_socketpair, is_kind(kind))));
    }
    if abi < SIGNALS {
        let by_pid = [
            libc::SYS_kill,
            libc::SYS_tkill,
            libc::SYS_tgkill,
            libc::SYS_rt_sigqueueinfo,
            libc::SYS_rt_tgsigqueueinfo,
        ];
        rules.extend(by_pid.map(|call| (call, vec![Test::IsNot(0, OWN_PID)])));
        rules.push((libc::SYS_pidfd_send_signal, Vec::new()));
        // A file's owner gets its signals.
        rules.extend(
            [is(1, libc::F_SETOWN), Test::Is(1, F_SETOWN_EX)].map(|test| (libc::SYS_fcntl, vec![test])),
        );
        rules.extend([FIOSETOWN, SIOCSPGRP].map(|request| (libc::SYS_ioctl, vec![Test::Is(1, request)])));
    }
    if abi < TRUNCATION {
        rules.extend([libc::SYS_truncate, libc::SYS_openat2].map(|call| (call, Vec::new())));
        // `O_TRUNC` empties even a file that is not opened for writing.
        let mask = (libc::O_TRUNC | libc::O_ACCMODE).cast_unsigned();
        for (call, at) in [(libc::SYS_openat, 2)].into_iter().chain(LEGACY.open.map(|call| (call, 1))) {
            rules.extend(
                [libc::O_TRUNC.cast_unsigned(), mask].map(|bits| (call, vec![Test::Bits(at, mask, bits)])),
            );
        }
    }
    rules
}

/// What succeeds and does nothing. Many programs set the mode of a file that they have just made, and would stop at
/// an error.
fn ignored() -> Vec<Rule> {
    let chowns = [libc::SYS_fchown, libc::SYS_fchownat].into_iter().chain(LEGACY.chown.iter().copied());
    chmods().map(|(call, _)| call).chain(chowns).map(|call| (call, Vec::new())).collect()
}

/// The filters, in the order in which they are applied. Where two match, the later one's answer counts.
pub fn filters(abi: i32, policy: &Policy) -> Result<Vec<BpfProgram>, BackendError> {
    let error = libc::EPERM.cast_unsigned();
    // On x86-64, every call has a second number with this bit set.
    let step = |code, jf, k| sock_filter { code, jt: 0, jf, k };
    let (load_number, is_at_least, answer) = (0x20, 0x35, 0x06);
    let mut refusing = vec![
        step(load_number, 0, 0),
        step(is_at_least, 1, 0x4000_0000),
        step(answer, 0, SeccompAction::Errno(error).into()),
    ];
    refusing.extend(compiled(refused(abi, policy.network), error)?);
    let ignoring = (!policy.changes_modes).then(|| compiled(ignored(), 0)).transpose()?;
    Ok(ignoring.into_iter().chain([refusing]).collect())
}

pub fn fill_in_own_pid(filter: &mut BpfProgram) {
    filter.iter_mut().filter(|step| step.k == OWN_PID).for_each(|step| step.k = std::process::id());
}

fn compiled(rules: Vec<Rule>, error: u32) -> Result<BpfProgram, BackendError> {
    let condition = |test| match test {
        Test::Is(at, value) => SeccompCondition::new(at, Dword, Eq, value.into()),
        Test::IsNot(at, value) => SeccompCondition::new(at, Dword, Ne, value.into()),
        Test::Bits(at, mask, bits) => SeccompCondition::new(at, Dword, MaskedEq(mask.into()), bits.into()),
        Test::IsPointer(at) => SeccompCondition::new(at, Qword, Ne, 0),
    };
    let mut by_call = BTreeMap::<_, Vec<_>>::new();
    for (call, tests) in rules {
        let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
        by_call.entry(call).or_default().extend(rule);
    }
    let architecture = TargetArch::try_from(std::env::consts::ARCH)?;
    SeccompFilter::new(by_call, SeccompAction::Allow, SeccompAction::Errno(error), architecture)?.try_into()
}
