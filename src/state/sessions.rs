//! The sessions that are running: one private record for each launch with a selection, and for each `serve`.
//!
//! mcpsel becomes the agent, so nobody is left to remove a record. It counts only while its very process
//! lives, and later launches sweep the others.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::files::{DAY, age, digest, private_folder, read_record};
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
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The agent runs it or connects to it by itself.
    Direct,
    /// The agent runs it, once mcpsel has filled in its values.
    Shim,
    Relay,
    OnDemand,
    Serve,
}

impl Identity {
    fn of(process: Process, boot: &str) -> Self {
        Self { pid: process.pid, start: process.start, boot: boot.to_owned() }
    }

    /// This process, which keeps its identity when it becomes the agent.
    pub fn own() -> Option<Self> {
        Some(Self::of(Process::with_pid(std::process::id())?, &processes::boot()))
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

/// The folder of records, in which a file is named `PLACE.PID`.
struct Records {
    folder: PathBuf,
    place: String,
}

impl Records {
    fn of(context: &Context) -> Self {
        let place = digest(processes::place().as_encoded_bytes())[..12].to_owned();
        Self { folder: context.state_dir().join("sessions"), place }
    }

    fn path(&self, pid: u32) -> PathBuf {
        self.folder.join(format!("{}.{pid}", self.place))
    }

    /// Each record's path, with its pid unless it is from another machine or container.
    fn all(&self) -> impl Iterator<Item = (PathBuf, Option<u32>)> {
        self.folder.read_dir().into_iter().flatten().flatten().map(|file| {
            let pid =
                || file.file_name().to_str()?.strip_prefix(&self.place)?.strip_prefix('.')?.parse().ok();
            (file.path(), pid())
        })
    }

    fn live(&self, process: Process, boot: &str) -> Option<Session> {
        read(&self.path(process.pid)).filter(|session| session.process == Identity::of(process, boot))
    }
}

/// A record that is half written, or is another version's, counts as none.
fn read(path: &Path) -> Option<Session> {
    read_record(path).ok().flatten()
}

/// This is on the launch path, so it never waits for the disk. A session that cannot be recorded still runs.
pub fn record(context: &Context, session: &Session) {
    let records = Records::of(context);
    for (path, pid) in records.all() {
        let is_over = match pid.and_then(|pid| rustix::process::Pid::from_raw(pid.cast_signed())) {
            Some(pid) => rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH),
            None => path.metadata().is_ok_and(|metadata| age(&metadata) > BELIEVED_ELSEWHERE),
        };
        if is_over {
            let _ = std::fs::remove_file(path);
        }
    }
    let path = records.path(session.process.pid);
    let create = || File::options().write(true).create(true).truncate(true).mode(0o600).open(&path).ok();
    let file = create().or_else(|| private_folder(&records.folder).ok().and_then(|()| create()));
    if let (Some(mut file), Ok(bytes)) = (file, serde_json::to_vec(session)) {
        let _ = file.write_all(&bytes);
    }
}

/// The sessions that are running here, the oldest first.
pub fn live(context: &Context) -> Vec<Session> {
    let (records, boot) = (Records::of(context), processes::boot());
    let mut found: Vec<_> =
        records.all().filter_map(|(_, pid)| records.live(Process::with_pid(pid?)?, &boot)).collect();
    found.sort_by_key(|session| session.started);
    found
}

/// The session that this process runs inside.
pub fn enclosing(context: &Context) -> Option<Session> {
    let (records, boot) = (Records::of(context), processes::boot());
    processes::ancestors().find_map(|process| records.live(process, &boot))
}

/// The run files that a session here or on another machine may read again.
pub fn run_files_in_use(context: &Context) -> impl Iterator<Item = PathBuf> {
    let records = Records::of(context);
    let elsewhere: Vec<_> =
        records.all().filter(|(_, pid)| pid.is_none()).filter_map(|(path, _)| read(&path)).collect();
    live(context).into_iter().chain(elsewhere).flat_map(|session| session.run_files).map(PathBuf::from)
}
