//! The sessions that are running: one private record for each launch with a selection, and for each `serve`.
//!
//! mcpsel becomes the agent, so nobody is left to remove a record. It counts only while its very process
//! lives, and later launches sweep the others.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::files::{DAY, age, digest, paths_in, read_record, write_private};
use crate::base::os::processes::{self, Process};
use crate::base::paths::Context;

/// There is no telling whether a session on another machine lives, so its record is believed for this long.
const BELIEVED_ELSEWHERE: Duration = DAY.saturating_mul(30);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub process: Identity,
    pub started: SystemTime,
    /// The agent's name as it was typed, or `serve`.
    pub agent: String,
    pub project: PathBuf,
    pub selectors: Vec<String>,
    pub servers: Vec<SessionServer>,
    pub run_files: Vec<String>,
    pub origin: Origin,
}

/// One process, and no later one with the same pid.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    start: u64,
    boot: String,
}

/// What it takes to check a server again as its launch did. The variables are the live process's own.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub folder: PathBuf,
    /// The master file, if it was named by a flag.
    pub config: Option<PathBuf>,
    /// The built-in agent that it is, or is like.
    pub known_agent: Option<String>,
    /// The agent's flags with their values, but for prompts and for flags that are named like a credential.
    pub flags: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionServer {
    pub name: String,
    /// The selector that means its definition and no other.
    pub selector: String,
    pub route: Route,
    /// The tools that the session may have of it, as a tool filter.
    pub tools: serde_json::Value,
    /// Digests of the words in its command, by which its process can be recognised. A remote server has none.
    pub marks: Vec<String>,
    #[serde(default)]
    pub sandboxed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The agent runs it or connects to it by itself.
    #[default]
    Direct,
    /// The agent runs it, once mcpsel has filled in its values.
    Shim,
    Relay,
    OnDemand,
    Serve,
}

impl Identity {
    fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, start: Process::with_pid(pid)?.start, boot: processes::boot() })
    }

    /// This process, which keeps its identity when it becomes the agent.
    pub fn own() -> Option<Self> {
        Self::of(std::process::id())
    }
}

impl Session {
    pub fn id(&self) -> String {
        self.process.pid.to_string()
    }
}

/// What stands for a word of a command in [`SessionServer::marks`]. It is too short to give a secret away.
pub fn mark(word: &str) -> String {
    digest(word.rsplit('/').next().unwrap_or(word))[..4].to_owned()
}

/// A record's file, which is named `PLACE.PID`.
struct RecordFile {
    path: PathBuf,
    pid: u32,
    /// Whether it is from this machine and container.
    is_local: bool,
}

fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("sessions")
}

static OWN_PLACE: LazyLock<String> = LazyLock::new(|| digest(processes::place())[..12].to_owned());

fn record_files(context: &Context) -> impl Iterator<Item = RecordFile> {
    paths_in(&folder(context)).filter_map(|path| {
        let pid = path.extension()?.to_str()?.parse().ok()?;
        Some(RecordFile { pid, is_local: *path.file_stem()? == **OWN_PLACE, path })
    })
}

/// A record that is damaged, or is another version's, counts as none.
fn read(path: &Path) -> Option<Session> {
    read_record(path).ok().flatten()
}

/// This is on the launch path, so it never waits for the disk. A session that cannot be recorded still runs.
pub fn record(context: &Context, session: &Session) {
    for RecordFile { path, pid, is_local } in record_files(context) {
        let is_over = if is_local {
            processes::is_gone(pid)
        } else {
            path.metadata().is_ok_and(|metadata| age(&metadata) > BELIEVED_ELSEWHERE)
        };
        if is_over {
            let _ = std::fs::remove_file(path);
        }
    }
    let name = format!("{}.{}", *OWN_PLACE, session.process.pid);
    let _ = serde_json::to_vec(session).map(|bytes| write_private(&folder(context).join(name), &bytes));
}

/// The sessions that are running here, the oldest first.
pub fn live(context: &Context) -> Vec<Session> {
    // A record may be under an earlier name of this machine. Only a date tells that from another machine's.
    let files = record_files(context).filter(|file| file.is_local || context.os.dates_processes);
    let sessions = files.filter_map(|file| {
        read(&file.path).filter(|session| Identity::of(file.pid).as_ref() == Some(&session.process))
    });
    let mut sessions: Vec<_> = sessions.collect();
    sessions.sort_by_key(|session| session.started);
    sessions
}

/// The session that this process runs inside.
pub fn enclosing(context: &Context) -> Option<Session> {
    let live = live(context);
    processes::ancestors()
        .find_map(|process| live.iter().find(|session| session.process.pid == process.pid))
        .cloned()
}

/// The run files that a session here or on another machine may read again.
pub fn run_files_in_use(context: &Context) -> impl Iterator<Item = PathBuf> {
    let elsewhere = record_files(context).filter(|file| !file.is_local).filter_map(|file| read(&file.path));
    live(context).into_iter().chain(elsewhere).flat_map(|session| session.run_files).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::os::Os;

    #[test]
    fn on_macos_a_session_is_found_under_any_name_that_the_machine_has_had() {
        for (os, start_offset, expected) in [(Os::MACOS, 0, 1), (Os::MACOS, 1, 0), (Os::LINUX, 0, 0)] {
            let (_folder, context) = Context::scratch(os);
            let own = Identity::own().unwrap();
            let session = serde_json::json!({
                "process": Identity { start: own.start + start_offset, ..own }, "started": SystemTime::now(),
                "agent": "claude", "project": "/", "selectors": [], "servers": [], "runFiles": [],
                "origin": { "folder": "/", "flags": [] },
            });
            let path = folder(&context).join(format!("0123456789ab.{}", std::process::id()));
            write_private(&path, session.to_string().as_bytes()).unwrap();
            assert_eq!((live(&context).len(), enclosing(&context).iter().len()), (expected, expected));
        }
    }
}
