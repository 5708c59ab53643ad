//! The log: calls, starts, exits and servers' masked stderr. It never holds a call's arguments or result.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::files::{age, paths_in, private_folder};
use crate::base::paths::Context;
use crate::base::sync::lock;

/// A stream's current file is set aside at about this size.
const FILE_LIMIT: u64 = 1 << 20;
/// In a flood, files stay this long whatever their number, so that whoever follows the log gets to read them.
const TIME_TO_READ: Duration = Duration::from_mins(1);
const FLOOD_LIMIT: u64 = 32 << 20;
/// How much of a stream waits in memory while the disk is full.
const BACKLOG_LIMIT: usize = 16 << 20;
/// How soon a write to a full disk is tried again.
pub const RETRY_AFTER: Duration = Duration::from_millis(250);
/// How each line starts. Within a string the quotes would be escaped, so it occurs nowhere else.
const RECORD_START: &[u8] = br#"{"time":"#;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// RFC 3339 in UTC, so that records sort by it as text.
    pub time: String,
    /// Records of format version 1 have none.
    pub session: Option<String>,
    pub server: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Start {
        pid: Option<u32>,
    },
    Exit {
        cause: String,
        failed: bool,
    },
    Stderr {
        line: String,
    },
    #[serde(untagged)]
    Call(Call),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub tool: String,
    pub duration_ms: u64,
    /// The size of the answer.
    pub bytes: usize,
    pub outcome: Outcome,
    /// With `--record`, the id under which its arguments and result are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    /// The result has `isError`.
    ToolError,
    /// The server answered with a JSON-RPC error.
    Error,
    /// The server could not be started, or ended.
    Failed,
    /// mcpsel did not pass the call on.
    Refused,
    Cancelled,
}

/// As the log's JSON has it.
impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Record {
    pub fn new(time: SystemTime, session: &str, server: &str, event: Event) -> Self {
        let time = humantime::format_rfc3339_millis(time).to_string();
        Self { time, session: Some(session.to_owned()), server: server.to_owned(), event }
    }
}

/// Each kind of record has files of its own, so that a talkative server does not push out the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Calls,
    Lifecycle,
    Stderr,
}

impl Stream {
    fn of(event: &Event) -> Self {
        match event {
            Event::Call(_) => Self::Calls,
            Event::Start { .. } | Event::Exit { .. } => Self::Lifecycle,
            Event::Stderr { .. } => Self::Stderr,
        }
    }

    /// How much is kept from before the current file. For calls, that holds 10,000 with the longest names.
    fn bytes_kept(self) -> u64 {
        if self == Self::Calls { 4 * FILE_LIMIT } else { FILE_LIMIT }
    }

    /// The current file. A full one becomes `NAME.NUMBER.jsonl`, where a later one has a higher number.
    fn path(self, context: &Context) -> PathBuf {
        let name = ["calls", "lifecycle", "stderr"][self as usize];
        context.state_dir().join(format!("log/{name}.jsonl"))
    }
}

/// The files that were set aside before this current one, the oldest first.
fn earlier_files(current: &Path) -> Vec<(PathBuf, Metadata)> {
    let numbered = current.parent().into_iter().flat_map(paths_in).filter_map(|path| {
        let (stream, number) = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.split_once('.')?;
        let number: u128 = number.parse().ok().filter(|_| current.file_stem() == Some(stream.as_ref()))?;
        Some((number, (path.clone(), path.symlink_metadata().ok()?)))
    });
    BTreeMap::from_iter(numbered).into_values().collect()
}

/// Opens the current file, after setting aside a full one. It takes no lock, which a suspended process would
/// keep. No name is used twice, so if two processes do this at once, the worst outcome is a short file.
fn open(current: &Path, stream: Stream) -> io::Result<File> {
    // If this fails, so does the opening, with the cause as a kind of error.
    let _ = current.parent().map(private_folder);
    if current.metadata().is_ok_and(|metadata| metadata.len() >= FILE_LIMIT) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let number = format!("{now}{:07}.jsonl", std::process::id());
        let _ = std::fs::rename(current, current.with_extension(number));
    }
    let mut newer = 0;
    for (path, metadata) in earlier_files(current).into_iter().rev() {
        if newer >= FLOOD_LIMIT || (newer >= stream.bytes_kept() && age(&metadata) > TIME_TO_READ) {
            let _ = std::fs::remove_file(path);
        }
        newer += metadata.len();
    }
    File::options().create(true).append(true).mode(0o600).open(current)
}

/// Whether a write may work later, once the user has made room.
pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

struct Appender {
    stream: Stream,
    path: PathBuf,
    file: Option<File>,
    /// The whole lines that are not on the disk yet.
    backlog: Vec<u8>,
}

impl Appender {
    fn write_backlog(&mut self) -> io::Result<()> {
        let is_current = |file: &File| {
            let both = file.metadata().ok().zip(self.path.metadata().ok());
            both.is_some_and(|(open, named)| open.ino() == named.ino() && open.len() < FILE_LIMIT)
        };
        let file = self.file.take().filter(is_current).map_or_else(|| open(&self.path, self.stream), Ok)?;
        let written = self.file.insert(file).write(&self.backlog)?;
        // A line that was cut is written again whole, since another process may add to the file first.
        let whole = memchr::memrchr(b'\n', &self.backlog[..written]).map_or(0, |at| at + 1);
        self.backlog = self.backlog.split_off(whole);
        Ok(())
    }
}

pub struct Log(Mutex<[Appender; 3]>);

impl Log {
    pub fn of(context: &Context) -> Self {
        let appender =
            |stream: Stream| Appender { stream, path: stream.path(context), file: None, backlog: Vec::new() };
        Self(Mutex::new([Stream::Calls, Stream::Lifecycle, Stream::Stderr].map(appender)))
    }

    /// A log that cannot be written never fails a call. What a full disk does not take waits for the next time.
    pub fn append(&self, records: &[Record]) {
        let mut appenders = lock(&self.0);
        for record in records {
            let backlog = &mut appenders[Stream::of(&record.event) as usize].backlog;
            if backlog.len() < BACKLOG_LIMIT && serde_json::to_writer(&mut *backlog, record).is_ok() {
                backlog.push(b'\n');
            }
        }
        for appender in appenders.iter_mut().filter(|appender| !appender.backlog.is_empty()) {
            if appender.write_backlog().is_err_and(|error| !is_disk_full(&error)) {
                appender.backlog = Vec::new();
            }
        }
    }

    pub fn has_backlog(&self) -> bool {
        lock(&self.0).iter().any(|appender| !appender.backlog.is_empty())
    }
}

/// Reads one stream from its oldest record, and goes on with whatever is added later.
pub struct Follower {
    path: PathBuf,
    /// How far each earlier file has been read, by its path and its inode.
    earlier: HashMap<(PathBuf, u64), u64>,
    /// The file that was current last time. While it is open, no new file can get its inode.
    current: Option<FollowedFile>,
}

struct FollowedFile {
    file: File,
    inode: u64,
    offset: u64,
}

impl FollowedFile {
    fn open(path: &Path, offset: u64) -> Option<Self> {
        let file = File::open(path).ok()?;
        Some(Self { inode: file.metadata().ok()?.ino(), file, offset })
    }

    fn read(mut self, each: &mut impl FnMut(Record)) -> Self {
        for line in crate::base::files::whole_lines(&self.file, self.offset) {
            self.offset += line.len() as u64;
            // A full disk may have left the first part of another record before this one.
            let last = || &line[memchr::memmem::rfind(&line, RECORD_START).unwrap_or(0)..];
            let record = serde_json::from_slice(&line).or_else(|_| serde_json::from_slice(last()));
            record.into_iter().for_each(&mut *each);
        }
        self
    }
}

impl Follower {
    pub fn new(context: &Context, stream: Stream) -> Self {
        Self { path: stream.path(context), earlier: HashMap::new(), current: None }
    }

    /// Calls `each` with the records that it has not had yet.
    pub fn read(&mut self, mut each: impl FnMut(Record)) {
        // It is opened first, so a file that is set aside meanwhile is met twice rather than never.
        let current = FollowedFile::open(&self.path, 0);
        let last = self.current.take().map(|last| last.read(&mut each));
        let last_offset = |inode| last.as_ref().filter(|last| last.inode == inode).map(|last| last.offset);
        let known = std::mem::take(&mut self.earlier);
        for (path, metadata) in earlier_files(&self.path) {
            let key = (path, metadata.ino());
            if current.as_ref().is_none_or(|current| current.inode != key.1) {
                let offset = known.get(&key).copied().or(last_offset(key.1)).unwrap_or(0);
                let unread = (offset < metadata.len()).then(|| FollowedFile::open(&key.0, offset)).flatten();
                self.earlier.insert(key, unread.map_or(offset, |file| file.read(&mut each).offset));
            }
        }
        self.current = current.map(|current| {
            FollowedFile { offset: last_offset(current.inode).unwrap_or(0), ..current }.read(&mut each)
        });
    }
}
