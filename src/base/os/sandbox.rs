//! What a confined process may do, as a value that each system enforces in its own way.

use std::io::IsTerminal;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

/// Each path is a real one, and stands for all that is below it. Whatever is not named is denied.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Policy {
    /// It may read and run these.
    pub read: Vec<PathBuf>,
    /// It may see the names in these.
    pub list: Vec<PathBuf>,
    /// It may read and change these, and use the Unix sockets in them.
    pub write: Vec<PathBuf>,
    pub network: bool,
    /// Whether `chmod` and `chown` take effect. Linux cannot limit those to the folders in `write`.
    pub changes_modes: bool,
    /// A readable file outside all those folders, by which a start can see that the policy is in force.
    pub forbidden: PathBuf,
}

/// What programs need of Linux and of macOS. Each system has only its own half.
pub const SYSTEM_FOLDERS: &str = "/bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /etc/localtime \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/include /usr/share /usr/local \
    /nix/store /gnu/store /snap /home/linuxbrew/.linuxbrew /var/lib/ca-certificates /var/cache/fontconfig \
    /run/systemd/resolve /run/resolvconf /sys/devices/system /sys/fs/cgroup /sys/kernel/mm \
    /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /proc/filesystems /proc/sys \
    /dev/random /dev/urandom \
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer \
    /Library/Frameworks /Library/Java /Library/Fonts /Library/Preferences/com.apple.dt.Xcode.plist \
    /Applications/Xcode.app /opt/homebrew /opt/local /private/var/db/timezone /private/var/db/dyld /private/var/select";

/// What those folders hold of tokens and databases.
pub const SYSTEM_SECRETS: &str = "/etc/npmrc /etc/pip.conf /usr/local/etc/npmrc /usr/local/var /opt/homebrew/etc/npmrc \
    /opt/homebrew/var /opt/local/var /home/linuxbrew/.linuxbrew/etc/npmrc /home/linuxbrew/.linuxbrew/var";

/// What root can read there as its owner, without any capability. It is hidden from root alone, because a folder with
/// something hidden is granted file by file, and so without a `resolv.conf` that is replaced later.
pub const ROOTS_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/krb5.keytab \
    /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/wireguard /etc/kubernetes /etc/NetworkManager \
    /etc/environment";

pub const WRITABLE_DEVICES: [&str; 2] = ["/dev/null", "/dev/zero"];

/// Keeps from the command what mcpsel itself has inherited: open files, apart from `kept`, and a terminal as stderr.
/// No policy applies to a file that is open already, and what is typed into a terminal can be read from its stderr.
#[expect(unsafe_code, reason = "std cannot close the descriptors that it does not own")]
pub fn withhold_open_files(command: &mut Command, kept: Option<RawFd>) -> std::io::Result<()> {
    if std::io::stderr().is_terminal() {
        command.stderr(Stdio::null());
    }
    let names = std::fs::read_dir("/dev/fd")?.flatten().map(|file| file.file_name());
    let open: Vec<RawFd> =
        names.filter_map(|name| name.to_str()?.parse().ok()).filter(|fd| *fd > 2).collect();
    let mark = move || {
        for &fd in &open {
            // SAFETY: it takes no pointer, and fails harmlessly if the descriptor has been closed since.
            unsafe { libc::fcntl(fd, libc::F_SETFD, if Some(fd) == kept { 0 } else { libc::FD_CLOEXEC }) };
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(mark) };
    Ok(())
}
