//! The log of tool calls: that they happened, never what was in them.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::{lock_folder_of, private_folder};
use crate::base::paths::Context;

/// The log is this file and the one before it, each of at most about this size.
const FILE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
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

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub time: String,
    pub server: String,
    pub tool: String,
    pub duration_ms: u64,
    /// The size of the answer.
    pub bytes: usize,
    pub outcome: Ending,
}

pub struct CallLog {
    folder: PathBuf,
    file: Mutex<Option<File>>,
}

impl CallLog {
    pub fn of(context: &Context) -> Self {
        Self { folder: context.state_dir().join("log"), file: Mutex::default() }
    }

    fn paths(&self) -> [PathBuf; 2] {
        ["calls.1.jsonl", "calls.jsonl"].map(|name| self.folder.join(name))
    }

    /// Opens the current file, after setting aside a full one. Other processes may be doing the same.
    fn open(&self) -> Option<File> {
        let [previous, current] = self.paths();
        private_folder(&self.folder).ok()?;
        let _lock = lock_folder_of(&current).ok()?;
        if current.metadata().is_ok_and(|metadata| metadata.len() >= FILE_LIMIT) {
            std::fs::rename(&current, previous).ok()?;
        }
        File::options().create(true).append(true).mode(0o600).open(current).ok()
    }

    /// A log that cannot be written never fails a call.
    pub fn record(&self, server: &str, tool: &str, started: Instant, bytes: usize, outcome: Ending) {
        let record = Record {
            time: humantime::format_rfc3339_millis(SystemTime::now() - started.elapsed()).to_string(),
            server: server.to_owned(),
            tool: tool.chars().take(128).collect(),
            duration_ms: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
            bytes,
            outcome,
        };
        let (Ok(mut file), Ok(line)) = (self.file.lock(), serde_json::to_string(&record)) else { return };
        let has_room = |file: &File| file.metadata().is_ok_and(|metadata| metadata.len() < FILE_LIMIT);
        *file = file.take().filter(has_room).or_else(|| self.open());
        let _ = file.as_mut().map(|file| file.write_all((line + "\n").as_bytes()));
    }

    /// Every record, the oldest first.
    pub fn read(&self) -> Vec<Record> {
        let bytes = self.paths().map(|path| std::fs::read(path).unwrap_or_default()).concat();
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
