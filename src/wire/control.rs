//! The messages of an engine's control socket. Each connection carries one request and one response, as
//! lines of JSON.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::config::snapshot::Snapshot;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    Status,
    Paths,
    Act { server: String, action: Action },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Starts the server, and loads it if it is folded.
    Start,
    Stop,
    Restart(Restart),
    /// Leaves a shared server, and holds its calls back for the restart that follows.
    Pause,
    /// Puts an on-demand server's tools into its client's list, which may not need a start.
    Load,
    Unload,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restart {
    /// The definition by which the server runs from now on.
    pub definition: Option<Box<Snapshot>>,
    /// The hosts whose shared server this command has restarted already, for another session.
    pub restarted_hosts: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Response {
    Status(Status),
    Paths(Vec<ServedPath>),
    /// A sentence that says what was done.
    Done(String),
    /// A sentence that says why it was not.
    Failed(String),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub session: String,
    pub pid: u32,
    pub role: Role,
    pub servers: Vec<ServerStatus>,
    #[serde(default)]
    pub is_recording: bool,
    pub listener: Option<Listener>,
    pub hub_link: Option<HubLink>,
}

/// The link of a `hub join` to its hub.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HubLink {
    pub is_up: bool,
    /// A sentence on how it came to be up or down.
    pub news: String,
}

/// Where an engine serves HTTP.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listener {
    pub address: SocketAddr,
    pub is_flat: bool,
    pub hub: Option<Hub>,
}

/// `/mcp`, or with a name `/mcp/NAME`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServedPath {
    pub name: Option<String>,
    /// A few of its tools, under the names that a client calls them by.
    pub tools: Vec<String>,
    pub has_more: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hub {
    pub tunnel: SocketAddr,
    pub machines: Vec<Machine>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub name: String,
    pub is_online: bool,
    pub servers: Vec<String>,
    /// Since the hub started, over all of the machine's connections.
    pub bytes_received: u64,
    pub bytes_sent: u64,
}

/// What an engine process is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// It is one entry in an agent's config.
    Relay,
    /// It is the `mcpsel` entry of `++more`. Its servers run in relays of their own.
    Finder,
    Serve,
    /// It runs a shared server for the relays of several sessions.
    Host,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub name: String,
    /// Names the definition; see [`Snapshot::key`].
    pub key: String,
    /// Whether its tools are in a client's list.
    pub is_loaded: bool,
    /// Whether its entry has `share`.
    #[serde(default)]
    pub is_shared: bool,
    /// Whether its entry has `sandbox`, which a restart may have changed since the launch.
    #[serde(default)]
    pub is_sandboxed: bool,
    /// One for each kind of client that has used it. A server that none has used has none.
    pub processes: Vec<ProcessStatus>,
}

impl ServerStatus {
    /// The state of its most active process.
    pub fn state(&self) -> ProcessState {
        self.processes.iter().map(|process| process.state).max().unwrap_or(ProcessState::Off)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessStatus {
    pub state: ProcessState,
    pub pid: Option<u32>,
    /// For a shared server, the engine that runs it. That engine's status has the server's pid.
    pub host: Option<u32>,
    pub started: Option<SystemTime>,
    pub calls: u64,
    /// The cause of its last failure with the end of its stderr, masked.
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProcessState {
    /// No engine tells: the agent connects to it by itself, its process cannot be told, or its engine does not answer.
    #[default]
    Unknown,
    Off,
    Failed,
    Starting,
    Running,
}

/// As JSON has it.
impl Display for ProcessState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// What stands for the session in the log's records of a shared server's own starts, exits and stderr.
pub fn session_of_host(pid: u32) -> String {
    format!("shared-{pid}")
}
