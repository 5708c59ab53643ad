//! Which of a project's servers and groups the user has approved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::Group;
use super::addons::has_addons;
use crate::base::files::digest;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::document::Member;
use crate::config::entry::Entry;
use crate::config::source::{Scope, Source};
use crate::state::project::{ProjectStore, StoredApprovals};

/// Something in a project's file that takes effect only once it is approved.
#[derive(Clone)]
pub enum Proposal {
    Server(Arc<Entry>),
    /// A team's group, with each way in which it may be read. Agents can differ on what a name means.
    Group(Box<Group>, Vec<GroupMeanings>),
}

/// What each of a group's words names, or `None` where that is no one server or group.
pub type GroupMeanings = Vec<Option<Meaning>>;

/// The definition that a word of a group names. A commit can change it without touching the group.
#[derive(Clone)]
pub struct Meaning {
    pub name: String,
    pub kind: Kind,
    pub source: Arc<Source>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Kind {
    Server,
    Group,
}

impl Meaning {
    /// The same in every worktree. It leaves out the definition itself, which is either the user's own or
    /// has an approval of its own.
    fn key(&self) -> Value {
        json!([self.name, self.kind, self.source.label()])
    }
}

impl PartialEq for Meaning {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.kind == other.kind && self.source.is(&other.source)
    }
}

impl Proposal {
    pub fn member(&self) -> &Member {
        match self {
            Self::Server(entry) => &entry.member,
            Self::Group(group, _) => &group.member,
        }
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Group(group, _) if group.is_default)
    }

    fn needs_approval(&self) -> bool {
        match self {
            Self::Server(entry) => entry.is_projects(),
            Self::Group(group, _) => group.is_teams(),
        }
    }

    /// What an approval is bound to: the definition as its file has it, and where that file is. It does not
    /// depend on mcpsel's own model, so approvals outlast upgrades.
    fn digest(&self, file: &Path) -> String {
        let mut value = self.member().value.to_json();
        value.sort_all_objects();
        let name = self.member().name();
        // An approved group that is named `default` has not been approved as the default.
        let name = if self.is_default() { json!([name]) } else { json!(name) };
        digest(json!([file.to_string_lossy(), name, value]).to_string())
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
    pub fn awaits(&self, proposal: &Proposal) -> bool {
        if !proposal.needs_approval() {
            return false;
        }
        let is_stored = |digest: &String| self.stored.of_repository.contains_key(digest);
        let as_written = self.repository_digest(proposal);
        match proposal {
            Proposal::Server(entry) => {
                !is_stored(&as_written)
                    && !self.stored.of_worktree.contains_key(&proposal.digest(entry.source.path()))
            }
            Proposal::Group(_, readings) => !readings.iter().all(|reading| {
                is_stored(&digest_of_reading(&as_written, reading))
                    || (is_stored(&as_written) && self.has_kept_its_owners(reading))
            }),
        }
    }

    /// Earlier versions stored a group's words alone. Such an approval holds as long as a name is the project's
    /// exactly if the project has had that name approved, so that none has passed between the team and the user.
    fn has_kept_its_owners(&self, reading: &GroupMeanings) -> bool {
        let mut meanings = reading.iter().flatten();
        meanings.all(|meaning| (meaning.source.scope == Scope::Project) == self.knows_name(&meaning.name))
    }

    /// Whether some definition of this name has been approved.
    pub fn knows_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn grant(&self, proposals: &[Proposal]) -> Result<()> {
        let pairs = proposals.iter().flat_map(|proposal| {
            let as_written = self.repository_digest(proposal);
            let digests = match proposal {
                Proposal::Server(_) => vec![as_written],
                Proposal::Group(_, readings) => {
                    readings.iter().map(|reading| digest_of_reading(&as_written, reading)).collect()
                }
            };
            digests.into_iter().map(move |digest| (digest, proposal.member().name().to_owned()))
        });
        let store = ProjectStore::of(self.context);
        if proposals.iter().any(|proposal| matches!(proposal, Proposal::Group(group, _) if has_addons(group)))
        {
            store.expect_addons_in_defaults()?;
        }
        store.approve(pairs)
    }

    /// The file counts as the main checkout's of the same relative path, so all worktrees agree.
    fn repository_digest(&self, proposal: &Proposal) -> String {
        let file = &proposal.member().value.source.path;
        let in_main =
            file.strip_prefix(&self.context.project).map(|relative| self.main_work_tree.join(relative));
        proposal.digest(in_main.as_deref().unwrap_or(file))
    }
}

fn digest_of_reading(as_written: &str, reading: &GroupMeanings) -> String {
    let keys: Vec<_> = reading.iter().map(|meaning| meaning.as_ref().map(Meaning::key)).collect();
    digest(json!([as_written, keys]).to_string())
}
