//! One skill or plugin.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::front_matter::FrontMatter;
use crate::base::paths::real_path;
use crate::base::problem::Result;
use crate::clients::agent::own::Owner;

pub const SKILL_FILE: &str = "SKILL.md";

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
    /// That of a skill's file, if the search came by it.
    inode: Option<u64>,
    front_matter: OnceLock<Result<FrontMatter>>,
}

impl Addon {
    pub fn skill(name: String, path: PathBuf, owner: Owner) -> Self {
        Self {
            kind: Kind::Skill,
            id: name.clone(),
            name,
            path,
            owner,
            inode: None,
            front_matter: OnceLock::new(),
        }
    }

    /// The skill in this folder, whose file has this inode.
    pub(super) fn in_folder(folder: PathBuf, owner: Owner, inode: u64) -> Option<Self> {
        let name = folder.file_name()?.to_str()?.to_owned();
        Some(Self { inode: Some(inode), ..Self::skill(name, folder, owner) })
    }

    /// Its name is `id` up to the last `@`.
    pub fn plugin(id: String, path: PathBuf, owner: Owner) -> Self {
        let name = id.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(&id);
        Self {
            kind: Kind::Plugin,
            name: name.to_owned(),
            id,
            path,
            owner,
            inode: None,
            front_matter: OnceLock::new(),
        }
    }

    /// The selector that names it, less the `+`.
    pub fn word(&self) -> String {
        self.kind.word(&self.name)
    }

    /// Whether links make the two one skill. An agent then loads it once, under either name.
    pub fn is_alias_of(&self, other: &Self) -> bool {
        self.inode.is_some()
            && self.inode == other.inode
            && real_path(&self.skill_file()) == real_path(&other.skill_file())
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
