//! Finding files by a pattern.

use std::path::{Path, PathBuf};

/// The paths for a pattern in which components may be `*`.
pub fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((before, after)) = pattern.split_once('*') else { return vec![folder.join(pattern)] };
    let mut inner: Vec<_> = super::files::paths_in(&folder.join(before)).collect();
    inner.sort();
    match after.strip_prefix('/') {
        Some(rest) => inner.iter().flat_map(|folder| expand(folder, rest)).collect(),
        None => inner.into_iter().filter(|path| path.to_string_lossy().ends_with(after)).collect(),
    }
}
