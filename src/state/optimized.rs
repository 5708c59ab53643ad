//! What `optimize` has changed, so that `--undo` takes back that and nothing else. It holds no text of the user's.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::files::{self, digest};
use crate::base::paths::Context;
use crate::base::problem::Result;

/// The record for one master file. Whoever changes it holds the lock on the pins.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Optimized {
    /// In the order in which they were made, so a map comes before its members.
    pub additions: Vec<Addition>,
    /// The maps that were empty, each with the white space that came with its first member.
    pub paddings: Vec<(Vec<String>, String)>,
    /// What was appended to a file that had no map at all.
    pub root: Option<String>,
    pub is_new_file: bool,
    /// Each server that was pinned, with its pin's folder.
    pub pins: Vec<(String, PathBuf)>,
}

/// A member that was added to the master file. A map is added empty.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Addition {
    /// It is `None` for what serves all servers.
    pub server: Option<String>,
    /// The keys that lead to its map.
    pub map: Vec<String>,
    pub key: String,
    pub value: Value,
}

impl Optimized {
    fn path(context: &Context) -> PathBuf {
        let master = digest(context.master_path().as_os_str().as_encoded_bytes());
        context.state_dir().join("optimized").join(format!("{master}.json"))
    }

    pub fn read(context: &Context) -> Result<Self> {
        Ok(files::read_record(&Self::path(context))?.unwrap_or_default())
    }

    pub fn save(&self, context: &Context) -> Result<()> {
        let path = Self::path(context);
        if *self == Self::default() { files::remove(&path) } else { files::write_record(&path, self) }
    }

    /// Each server that something was done for. A name may come several times.
    pub fn servers(&self) -> impl Iterator<Item = &String> {
        let with_settings = self.additions.iter().rev().filter_map(|addition| addition.server.as_ref());
        with_settings.chain(self.pins.iter().map(|(name, _)| name))
    }

    /// Makes the pin in this folder the user's own, which `--undo` leaves.
    pub fn give_up_pin(context: &Context, folder: &Path) -> Result<()> {
        let mut record = Self::read(context)?;
        record.pins.retain(|(_, pinned)| pinned != folder);
        record.save(context)
    }
}
