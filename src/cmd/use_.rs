//! `use`: the default for plain launches.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{printable, shell_line};
use crate::catalog::Catalog;
use crate::catalog::addons::check_known;
use crate::config::source::Scope;
use crate::editing::team_default;
use crate::launch::command_line::MasterFile;
use crate::launch::selecting::choose::Chooser;
use crate::launch::selecting::implied::{self, Implied, Rule};
use crate::select::words::{self, Keyword};
use crate::select::{Saved, Selection, select};
use crate::state::defaults::Reach;
use crate::state::project::ProjectStore;
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// What a launch with no selector should load here, such as `+jira +skill/pdf`
    selectors: Vec<String>,
    /// For this folder and those below it, not the whole project
    #[arg(long)]
    here: bool,
    /// For every project that has no default of its own
    #[arg(long, conflicts_with = "here")]
    global: bool,
    /// For the whole team, in .mcpsel.json
    #[arg(long, conflicts_with_all = ["here", "global"])]
    project: bool,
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
        let rule = if self.project { Rule::Team } else { Rule::Saved(reach.clone()) };
        if self.clear && self.project {
            team_default::clear(context)?;
        } else if self.clear {
            store.set_default(&reach, None)?;
            ui::note(format_args!("there is no default for {reach} now"));
        } else if self.selectors.is_empty() {
            return show(context, (self.here || self.global || self.project).then_some(&rule));
        } else {
            let selection = choose(context, &words::of_verb(&self.selectors))?;
            check_reach(context, &reach, &selection)?;
            check_known(&selection.picks.addons.required_names(), context, self.global)?;
            if !selection.picks.addons.is_empty() {
                store.expect_addons_in_defaults()?;
            }
            if self.project {
                team_default::set(context, &selection.words)?;
            } else {
                store.set_default(&reach, Some(&selection.words))?;
                let selectors = shell_line(&selection.words);
                ui::note(format_args!("a plain launch in {reach} now loads {selectors}"));
            }
        }
        if let Some(other) = implied::default(context, None)?.filter(|first| first.rule != rule) {
            ui::note(format_args!("here it loads {other}"));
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
    let mut chooser = Chooser::open(context)?;
    if words::may_only_adjust(words) {
        chooser.implied = implied::default(context, None)?.map(|default| default.selectors);
    }
    // Each launch asks for the approvals that it needs.
    let selection = chooser.choose_unapproved(words)?;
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

/// Prints the default that applies, or that of exactly this rule. Why it applies goes to stderr.
fn show(context: &Context, only: Option<&Rule>) -> Result<()> {
    let mut notes = Vec::new();
    let mut defaults: Vec<Implied> =
        implied::defaults(context, None, &mut MasterFile::default(), &mut notes).collect::<Result<_>>()?;
    defaults.retain(|default| only.is_none_or(|rule| default.rule == *rule));
    if let Some((first, others)) = defaults.split_first() {
        ui::print(format!("{}\n", printable(&shell_line(&first.selectors))))?;
        ui::note(format_args!("this is {}", first.rule));
        others.iter().for_each(|other| ui::note(format_args!("it is nearer than {other}")));
    } else {
        let (place, flag) = match only {
            Some(Rule::Saved(reach)) => (format!("for {reach}"), ""),
            Some(_) => ("from the team".to_owned(), " --project"),
            None => ("here".to_owned(), ""),
        };
        ui::note(format_args!("there is no default {place}; save one with `mcpsel use{flag} +name …`"));
    }
    notes.iter().for_each(ui::note);
    Ok(())
}
