//! Removing run files that hold a value which the master file no longer has.
//!
//! Other run files stay for their two weeks, because an agent may read one again for a background job when the
//! session that mcpsel knows of has ended.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::Path;

use crate::base::files::read_record;
use crate::base::mask::tokens::{Role, tokens};
use crate::base::paths::{Context, abbreviated};
use crate::base::text::has_word;
use crate::config::credential;
use crate::state::run_file;

/// For an edit, which knows exactly the values that it took out. Returns a line for each secret's file among them.
/// That file stays, since it may be the only copy, and a session or another master file may still read it.
pub fn remove_after_edit(context: &Context, old_text: &str, new_text: &str) -> Vec<String> {
    let retired = &texts(old_text, &[Role::Value]) - &texts(new_text, &[Role::Key, Role::Value]);
    run_file::retire(context, |contents| !texts(contents, &[Role::Value]).is_disjoint(&retired));
    remove(context);
    let files = retired.iter().filter_map(|text| Some(context.path(text.strip_prefix("file:")?)));
    let own = files.filter(|file| file.starts_with(super::file::folder(context)) && file.exists());
    own.map(|file| {
        format!("its secret is still in {}; delete that file if nothing else uses it", abbreviated(&file))
    })
    .collect()
}

/// The JSON's texts, cut at each reference, since a run file spells those in another way.
fn texts(json: &str, roles: &[Role]) -> BTreeSet<String> {
    let mut texts = BTreeSet::new();
    for token in tokens(json).filter(|token| roles.contains(&token.role)) {
        let text = token.decoded().replace(":-", "}");
        let pieces =
            text.split(['$', '{', '}']).filter(|piece| !["", "true", "false", "null"].contains(piece));
        texts.extend(pieces.map(str::to_owned));
    }
    texts
}

/// For a master file that may have been changed by hand. Then only credentials can be told.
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
        credential::in_json(&read_record(path).ok().flatten().unwrap_or_default(), false, &mut found);
        found.iter().any(|secret| !has_word(&master, secret, "-_."))
    };
    run_file::remove_unused(context, |path, metadata| {
        run_file::is_retired(metadata) || (is_candidate(metadata) && holds_retired(path))
    });
}
