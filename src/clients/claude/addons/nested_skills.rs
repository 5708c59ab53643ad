//! The skills in `.claude/skills` of the folders below the current one. Claude loads them once it works on a file there.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::{memchr, memmem, memrchr};

use crate::base::paths::Context;
use crate::clients::agent::Owner;
use crate::clients::agent::addons::{Addon, skills_in};

const FOLDER: &str = "/.claude/skills";

/// Walking a whole project would take far too long, so this searches the paths in git's index.
pub fn find(context: &Context) -> Vec<Addon> {
    let index = context.git_index().and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    let mut folders = Vec::from_iter(memmem::find_iter(&index, FOLDER).filter_map(|at| {
        // A path ends in a zero byte. Before it are a zero byte and, unless it has extended flags, its length.
        let (start, end) = (memrchr(0, &index[..at])? + 1, at + memchr(0, &index[at..])?);
        let start = start + usize::from(usize::from(index[start]) == end - start - 1);
        Some(Path::new(OsStr::from_bytes(&index[start..at + FOLDER.len()])))
    }));
    folders.dedup();
    let folders = folders.into_iter().map(|folder| context.project.join(folder));
    let below = folders.filter(|folder| folder.ancestors().skip(3).any(|above| above == context.cwd));
    below.flat_map(|folder| skills_in(&folder, Owner::Project)).collect()
}
