//! The selections that `++last` repeats. Each agent has its own in each work tree, and those made at a
//! terminal are kept apart from those of scripts.

use std::cmp::Reverse;
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::time::SystemTime;

use super::project::{ProjectStore, Selectors};
use crate::base::files::{read_record, write_private};
use crate::base::paths::abbreviated;
use crate::base::problem::{Problem, Result};

/// Who makes a selection.
#[derive(Clone, PartialEq)]
pub struct Launcher {
    /// The agent's name. It is empty for a verb, and for a record that does not say.
    agent: String,
    pub is_terminal: bool,
}

impl Launcher {
    /// This process, which starts the agent of that name or path.
    pub fn current(agent: &Path) -> Self {
        Self {
            agent: agent.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            is_terminal: std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        }
    }

    fn file_name(&self) -> String {
        format!("last-{}-{}.json", if self.is_terminal { "terminal" } else { "script" }, self.agent)
    }

    fn of_file_name(name: &str) -> Option<Self> {
        match name.strip_prefix("last")?.strip_suffix(".json")? {
            "" => Some(Self { agent: String::new(), is_terminal: true }),
            middle => {
                let (place, agent) = middle.strip_prefix('-')?.split_once('-')?;
                Some(Self { agent: agent.to_owned(), is_terminal: place == "terminal" })
            }
        }
    }
}

pub struct LastSelection {
    pub selectors: Vec<String>,
    /// Whose it is, if the launcher has none of its own here: `codex's in a script`.
    pub borrowed_from: Option<String>,
}

impl ProjectStore<'_> {
    /// The launcher's last selection, else the next best: this agent's before another's, and then one made the
    /// same way, and then the newest. A linked worktree that has none takes the main checkout's.
    pub fn last(&self, launcher: &Launcher) -> Result<Option<LastSelection>> {
        for work_tree in [&self.context.project, &self.context.main_work_tree()] {
            let files = self.folder_of(work_tree).read_dir().into_iter().flatten().flatten();
            let records =
                files.filter_map(|file| Some((Launcher::of_file_name(file.file_name().to_str()?)?, file)));
            let best = records.min_by_key(|(owner, file)| {
                let is_other_agent = !launcher.agent.is_empty() && owner.agent != launcher.agent;
                let time = file.metadata().and_then(|metadata| metadata.modified()).ok();
                (is_other_agent, owner.is_terminal != launcher.is_terminal, Reverse(time))
            });
            let Some((owner, file)) = best else { continue };
            let Some(Selectors { selectors, .. }) = read_record(&file.path())? else { continue };
            let mut whose = match (owner.agent.as_str(), owner.is_terminal) {
                ("", _) => "this project's".to_owned(),
                (agent, true) => format!("{agent}'s in a terminal"),
                (agent, false) => format!("{agent}'s in a script"),
            };
            let is_here = *work_tree == self.context.project;
            if !is_here {
                whose = format!("{whose}, from the main checkout {}", abbreviated(work_tree));
            }
            let borrowed_from = (owner != *launcher || !is_here).then_some(whose);
            return Ok(Some(LastSelection { selectors, borrowed_from }));
        }
        Ok(None)
    }

    /// The last selection of the launcher's own agent in this work tree, however it was started.
    pub fn own_last(&self, launcher: &Launcher) -> Result<Option<Vec<String>>> {
        let other_way = Launcher { is_terminal: !launcher.is_terminal, ..launcher.clone() };
        let folder = self.folder_of(&self.context.project);
        let read =
            |launcher: &Launcher| read_record::<Selectors>(&folder.join(launcher.file_name())).transpose();
        Ok(read(launcher).or_else(|| read(&other_way)).transpose()?.map(|record| record.selectors))
    }

    /// This is on the launch path, so it never waits for the disk, and only marks a repeated selection as new.
    pub fn set_last(&self, launcher: &Launcher, selectors: &[String]) -> Result<()> {
        let project = &self.context.project;
        let path = self.folder_of(project).join(launcher.file_name());
        let bytes = serde_json::to_vec_pretty(&Selectors::new(project, selectors)).map_err(Problem::new)?;
        if std::fs::read(&path).is_ok_and(|stored| stored == bytes) {
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(());
        }
        write_private(&path, &bytes)
    }
}
