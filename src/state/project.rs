//! Where things are remembered for a project, and what the user has approved in it.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::files::{digest, lock_folder_of, read_record, write_record};
use crate::base::paths::{Context, real_path};
use crate::base::problem::Result;

/// Saved selectors. Their folder is named by a digest, so the record names its project for people to read.
#[derive(Serialize, Deserialize)]
pub struct Selectors {
    pub project: String,
    pub selectors: Vec<String>,
}

impl Selectors {
    pub fn new(project: &Path, selectors: &[String]) -> Self {
        Self { project: project.to_string_lossy().into_owned(), selectors: selectors.to_vec() }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ApprovalRecord {
    project: String,
    /// A definition's digest, and its name.
    approved: BTreeMap<String, String>,
    /// Set by a revocation, which also has to reach the records that linked worktrees have of their own.
    #[serde(default)]
    is_only_record: bool,
}

/// The digests of approved definitions, each with its name.
#[derive(Default)]
pub struct StoredApprovals {
    pub of_repository: BTreeMap<String, String>,
    /// Those that mcpsel 0.1 stored for this linked worktree alone.
    pub of_worktree: BTreeMap<String, String>,
}

pub struct ProjectStore<'a> {
    pub context: &'a Context,
}

impl<'a> ProjectStore<'a> {
    pub fn of(context: &'a Context) -> Self {
        Self { context }
    }

    /// The folder with the records of one work tree, however its path is spelt. Earlier versions went by the
    /// spelling.
    pub(super) fn folder_of(&self, work_tree: &Path) -> PathBuf {
        let named_for =
            |path: &Path| self.context.state_dir().join("projects").join(digest(path.as_os_str().as_bytes()));
        let as_spelt = named_for(work_tree);
        if as_spelt.exists() { as_spelt } else { named_for(&real_path(work_tree)) }
    }

    fn approvals_path(&self, work_tree: &Path) -> PathBuf {
        self.folder_of(work_tree).join("approved.json")
    }

    fn approval_record(&self, work_tree: &Path) -> Result<ApprovalRecord> {
        Ok(read_record(&self.approvals_path(work_tree))?.unwrap_or_default())
    }

    pub fn approvals(&self) -> Result<StoredApprovals> {
        let main = self.context.main_work_tree();
        let project = &self.context.project;
        let record = self.approval_record(&main)?;
        let has_own = main != *project && !record.is_only_record;
        let of_worktree = if has_own { self.approval_record(project)?.approved } else { BTreeMap::new() };
        Ok(StoredApprovals { of_repository: record.approved, of_worktree })
    }

    pub fn approve(&self, digests_and_names: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let main = self.context.main_work_tree();
        let path = self.approvals_path(&main);
        let _lock = lock_folder_of(&path)?;
        let mut record = self.approval_record(&main)?;
        record.project = main.to_string_lossy().into_owned();
        record.approved.extend(digests_and_names);
        write_record(&path, &record)
    }

    /// Forgets the approvals in every worktree of the repository.
    pub fn revoke_approvals(&self) -> Result<()> {
        let main = self.context.main_work_tree();
        let path = self.approvals_path(&main);
        let _lock = lock_folder_of(&path)?;
        let project = main.to_string_lossy().into_owned();
        write_record(&path, &ApprovalRecord { project, approved: BTreeMap::new(), is_only_record: true })
    }
}
