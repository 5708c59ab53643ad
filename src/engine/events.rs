//! What happens to servers, on its way to the log.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use tokio::io::AsyncWriteExt;

use super::recorder::{Exchange, Recorder};
use crate::base::mask::Mask;
use crate::base::sync::lock;
use crate::state::log::{Call, Event, Log, Outcome, RETRY_AFTER, Record};
use crate::wire::frame::Frame;

/// Is told of each call as it ends: its server, its record, and its exact duration.
pub type CallWatcher = Box<dyn Fn(&str, &Call, Duration) + Send + Sync>;

/// Records that follow each other closely are written together.
const BETWEEN_WRITES: Duration = Duration::from_millis(2);

/// The log of one engine. Records wait in it until the engine has nothing more urgent to do, so that writing
/// them delays no answer.
pub struct EngineLog {
    files: Log,
    unwritten: Mutex<Vec<Record>>,
    is_writing: AtomicBool,
    /// Whether servers' stderr is also passed on to ours, where an agent would expect it.
    shows_stderr: bool,
    /// With `--record`, it takes over all the writing.
    pub recorder: OnceLock<Recorder>,
    pub call_watcher: OnceLock<CallWatcher>,
    /// Hides the values of all the engine's servers, since a client may pass one server's secret to another.
    mask: Mutex<Mask>,
}

impl EngineLog {
    pub fn new(files: Log, shows_stderr: bool) -> Arc<Self> {
        let (unwritten, is_writing, recorder, call_watcher, mask) = Default::default();
        Arc::new(Self { files, unwritten, is_writing, shows_stderr, recorder, call_watcher, mask })
    }

    pub fn mask(&self) -> Mask {
        lock(&self.mask).clone()
    }

    /// Says whether there was anything to write.
    fn write_unwritten(&self) -> bool {
        let records = std::mem::take(&mut *lock(&self.unwritten));
        self.files.append(&records);
        !records.is_empty()
    }

    pub fn flush(&self) {
        self.write_unwritten();
        self.recorder.get().inspect(|recorder| recorder.finish());
    }
}

/// Records the events of one server in one session.
#[derive(Clone)]
pub struct Events {
    log: Option<Arc<EngineLog>>,
    session: Arc<str>,
    server: Arc<str>,
}

impl Events {
    /// With no journal, nothing is recorded.
    pub fn new(log: Option<Arc<EngineLog>>, session: &str, server: &str) -> Self {
        Self { log, session: session.into(), server: server.into() }
    }

    /// For an event that comes as the engine ends, when no task will run any more.
    pub fn record_at_once(&self, event: Event) {
        self.record(event);
        self.log.iter().for_each(|log| _ = log.write_unwritten());
    }

    pub fn record(&self, event: Event) {
        self.record_at(SystemTime::now(), event, None);
    }

    /// Keeps the server's values out of recorded calls from now on.
    pub fn hide(&self, values: &Mask) {
        if let Some(log) = &self.log {
            let mut mask = lock(&log.mask);
            *mask = mask.joined(values);
        }
    }

    fn record_at(&self, time: SystemTime, event: Event, exchange: Option<Exchange>) {
        let Some(log) = self.log.clone() else { return };
        let record = Record::new(time, &self.session, &self.server, event);
        if let Some(recorder) = log.recorder.get() {
            return recorder.write(record, exchange);
        }
        lock(&log.unwritten).push(record);
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !log.is_writing.swap(true, Ordering::Relaxed)
        {
            runtime.spawn(async move {
                tokio::task::yield_now().await;
                while log.write_unwritten() || log.files.has_backlog() {
                    let pause = if log.files.has_backlog() { RETRY_AFTER } else { BETWEEN_WRITES };
                    tokio::time::sleep(pause).await;
                }
                log.is_writing.store(false, Ordering::Relaxed);
            });
        }
    }

    /// Takes a line that is masked already.
    pub async fn stderr(&self, line: String) {
        let shown = self.log.as_ref().filter(|log| log.shows_stderr).map(|_| format!("{line}\n"));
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
            request: None,
            answer: None,
            is_logged_by_client: false,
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
    /// These two are kept only with `--record`.
    request: Option<Frame>,
    answer: Option<Frame>,
    is_logged_by_client: bool,
}

impl CallRecord {
    pub fn with_request(mut self, request: &Frame) -> Self {
        let is_recorded = self.events.log.as_ref().is_some_and(|log| log.recorder.get().is_some());
        self.request = is_recorded.then(|| request.clone());
        self
    }

    /// A call that its client puts into the same log is only counted and recorded here.
    pub fn logged_by_client(mut self, is_logged_by_client: bool) -> Self {
        self.is_logged_by_client = is_logged_by_client;
        self
    }

    pub fn with_answer(mut self, answer: &Frame) -> Self {
        self.answer = self.request.as_ref().map(|_| answer.clone());
        self
    }

    pub fn finish(mut self, outcome: Outcome, bytes: usize) {
        (self.outcome, self.bytes) = (outcome, bytes);
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let Some(log) = &self.events.log else { return };
        let taken = self.started.elapsed();
        let duration_ms = u64::try_from(taken.as_millis()).unwrap_or(u64::MAX);
        let call = Call {
            tool: std::mem::take(&mut self.tool),
            duration_ms,
            bytes: self.bytes,
            outcome: self.outcome,
            recording: None,
        };
        log.call_watcher.get().inspect(|watcher| watcher(&self.events.server, &call, taken));
        let exchange = self.request.take().map(|request| Exchange {
            request,
            answer: self.answer.take(),
            mask: log.mask(),
            is_logged_by_client: self.is_logged_by_client,
        });
        if exchange.is_some() || !self.is_logged_by_client {
            self.events.record_at(SystemTime::now() - taken, Event::Call(call), exchange);
        }
    }
}
