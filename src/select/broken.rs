//! The selected servers that cannot start, gathered so that one message names them all.

use super::picks::Pick;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::config::entry::Entry;

pub struct BrokenServers {
    /// Each server's name as a selector spells it, and the cause.
    servers: Vec<(String, Problem)>,
    /// Whether the user asked for just one server, by name. Going on without it would then be no advice.
    is_only_choice: bool,
}

impl BrokenServers {
    pub fn among(picks: &[&Pick]) -> Self {
        Self { servers: Vec::new(), is_only_choice: matches!(picks, [pick] if pick.is_named) }
    }

    /// For a plan of just one server.
    pub fn among_one() -> Self {
        Self { servers: Vec::new(), is_only_choice: true }
    }

    /// Keeps the problem, if there is one.
    pub fn unless<T>(&mut self, entry: &Entry, result: Result<T>) -> Option<T> {
        result.map_err(|problem| self.servers.push((entry.word(), problem))).ok()
    }

    /// Fails with one problem that names every broken server, and the words that skip them.
    pub fn check(&self) -> Result<()> {
        let skips = shell_line(self.servers.iter().map(|(word, _)| format!("+-{word}")));
        match self.servers.as_slice() {
            [] => Ok(()),
            [(_, problem)] if self.is_only_choice || problem.advice().contains(&skips) => {
                Err(problem.clone())
            }
            [(_, problem)] => Err(problem.clone().help(format!("to go on without it, add: {skips}"))),
            several => Err(Problem::new(format!("{} of the selected servers cannot start", several.len()))
                .caused_by(several.iter().map(|(_, problem)| problem.clone()))
                .help(format!("to go on without them, add: {skips}"))),
        }
    }
}
