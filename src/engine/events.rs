//! Writes servers' calls, starts, exits and stderr to the log.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use super::recorder::{Exchange, Recorder};
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::sync::lock;
use crate::state::log::{Call, Event, Log, Outcome, RETRY_AFTER, Record};
use crate::wire::frame::Frame;

/// Is told of each call as it ends: its server, its record, and its exact duration.
pub type CallWatcher = Box<dyn Fn(&str, &Call, Duration) + Send + Sync>;

/// The log of one engine, which all its servers write to.
pub struct EngineLog {
    files: Log,
    session: String,
    /// A task is trying again to write what a full disk has not taken.
    is_retrying: AtomicBool,
    /// With `--record`, it takes over all the writing.
    pub recorder: OnceLock<Recorder>,
    pub call_watcher: OnceLock<CallWatcher>,
    /// Hides the values of all the engine's servers, since a client may pass one server's secret to another.
    mask: Mutex<Mask>,
}

impl EngineLog {
    pub fn new(context: &Context, session: &str) -> Arc<Self> {
        Arc::new(Self {
            files: Log::of(context),
            session: session.to_owned(),
            is_retrying: AtomicBool::new(false),
            recorder: OnceLock::new(),
            call_watcher: OnceLock::new(),
            mask: Mutex::default(),
        })
    }

    pub fn mask(&self) -> Mask {
        lock(&self.mask).clone()
    }

    pub fn flush(&self) {
        self.files.append(&[]);
        self.recorder.get().inspect(|recorder| recorder.finish());
    }
}

/// Records the events of one server in one session.
#[derive(Clone)]
pub struct Events {
    log: Option<Arc<EngineLog>>,
    server: Arc<str>,
}

impl Events {
    /// With no log, nothing is recorded.
    pub fn new(log: Option<Arc<EngineLog>>, server: &str) -> Self {
        Self { log, server: server.into() }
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
        let record = Record::new(time, &log.session, &self.server, event);
        if let Some(recorder) = log.recorder.get() {
            return recorder.write(record, exchange);
        }
        log.files.append(&[record]);
        if log.files.has_backlog()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !log.is_retrying.swap(true, Ordering::Relaxed)
        {
            runtime.spawn(async move {
                while log.files.has_backlog() {
                    tokio::time::sleep(RETRY_AFTER).await;
                    log.files.append(&[]);
                }
                log.is_retrying.store(false, Ordering::Relaxed);
            });
        }
    }

    /// Takes a line that is masked already. It is also passed on to our stderr, where an agent would expect it.
    pub async fn stderr(&self, line: String) {
        if self.log.is_some() {
            let shown = format!("{line}\n");
            self.record(Event::Stderr { line });
            let _ = tokio::task::spawn_blocking(move || std::io::stderr().write_all(shown.as_bytes())).await;
        }
    }

    /// A call that its client puts into the same log is only counted and recorded here.
    pub fn call(&self, tool: &str, request: Option<&Frame>, is_logged_by_client: bool) -> CallRecord {
        let tool = tool.chars().take(128).collect();
        let call = Call { tool, duration_ms: 0, bytes: 0, outcome: Outcome::Cancelled, recording: None };
        let is_recorded = self.log.as_ref().is_some_and(|log| log.recorder.get().is_some());
        let messages = request.filter(|_| is_recorded).map(|request| (request.clone(), None));
        CallRecord { events: self.clone(), started: Instant::now(), call, messages, is_logged_by_client }
    }
}

/// A call in flight. It is recorded when dropped, and counts as cancelled unless it was finished.
pub struct CallRecord {
    events: Events,
    started: Instant,
    call: Call,
    /// The request and its answer, which are kept only with `--record`.
    messages: Option<(Frame, Option<Frame>)>,
    is_logged_by_client: bool,
}

impl CallRecord {
    pub fn finish(mut self, outcome: Outcome, bytes: usize, answer: Option<&Frame>) {
        self.call.outcome = outcome;
        self.call.bytes = bytes;
        self.messages.iter_mut().for_each(|(_, kept)| *kept = answer.cloned());
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let Some(log) = &self.events.log else { return };
        let taken = self.started.elapsed();
        let duration_ms = u64::try_from(taken.as_millis()).unwrap_or(u64::MAX);
        let call = Call { duration_ms, ..self.call.clone() };
        log.call_watcher.get().inspect(|watcher| watcher(&self.events.server, &call, taken));
        let is_logged_by_client = self.is_logged_by_client;
        let exchange =
            |(request, answer)| Exchange { request, answer, mask: log.mask(), is_logged_by_client };
        let exchange = self.messages.take().map(exchange);
        if exchange.is_some() || !is_logged_by_client {
            self.events.record_at(SystemTime::now() - taken, Event::Call(call), exchange);
        }
    }
}
