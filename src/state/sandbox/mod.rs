//! Working out a sandboxed server's policy, variables and folder, and starting programs under them.

pub mod managers;
pub mod package_settings;
pub mod plan;
pub mod programs;

use std::path::PathBuf;

use crate::base::files::digest;
use crate::base::paths::Context;
use crate::config::entry::Entry;

/// The folder with the entry's home. A project's or a plugin's server has its own, so that it cannot read what the
/// user's server of the same name has stored. A repository's worktrees share it.
pub fn folder_of(context: &Context, entry: &Entry) -> PathBuf {
    let source = &entry.source;
    let project = source.workspace.as_ref().map(|_| context.main_work_tree().into_os_string());
    let plugin = source.plugin.as_ref().map(|plugin| plugin.full_name(entry.name()));
    named(context, entry.name(), &serde_json::json!((project, plugin)).to_string())
}

/// The same for a server of the master file.
pub fn folder_of_own(context: &Context, name: &str) -> PathBuf {
    named(context, name, "[null,null]")
}

fn named(context: &Context, name: &str, owner: &str) -> PathBuf {
    let readable: String = name.chars().filter(char::is_ascii_alphanumeric).take(12).collect();
    let key = digest(format!("{owner}{name}"));
    context.data_dir().join("sandboxes").join(format!("{readable}-{}", &key[..16]))
}
