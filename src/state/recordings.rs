//! Calls with their arguments and results, which `--record` keeps.
//!
//! Each process appends lines of JSON to a file of its own, so writers need no lock, and a call can be found
//! again by its file and offset. Old calls go a whole file at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::log::Record;
use crate::base::files::{DAY, age, private_folder};
use crate::base::paths::Context;

/// A file takes calls for this long, so none is deleted much before its time.
const LONGEST_OPEN: Duration = Duration::from_hours(1);
/// Making room deletes about one of this many parts of what is kept.
const FILES_IN_LIMIT: u64 = 8;
const LARGEST_BODY: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    pub days: u32,
    pub bytes: u64,
}

impl Limits {
    fn file_size(self) -> u64 {
        self.bytes / FILES_IN_LIMIT
    }

    /// Larger arguments or results are left out, so that one call does not push out all the others.
    pub fn body_size(self) -> usize {
        usize::try_from((self.file_size() / 3).min(LARGEST_BODY)).unwrap_or(usize::MAX)
    }
}

/// A call's record in the log, with what was sent and what came back. All of it is masked, and otherwise
/// has its own text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recording {
    #[serde(flatten)]
    pub record: Record,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    /// The JSON-RPC error, which comes in place of a result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<RawValue>>,
    /// Which of the three above were too large to keep, or not JSON.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
}

impl From<Record> for Recording {
    fn from(record: Record) -> Self {
        Self { record, arguments: None, result: None, error: None, omitted: Vec::new() }
    }
}

/// A file is named `STARTED-PID-DAYS.jsonl`, so any process can tell when it is due to be deleted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct FileName {
    started_ms: u64,
    pid: u32,
    days: u32,
}

impl FileName {
    fn parse(stem: &str) -> Option<Self> {
        let [started_ms, pid, days] = stem.split('-').collect::<Vec<_>>()[..] else { return None };
        Some(Self { started_ms: started_ms.parse().ok()?, pid: pid.parse().ok()?, days: days.parse().ok()? })
    }

    fn stem(self) -> String {
        format!("{}-{}-{}", self.started_ms, self.pid, self.days)
    }

    fn path(self, folder: &Path) -> PathBuf {
        folder.join(self.stem() + ".jsonl")
    }

    fn age(self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_millis(self.started_ms))
    }
}

fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("log/recorded")
}

/// Deletes the files that are past their own days or past `most_days`. Returns the others with their sizes,
/// the oldest first.
fn sweep(folder: &Path, most_days: u32) -> Vec<(FileName, u64)> {
    let kept = folder.read_dir().into_iter().flatten().flatten().filter_map(|file| {
        let name = FileName::parse(file.file_name().to_str()?.strip_suffix(".jsonl")?)?;
        let metadata = file.metadata().ok()?;
        if name.age().max(age(&metadata)) > DAY * name.days.min(most_days) {
            let _ = std::fs::remove_file(file.path());
            return None;
        }
        Some((name, metadata.len()))
    });
    let mut kept: Vec<_> = kept.collect();
    kept.sort_unstable();
    kept
}

/// Recordings expire even when nothing records any more, so whoever reads the log calls this.
pub fn delete_expired(context: &Context) {
    sweep(&folder(context), u32::MAX);
}

pub struct Writer {
    folder: PathBuf,
    limits: Limits,
    open: Option<OpenFile>,
}

struct OpenFile {
    name: FileName,
    file: File,
    size: u64,
}

impl Writer {
    pub fn new(context: &Context, limits: Limits) -> Self {
        Self { folder: folder(context), limits, open: None }
    }

    /// Deletes what is too old, and then the oldest files until `room` more bytes fit within the limit.
    pub fn prune(&self, room: u64) {
        let files = sweep(&self.folder, self.limits.days);
        let mut total = room + files.iter().map(|(_, size)| size).sum::<u64>();
        for (name, size) in files {
            if total > self.limits.bytes && std::fs::remove_file(name.path(&self.folder)).is_ok() {
                total -= size;
            }
        }
    }

    /// Returns the id by which [`find`] finds it.
    pub fn append(&mut self, recording: &Recording) -> io::Result<String> {
        let mut line = serde_json::to_vec(recording)?;
        line.push(b'\n');
        let added = line.len() as u64;
        let mut open = match self.open.take() {
            Some(open) if self.has_room(&open, added) => open,
            previous => self.create(previous.map(|open| open.name), added)?,
        };
        let id = format!("{}.{}", open.name.stem(), open.size);
        let written = open.file.write_all(&line);
        if written.is_ok() {
            open.size += added;
        } else {
            // Half a line would spoil the next one.
            open.file.set_len(open.size)?;
        }
        self.open = Some(open);
        written.map(|()| id)
    }

    fn has_room(&self, open: &OpenFile, added: u64) -> bool {
        open.size + added <= self.limits.file_size()
            && open.name.age() < LONGEST_OPEN
            && open.name.path(&self.folder).exists()
    }

    fn create(&self, previous: Option<FileName>, first_line: u64) -> io::Result<OpenFile> {
        private_folder(&self.folder).map_err(|problem| io::Error::other(problem.message().to_owned()))?;
        self.prune(self.limits.file_size().max(first_line));
        let now = u64::try_from(UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()).unwrap_or(u64::MAX);
        let started_ms = now.max(previous.map_or(0, |name| name.started_ms + 1));
        let name = FileName { started_ms, pid: std::process::id(), days: self.limits.days };
        let file = File::options().create_new(true).append(true).mode(0o600).open(name.path(&self.folder))?;
        Ok(OpenFile { name, file, size: 0 })
    }
}

fn lines_from(path: &Path, offset: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    File::open(path).into_iter().flat_map(move |file| crate::base::files::whole_lines(file, offset))
}

/// The recording that a call's record names, unless it has been deleted since.
pub fn find(context: &Context, id: &str) -> Option<Recording> {
    let (stem, offset) = id.split_once('.')?;
    let path = FileName::parse(stem)?.path(&folder(context));
    serde_json::from_slice(&lines_from(&path, offset.parse().ok()?).next()?).ok()
}

/// Reads every recording, and goes on with whatever is added later.
pub struct Follower {
    folder: PathBuf,
    read_up_to: HashMap<FileName, u64>,
}

impl Follower {
    pub fn new(context: &Context) -> Self {
        Self { folder: folder(context), read_up_to: HashMap::new() }
    }

    /// Calls `each` with the recordings that it has not had yet.
    pub fn read(&mut self, mut each: impl FnMut(Recording)) {
        let before = std::mem::take(&mut self.read_up_to);
        for (name, size) in sweep(&self.folder, u32::MAX) {
            let mut offset = before.get(&name).copied().unwrap_or(0);
            if offset < size {
                for line in lines_from(&name.path(&self.folder), offset) {
                    offset += line.len() as u64;
                    serde_json::from_slice(&line).into_iter().for_each(&mut each);
                }
            }
            self.read_up_to.insert(name, offset);
        }
    }
}
