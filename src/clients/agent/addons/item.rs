//! One skill or plugin, and finding the skills in a folder.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::front_matter::FrontMatter;
use crate::base::files::names_in;
use crate::base::problem::Result;
use crate::clients::agent::own::Owner;

const SKILL_FILE: &str = "SKILL.md";

/// How far below a folder of skills the agents that search it look.
const DEPTH_LIMIT: usize = 6;

/// How many files and folders one search visits. A cloned repository could link its folder to the whole disk.
pub const SEARCH_LIMIT: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Skill,
    Plugin,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Skill, Self::Plugin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Plugin => "plugin",
        }
    }

    /// The kind and the name in `skill/pdf`.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let (kind, name) = text.split_once('/')?;
        Some((Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(kind))?, name))
    }

    /// Whether a selector or a group's member has that form. A server may still have such a name.
    pub fn is_in(word: &str) -> bool {
        Self::split(word.trim_start_matches(['+', '-'])).is_some()
    }

    /// The name as a selector has it, less the `+`.
    pub fn word(self, name: &str) -> String {
        format!("{}/{name}", self.name())
    }
}

#[derive(Clone)]
pub struct Addon {
    pub kind: Kind,
    /// What follows `skill/` or `plugin/`. A skill has its folder's name, so that finding it reads no file.
    pub name: String,
    /// The agent's full name for a plugin, such as `kit@market`, which a selector may use too. For a skill, `name`.
    pub id: String,
    /// Its folder, or its file if it is just one.
    pub path: PathBuf,
    /// Whose folder it is in.
    pub owner: Owner,
    front_matter: OnceLock<Result<FrontMatter>>,
}

impl Addon {
    pub fn skill(name: String, path: PathBuf, owner: Owner) -> Self {
        Self { kind: Kind::Skill, id: name.clone(), name, path, owner, front_matter: OnceLock::new() }
    }

    /// Its name is `id` up to the last `@`.
    pub fn plugin(id: String, path: PathBuf, owner: Owner) -> Self {
        let name = id.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(&id);
        Self { kind: Kind::Plugin, name: name.to_owned(), id, path, owner, front_matter: OnceLock::new() }
    }

    /// The selector that names it, less the `+`.
    pub fn word(&self) -> String {
        self.kind.word(&self.name)
    }

    /// A skill's Markdown file.
    pub fn skill_file(&self) -> PathBuf {
        let is_file = self.path.extension().is_some_and(|ending| ending == "md") && self.path.is_file();
        if is_file { self.path.clone() } else { self.path.join(SKILL_FILE) }
    }

    /// A skill's front matter, which is read at first use.
    pub fn front_matter(&self) -> Result<&FrontMatter> {
        self.front_matter.get_or_init(|| FrontMatter::read(&self.skill_file())).as_ref().map_err(Clone::clone)
    }

    /// A skill's `name:`, else its folder's name. This reads its file.
    pub fn declared_name(&self) -> String {
        self.front_matter().ok().and_then(FrontMatter::name).unwrap_or_else(|| self.name.clone())
    }
}

/// The skills at `folder/NAME/SKILL.md`, by name.
pub fn skills_in(folder: &Path, owner: Owner) -> Vec<Addon> {
    let mut names: Vec<_> = names_in(folder).collect();
    names.sort_unstable();
    let skills = names.into_iter().map(|name| Addon::skill(name.clone(), folder.join(name), owner));
    skills.filter(|skill| skill.path.join(SKILL_FILE).is_file()).collect()
}

/// The same for an agent that also looks in deeper folders, other than hidden ones and `node_modules`.
pub fn skills_below(folder: &Path, owner: Owner) -> Vec<Addon> {
    // Links may lead to one folder in countless ways.
    let mut seen = HashSet::new();
    let mut is_new = |entry: &walkdir::DirEntry| {
        entry.metadata().is_ok_and(|metadata| seen.insert((metadata.dev(), metadata.ino())))
    };
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().as_encoded_bytes();
        let is_hidden = entry.depth() > 0 && (name.starts_with(b".") || name == b"node_modules");
        !is_hidden && (!entry.path_is_symlink() || is_new(entry))
    };
    let walk =
        walkdir::WalkDir::new(folder).follow_links(true).max_depth(DEPTH_LIMIT + 1).sort_by_file_name();
    let files = walk.into_iter().filter_entry(is_searched).take(SEARCH_LIMIT).flatten();
    let files = files.filter(|file| file.file_name() == SKILL_FILE && file.file_type().is_file());
    let skills = files.filter_map(|file| {
        let folder = file.path().parent()?;
        Some(Addon::skill(folder.file_name()?.to_str()?.to_owned(), folder.to_owned(), owner))
    });
    skills.collect()
}
