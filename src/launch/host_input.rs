//! Reading a host's first request from stdin ahead of the agent, and getting it to the agent afterwards.
//!
//! On a socket, which is what Node gives a child, the request is only looked at, and stdin stays the agent's. If it
//! has to be taken or changed, a small process gives the agent the request and then the rest of stdin.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::io::{Errno, retry_on_intr};

use super::command_line::CommandLine;
use crate::base::os::input::first_ready;
use crate::base::paths::own_program;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::HostRequest;
use crate::clients::agent::grammar::Line;
use crate::clients::agent::plan::Plan;

/// The hidden verb of that process: `carry-stdin LENGTH`.
pub const VERB: &str = "carry-stdin";

const CHUNK: usize = 64 << 10;
const REQUEST_LIMIT: usize = 64 << 20;

pub struct HostInput {
    request: &'static HostRequest,
    /// The start of stdin: the first line, and whatever came with it.
    head: Vec<u8>,
    /// Whether stdin still has the head.
    is_unread: bool,
}

impl HostInput {
    /// Waits for the request, if a host is sure to send one, and adds its options to the command's.
    pub fn read(command: &mut CommandLine) -> Result<Option<Self>> {
        let Some(request) = command.agent.and_then(|agent| agent.host_request.as_ref()) else {
            return Ok(None);
        };
        if command.is_dry || !(request.is_sent)(&command.context, &command.line) || io::stdin().is_terminal()
        {
            return Ok(None);
        }
        let input = match peek().ok().filter(|head| head.contains(&b'\n')) {
            Some(head) => Self { request, head, is_unread: true },
            None => Self { request, head: take_head()?, is_unread: false },
        };
        command.change_line(|line| (request.add_to_line)(&String::from_utf8_lossy(input.first_line()), line));
        Ok(Some(input))
    }

    fn first_line(&self) -> &[u8] {
        self.head.split(|byte| *byte == b'\n').next().unwrap_or_default()
    }

    /// Moves into the request those of the plan's flags that belong there, and leaves stdin ready for the agent.
    pub fn hand_over(mut self, line: &Line, plan: &mut Plan) -> Result<()> {
        let changed = (self.request.take_flags)(&String::from_utf8_lossy(self.first_line()), line, plan)?;
        if self.head.is_empty() || (self.is_unread && changed.is_none()) {
            return Ok(());
        }
        if self.is_unread {
            self.head = take_head()?;
        }
        if let Some(changed) = changed {
            self.head.splice(..self.first_line().len(), changed.into_bytes());
        }
        let program = own_program()?;
        let start = || -> io::Result<()> {
            let (mut agents, carriers) = UnixStream::pair()?;
            // In a group of its own, it outlives an interrupt that the agent survives.
            Command::new(program)
                .args([VERB, &self.head.len().to_string()])
                .stdout(OwnedFd::from(carriers))
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()?;
            agents.write_all(&self.head)?;
            Ok(rustix::stdio::dup2_stdin(agents)?)
        };
        start().map_err(|error| Problem::new(format!("cannot pass stdin on to the agent: {error}")))
    }
}

/// Waits until stdin or the agent's socket can be read, since a host's stdin may not block. Returns whether
/// the socket can.
fn wait(agent: Option<&UnixStream>) -> io::Result<bool> {
    let files = Vec::from_iter(agent.map(AsFd::as_fd).into_iter().chain([rustix::stdio::stdin()]));
    Ok(retry_on_intr(|| first_ready(&files, None))? == Some(0) && agent.is_some())
}

/// What has arrived on stdin, which keeps it. It fails unless stdin is a socket.
fn peek() -> io::Result<Vec<u8>> {
    wait(None)?;
    let mut head = vec![0; CHUNK];
    // The call is the same for every kind of socket, and the standard library offers it only for this one.
    let length = TcpStream::from(rustix::stdio::stdin().try_clone_to_owned()?).peek(&mut head)?;
    head.truncate(length);
    Ok(head)
}

/// The next bytes of stdin. There are none at its end, or once the agent has gone.
fn next<'a>(buffer: &'a mut [u8], agent: Option<&UnixStream>) -> io::Result<&'a [u8]> {
    while !wait(agent)? {
        match rustix::io::read(rustix::stdio::stdin(), &mut *buffer) {
            Err(Errno::AGAIN | Errno::INTR) => {}
            length => return Ok(&buffer[..length?]),
        }
    }
    Ok(&[])
}

fn take_head() -> Result<Vec<u8>> {
    let (mut head, mut buffer) = (Vec::new(), vec![0; CHUNK]);
    while head.len() <= REQUEST_LIMIT {
        let bytes =
            next(&mut buffer, None).map_err(|error| Problem::new(format!("cannot read stdin: {error}")))?;
        head.extend_from_slice(bytes);
        if bytes.is_empty() || bytes.contains(&b'\n') {
            return Ok(head);
        }
    }
    Err(Problem::new("the first request on stdin is over the limit of 64 MiB")
        .help("have the program that starts the agent send less in it"))
}

/// Stdout is a socket whose other end is the agent's stdin. The launch has sent the head through it, and the agent
/// sends nothing, so afterwards it can be read only when the agent has gone.
pub fn carry(head_length: &OsStr) -> Result<()> {
    copy_to_agent(head_length.to_string_lossy().parse().map_err(Problem::new)?).map_err(Problem::new)
}

fn copy_to_agent(head_length: u64) -> io::Result<()> {
    let mut agent = UnixStream::from(rustix::stdio::stdout().try_clone_to_owned()?);
    let mut head = Vec::new();
    (&agent).take(head_length).read_to_end(&mut head)?;
    agent.write_all(&head)?;
    drop(head);
    let mut buffer = vec![0; CHUNK];
    loop {
        match next(&mut buffer, Some(&agent))? {
            [] => return Ok(()),
            bytes => agent.write_all(bytes)?,
        }
    }
}
