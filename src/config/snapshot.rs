//! A server as it runs: all that the process which starts it is told. The definition is the one from the launch,
//! so a file that changes after it was approved changes nothing.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::filter::ToolFilter;
use super::prepared::PreparedServer;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub name: String,
    pub server: PreparedServer,
    /// Names the definition in mcpsel's caches; see [`Entry::cache_key`](super::entry::Entry::cache_key).
    pub key: String,
    pub project: PathBuf,
    /// Variables that were forwarded only for references and their commands, and that the agent would not
    /// have given to the server.
    pub withheld: Vec<String>,
    /// Whether the relay shows only `load_tools` until the server is loaded.
    #[serde(default)]
    pub folded: bool,
    /// The agent of the launch, by which a later launch knows that the cache has lists for it.
    #[serde(default)]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watch: Option<StartWatch>,
}

/// Tells the relay of a one-shot run to report how the server's start went.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartWatch {
    pub is_required: bool,
    /// A start that takes longer has failed, since the agent is about to go on without the server.
    pub limit: Duration,
    /// What the user can raise to make the agent wait longer.
    pub wait_setting: Option<String>,
}

/// Each group's servers, with the tools that the group has of them.
pub type Groups = IndexMap<String, IndexMap<String, ToolFilter>>;

/// The servers that `serve` or the finder has within reach.
#[derive(Serialize, Deserialize)]
pub struct Lineup {
    pub servers: Vec<Snapshot>,
    pub groups: Groups,
}
