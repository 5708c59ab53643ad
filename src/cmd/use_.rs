//! `use`: the default for plain launches.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{printable, shell_line};
use crate::catalog::Catalog;
use crate::config::source::Scope;
use crate::launch::selecting::choose::Chooser;
use crate::select::words::{self, Keyword};
use crate::select::{Saved, Selection, select};
use crate::state::defaults::{Reach, SavedDefault};
use crate::state::project::ProjectStore;
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// What a launch with no selector should load here, such as `+jira +slack`
    selectors: Vec<String>,
    /// For this folder and those below it, not the whole project
    #[arg(long)]
    here: bool,
    /// For every project that has no default of its own
    #[arg(long, conflicts_with = "here")]
    global: bool,
    /// Forget the default
    #[arg(long, conflicts_with = "selectors")]
    clear: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let store = ProjectStore::of(context);
        let reach = match (self.here, self.global) {
            (true, _) => Reach::Folder(context.cwd.clone()),
            (_, true) => Reach::Everywhere,
            _ => Reach::WorkTree(context.project.clone()),
        };
        if self.clear {
            store.set_default(&reach, None)?;
            ui::note(format_args!("there is no default for {reach} now"));
        } else if self.selectors.is_empty() {
            return show(&store, (self.here || self.global).then_some(&reach));
        } else {
            let selection = choose(context, &words::of_verb(&self.selectors))?;
            check_reach(context, &reach, &selection)?;
            store.set_default(&reach, Some(&selection.words))?;
            ui::note(format_args!("a plain launch in {reach} now loads {}", shell_line(&selection.words)));
        }
        if let Some(other) = store.nearest_default()?.filter(|nearest| nearest.reach != reach) {
            ui::note(format_args!(
                "here it loads {}, the default for {}",
                shell_line(&other.selectors),
                other.reach
            ));
        }
        Ok(())
    }
}

fn choose(context: &Context, words: &[String]) -> Result<Selection> {
    if let Some(keyword) = [Keyword::Dry, Keyword::List].into_iter().find(|keyword| keyword.is_in(words)) {
        return Err(Problem::new(format!(
            "`{}` launches nothing, so it cannot be a default",
            keyword.word()
        ))
        .help("name the servers or groups to load, as in `mcpsel use +work`"));
    }
    // Each launch asks for the approvals that it needs.
    let selection = Chooser::open(context)?.choose_unapproved(words)?;
    selection.picks.iter().try_for_each(|pick| pick.entry.server().map(drop))?;
    Ok(selection)
}

/// A default that names something unknown in part of its reach would stop every plain launch there.
fn check_reach(context: &Context, reach: &Reach, selection: &Selection) -> Result<()> {
    let is_everywhere = *reach == Reach::Everywhere;
    let mut catalog = Catalog::of_master(context)?;
    match reach {
        Reach::Everywhere => {
            catalog.read_sources_where(context, |scope| matches!(scope, Scope::User | Scope::Machine))
        }
        Reach::WorkTree(root) if *root != context.cwd => {
            catalog.read_sources(&Context { cwd: root.clone(), ..context.clone() });
        }
        _ => return Ok(()),
    }
    let Err(cause) = select(&selection.words, &catalog, None, &Saved::default()) else { return Ok(()) };
    let words = shell_line(&selection.words);
    let (place, fix) = if is_everywhere {
        ("in other projects", format!("`mcpsel use {words}` saves it for this project"))
    } else {
        ("at the project's root", format!("`mcpsel use --here {words}` saves it for this folder"))
    };
    Err(Problem::new(format!("this default would stop a plain launch {place}: {}", cause.message()))
        .help(fix))
}

/// Prints the default that applies, or the one of exactly this reach. Why it applies goes to stderr.
fn show(store: &ProjectStore, only: Option<&Reach>) -> Result<()> {
    let mut defaults: Vec<SavedDefault> = store.defaults()?.collect::<Result<_>>()?;
    defaults.retain(|default| only.is_none_or(|reach| default.reach == *reach));
    let Some((nearest, others)) = defaults.split_first() else {
        let place = only.map_or_else(|| "here".to_owned(), |reach| format!("for {reach}"));
        ui::note(format_args!("there is no default {place}; save one with `mcpsel use +name …`"));
        return Ok(());
    };
    ui::print(format!("{}\n", printable(&shell_line(&nearest.selectors))))?;
    ui::note(format_args!("this is the default for {}", nearest.reach));
    for other in others {
        ui::note(format_args!(
            "it is nearer than {}, the default for {}",
            shell_line(&other.selectors),
            other.reach
        ));
    }
    Ok(())
}
