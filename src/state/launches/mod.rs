//! The journal of an agent's launches, which tells a resumed conversation's selection.
//!
//! Each launch appends one line in one write, so launches need no lock and never wait for the disk. Readers
//! start at the end, where the launch that they want nearly always is.

pub mod matching;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::base::files::{
    digest, is_absent, lines_from_end, lock_folder_of, paths_in, private_folder, write_private,
};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};

/// A journal of this size takes the place of the previous one. That is some thousands of launches.
const SIZE_LIMIT: u64 = 1 << 20;

/// Milliseconds since 1970, which is how the agents date their conversations.
pub type Moment = u64;

pub fn moment(time: SystemTime) -> Moment {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_millis().try_into().unwrap_or(Moment::MAX))
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PastLaunch {
    pub at: Moment,
    /// From [`folder_key`].
    pub folder: String,
    pub kind: Kind,
    pub is_terminal: bool,
    /// The agent's id for the conversation, if that was known before the agent started.
    pub conversation: Option<String>,
    /// `None` if nothing was selected.
    pub selectors: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It began a conversation, perhaps as a fork.
    New,
    /// It continued the conversation that was the newest.
    Latest,
    /// It continued one that the user named or picked.
    Chosen,
}

pub fn folder_key(folder: &Path) -> String {
    digest(folder.as_os_str().as_bytes())[..16].to_owned()
}

pub struct Journal {
    path: PathBuf,
}

fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("launches")
}

impl Journal {
    pub fn of(context: &Context, agent: &str) -> Self {
        Self { path: folder(context).join(format!("{agent}.jsonl")) }
    }

    /// The few launches at which selectors were typed for a conversation that the user then picked in the agent.
    /// They are kept apart as well, so that finding none costs nothing.
    pub fn of_picks(&self) -> Self {
        Self { path: self.path.with_extension("picks.jsonl") }
    }

    fn previous(&self) -> PathBuf {
        self.path.with_extension("previous.jsonl")
    }

    /// Whether the agent has ever been launched with a selection.
    pub fn exists(&self) -> bool {
        self.path.exists() || self.previous().exists()
    }

    /// A launch with no selection starts no journal. It matters only where it could be taken for one that had.
    pub fn add(&self, launch: &PastLaunch) -> Result<()> {
        let failed = |error| Problem::io("write", &self.path, error);
        let open = |create| OpenOptions::new().append(true).create(create).mode(0o600).open(&self.path);
        let mut file = match open(false) {
            Err(error) if is_absent(&error) && launch.selectors.is_none() => return Ok(()),
            Err(error) if is_absent(&error) => {
                private_folder(self.path.parent().unwrap_or(&self.path))?;
                open(true).map_err(failed)?
            }
            opened => opened.map_err(failed)?,
        };
        let is_full = |metadata: io::Result<fs::Metadata>| metadata.is_ok_and(|it| it.len() >= SIZE_LIMIT);
        if is_full(file.metadata()) {
            let _lock = lock_folder_of(&self.path)?;
            // Another launch may have got here first.
            if is_full(self.path.metadata()) {
                fs::rename(&self.path, self.previous()).map_err(failed)?;
            }
            file = open(true).map_err(failed)?;
        }
        // The line break comes first, so that a line which a full disk has cut short spoils no other.
        let line = format!("\n{}", serde_json::to_string(launch).map_err(Problem::new)?);
        file.write_all(line.as_bytes()).map_err(failed)
    }

    /// The launches that have this value under this key, the newest first. A damaged line counts as none.
    fn with(&self, key: &str, value: &str, until: Moment) -> impl Iterator<Item = PastLaunch> + use<> {
        let needle = format!(r#""{key}":{}"#, serde_json::Value::from(value));
        let files = [self.path.clone(), self.previous()].into_iter();
        let lines = files.flat_map(move |path| lines_from_end(&path, &needle, 2 * SIZE_LIMIT));
        // Thousands of lines may be later, so their time is read without parsing the rest.
        let time = |line: &[u8]| {
            let digits = line.strip_prefix(br#"{"at":"#)?.split(|byte| *byte == b',').next()?;
            str::from_utf8(digits).ok()?.parse::<Moment>().ok()
        };
        let lines = lines.filter(move |line| time(line).is_some_and(|at| at <= until));
        lines.filter_map(|line| serde_json::from_slice(&line).ok())
    }

    pub fn of_conversation(&self, id: &str) -> impl Iterator<Item = PastLaunch> + use<> {
        self.with("conversation", id, Moment::MAX)
    }

    pub fn in_folder(&self, folder: &Path) -> impl Iterator<Item = PastLaunch> + use<> {
        self.in_folder_until(folder, Moment::MAX)
    }

    pub fn in_folder_until(&self, folder: &Path, until: Moment) -> impl Iterator<Item = PastLaunch> + use<> {
        self.with("folder", &folder_key(folder), until)
    }
}

/// Rewrites the selectors in every agent's journal, where `respell` has a new spelling.
pub fn respell_selectors(context: &Context, respell: impl Fn(&str) -> Option<String>) -> Result<()> {
    for path in paths_in(&folder(context)) {
        let _lock = lock_folder_of(&path)?;
        let bytes = fs::read(&path).map_err(|error| Problem::io("read", &path, error))?;
        let lines = bytes.split(|byte| *byte == b'\n');
        let mut text = String::new();
        let mut is_changed = false;
        for mut launch in lines.filter_map(|line| serde_json::from_slice::<PastLaunch>(line).ok()) {
            for word in launch.selectors.iter_mut().flatten() {
                if let Some(new) = respell(word) {
                    *word = new;
                    is_changed = true;
                }
            }
            text.extend(["\n", &serde_json::to_string(&launch).map_err(Problem::new)?]);
        }
        if is_changed {
            write_private(&path, text.as_bytes())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::os::Os;

    #[test]
    fn a_journal_is_bounded_and_keeps_the_newest_launches_in_order() {
        let (_folder, context) = Context::scratch(Os::LINUX);
        let journal = Journal::of(&context, "claude");
        for at in 0..3000 {
            let launch = PastLaunch {
                at,
                folder: folder_key(&context.cwd),
                kind: Kind::New,
                is_terminal: false,
                conversation: Some(format!("c{at}")),
                selectors: Some(vec!["x".repeat(1000)]),
            };
            journal.add(&launch).unwrap();
        }
        let size: u64 = paths_in(&folder(&context)).map(|path| path.metadata().unwrap().len()).sum();
        assert!(size < 2 * SIZE_LIMIT + 4000, "{size}");
        let kept = Vec::from_iter(journal.in_folder(&context.cwd).map(|launch| launch.at));
        assert!(kept.len() > 900, "{}", kept.len());
        assert_eq!(kept, Vec::from_iter((0..3000).rev().take(kept.len())));
        assert_eq!(
            [journal.of_conversation("c2200").count(), journal.of_conversation("c22").count()],
            [1, 0]
        );
    }
}
