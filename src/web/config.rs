//! The configured servers, and making one ready to run without asking anybody anything.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::catalog::Catalog;
use crate::clients::agent::chosen::Chosen;
use crate::select::{Saved, select};
use crate::state::machines;
use crate::ui::inventory::{Inventory, Row};

/// The config files at one moment. It is read for each request, so the console has no copy that could be outdated.
pub struct Config {
    pub catalog: Catalog,
    /// Why the master file could not be read.
    pub problem: Option<Problem>,
}

impl Config {
    pub fn read(context: &Context) -> Self {
        match Catalog::of_everything(context) {
            Ok(catalog) => Self { catalog, problem: None },
            Err(problem) => Self { catalog: Catalog::empty(context), problem: Some(problem) },
        }
    }

    /// `selector` is a card's. Nothing else is taken, so the page can name no more than the listing shows.
    pub fn choose(&self, context: &Context, selector: &str) -> Result<Chosen> {
        let unknown = || {
            self.problem.clone().unwrap_or_else(|| {
                Problem::new(format!("no server `{selector}` is configured"))
                    .help("`mcpsel ++` lists those that are")
            })
        };
        let inventory = Inventory::of(&self.catalog, None, context);
        let row = inventory.rows.iter().find(|row| row.word() == selector).ok_or_else(unknown)?;
        if let Some((_, problem)) = obstacle(row) {
            return Err(problem);
        }
        let words = [format!("+{}", row.entry.qualified())];
        let selection = select(&words, &self.catalog, None, &Saved::default())?;
        let pick = selection.picks.iter().find(|pick| pick.entry.is(&row.entry)).ok_or_else(unknown)?;
        let chosen = pick.chosen(context, false)?;
        chosen.server.check(context, true).map_err(|problem| problem.about_server(chosen.name()))?;
        Ok(chosen)
    }
}

/// What keeps the console from starting a server, in a word or two and in full.
pub fn obstacle(row: &Row) -> Option<(&'static str, Problem)> {
    if let Err(problem) = row.entry.server() {
        Some(("broken", problem))
    } else if let Err(problem) = machines::check_online(&row.entry.source) {
        Some(("offline", problem))
    } else if row.awaits_approval {
        Some((
            "needs approval",
            Problem::new("This project's files define it, and it is new or has changed.")
                .help("Review it with `mcpsel trust` in a terminal."),
        ))
    } else {
        None
    }
}

/// A problem as the page shows it: without the lines of its file, and with its advice.
pub fn in_words(problem: &Problem) -> String {
    format!("{}\n{}", problem.message(), problem.advice()).trim_end().to_owned()
}
