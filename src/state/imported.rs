//! The definitions that `import` has copied. Once the master file's copy has been edited, the original in
//! the client's file is just its older version, and listings leave it out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::files::{read_record, write_record};
use crate::base::paths::Context;
use crate::base::problem::Result;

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
