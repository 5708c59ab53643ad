//! What is remembered for each project: its default, its last selection and its approvals.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{digest, lock_folder_of, read_record, remove, write_private, write_record};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};

/// The folder is named by a digest, so each record names its project for people to read.
#[derive(Serialize, Deserialize)]
struct Selectors {
    project: String,
    selectors: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Approvals {
    project: String,
    /// A definition's digest, and its server's name.
    approved: BTreeMap<String, String>,
}

pub struct ProjectStore {
    project: String,
    folder: PathBuf,
}

impl ProjectStore {
    pub fn of(context: &Context) -> Self {
        let folder =
            context.state_dir().join("projects").join(digest(context.project.as_os_str().as_bytes()));
        Self { project: context.project.to_string_lossy().into_owned(), folder }
    }

    fn selectors(&self, file: &str) -> Result<Option<Vec<String>>> {
        Ok(read_record::<Selectors>(&self.folder.join(file))?.map(|record| record.selectors))
    }

    fn record(&self, selectors: &[String]) -> Selectors {
        Selectors { project: self.project.clone(), selectors: selectors.to_vec() }
    }

    pub fn default(&self) -> Result<Option<Vec<String>>> {
        self.selectors("default.json")
    }

    pub fn set_default(&self, selectors: &[String]) -> Result<()> {
        write_record(&self.folder.join("default.json"), &self.record(selectors))
    }

    pub fn clear_default(&self) -> Result<()> {
        remove(&self.folder.join("default.json"))
    }

    pub fn last(&self) -> Result<Option<Vec<String>>> {
        self.selectors("last.json")
    }

    /// This is on the launch path, so it skips a write that changes nothing and never waits for the disk.
    pub fn set_last(&self, selectors: &[String]) -> Result<()> {
        if self.last().ok().flatten().as_deref() == Some(selectors) {
            return Ok(());
        }
        let bytes = serde_json::to_vec_pretty(&self.record(selectors)).map_err(Problem::new)?;
        write_private(&self.folder.join("last.json"), &bytes)
    }

    pub fn approved(&self) -> Result<BTreeMap<String, String>> {
        let record = read_record::<Approvals>(&self.folder.join("approved.json"))?;
        Ok(record.map(|record| record.approved).unwrap_or_default())
    }

    pub fn approve(&self, digests_and_names: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let path = self.folder.join("approved.json");
        let _lock = lock_folder_of(&path)?;
        let mut approved = self.approved()?;
        approved.extend(digests_and_names);
        write_record(&path, &Approvals { project: self.project.clone(), approved })
    }

    pub fn revoke_approvals(&self) -> Result<()> {
        remove(&self.folder.join("approved.json"))
    }
}
