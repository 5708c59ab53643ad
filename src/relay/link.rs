//! The relay's side of one server process.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use serde_json::Value;

use crate::engine::{Pipes, Running};
use crate::wire::answers::Page;
use crate::wire::lines::{LINE_LIMIT, Lines};
use crate::wire::message;
use crate::wire::{List, TIME_TO_SETTLE, TIME_TO_TAKE_ROOTS, TOOLS};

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
    /// A ping that follows the roots.
    RootsRead,
}

/// The client's messages wait while a new process gets to where it would be under the agent: opened, asked
/// for its tools, and given its roots.
#[derive(Default)]
struct Hold {
    /// With the ids of requests.
    lines: Vec<(Value, Vec<u8>)>,
    /// `None` while the handshake is replayed.
    opened: Option<Instant>,
    roots_request: Option<Value>,
    roots_read: Option<Instant>,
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
    hold: Option<Hold>,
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
            hold: None,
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
        self.unsent.len()
            + self.hold.iter().flat_map(|hold| &hold.lines).map(|(_, line)| line.len()).sum::<usize>()
            > LINE_LIMIT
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
        self.hold.as_ref().is_some_and(|hold| hold.opened.is_none())
    }

    pub fn hold(&mut self) {
        self.hold = Some(Hold::default());
    }

    pub fn opened(&mut self) {
        self.hold.iter_mut().for_each(|hold| hold.opened = Some(Instant::now()));
    }

    /// When the held messages are to be sent, unless something happens first.
    pub fn release_time(&self) -> Option<Instant> {
        let hold = self.hold.as_ref()?;
        let opened = hold.opened?;
        let is_awaited = |purpose: &Purpose| {
            matches!(
                purpose,
                Purpose::Opening
                    | Purpose::RootsRead
                    | Purpose::Page { list: TOOLS, is_first_look: true, .. }
            )
        };
        if hold.roots_request.is_some() || self.own.values().any(is_awaited) {
            return Some(opened + TIME_TO_SETTLE);
        }
        Some(hold.roots_read.map_or(opened, |read| read + TIME_TO_TAKE_ROOTS))
    }

    pub fn release_if_due(&mut self) {
        if self.release_time().is_some_and(|at| at <= Instant::now()) {
            self.hold.take().into_iter().flat_map(|hold| hold.lines).for_each(|(_, line)| self.send(&line));
        }
    }

    /// Takes note of a request of the server's.
    pub fn asks(&mut self, id: Value, method: &str) {
        if let Some(hold) = self.hold.as_mut().filter(|_| method == "roots/list") {
            hold.roots_request = Some(id.clone());
        }
        self.asked.insert(id);
    }

    /// Sends the client's answer, if it is to a request of this process.
    pub fn answer(&mut self, id: &Value, line: &[u8]) {
        if self.asked.remove(id) {
            self.send(line);
        }
        if let Some(hold) = self.hold.as_mut().filter(|hold| hold.roots_request.as_ref() == Some(id)) {
            hold.roots_request = None;
            self.ask("ping", &Value::Null, Purpose::RootsRead);
        }
    }

    pub fn has_read_roots(&mut self) {
        self.hold.iter_mut().for_each(|hold| hold.roots_read = Some(Instant::now()));
    }

    /// Sends one of the client's messages, as soon as the server is ready.
    pub fn forward(&mut self, id: &Value, line: &[u8]) {
        match &mut self.hold {
            Some(hold) => hold.lines.push((id.clone(), line.to_vec())),
            None => self.send(line),
        }
    }

    /// Takes back a request that the server has not been sent, and says whether there was one.
    pub fn withdraw(&mut self, id: &Value) -> bool {
        self.hold.as_mut().is_some_and(|hold| hold.lines.extract_if(.., |(held, _)| held == id).count() > 0)
    }

    /// Returns when the server's whole group has ended.
    pub fn close(self) -> Running {
        drop(self.input);
        self.running.stop();
        self.running
    }
}
