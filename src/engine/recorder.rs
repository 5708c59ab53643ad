//! `--record`: a thread that masks calls and writes them, so that a slow or full disk delays none.
//!
//! It writes the rest of the log too. That keeps the log off the calls' thread, and means that a recording is
//! on the disk before the record that names it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use crate::base::mask::{Mask, Purpose};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::state::log::{Event, Log, RETRY_AFTER, Record, is_disk_full};
use crate::state::recordings::{Limits, Recording, Writer};
use crate::wire::frame::Frame;

/// When the disk is this far behind, further calls are logged without their arguments and results.
const MOST_WAITING_BODIES: usize = 32 << 20;
/// The limit on all that waits, which the records themselves then fill.
const MOST_WAITING_BYTES: usize = 96 << 20;
const PRUNE_INTERVAL: Duration = Duration::from_mins(10);
/// How long an exit waits for what is unwritten.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// A call's two messages, with the mask that was in force when it ended.
pub struct Exchange {
    pub request: Frame,
    /// A cancelled call has none.
    pub answer: Option<Frame>,
    pub mask: Mask,
    /// Whether the log has the call already.
    pub is_logged_by_client: bool,
}

impl Exchange {
    fn size(&self) -> usize {
        self.request.size() + self.answer.as_ref().map_or(0, Frame::size)
    }

    fn recording(&self, record: Record, limits: Limits) -> Recording {
        let mut omitted = Vec::new();
        let mut keep = |part: &str, body: Option<&[u8]>| {
            let body = body.filter(|body| *body != b"null")?;
            let text = (body.len() <= limits.body_size()).then(|| String::from_utf8_lossy(body));
            let masked = text.map(|text| self.mask.json(&text, Purpose::Recording));
            let kept = masked.and_then(|masked| RawValue::from_string(masked).ok());
            omitted.extend(kept.is_none().then(|| part.to_owned()));
            kept
        };
        let answer = |is_error| self.answer.as_ref().filter(|answer| answer.is_error() == is_error)?.get(&[]);
        Recording {
            record,
            arguments: keep("arguments", self.request.get(&["arguments"])),
            result: keep("result", answer(false)),
            error: keep("error", answer(true)),
            omitted,
        }
    }
}

/// About how much memory a job takes while it waits.
fn weight(record: &Record, exchange: Option<&Exchange>) -> usize {
    let line = if let Event::Stderr { line } = &record.event { line.len() } else { 0 };
    512 + line + exchange.map_or(0, Exchange::size)
}

enum Job {
    Write(Box<(Record, Option<Exchange>)>),
    /// Dropping the sender says that the jobs before this one are done.
    Confirm(mpsc::Sender<()>),
}

pub struct Recorder {
    jobs: mpsc::Sender<Job>,
    waiting_bytes: Arc<AtomicUsize>,
}

impl Recorder {
    pub fn start(context: &Context, limits: Limits) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let waiting_bytes = Arc::default();
        let recorder = RecorderThread {
            log: Log::of(context),
            writer: Writer::new(context, limits),
            limits,
            waiting_bytes: Arc::clone(&waiting_bytes),
            is_failing: false,
        };
        let thread = std::thread::Builder::new().name("recorder".to_owned());
        thread.spawn(move || recorder.work(&queue)).map_err(Problem::new)?;
        Ok(Self { jobs, waiting_bytes })
    }

    /// It never waits.
    pub fn write(&self, record: Record, exchange: Option<Exchange>) {
        let waiting = self.waiting_bytes.load(Ordering::Relaxed);
        let is_logged = exchange.as_ref().is_some_and(|exchange| exchange.is_logged_by_client);
        if waiting < if is_logged { MOST_WAITING_BODIES } else { MOST_WAITING_BYTES } {
            let exchange = exchange.filter(|_| waiting < MOST_WAITING_BODIES);
            self.waiting_bytes.fetch_add(weight(&record, exchange.as_ref()), Ordering::Relaxed);
            let _ = self.jobs.send(Job::Write(Box::new((record, exchange))));
        }
    }

    /// Gives what is unwritten a moment to reach the disk, before the process ends.
    pub fn finish(&self) {
        let (confirmation, confirmed) = mpsc::channel();
        let _ = self.jobs.send(Job::Confirm(confirmation));
        let _ = confirmed.recv_timeout(LAST_WRITES);
    }
}

/// The recorder's thread.
struct RecorderThread {
    log: Log,
    writer: Writer,
    limits: Limits,
    waiting_bytes: Arc<AtomicUsize>,
    /// The last write failed, and that has been said.
    is_failing: bool,
}

impl RecorderThread {
    fn work(mut self, queue: &Receiver<Job>) {
        loop {
            self.writer.prune(0);
            let next_prune = Instant::now() + PRUNE_INTERVAL;
            while let Some(time_left) = next_prune.checked_duration_since(Instant::now()) {
                match queue.recv_timeout(if self.log.has_backlog() { RETRY_AFTER } else { time_left }) {
                    Ok(Job::Write(job)) => self.write(job.0, job.1.as_ref()),
                    Ok(Job::Confirm(_confirmation)) => self.log.append(&[]),
                    Err(mpsc::RecvTimeoutError::Timeout) => self.log.append(&[]),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                }
            }
        }
    }

    fn write(&mut self, mut record: Record, exchange: Option<&Exchange>) {
        let recording = exchange.and_then(|it| self.keep(&it.recording(record.clone(), self.limits)));
        self.waiting_bytes.fetch_sub(weight(&record, exchange), Ordering::Relaxed);
        if let Event::Call(call) = &mut record.event {
            call.recording = recording;
        }
        if !exchange.is_some_and(|exchange| exchange.is_logged_by_client) {
            self.log.append(&[record]);
        }
    }

    /// Returns the recording's id. While the disk is full it waits, and so do the jobs behind it.
    fn keep(&mut self, recording: &Recording) -> Option<String> {
        loop {
            let written = self.writer.append(recording);
            let was_failing = std::mem::replace(&mut self.is_failing, written.is_err());
            let Err(error) = written else { return written.ok() };
            if !was_failing {
                Problem::new(format!("calls are not being recorded: {error}"))
                    .help("they are still served, and recording goes on as soon as it can")
                    .print();
            }
            if !is_disk_full(&error) {
                return None;
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }
}
