//! What happens to servers, on its way to the log.

use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use tokio::io::AsyncWriteExt;

use crate::base::store::log::{Call, Event, Log, Outcome, Record};
use crate::base::sync::lock;

/// The log of one engine. Records wait in it until the engine has nothing more urgent to do, so that writing
/// them delays no answer.
pub struct Journal {
    log: Log,
    unwritten: Mutex<Vec<Record>>,
    /// Whether servers' stderr is also passed on to ours, where an agent would expect it.
    shows_stderr: bool,
}

impl Journal {
    pub fn new(log: Log, shows_stderr: bool) -> Arc<Self> {
        Arc::new(Self { log, unwritten: Mutex::default(), shows_stderr })
    }

    pub fn flush(&self) {
        self.log.append(&std::mem::take(&mut *lock(&self.unwritten)));
    }
}

/// Records the events of one server in one session.
#[derive(Clone)]
pub struct Events {
    journal: Option<Arc<Journal>>,
    session: Arc<str>,
    server: Arc<str>,
}

impl Events {
    /// With no journal, nothing is recorded.
    pub fn new(journal: Option<Arc<Journal>>, session: &str, server: &str) -> Self {
        Self { journal, session: session.into(), server: server.into() }
    }

    pub fn record(&self, event: Event) {
        self.record_at(SystemTime::now(), event);
    }

    fn record_at(&self, time: SystemTime, event: Event) {
        let Some(journal) = self.journal.clone() else { return };
        let is_first = {
            let mut unwritten = lock(&journal.unwritten);
            unwritten.push(Record::new(time, &self.session, &self.server, event));
            unwritten.len() == 1
        };
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| is_first) {
            runtime.spawn(async move {
                tokio::task::yield_now().await;
                journal.flush();
            });
        }
    }

    /// Takes a line that is masked already.
    pub async fn stderr(&self, line: String) {
        let shown = self.journal.as_ref().filter(|journal| journal.shows_stderr).map(|_| format!("{line}\n"));
        self.record(Event::Stderr { line });
        if let Some(shown) = shown {
            let mut stderr = tokio::io::stderr();
            let _ = stderr.write_all(shown.as_bytes()).await;
            let _ = stderr.flush().await;
        }
    }

    pub fn call(&self, tool: &str) -> CallRecord {
        let tool = tool.chars().take(128).collect();
        CallRecord {
            events: self.clone(),
            tool,
            started: Instant::now(),
            bytes: 0,
            outcome: Outcome::Cancelled,
        }
    }
}

/// A call in flight. It is recorded when dropped, and counts as cancelled unless it was finished.
pub struct CallRecord {
    events: Events,
    tool: String,
    started: Instant,
    bytes: usize,
    outcome: Outcome,
}

impl CallRecord {
    pub fn finish(mut self, outcome: Outcome, bytes: usize) {
        (self.outcome, self.bytes) = (outcome, bytes);
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let taken = self.started.elapsed();
        let duration_ms = u64::try_from(taken.as_millis()).unwrap_or(u64::MAX);
        let call = Call {
            tool: std::mem::take(&mut self.tool),
            duration_ms,
            bytes: self.bytes,
            outcome: self.outcome,
        };
        self.events.record_at(SystemTime::now() - taken, Event::Call(call));
    }
}
