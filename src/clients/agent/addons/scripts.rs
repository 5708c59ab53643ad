//! Plugins that are JavaScript, and so have no list of their hooks.

use std::path::Path;

use crate::config::document::{SIZE_LIMIT, read_text};

/// Whether a script, or any script in a folder, has one of these words. It errs toward yes: for one that cannot be
/// read, and for a single script that imports others beside it.
pub fn scripts_mention(path: &Path, words: &[&str]) -> bool {
    let has_any = |script: &Path, words: &[&str]| {
        let text = read_text(script, SIZE_LIMIT).ok().flatten();
        text.is_none_or(|text| words.iter().any(|word| text.contains(word)))
    };
    if path.is_file() {
        return has_any(path, &[words, &["from \".", "from '."]].concat());
    }
    let is_own =
        |entry: &walkdir::DirEntry| entry.file_name() != "node_modules" && entry.file_name() != ".git";
    let is_script = |entry: &walkdir::DirEntry| {
        let ending = entry.path().extension().and_then(|ending| ending.to_str());
        matches!(ending, Some("js" | "mjs" | "cjs" | "ts" | "mts")) && entry.path().is_file()
    };
    let mut entries = walkdir::WalkDir::new(path).into_iter().filter_entry(is_own);
    entries.any(|entry| entry.map_or(true, |entry| is_script(&entry) && has_any(entry.path(), words)))
}
