//! Enforcing a policy with Seatbelt.

use std::io;
use std::path::Path;
use std::process::Command;

use crate::base::os::sandbox::Policy;
use crate::base::os::seatbelt;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Fails with what this system lacks for a sandbox.
pub fn check() -> io::Result<()> {
    let lacking = || io::Error::other(format!("this system has no {SANDBOX_EXEC}"));
    Path::new(SANDBOX_EXEC).exists().then_some(()).ok_or_else(lacking)
}

/// A command that starts the program in `folder`, under the policy.
pub fn command(policy: &Policy, folder: &Path, program: &Path) -> io::Result<Command> {
    check()?;
    // That the confined process cannot open it proves something only if this one can.
    std::fs::File::open(&policy.forbidden)?;
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(seatbelt::arguments(policy, folder, program)).current_dir(folder);
    Ok(command)
}
