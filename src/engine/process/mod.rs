//! A server's process, from its start to the end of its whole group.

pub mod cli_tools;
pub mod command;
pub mod group;

use std::collections::VecDeque;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::definition::{ResolvedProcess, cannot_run};
use super::events::Events;
use crate::base::mask::Mask;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::base::text::printable;
use crate::wire::transport::{Reader, Writer};
use command::ServerCommand;
use group::Group;

const TAIL_LINES: usize = 12;
/// The rest of a longer line of stderr is dropped.
const LINE_READ: u64 = 1 << 20;
const LINE_SHOWN: usize = 1000;
/// How long, and up to what size, lines are held back because they may end in the middle of a secret.
const WAIT_FOR_REST: Duration = Duration::from_secs(1);
const MOST_HELD: usize = 32 << 10;

/// Dropping it ends the group.
pub struct Process {
    child: Child,
    group: Group,
    tail: Arc<Mutex<VecDeque<String>>>,
    /// It ends when every process that had the server's stderr has closed it.
    stderr: AbortOnDropHandle<()>,
}

impl Process {
    pub fn spawn(
        server: ServerCommand,
        start: &ResolvedProcess,
        mask: &Mask,
        events: &Events,
    ) -> Result<(Self, Reader, Writer)> {
        let mut command = tokio::process::Command::from(server.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (group, mut child) =
            Group::spawn(&mut command, start.lock.as_deref()).map_err(|error| cannot_run(&error))?;
        let mut pipes = || {
            let output = pipe::Receiver::from_owned_fd(child.stdout.take()?.into_owned_fd().ok()?).ok()?;
            let input = pipe::Sender::from_owned_fd(child.stdin.take()?.into_owned_fd().ok()?).ok()?;
            Some((Reader::of_pipe(output), Writer::of_pipe(input), child.stderr.take()?))
        };
        let (reader, writer, stderr) =
            pipes().ok_or_else(|| Problem::new("its pipes could not be opened"))?;
        let tail = Arc::<Mutex<_>>::default();
        let stderr = AbortOnDropHandle::new(tokio::spawn(read_stderr(
            stderr,
            mask.clone(),
            events.clone(),
            tail.clone(),
        )));
        Ok((Self { child, group, tail, stderr }, reader, writer))
    }

    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends the whole group, and returns the exit status and the last lines of stderr. The caller has closed
    /// the server's stdin. The server gets `grace` to exit by itself, and as long again after SIGTERM.
    pub async fn stop(mut self, grace: Duration) -> (Option<ExitStatus>, Vec<String>) {
        let _ = timeout(grace, self.child.wait()).await;
        // Under a wrapper such as npx, the real server may outlive the child. Its open stderr shows that.
        self.group.terminate();
        let _ = timeout(grace, futures::future::join(self.child.wait(), &mut self.stderr)).await;
        self.group.kill();
        let status = timeout(grace, self.child.wait()).await.ok().and_then(Result::ok);
        (status, lock(&self.tail).drain(..).collect())
    }
}

async fn read_stderr(stderr: ChildStderr, mask: Mask, events: Events, tail: Arc<Mutex<VecDeque<String>>>) {
    let mut stderr = BufReader::new(stderr);
    let mut is_rest_of_line = false;
    // The latest lines, and how much of them has been shown. A secret may be wrapped over several.
    let mut lines = String::new();
    let mut shown = 0;
    loop {
        let mut bytes = Vec::new();
        let has_held = shown < lines.len();
        let is_open =
            (&mut stderr).take(LINE_READ).read_until(b'\n', &mut bytes).await.is_ok_and(|count| count > 0);
        if !std::mem::replace(&mut is_rest_of_line, !bytes.ends_with(b"\n")) {
            lines.extend([console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).trim_end(), "\n"]);
        }
        let wrapped = mask.wrapped_in(&lines);
        let limit = match wrapped.begun {
            // Many a word ends with a letter that a secret starts with, so only a line that is there already counts.
            1..4 if !has_held => Some(Duration::ZERO),
            4.. => Some(WAIT_FOR_REST),
            _ => None,
        };
        if let Some(limit) = limit.filter(|_| is_open && lines.len() < MOST_HELD)
            && timeout(limit, stderr.fill_buf()).await.is_ok()
        {
            continue;
        }
        // It is masked before it is cut, so that no cut leaves half a secret.
        for line in mask.apply_from(&lines, shown).lines().filter(|line| !line.is_empty()) {
            let line: String = printable(line).chars().take(LINE_SHOWN).collect();
            {
                let mut tail = lock(&tail);
                tail.push_back(line.clone());
                if tail.len() > TAIL_LINES {
                    tail.pop_front();
                }
            }
            events.stderr(line).await;
        }
        if !is_open {
            return;
        }
        lines.drain(..wrapped.begun_at.filter(|at| lines.len() - at < MOST_HELD).unwrap_or(lines.len()));
        shown = lines.len();
    }
}
