//! A server's process, from its start to the end of its whole group.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{ChildStderr, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::group::Group;
use super::{Prepared, start};
use crate::base::mask::Mask;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::base::text::printable;

/// How long a server gets at each step of stopping: the end of its stdin, then SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const TAIL_LINES: usize = 12;

pub struct Pipes {
    /// Non-blocking, so that a server that does not read holds up nothing else.
    pub input: OwnedFd,
    pub output: OwnedFd,
    /// Closed when the group has gone. Something that left the group may still hold `output` open.
    pub gone: OwnedFd,
    /// What the process must be sent before any message.
    pub preamble: Vec<u8>,
}

#[derive(Clone)]
pub struct Running {
    pub started: Instant,
    watch: Arc<Watch>,
}

struct Watch {
    group: Group,
    mask: Mask,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    tail: VecDeque<String>,
    status: Option<ExitStatus>,
    /// Every process that had the server's stderr has closed it.
    is_quiet: bool,
    is_gone: bool,
}

impl Watch {
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }

    fn wait(&self, limit: Duration, is_done: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = lock(&self.state);
        self.changed
            .wait_timeout_while(state, limit, |state| !is_done(state))
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }

    fn read_stderr(&self, stderr: ChildStderr, is_shown: bool) {
        let (mut stderr, mut bytes) = (BufReader::new(stderr), Vec::new());
        while stderr.by_ref().take(1 << 20).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
            // Masked before it is cut, so that no cut leaves half a secret.
            let masked = self.mask.apply(&String::from_utf8_lossy(&bytes));
            let line: String =
                printable(&console::strip_ansi_codes(masked.trim_end())).chars().take(1000).collect();
            if is_shown {
                let _ = writeln!(std::io::stderr(), "{line}");
            }
            self.update(|state| {
                state.tail.extend(Some(line).filter(|line| !line.is_empty()));
                state.tail.drain(..state.tail.len().saturating_sub(TAIL_LINES));
            });
            if !bytes.ends_with(b"\n") {
                let _ = stderr.skip_until(b'\n');
            }
            bytes = Vec::new();
        }
        self.update(|state| state.is_quiet = true);
    }
}

impl Running {
    /// `shows_stderr` passes the server's stderr on to ours, masked.
    pub fn start(prepared: Prepared, shows_stderr: bool) -> Result<(Self, Pipes)> {
        let Prepared { mut command, preamble, fingerprint } = prepared;
        let started = Instant::now();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (group, mut child) = Group::spawn(&mut command).map_err(|error| start::failure(&error))?;
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Problem::new("its pipes could not be opened"));
        };
        rustix::io::ioctl_fionbio(&input, true).map_err(Problem::new)?;
        let watch = Arc::new(Watch {
            group,
            mask: fingerprint.mask,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let (gone, while_there) = std::io::pipe().map_err(Problem::new)?;
        let (reader, waiter) = (watch.clone(), watch.clone());
        std::thread::spawn(move || reader.read_stderr(stderr, shows_stderr));
        std::thread::spawn(move || {
            let status = child.wait().ok();
            waiter.update(|state| state.status = status);
            // What it leaves behind may hold its stdout open, and would hide that it has gone.
            waiter.group.terminate();
            drop(waiter.wait(GRACE, |state| state.is_quiet));
            waiter.group.kill();
            waiter.update(|state| state.is_gone = true);
            drop(while_there);
        });
        Ok((
            Self { started, watch },
            Pipes { input: input.into(), output: output.into(), gone: gone.into(), preamble },
        ))
    }

    pub fn mask(&self) -> &Mask {
        &self.watch.mask
    }

    /// Waits for the whole group to end, and helps it along. The caller has closed the server's stdin.
    pub fn stop(&self) {
        let watch = &self.watch;
        if watch.wait(GRACE, |state| state.status.is_some()).status.is_none() {
            watch.group.terminate();
        }
        if !watch.wait(GRACE, |state| state.is_gone).is_gone {
            watch.group.kill();
            drop(watch.wait(GRACE, |state| state.is_gone));
        }
    }

    /// Says what happened, with how the process ended and the last of its stderr.
    pub fn explain(&self, event: Option<&str>) -> String {
        let state = self.watch.wait(Duration::ZERO, |_| true);
        let ended = || {
            state.status.map_or("it closed its output".to_owned(), |status| format!("it ended ({status})"))
        };
        let tail = Vec::from_iter(state.tail.iter().map(String::as_str)).join("\n");
        let event = event.map_or_else(ended, |event| self.mask().apply(event));
        if tail.is_empty() { event } else { format!("{event}; its last output:\n{tail}") }
    }
}
