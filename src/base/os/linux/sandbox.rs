//! Enforcing a policy with Landlock and seccomp, just before `exec`.

use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::seccomp;
use crate::base::os::sandbox::Policy;

/// Fails with what this system lacks for a sandbox.
pub fn check() -> io::Result<()> {
    landlock_version().map(drop)
}

/// A command that starts the program in `folder`, under the policy. It can be started once.
pub fn command(policy: &Policy, folder: &Path, program: &Path) -> io::Result<Command> {
    let mut command = Command::new(program);
    confine(command.current_dir(folder), policy, landlock_version()?)?;
    Ok(command)
}

#[expect(unsafe_code, reason = "the landlock crate does not tell the kernel's version")]
fn landlock_version() -> io::Result<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    i32::try_from(version).ok().filter(|version| *version > 0).ok_or_else(|| {
        io::Error::other(match io::Error::last_os_error().raw_os_error() {
            Some(libc::EOPNOTSUPP) => "this kernel has Landlock switched off; add `landlock` to its `lsm=` option",
            _ => "this system has no Landlock, which takes Linux 5.13 or later, and a container that allows its calls",
        })
    })
}

#[expect(unsafe_code, reason = "the restrictions must fall on the child, and not on mcpsel")]
fn confine(command: &mut Command, policy: &Policy, version: i32) -> io::Result<()> {
    let abi = ABI::from(version);
    let mut ruleset = Some(ruleset(policy, abi).map_err(io::Error::other)?);
    let mut filters = seccomp::filters(version, policy).map_err(io::Error::other)?;
    let restrict = move || {
        let mut ruleset = ruleset.take().ok_or(io::ErrorKind::InvalidInput)?;
        // The rest of /proc has other processes' arguments. The kernel forgets this folder unless it stays open.
        let own = rustix::fs::open(c"/proc/self", OFlags::PATH, Mode::empty())?;
        ruleset = ruleset.add_rule(PathBeneath::new(&own, AccessFs::from_read(abi))).map_err(last_error)?;
        let _ = own.into_raw_fd();
        drop_capabilities()?;
        ruleset.restrict_self().map_err(last_error)?;
        for filter in &mut filters {
            seccomp::fill_in_own_pid(filter);
            seccompiler::apply_filter(filter).map_err(last_error)?;
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(restrict) };
    Ok(())
}

fn last_error<T>(_: T) -> io::Error {
    io::Error::last_os_error()
}

fn ruleset(policy: &Policy, abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(abi);
    let mut ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut ruleset = ruleset.create()?;
    let grants: [(_, BitFlags<AccessFs>); 3] = [
        (&policy.read, AccessFs::from_read(abi)),
        (&policy.list, AccessFs::ReadDir.into()),
        (&policy.write, all & !(AccessFs::MakeChar | AccessFs::MakeBlock)),
    ];
    for (paths, access) in grants {
        // What has gone since it was named is not granted.
        for (file, is_folder) in paths.iter().filter_map(|path| open(path)) {
            let access = if is_folder { access } else { access & AccessFs::from_file(abi) };
            ruleset = ruleset.add_rule(PathBeneath::new(file, access))?;
        }
    }
    Ok(ruleset)
}

fn open(path: &Path) -> Option<(OwnedFd, bool)> {
    let file =
        rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&file).ok()?.st_mode);
    (kind != FileType::Symlink).then_some((file, kind == FileType::Directory))
}

/// With `no_new_privs`, which Landlock sets, not even root gets them back from `exec`.
#[expect(unsafe_code, reason = "std cannot drop capabilities")]
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout that this version of the call takes, and outlive it.
    let result = unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixListener};

    use super::*;
    use crate::base::os::sandbox::SYSTEM_FOLDERS;

    /// Prints the name of each act that succeeds. Its arguments are a scratch folder and a process.
    const ACTS: &str = r#"
        use Socket; use Fcntl; my ($outside, $pid) = @ARGV;
        socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un("$outside/stream")) && print "connect ";
        socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0) && send(A, "x", 0, pack_sockaddr_un("$outside/datagram")) && print "send ";
        kill("CONT", $pid) && print "signal ";
        truncate("$outside/file", 0) && print "truncate ";
        sysopen(F, "$outside/file", O_RDONLY | O_TRUNC) && print "empty ";
        open(W, ">>", "$outside/file") && print "write ";
        open(R, "<", "$outside/file") && print "read ";
        socketpair(C, D, AF_UNIX, SOCK_STREAM, 0) && print "pair ";
        kill("CONT", $$) && print "own-signal";
    "#;

    /// A kernel enforces just the rights that a ruleset names, so this one can stand in for each older one.
    #[test]
    fn every_version_of_landlock_gives_the_same_promises() {
        let scratch = tempfile::tempdir().unwrap();
        let outside = scratch.path().canonicalize().unwrap();
        std::fs::write(outside.join("file"), "text").unwrap();
        let _stream = UnixListener::bind(outside.join("stream")).unwrap();
        let _datagram = UnixDatagram::bind(outside.join("datagram")).unwrap();
        let system = SYSTEM_FOLDERS.split(' ').filter_map(|folder| Path::new(folder).canonicalize().ok());
        let read = system.chain([outside.clone()]).collect();
        let policy = Policy { read, write: vec!["/dev/null".into()], ..Policy::default() };
        let done = |version: Option<i32>| {
            let mut perl = Command::new("/usr/bin/perl");
            perl.args(["-e", ACTS]).arg(&outside).arg(std::process::id().to_string());
            version.into_iter().for_each(|version| confine(&mut perl, &policy, version).unwrap());
            String::from_utf8(perl.output().unwrap().stdout).unwrap()
        };
        assert_eq!(done(None), "connect send signal truncate empty write read pair own-signal");
        for version in 1..=landlock_version().unwrap() {
            assert_eq!(done(Some(version)), "read pair own-signal", "version {version}");
        }
    }
}
