//! The latest part of the log, kept in memory so that each update reads only what is new.

use std::collections::VecDeque;

use serde::Serialize;

use crate::base::paths::Context;
use crate::state::log::{Event, Follower, Record, Stream};

const MOST_KEPT: usize = 10_000;
const MOST_STDERR_SHOWN: usize = 500;

#[derive(Clone, Serialize)]
pub struct Numbered {
    number: u64,
    #[serde(flatten)]
    record: Record,
}

struct Tail {
    follower: Follower,
    records: VecDeque<Numbered>,
}

impl Tail {
    fn read(&mut self) -> impl Iterator<Item = &Numbered> {
        self.follower.read(|record| {
            let number = self.records.back().map_or(1, |last| last.number + 1);
            self.records.push_back(Numbered { number, record });
            self.records.drain(..self.records.len().saturating_sub(MOST_KEPT));
        });
        self.records.iter()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stderr {
    /// The oldest first.
    records: Vec<Record>,
    has_earlier: bool,
}

pub struct History {
    calls: Tail,
    lifecycle: Tail,
    stderr: Tail,
}

impl History {
    pub fn new(context: &Context) -> Self {
        let tail = |stream| Tail { follower: Follower::new(context, stream), records: VecDeque::new() };
        Self { calls: tail(Stream::Calls), lifecycle: tail(Stream::Lifecycle), stderr: tail(Stream::Stderr) }
    }

    pub fn calls_after(&mut self, number: u64) -> Vec<Numbered> {
        self.calls.read().filter(|call| call.number > number).cloned().collect()
    }

    /// The server's latest lines of stderr, starts and exits.
    pub fn stderr_of(&mut self, server: &str) -> Stderr {
        let all = self.lifecycle.read().chain(self.stderr.read()).map(|numbered| &numbered.record);
        let mut records: Vec<_> = all.filter(|record| record.server == server).collect();
        // A server's last words may have the same millisecond as its exit.
        records.sort_by_key(|record| (&record.time, matches!(record.event, Event::Exit { .. })));
        let earlier = records.len().saturating_sub(MOST_STDERR_SHOWN);
        Stderr { records: records[earlier..].iter().copied().cloned().collect(), has_earlier: earlier > 0 }
    }
}
