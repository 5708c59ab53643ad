//! Running a command whose output is a secret, such as that of `${cmd:…}`.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::base::text::one_line;

/// The most bytes that a secret from a file or a command may have.
pub const SECRET_LIMIT: u64 = 1 << 20;

/// Runs each command once and keeps its result in memory, so that a password manager asks only once.
/// Clones share the results, also between threads.
#[derive(Clone, Default)]
pub struct SecretCommands(Arc<Mutex<HashMap<Identity, SharedResult>>>);

type SharedResult = Arc<OnceLock<Result<Vec<u8>>>>;

/// The same text may print another secret when it has other variables or another folder.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    args: Vec<OsString>,
    env: Vec<(OsString, Option<OsString>)>,
    folder: Option<PathBuf>,
}

impl SecretCommands {
    /// What the command prints. Its text is part of a configured value, so messages leave it out.
    pub fn output(&self, command: &mut Command, limit: Duration) -> Result<Vec<u8>> {
        let identity = Identity {
            args: command.get_args().map(OsStr::to_owned).collect(),
            env: command.get_envs().map(|(name, value)| (name.into(), value.map(OsStr::to_owned))).collect(),
            folder: command.get_current_dir().map(PathBuf::from),
        };
        let result = Arc::clone(lock(&self.0).entry(identity).or_default());
        result.get_or_init(|| run(command, limit)).clone()
    }
}

fn run(command: &mut Command, limit: Duration) -> Result<Vec<u8>> {
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| Problem::new(format!("its command could not be run: {error}")))?;
    // It stays in the terminal's process group, where a password manager can ask for its password.
    let (pid, (sender, finished)) = (Pid::from_child(&child), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = finished.recv_timeout(limit) else {
        let _ = kill_process(pid, Signal::KILL);
        return Err(Problem::new(format!(
            "its command did not finish within {}",
            humantime::format_duration(limit)
        )));
    };
    let output = output.map_err(Problem::new)?;
    if output.status.success() {
        return secret(output.stdout).map_err(|fault| Problem::new(format!("its command's output {fault}")));
    }
    let mut said = String::from_utf8_lossy(&output.stderr).into_owned();
    for printed in String::from_utf8_lossy(&output.stdout).lines().filter(|line| line.len() > 3) {
        said = said.replace(printed, "***");
    }
    let last = said.lines().rfind(|line| !line.trim().is_empty()).map(one_line);
    let cause =
        last.map(|line| format!(": {}", line.chars().take(300).collect::<String>())).unwrap_or_default();
    Err(Problem::new(format!("its command failed ({}){cause}", output.status)))
}

/// What a file or a command gave, less its final newline.
pub fn secret(mut bytes: Vec<u8>) -> Result<Vec<u8>, &'static str> {
    if bytes.len() as u64 > SECRET_LIMIT {
        return Err("is over the limit of 1 MiB");
    }
    if bytes.pop_if(|byte| *byte == b'\n').is_some() {
        bytes.pop_if(|byte| *byte == b'\r');
    }
    match bytes.as_slice() {
        [] => Err("is empty"),
        _ if bytes.contains(&0) => Err("has a NUL byte"),
        _ => Ok(bytes),
    }
}
