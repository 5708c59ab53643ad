//! Which of a project's servers and groups the user has approved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::catalog::Group;
use super::document::Member;
use super::entry::Entry;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::store::digest;
use crate::base::store::project::{ProjectStore, StoredApprovals};

/// Something in a project's file that takes effect only once it is approved.
#[derive(Clone, Copy)]
pub enum Proposal {
    Server(&'static Entry),
    Group(Group),
}

impl Proposal {
    pub fn member(self) -> Member {
        match self {
            Self::Server(entry) => *entry.member,
            Self::Group(group) => group.member,
        }
    }

    fn needs_approval(self) -> bool {
        match self {
            Self::Server(entry) => entry.is_projects(),
            Self::Group(group) => group.is_teams(),
        }
    }

    /// What an approval is bound to: the definition as its file has it, and where that file is. It does not
    /// depend on mcpsel's own model, so approvals outlast upgrades.
    fn digest(self, file: &Path) -> String {
        let mut value = self.member().value.to_json();
        value.sort_all_objects();
        digest(serde_json::json!([file.to_string_lossy(), self.member().name, value]).to_string())
    }
}

pub struct Approvals<'a> {
    context: &'a Context,
    main_work_tree: PathBuf,
    stored: StoredApprovals,
    names: HashSet<String>,
}

impl<'a> Approvals<'a> {
    pub fn read(context: &'a Context) -> Result<Self> {
        let stored = ProjectStore::of(context).approvals()?;
        let names = stored.of_repository.values().chain(stored.of_worktree.values()).cloned().collect();
        Ok(Self { context, main_work_tree: context.main_work_tree(), stored, names })
    }

    /// Whether it comes from a project's file, and is new or has changed since it was approved.
    pub fn awaits(&self, proposal: Proposal) -> bool {
        proposal.needs_approval()
            && !self.stored.of_repository.contains_key(&self.repository_digest(proposal))
            && !self.stored.of_worktree.contains_key(&proposal.digest(&proposal.member().value.source.path))
    }

    /// Whether some definition of this name has been approved.
    pub fn knows_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn grant(&self, proposals: &[Proposal]) -> Result<()> {
        let pairs = proposals.iter().map(|&one| (self.repository_digest(one), one.member().name.to_owned()));
        ProjectStore::of(self.context).approve(pairs)
    }

    /// The file counts as the main checkout's of the same relative path, so all worktrees agree.
    fn repository_digest(&self, proposal: Proposal) -> String {
        let file = &proposal.member().value.source.path;
        let in_main =
            file.strip_prefix(&self.context.project).map(|relative| self.main_work_tree.join(relative));
        proposal.digest(in_main.as_deref().unwrap_or(file))
    }
}
