//! Finding the skills in a folder.

use std::collections::{HashSet, VecDeque};
use std::fs::DirEntry;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::item::{Addon, SKILL_FILE};
use crate::base::files::paths_in;
use crate::clients::agent::own::Owner;

/// How many files and folders one search visits. A cloned repository could link its folder to the whole disk.
pub const SEARCH_LIMIT: usize = 50_000;

/// Which deeper folders an agent searches. None searches hidden ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    OutsideSkills,
    /// A skill's `node_modules` can take long, so listings leave it out.
    OutsidePackages,
    Everywhere,
}

/// The skill at `folder/SKILL.md`.
pub fn skill_at(folder: PathBuf, owner: Owner) -> Option<Addon> {
    let file = folder.join(SKILL_FILE).metadata().ok().filter(std::fs::Metadata::is_file)?;
    Addon::in_folder(folder, owner, file.ino())
}

/// The skills at `folder/NAME/SKILL.md`, by name.
pub fn skills_in(folder: &Path, owner: Owner) -> Vec<Addon> {
    let mut skills = Vec::from_iter(paths_in(folder).filter_map(|path| skill_at(path, owner)));
    skills.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    skills
}

/// The same for an agent that also looks in deeper folders. The shallowest come first, so that one huge folder
/// cannot use up the limit before its neighbours are found.
pub fn skills_below(root: &Path, owner: Owner, reach: Reach) -> Vec<Addon> {
    let (mut skills, mut visited) = (Vec::new(), 0);
    let mut waiting = VecDeque::from([root.to_owned()]);
    // Links may lead to one folder in countless ways.
    let mut linked = HashSet::new();
    while let Some(folder) = waiting.pop_front().filter(|_| visited < SEARCH_LIMIT) {
        if let Some(skill) =
            (reach == Reach::OutsideSkills).then(|| skill_at(folder.clone(), owner)).flatten()
        {
            skills.push(skill);
            continue;
        }
        let mut entries = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten());
        entries.sort_by_cached_key(DirEntry::file_name);
        visited += entries.len();
        for entry in entries {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            if name.as_encoded_bytes().starts_with(b".")
                || (name == "node_modules" && reach == Reach::OutsidePackages)
            {
                continue;
            }
            if name == SKILL_FILE && kind.is_file() {
                skills.extend(Addon::in_folder(folder.clone(), owner, entry.ino()));
            } else if name == SKILL_FILE {
                skills.extend(skill_at(folder.clone(), owner));
            } else if kind.is_dir() {
                waiting.push_back(entry.path());
            } else if kind.is_symlink()
                && let Some(target) = entry.path().metadata().ok().filter(std::fs::Metadata::is_dir)
            {
                if linked.insert((target.dev(), target.ino())) {
                    waiting.push_back(entry.path());
                } else {
                    skills.extend(skill_at(entry.path(), owner));
                }
            }
        }
    }
    skills
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_goes_as_far_as_its_reach_and_ends_despite_a_loop() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["a", "a/inside", "a/node_modules/packed", "group/b", ".hidden"] {
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(root.path().join(folder).join(SKILL_FILE), "").unwrap();
        }
        std::os::unix::fs::symlink(".", root.path().join("group/loop")).unwrap();
        for (reach, expected) in [
            (Reach::OutsideSkills, "a b b"),
            (Reach::OutsidePackages, "a inside b b"),
            (Reach::Everywhere, "a inside b packed b"),
        ] {
            let found = skills_below(root.path(), Owner::User, reach);
            assert_eq!(Vec::from_iter(found.iter().map(|skill| &*skill.name)).join(" "), expected);
        }
    }
}
