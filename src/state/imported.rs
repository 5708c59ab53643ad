//! The definitions that `import` has copied, and where each is from. Once the master file's copy has been edited, the original in
//! the client's file is just its older version, and listings leave it out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::files::{read_record, write_record};
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::filter::ToolFilter;

fn path(context: &Context) -> PathBuf {
    context.state_dir().join("imported.json")
}

/// Their digests. Without the record a server is only listed twice, so a damaged one counts as empty.
pub fn read(context: &Context) -> BTreeSet<String> {
    read_record(&path(context)).ok().flatten().unwrap_or_default()
}

/// The caller holds the master file's lock.
pub fn add(context: &Context, digests: impl IntoIterator<Item = String>) -> Result<()> {
    let mut all = read(context);
    let before = all.len();
    all.extend(digests);
    if all.len() == before { Ok(()) } else { write_record(&path(context), &all) }
}

/// Where a copy is from, and what both were at the import.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub client: String,
    pub file: PathBuf,
    /// The project's folder, since one file may have a name for the user and for several projects.
    pub workspace: Option<PathBuf>,
    /// The digest of what the original ran.
    pub original: String,
    /// The original's tool filter.
    pub filter: ToolFilter,
    /// The digest of what the copy ran.
    pub copy: String,
}

fn origins_path(context: &Context) -> PathBuf {
    context.state_dir().join("origins.json")
}

/// By the copy's name. Without the record a change only goes unreported, so a damaged one counts as empty.
pub fn origins(context: &Context) -> BTreeMap<String, Origin> {
    read_record(&origins_path(context)).ok().flatten().unwrap_or_default()
}

/// The caller holds the master file's lock.
pub fn add_origins(context: &Context, new: Vec<(String, Origin)>) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    let mut all = origins(context);
    all.extend(new);
    write_record(&origins_path(context), &all)
}
