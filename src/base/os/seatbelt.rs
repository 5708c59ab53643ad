//! A policy as a command line for macOS's `sandbox-exec`.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::sandbox::Policy;

/// What every program needs. Of the `sysctl` names, those that show other processes' arguments are left out, and of
/// the system's services, the keychain, the pasteboard and those that start applications.
const BASE: &str = r#"(version 1)
(deny default)
(deny process-info*)
(allow process-fork process-exec)
(allow process-info* (target self) (target same-sandbox))
(allow signal (target same-sandbox))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow ipc-posix-sem)
(allow system-socket (socket-domain AF_UNIX))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64"
    "kern.version" "kern.ipc.somaxconn" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger"
  "com.apple.system.notification_center" "com.apple.logd" "com.apple.bsd.dirhelper"
  "com.apple.system.opendirectoryd.membership"))
"#;

/// Addresses, and the services that look up names and check certificates.
const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"
  "com.apple.dnssd.service" "com.apple.networkd" "com.apple.trustd" "com.apple.trustd.agent" "com.apple.ocspd"))
"#;

/// Becomes the program only if the file in `$0` cannot be read. It runs in the very process that was confined.
pub const SELF_CHECK: &str = r#"if { true <"$0"; } 2>/dev/null; then
echo "mcpsel: this system did not enforce the sandbox, so the server was not started" >&2; exit 126; fi; exec "$@""#;

/// The arguments up to the program's own. Each path is a parameter, so none can be taken for a rule.
pub fn arguments(policy: &Policy, folder: &Path, program: &Path) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    profile.extend(policy.network.then_some(NETWORK));
    let mut arguments = Vec::new();
    let mut add = |paths: &[PathBuf], rules: &[(&str, &str)]| {
        for path in paths {
            let name = format!("P{}", arguments.len() / 2);
            for (rule, filter) in rules {
                let _ = writeln!(profile, r#"({rule} ({filter} (param "{name}")))"#);
            }
            arguments
                .extend(["-D".into(), OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()])]);
        }
    };
    add(&policy.read, &[("allow file-read*", "subpath")]);
    // To learn its current folder's path, a program opens that folder.
    add(&[&policy.list[..], &[folder.to_owned()]].concat(), &[("allow file-read-data", "literal")]);
    add(
        &policy.write,
        &[
            ("allow file-read* file-write* network-bind network-inbound network-outbound", "subpath"),
            // A link in the folder's place would lead the next start elsewhere.
            ("deny file-write-unlink", "literal"),
        ],
    );
    arguments.extend(["-p", &profile, "/bin/sh", "-c", SELF_CHECK].map(OsString::from));
    arguments.extend([policy.forbidden.clone().into(), program.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn line(policy: &Policy) -> Vec<String> {
        let arguments = arguments(policy, "/work".as_ref(), "/bin/server".as_ref());
        arguments.into_iter().map(|word| word.into_string().unwrap()).collect()
    }

    #[test]
    fn a_path_is_a_parameter_and_never_a_part_of_the_profile() {
        let odd = "/a\")) (allow default) ;\n=";
        let policy = Policy {
            read: vec![odd.into()],
            write: vec!["/out".into()],
            forbidden: "/no".into(),
            ..Policy::default()
        };
        let rules = r#"(allow file-read* (subpath (param "P0")))
(allow file-read-data (literal (param "P1")))
(allow file-read* file-write* network-bind network-inbound network-outbound (subpath (param "P2")))
(deny file-write-unlink (literal (param "P2")))
"#;
        let (read, profile) = (format!("P0={odd}"), format!("{BASE}{rules}"));
        let parameters = ["-D", &read, "-D", "P1=/work", "-D", "P2=/out"];
        let rest = ["-p", &profile, "/bin/sh", "-c", SELF_CHECK, "/no", "/bin/server"];
        assert_eq!(line(&policy), [&parameters[..], &rest].concat());
    }

    #[test]
    fn only_a_policy_with_the_network_has_addresses_and_name_lookups() {
        for network in [true, false] {
            let line = line(&Policy { network, ..Policy::default() }).concat();
            assert_eq!(["remote ip", "local ip", "mDNSResponder"].map(|it| line.contains(it)), [network; 3]);
        }
    }

    #[test]
    fn the_program_starts_only_if_the_forbidden_file_cannot_be_opened() {
        let start = |forbidden| {
            let output =
                Command::new("/bin/sh").args(["-c", SELF_CHECK, forbidden, "echo", "a  b"]).output().unwrap();
            (output.status.code(), String::from_utf8(output.stdout).unwrap())
        };
        assert_eq!(start("/bin/sh"), (Some(126), String::new()));
        assert_eq!(start("/bin/sh/cannot-be-opened"), (Some(0), "a  b\n".to_owned()));
    }
}
