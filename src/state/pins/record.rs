//! One pin's folder: `pin.json`, and the installed copy that it names.
//!
//! A copy is installed in a new folder and never changed. Replacing `pin.json` is what switches to it, so a
//! failed install changes nothing. A running server holds a shared lock on its copy, which keeps that from
//! being deleted.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runner::Runner;
use crate::base::files;
use crate::base::problem::{Problem, Result};

const RECORD: &str = "pin.json";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub runner: Runner,
    /// The name of the copy's folder.
    pub copy: String,
    #[serde(flatten)]
    pub installed: Installed,
    /// How many of the entry's arguments are the runner's.
    pub runner_args: usize,
    /// Names that a project may have a copy of, which the runner would prefer.
    pub takes_installed: Vec<String>,
    /// A digest for each entry that was pinned to this. It finds the pin again once the command has changed.
    pub entries: BTreeSet<String>,
    #[serde(default)]
    pub npx: NpxFacts,
}

/// What only npm and npx can say, and what a start has no time to ask them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NpxFacts {
    /// The user's `.npmrc` and the machine's.
    pub settings_files: Vec<PathBuf>,
    /// Where `npx` is a wrapper: the real path of the `node` that was found to be the one that it runs.
    pub node: Option<PathBuf>,
}

/// What an installer has put into a copy's folder.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub version: String,
    /// Relative to the copy's folder.
    pub program: PathBuf,
    pub needs: Needs,
}

/// What a copy depends on outside its folder.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Needs {
    AnyNode,
    /// It has compiled addons that load only into a Node with this `process.versions.modules`.
    NodeAbi(String),
    /// The file name of the interpreter, such as `python3.12`, and the uv that installed it.
    Python {
        interpreter: String,
        uv: PathBuf,
    },
}

#[derive(Clone)]
pub struct Pin {
    pub folder: PathBuf,
    pub record: Record,
}

impl Pin {
    /// A record that cannot be read is no pin, and the next `mcpsel pin` replaces it.
    pub fn read(folder: &Path) -> Option<Self> {
        let record = files::read_record(&folder.join(RECORD)).ok()??;
        Some(Self { folder: folder.to_owned(), record })
    }

    pub fn save(&self) -> Result<()> {
        files::write_record(&self.folder.join(RECORD), &self.record)
    }

    /// The copy stays until it is swept.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.folder.join(RECORD))
    }

    pub fn version(&self) -> &str {
        &self.record.installed.version
    }

    pub fn copy(&self) -> PathBuf {
        self.folder.join(&self.record.copy)
    }

    pub fn program(&self) -> PathBuf {
        self.copy().join(&self.record.installed.program)
    }

    /// Why the copy cannot run, as far as files tell.
    pub fn damage(&self) -> Option<&'static str> {
        let program = self.program();
        match &self.record.installed.needs {
            _ if !program.exists() => Some("its files are gone"),
            Needs::Python { interpreter, .. }
                if interpreter_beside(&program).as_ref() != Some(interpreter) =>
            {
                Some("the Python that it was installed for is gone")
            }
            _ => None,
        }
    }

    /// Whether the copy is whole, and fits the Node that would run it.
    pub fn runs_with(&self, node_abi: impl FnOnce() -> Option<String>) -> bool {
        match &self.record.installed.needs {
            _ if self.damage().is_some() => false,
            Needs::NodeAbi(abi) => node_abi().as_ref() == Some(abi),
            Needs::AnyNode | Needs::Python { .. } => true,
        }
    }

    /// Fails if the copy is damaged, with the cause and the cure.
    pub fn check(&self) -> Result<()> {
        self.damage().map_or(Ok(()), |cause| Err(self.unusable(cause)))
    }

    pub fn unusable(&self, cause: &str) -> Problem {
        let runner = self.record.runner.name();
        Problem::new(format!("{cause}; {runner} starts it until you run `mcpsel pin` again"))
    }

    /// The entry's arguments, less the runner's.
    pub fn servers_own<'a, T>(&self, args: &'a [T]) -> &'a [T] {
        args.get(self.record.runner_args..).unwrap_or_default()
    }

    /// The folder's current pin, and a lock that keeps its copy from being deleted.
    pub fn hold(folder: &Path) -> Option<(Self, Option<File>)> {
        let mut pin = Self::read(folder)?;
        loop {
            let lock = File::open(pin.copy()).ok().filter(|copy| copy.try_lock_shared().is_ok());
            // An update may have replaced the copy just before. Only then can a sweep have its lock.
            let current = Self::read(folder)?;
            if current.record.copy == pin.record.copy {
                return Some((pin, lock));
            }
            pin = current;
        }
    }
}

/// The real file name of the Python in the virtual environment that has this program.
pub fn interpreter_beside(program: &Path) -> Option<String> {
    Some(program.with_file_name("python").canonicalize().ok()?.file_name()?.to_string_lossy().into_owned())
}

/// Deletes the folder's copies that are neither current nor running, and returns how many wait for a server.
pub fn sweep(folder: &Path) -> usize {
    let current = Pin::read(folder).map(|pin| pin.copy());
    let mut running = 0;
    for copy in files::paths_in(folder).filter(|copy| copy.is_dir() && Some(copy) != current.as_ref()) {
        match File::open(&copy).ok().filter(|lock| lock.try_lock().is_ok()) {
            // Whatever fails waits for the next sweep.
            Some(_lock) => drop(fs::remove_dir_all(&copy)),
            None => running += 1,
        }
    }
    // This succeeds only if nothing is left in it.
    let _ = fs::remove_dir(folder);
    running
}
