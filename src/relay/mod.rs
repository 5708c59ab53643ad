//! The relay: one server under its own name, started when it is needed.
//!
//! It forwards the bytes of each message, and reads only what routing takes, so that the client and the
//! server negotiate with each other. One thread waits on the pipes; there is no async runtime.

mod filter;
mod from_client;
mod from_server;
mod link;
mod memory;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};

use crate::base::paths::Context;
use crate::base::store::call_log::{CallLog, Ending};
use crate::config::snapshot::Snapshot;
use crate::wire::lines::{Lines, OVER_THE_LIMIT, write_out};
use crate::wire::message::{self, Reply};
use crate::wire::{INTERNAL_ERROR, INVALID_REQUEST};
use link::Link;
use memory::Memory;

/// How long answers are still passed on after the client has closed its side.
const LAST_CALL: Duration = Duration::from_secs(5);

/// A request of the client's that awaits its answer.
struct Flight {
    method: String,
    tool: Option<String>,
    started: Instant,
}

pub struct Relay<'a> {
    snapshot: &'a Snapshot,
    memory: Memory<'a>,
    link: Option<Link>,
    flights: HashMap<Value, Flight>,
    /// What a new process must be told again: the log level and the subscriptions, as method and parameters.
    standing: IndexMap<String, (String, Value)>,
    /// The stateless era's open subscriptions, by id, with their parameters.
    listens: IndexMap<Value, Value>,
    last_active: Instant,
    log: CallLog,
    has_client: bool,
}

impl<'a> Relay<'a> {
    /// Serves on stdio until the client goes.
    pub fn run(snapshot: &'a Snapshot, context: &'a Context) {
        let mut relay = Self {
            snapshot,
            memory: Memory::new(snapshot, context),
            link: None,
            flights: HashMap::new(),
            standing: IndexMap::new(),
            listens: IndexMap::new(),
            last_active: Instant::now(),
            log: CallLog::of(context),
            has_client: true,
        };
        let (mut input, mut input_ended) = (Lines::default(), None);
        while relay.has_client
            && input_ended.is_none_or(|at: Instant| !relay.flights.is_empty() && at.elapsed() < LAST_CALL)
        {
            let release = relay.link.as_ref().and_then(Link::release_time);
            let deadline =
                [relay.timer(), release, input_ended.map(|at| at + LAST_CALL)].into_iter().flatten().min();
            let [server_is_ready, server_has_gone, client_is_ready] =
                relay.wait(input_ended.is_none(), deadline);
            if server_is_ready {
                relay.read_server();
            } else if server_has_gone {
                relay.stop(None);
            } else if client_is_ready {
                input_ended = (!input.fill(rustix::stdio::stdin())).then(Instant::now);
                while let Some(line) = input.next() {
                    match line {
                        Ok(line) => relay.on_client_line(line),
                        Err(_) => relay.answer(&Value::Null, &Reply::error(INVALID_REQUEST, OVER_THE_LIMIT)),
                    }
                }
            }
            relay.link.iter_mut().for_each(Link::release_if_due);
            if relay.timer().is_some_and(|at| at <= Instant::now()) {
                relay.stop(Some("it did not answer in time when it was started"));
            }
        }
        relay.stop(Some("the client has gone"));
    }

    /// When the server is to be stopped: for not opening, or for being idle.
    fn timer(&self) -> Option<Instant> {
        let (link, options) = (self.link.as_ref()?, &self.snapshot.server.options);
        // While the client opens it, the client has its own patience, unless the entry states a limit.
        if link.is_opening() || (!link.has_answered && options.start_timeout_ms.is_some()) {
            return Some(link.running.started + options.start_limit());
        }
        let is_idle = self.flights.is_empty() && link.asked.is_empty() && self.memory.answers().is_some();
        options.idle_limit().filter(|_| is_idle).map(|limit| self.last_active + limit)
    }

    /// Sleeps until the server has output, or has gone, or the client has input. It also feeds the server what is queued.
    fn wait(&mut self, reads_client: bool, deadline: Option<Instant>) -> [bool; 3] {
        let stdin = rustix::stdio::stdin();
        let reads_client = reads_client && !self.link.as_ref().is_some_and(Link::is_backed_up);
        let mut fds: Vec<_> = self.link.iter().flat_map(Link::interests).collect();
        fds.extend(reads_client.then(|| PollFd::new(&stdin, PollFlags::IN)));
        let timeout =
            deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        let _ = poll(&mut fds, timeout.as_ref());
        let is_ready = |fd: Option<&PollFd>| fd.is_some_and(|fd| !fd.revents().is_empty());
        let [has_output, has_gone] = [0, 1].map(|at| self.link.is_some() && is_ready(fds.get(at)));
        let ready = [has_output, has_gone, reads_client && is_ready(fds.last())];
        self.link.iter_mut().for_each(Link::flush);
        ready
    }

    fn read_server(&mut self) {
        let Some((mut lines, is_open)) = self.link.as_mut().map(Link::read) else { return };
        while let Some(line) = lines.next().filter(|_| self.link.is_some()) {
            match line {
                Ok(line) => self.on_server_line(line),
                // There is no telling which call it answers.
                Err(_) => self.stop(Some(OVER_THE_LIMIT)),
            }
        }
        match &mut self.link {
            Some(link) if is_open => link.lines = lines,
            _ => self.stop(None),
        }
    }

    fn tell_client(&mut self, line: &[u8]) {
        self.has_client &= write_out(line).is_ok();
    }

    fn answer(&mut self, id: &Value, reply: &Reply) {
        self.tell_client(&reply.line(id));
    }

    fn record(&mut self, flight: &Flight, bytes: usize, ending: Ending) {
        if flight.method != "ping" {
            self.last_active = Instant::now();
        }
        if let Some(tool) = &flight.tool {
            self.log.record(&self.snapshot.name, tool, flight.started, bytes, ending);
        }
    }

    /// Ends the server, and fails what it had not answered. Nothing is sent again: a call may have had its effect.
    fn stop(&mut self, event: Option<&str>) {
        let Some(link) = self.link.take() else { return };
        for id in &link.asked {
            self.tell_client(&message::notification("notifications/cancelled", &json!({ "requestId": id })));
        }
        let cause = link.close().explain(event);
        self.fail_all(&cause);
    }

    fn fail_all(&mut self, cause: &str) {
        let reply = Reply::error(INTERNAL_ERROR, &format!("server `{}`: {cause}", self.snapshot.name));
        for (id, flight) in std::mem::take(&mut self.flights) {
            self.answer(&id, &reply);
            self.record(&flight, 0, Ending::Failed);
        }
    }
}
