//! Running a command whose output is a secret, such as that of `${cmd:…}`.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::mask::Mask;
use super::os::processes::{Tree, open_files};
use super::problem::{Problem, Result};
use super::sync::lock;
use super::text::{one_line, printable};

/// The most bytes that a secret from a file or a command may have.
pub const SECRET_LIMIT: u64 = 1 << 20;

/// How many of the last bytes of a command's stderr are kept, and how many characters a message quotes.
const STDERR_KEPT: usize = 1 << 16;
const STDERR_QUOTED: usize = 1000;

/// A command that has been silent for this long may be waiting for the user.
const SILENCE: Duration = Duration::from_millis(300);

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
    // Only the terminal's own process group can ask for a password there. With no terminal, a group of
    // its own lets us stop even what the command has put in the background.
    if File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    open_files::keep_original_limit(command);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let spawned = open_files::one_spawn_at_a_time(|| command.spawn());
    let mut child =
        spawned.map_err(|error| Problem::new(format!("its command could not be run: {error}")))?;
    let mut stdout = Pipe::of(child.stdout.take());
    let mut stderr = Pipe::of(child.stderr.take());
    let ended = wait(&mut child, &mut stdout, &mut stderr, limit);
    if ended.is_err() {
        kill_with_descendants(&mut child);
    }
    let fault = match ended {
        Ok(status) if status.success() => match secret(stdout.bytes.clone()) {
            Ok(secret) => return Ok(secret),
            Err(fault) => format!("its command's output {fault}"),
        },
        Ok(status) => format!("its command failed ({status})"),
        Err(fault) => fault,
    };
    let said = one_line(&without_output(&stderr.bytes, &stdout.bytes));
    Err(Problem::new(match said.char_indices().nth_back(STDERR_QUOTED) {
        Some((cut, _)) => format!("{fault}: …{}", &said[cut..]),
        None if said.is_empty() => fault,
        None => format!("{fault}: {said}"),
    })
    .help("run the command in your shell to see why; if it is a password manager's, unlock that first"))
}

/// Waits as `$(…)` does: for the end of stdout and of the shell, but not for a daemon that keeps stderr.
fn wait(
    child: &mut Child,
    stdout: &mut Pipe,
    stderr: &mut Pipe,
    limit: Duration,
) -> Result<ExitStatus, String> {
    let start = Instant::now();
    let mut shown = 0;
    let mut last_heard = start;
    while start.elapsed() < limit {
        // An exit wakes no poll, so it is looked for often once it is near.
        let patience = if stdout.file.is_some() { SILENCE } else { Duration::from_millis(1) };
        let status =
            if stdout.file.is_some() { None } else { child.try_wait().map_err(|error| error.to_string())? };
        if read_ready([stdout, stderr], patience.min(limit.saturating_sub(start.elapsed()))) {
            last_heard = Instant::now();
        }
        if stdout.bytes.len() as u64 > SECRET_LIMIT {
            return Err("its command's output is over the limit of 1 MiB".to_owned());
        }
        let excess = stderr.bytes.len().saturating_sub(STDERR_KEPT);
        stderr.bytes.drain(..excess);
        shown = usize::saturating_sub(shown, excess);
        if let Some(status) = status {
            return Ok(status);
        }
        if last_heard.elapsed() >= SILENCE && shown < stderr.bytes.len() {
            show_question(&without_output(&stderr.bytes[shown..], &stdout.bytes));
            shown = stderr.bytes.len();
        }
    }
    Err(format!("its command did not finish within {}", humantime::format_duration(limit)))
}

/// One of a command's outputs, and what has come through it.
struct Pipe {
    /// `None` once it has ended.
    file: Option<File>,
    bytes: Vec<u8>,
}

impl Pipe {
    fn of(end: Option<impl Into<OwnedFd>>) -> Self {
        Self { file: end.map(|end| File::from(end.into())), bytes: Vec::new() }
    }
}

/// Reads once from each pipe that has something within `patience`. Returns whether any had.
fn read_ready(pipes: [&mut Pipe; 2], patience: Duration) -> bool {
    let open: Vec<_> = pipes.into_iter().filter(|pipe| pipe.file.is_some()).collect();
    let files = open.iter().filter_map(|pipe| pipe.file.as_ref());
    let mut polled: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
    // After an interrupted poll nothing is ready, and the caller comes back.
    let _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
    let ready: Vec<_> = polled.iter().map(|polled| !polled.revents().is_empty()).collect();
    for (pipe, _) in open.into_iter().zip(&ready).filter(|(_, is_ready)| **is_ready) {
        let mut buffer = vec![0; STDERR_KEPT];
        match pipe.file.as_ref().map(|mut file| file.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => pipe.bytes.extend(&buffer[..count]),
            _ => pipe.file = None,
        }
    }
    ready.contains(&true)
}

/// What the command said on stderr, less the secret that it printed on stdout.
fn without_output(stderr: &[u8], stdout: &[u8]) -> String {
    let mask = Mask::of([String::from_utf8_lossy(stdout).into_owned()]);
    mask.apply(&console::strip_ansi_codes(&String::from_utf8_lossy(stderr)))
}

/// Passes on what a waiting command has said, such as `Password:` or an address to open.
fn show_question(text: &str) {
    let mut terminal = std::io::stderr();
    if terminal.is_terminal() {
        let lines: Vec<_> = text.split('\n').map(|line| printable(line.trim_end_matches('\r'))).collect();
        let _ = terminal.write_all(lines.join("\n").as_bytes());
    }
}

/// Killing only the shell would leave the programs of a pipeline running.
fn kill_with_descendants(child: &mut Child) {
    // They are looked up first, since a process loses its parent when that dies.
    let family = Tree::read().family(child.id());
    // A command with no group of its own has nothing under this id.
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    for pid in family.into_iter().filter_map(|pid| Pid::from_raw(pid.cast_signed())) {
        let _ = kill_process(pid, Signal::KILL);
    }
    let _ = child.wait();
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
