//! Removing run files that hold a credential which the master file no longer has.
//!
//! Other run files stay for their two weeks, because an agent may read one again for a background job when the
//! session that mcpsel knows of has ended.

use std::cell::LazyCell;
use std::fs::Metadata;
use std::path::Path;

use crate::base::paths::Context;
use crate::base::store::{read_record, run_file};

/// For after an edit.
pub fn remove(context: &Context) {
    remove_among(context, |_| true);
}

/// For a launch, which reads only the files from before the master file's last change.
pub fn remove_if_older_than_master(context: &Context) {
    let changed = context.master_path().metadata().and_then(|master| master.modified()).ok();
    remove_among(context, |file| file.modified().ok() < changed);
}

fn remove_among(context: &Context, is_candidate: impl Fn(&Metadata) -> bool) {
    let read_master = || {
        // A pipe has been drained already, and would block.
        let path = Some(context.master_path()).filter(|path| path.is_file());
        path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
    };
    let master = LazyCell::new(read_master);
    let holds_retired = |path: &Path| {
        let mut found = Vec::new();
        super::in_json(&read_record(path).ok().flatten().unwrap_or_default(), false, &mut found);
        found.iter().any(|secret| !has_whole(&master, secret))
    };
    run_file::remove_unused(context, |path, metadata| is_candidate(metadata) && holds_retired(path));
}

/// Whether the text has the secret, and not merely a longer one that starts or ends like it.
fn has_whole(text: &str, secret: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    text.match_indices(secret)
        .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + secret.len()..].starts_with(is_part))
}
