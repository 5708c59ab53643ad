//! The log: calls, starts, exits and servers' masked stderr. It never holds a call's arguments or result.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{lock_folder_of, private_folder};
use crate::base::paths::Context;
use crate::base::sync::lock;

/// Each stream is its current file and the one before it, each of at most about this size.
const FILE_LIMIT: u64 = 1 << 20;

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

impl Outcome {
    /// As the log's JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::ToolError => "tool-error",
            Self::Error => "error",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Cancelled => "cancelled",
        }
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

    /// The previous file and the current one.
    fn paths(self, context: &Context) -> [PathBuf; 2] {
        let name = ["calls", "lifecycle", "stderr"][self as usize];
        ["1.jsonl", "jsonl"].map(|ending| context.state_dir().join(format!("log/{name}.{ending}")))
    }
}

pub struct Log {
    context: Context,
    files: Mutex<[Option<File>; 3]>,
}

impl Log {
    pub fn of(context: &Context) -> Self {
        Self { context: context.clone(), files: Mutex::default() }
    }

    /// Opens the current file, after setting aside a full one. Other processes may be doing the same.
    fn open(&self, stream: Stream) -> Option<File> {
        let [previous, current] = stream.paths(&self.context);
        private_folder(current.parent()?).ok()?;
        let _lock = lock_folder_of(&current).ok()?;
        if current.metadata().is_ok_and(|metadata| metadata.len() >= FILE_LIMIT) {
            std::fs::rename(&current, previous).ok()?;
        }
        File::options().create(true).append(true).mode(0o600).open(current).ok()
    }

    /// A log that cannot be written never fails a call.
    pub fn append(&self, records: &[Record]) {
        let has_room =
            |file: &File| file.metadata().is_ok_and(|file| file.len() < FILE_LIMIT && file.nlink() > 0);
        for alike in records.chunk_by(|a, b| Stream::of(&a.event) == Stream::of(&b.event)) {
            let stream = Stream::of(&alike[0].event);
            let file = &mut lock(&self.files)[stream as usize];
            *file = file.take().filter(has_room).or_else(|| self.open(stream));
            let lines =
                alike.iter().filter_map(|record| serde_json::to_string(record).ok()).map(|line| line + "\n");
            let _ = file.as_mut().map(|file| file.write_all(lines.collect::<String>().as_bytes()));
        }
    }
}

/// Reads one stream from its oldest record, and goes on with whatever is added later.
pub struct Follower {
    paths: [PathBuf; 2],
    /// The file that was read last, by its inode, and how far.
    position: Option<(u64, u64)>,
}

impl Follower {
    pub fn new(context: &Context, stream: Stream) -> Self {
        Self { paths: stream.paths(context), position: None }
    }

    /// Calls `each` with the records that it has not had yet.
    pub fn read(&mut self, mut each: impl FnMut(Record)) {
        let open = |path| File::open(path).and_then(|file| Ok((file.metadata()?.ino(), file))).ok();
        let files: Vec<_> = self.paths.iter().filter_map(open).collect();
        let resumed =
            files.iter().position(|(inode, _)| self.position.is_some_and(|(last, _)| last == *inode));
        for (inode, file) in files.into_iter().skip(resumed.unwrap_or(0)) {
            let mut offset = self.position.filter(|(last, _)| *last == inode).map_or(0, |(_, offset)| offset);
            for line in super::whole_lines(file, offset) {
                offset += line.len() as u64;
                serde_json::from_slice(&line).into_iter().for_each(&mut each);
            }
            self.position = Some((inode, offset));
        }
    }
}
