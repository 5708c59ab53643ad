//! The selected servers that cannot start, gathered so that one message names them all.

use super::picks::{Pick, one_line};
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, shell_line};
use crate::clients::agent::chosen::Need;
use crate::config::entry::Entry;

#[derive(Clone)]
pub struct BrokenServers {
    /// Each server's name, and the cause.
    servers: Vec<(String, Problem)>,
    /// The names of the optional ones among the selected servers.
    optional: Vec<String>,
    /// Whether the user asked for just one server, by name. Going on without it would then be no advice.
    is_only_choice: bool,
}

impl BrokenServers {
    pub fn among(picks: &[&Pick]) -> Self {
        let optional = picks.iter().filter(|pick| pick.need == Need::Optional);
        let optional = optional.map(|pick| pick.entry.name().to_owned()).collect();
        Self { servers: Vec::new(), optional, is_only_choice: matches!(picks, [pick] if pick.is_named) }
    }

    /// For a plan of just one server.
    pub fn among_one() -> Self {
        Self { servers: Vec::new(), optional: Vec::new(), is_only_choice: true }
    }

    /// Keeps the problem, if there is one.
    pub fn unless<T>(&mut self, entry: &Entry, result: Result<T>) -> Option<T> {
        result.map_err(|problem| self.servers.push((entry.name().to_owned(), problem))).ok()
    }

    /// The same as [`Self::check`], but it returns the optional servers instead, each with its cause in one line.
    pub fn check_all_but_optional(mut self) -> Result<Vec<(String, String)>> {
        let is_excused =
            |(name, problem): &mut (String, Problem)| self.optional.contains(name) && !problem.is_cancelled();
        let excused =
            self.servers.extract_if(.., is_excused).map(|(name, problem)| (name, one_line(&problem)));
        let excused = excused.collect();
        self.check().map(|()| excused)
    }

    /// Fails with one problem that names every broken server, and the words that skip them.
    pub fn check(&self) -> Result<()> {
        let skips = shell_line(self.servers.iter().map(|(name, _)| format!("+-{}", name_as_word(name))));
        match self.servers.as_slice() {
            [] => Ok(()),
            [(_, problem)] if self.is_only_choice => Err(problem.clone()),
            [(_, problem)] => Err(problem.clone().help(format!("to go on without it, add: {skips}"))),
            several => Err(Problem::new(format!("{} of the selected servers cannot start", several.len()))
                .caused_by(several.iter().map(|(_, problem)| problem.clone()))
                .help(format!("to go on without them, add: {skips}"))),
        }
    }
}
