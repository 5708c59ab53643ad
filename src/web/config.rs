//! The configured servers, and making one ready to run without asking anybody anything.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::catalog::Catalog;
use crate::config::machine;
use crate::config::resolve::Resolver;
use crate::select::{Chosen, Saved, select};
use crate::ui::inventory::{Inventory, Row};

/// A catalog's memory is never freed, so it is read anew only for a reason: the user has reloaded the page or
/// started a server, or has edited the master file or a project's file, or a machine has
/// joined or left a hub. Clients rewrite their own files all the time.
pub struct Config {
    pub catalog: Catalog,
    /// Why the master file could not be read.
    pub problem: Option<Problem>,
    watched: Vec<(PathBuf, Option<SystemTime>)>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Config {
    pub fn read(context: &Context) -> Self {
        let master = (context.master_path(), modified(&context.master_path()));
        let machines = (machine::folder(context), modified(&machine::folder(context)));
        let (catalog, problem) = match Catalog::of_everything(context) {
            Ok(catalog) => (catalog, None),
            Err(problem) => (Catalog::empty(context), Some(problem)),
        };
        let of_project =
            catalog.entries.iter().filter(|entry| entry.is_projects()).map(|entry| entry.source.path());
        let mut watched: Vec<_> =
            of_project.map(|path| (path.to_owned(), modified(path))).chain([master, machines]).collect();
        watched.dedup();
        Self { catalog, problem, watched }
    }

    /// The master file has several possible places, so one that is new may not be where it was looked for.
    pub fn is_stale(&self, context: &Context) -> bool {
        context.master_path() != self.catalog.master_path
            || self.watched.iter().any(|(path, then)| modified(path) != *then)
    }

    /// `selector` is a card's. Nothing else is taken, so the page can name no more than the listing shows.
    pub fn choose(&self, context: &Context, selector: &str) -> Result<Chosen> {
        let unknown = || {
            self.problem.clone().unwrap_or_else(|| {
                Problem::new(format!("no server `{selector}` is configured")).help("reload the page")
            })
        };
        let inventory = Inventory::of(&self.catalog, None, context);
        let row = inventory.rows.iter().find(|row| row.word() == selector).ok_or_else(unknown)?;
        if let Some((_, problem)) = obstacle(row) {
            return Err(problem);
        }
        let words = [format!("+{}", row.entry.qualified())];
        let selection = select(&words, &self.catalog, None, &Saved::default())?;
        let pick = selection.picks.iter().find(|pick| pick.entry.is(row.entry)).ok_or_else(unknown)?;
        let chosen = Chosen::of(pick, context, false)?;
        Resolver::checking(context)
            .check(&chosen.server, true)
            .map_err(|problem| problem.about_server(chosen.name()))?;
        Ok(chosen)
    }
}

/// What keeps the console from starting a server, in a word or two and in full.
pub fn obstacle(row: &Row) -> Option<(&'static str, Problem)> {
    if let Err(problem) = row.entry.server() {
        Some(("broken", problem))
    } else if let Err(problem) = machine::check_online(row.entry.source) {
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
