//! The relay's side of one server process.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use serde_json::Value;

use crate::protocol::List;
use crate::protocol::answers::Page;
use crate::protocol::lines::{LINE_LIMIT, Lines};
use crate::protocol::message;
use crate::server::{Pipes, Running};

/// Why the relay itself asked the server something.
pub enum Purpose {
    Opening,
    /// The next page of a list. `is_first_look` says that the client may hold an older list, and has not
    /// been told by the server.
    Page {
        list: List,
        cursor: Value,
        so_far: Vec<Page>,
        is_first_look: bool,
    },
    Replay,
}

pub struct Link {
    pub running: Running,
    pub lines: Lines,
    /// The ids of the server's own requests that the client has not answered.
    pub asked: HashSet<Value>,
    pub own: HashMap<Value, Purpose>,
    /// Subscriptions that the client has had an acknowledgement for already.
    pub acknowledged: HashSet<Value>,
    /// The client's own `initialize` went to this process, so its `initialized` must too.
    pub awaits_initialized: bool,
    pub has_answered: bool,
    /// How often in a row it has announced a change to lists that turned out the same.
    pub false_alarms: u8,
    /// The client's messages, with the ids of requests, while the handshake is replayed.
    held: Option<Vec<(Value, Vec<u8>)>>,
    input: OwnedFd,
    output: OwnedFd,
    gone: OwnedFd,
    unsent: Vec<u8>,
    sent: usize,
    own_count: u64,
}

impl Link {
    pub fn new(running: Running, pipes: Pipes) -> Self {
        Self {
            running,
            lines: Lines::default(),
            asked: HashSet::new(),
            own: HashMap::new(),
            acknowledged: HashSet::new(),
            awaits_initialized: false,
            has_answered: false,
            false_alarms: 0,
            held: None,
            input: pipes.input,
            output: pipes.output,
            gone: pipes.gone,
            unsent: pipes.preamble,
            sent: 0,
            own_count: 0,
        }
    }

    /// The server's output, the sign that it has gone, and its input if something waits for it.
    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let input = (!self.unsent.is_empty()).then(|| PollFd::new(&self.input, PollFlags::OUT));
        [&self.output, &self.gone].map(|fd| PollFd::new(fd, PollFlags::IN)).into_iter().chain(input)
    }

    /// Reads once, and lends out the lines. The flag says whether the server's output is still open.
    pub fn read(&mut self) -> (Lines, bool) {
        let is_open = self.lines.fill(&self.output);
        (std::mem::take(&mut self.lines), is_open)
    }

    pub fn is_backed_up(&self) -> bool {
        self.unsent.len() + self.held.iter().flatten().map(|(_, line)| line.len()).sum::<usize>() > LINE_LIMIT
    }

    pub fn send(&mut self, line: &[u8]) {
        self.unsent.extend_from_slice(line);
        self.flush();
    }

    pub fn flush(&mut self) {
        while self.sent < self.unsent.len() {
            match rustix::io::write(&self.input, &self.unsent[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(Errno::AGAIN | Errno::INTR) => return,
                // The server is going; the end of its output will say so.
                Err(_) => break,
            }
        }
        self.unsent.clear();
        self.unsent.shrink_to(64 << 10);
        self.sent = 0;
    }

    /// Sends a request of the relay's own, under an id that no client uses.
    pub fn ask(&mut self, method: &str, params: &Value, purpose: Purpose) {
        self.own_count += 1;
        let id = Value::from(format!("mcpsel-{}-{}", std::process::id(), self.own_count));
        self.send(&message::request(&id, method, params));
        self.own.insert(id, purpose);
    }

    pub fn is_opening(&self) -> bool {
        self.held.is_some()
    }

    pub fn hold(&mut self) {
        self.held = Some(Vec::new());
    }

    pub fn release(&mut self) {
        self.held.take().into_iter().flatten().for_each(|(_, line)| self.send(&line));
    }

    /// Sends one of the client's messages, as soon as the server is open.
    pub fn forward(&mut self, id: &Value, line: &[u8]) {
        match &mut self.held {
            Some(held) => held.push((id.clone(), line.to_vec())),
            None => self.send(line),
        }
    }

    /// Takes back a request that the server has not been sent, and says whether there was one.
    pub fn withdraw(&mut self, id: &Value) -> bool {
        self.held.as_mut().is_some_and(|held| held.extract_if(.., |(held, _)| held == id).count() > 0)
    }

    /// Returns when the server's whole group has ended.
    pub fn close(self) -> Running {
        drop(self.input);
        self.running.stop();
        self.running
    }
}
