//! What is known about a server from the last time it ran: its tools and what it costs.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::files::{age, names_in, read_record, write_private};
use crate::base::paths::Context;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seen {
    pub start_ms: u64,
    /// What the server says of itself.
    pub about: Option<String>,
    pub tools: Vec<SeenTool>,
    #[serde(default)]
    pub instructions: Option<Instructions>,
}

/// The size in bytes of what a server tells the model about its use.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instructions {
    pub bytes: usize,
    pub first_line: usize,
}

impl Instructions {
    pub fn of(text: &str) -> Self {
        Self { bytes: text.len(), first_line: text.lines().next().map_or(0, str::len) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SeenTool {
    pub name: String,
    /// The size of what a model is sent about the tool.
    pub bytes: usize,
}

impl SeenTool {
    pub fn of(definition: &serde_json::Value) -> Self {
        let sent = ["name", "description", "inputSchema"].iter().filter_map(|key| definition.get(key));
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        Self { name, bytes: sent.map(|value| value.to_string().len()).sum() }
    }
}

pub struct SeenStore(PathBuf);

impl SeenStore {
    pub fn of(context: &Context) -> Self {
        Self(context.cache_dir().join("seen"))
    }

    /// The keys that have a record, so that a listing need not try each.
    pub fn keys(&self) -> HashSet<String> {
        names_in(&self.0).collect()
    }

    pub fn get(&self, key: &str) -> Option<Seen> {
        read_record(&self.0.join(key)).ok().flatten()
    }

    /// Whether the server has run out of time within the last day, so that a launch should not wait for it again.
    pub fn was_too_slow(&self, key: &str) -> bool {
        self.mark_of_slow(key).metadata().is_ok_and(|mark| age(&mark) < Duration::from_hours(24))
    }

    pub fn note_too_slow(&self, key: &str) {
        let _ = write_private(&self.mark_of_slow(key), b"");
    }

    fn mark_of_slow(&self, key: &str) -> PathBuf {
        self.0.join(format!("{key}.slow"))
    }

    /// It is only a cache, so a failure to write is not an error.
    pub fn set(&self, key: &str, seen: &Seen) {
        let _ = serde_json::to_vec(seen).map(|bytes| write_private(&self.0.join(key), &bytes));
    }
}
