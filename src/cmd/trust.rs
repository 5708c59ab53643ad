//! `trust`: review and approve this project's servers, groups and default.

use std::collections::HashSet;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, name_as_word, similar};
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::{Catalog, lint};
use crate::config::dialect::team;
use crate::config::source::Scope;
use crate::launch::selecting::{approval, implied};
use crate::select::team_default;
use crate::state::project::ProjectStore;
use crate::ui;
use crate::ui::prompt::Prompt;

#[derive(clap::Args)]
#[command(override_usage = "mcpsel trust [--yes] [NAMES]...\n       mcpsel trust --revoke")]
pub struct Args {
    /// Only these servers
    names: Vec<String>,
    /// Approve without asking, for scripts
    #[arg(long, short)]
    yes: bool,
    /// Forget every approval given in this project
    #[arg(long, conflicts_with_all = ["yes", "names"])]
    revoke: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let project = abbreviated(&context.project);
        if self.revoke {
            ProjectStore::of(context).revoke_approvals()?;
            ui::note(format_args!("no server of {project} is approved now"));
            return Ok(());
        }
        let catalog = Catalog::of_everything(context)?;
        let broken_files = catalog.broken.iter().filter(|broken| broken.scope == Scope::Project);
        broken_files.for_each(|broken| ui::note(&broken.problem));
        let ignored_keys = catalog.team.iter().flat_map(|file| lint::ignored_team_keys(file));
        ignored_keys.for_each(|problem| ui::note(implied::one_line(&problem)));
        let approvals = Approvals::read(context)?;
        let mut pending = self.named(&catalog, &project)?;
        pending.retain(|proposal| is_sound(proposal) && approvals.awaits(proposal));
        if pending.is_empty() {
            ui::note(format_args!("no server of {project} awaits approval"));
            return Ok(());
        }
        let approved = self.review(context, &approvals, &pending)?;
        let groups = pending.iter().filter(|proposal| matches!(proposal, Proposal::Group(..))).count();
        let defaults = pending.iter().filter(|proposal| proposal.is_default()).count();
        let counts =
            [(pending.len() - groups, "server"), (groups - defaults, "group"), (defaults, "default")];
        let counts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(*count, noun))
            .collect();
        let share = if approved == pending.len() { String::new() } else { format!("{approved} of the ") };
        let counts = counts.join(" and ").replacen(" and ", ", ", counts.len().saturating_sub(2));
        ui::note(format_args!("approved {share}{counts} in {project}"));
        let mut others = catalog.in_scope(Scope::Project).cloned().map(Proposal::Server);
        if !self.names.is_empty() && groups > 0 {
            let approvals = Approvals::read(context)?;
            if others.any(|proposal| approvals.awaits(&proposal)) {
                ui::note("approving a group does not approve its servers; `mcpsel trust` reviews those");
            }
        }
        Ok(())
    }

    /// The project's servers and groups that were named, or all of them.
    fn named(&self, catalog: &Catalog, project: &str) -> Result<Vec<Proposal>> {
        let groups = catalog
            .groups
            .iter()
            .filter(|group| group.is_teams())
            .chain(&catalog.team_default)
            .map(|group| approval::for_any_agent(catalog, group));
        let mut all: Vec<_> =
            catalog.in_scope(Scope::Project).cloned().map(Proposal::Server).chain(groups).collect();
        let typed: Vec<_> =
            self.names.iter().map(|name| name_as_word(name.trim_start_matches('+'))).collect();
        let known: HashSet<_> = all.iter().flat_map(spellings).collect();
        if let Some(name) = typed.iter().find(|name| !known.contains(*name)) {
            return Err(Problem::new(format!("the files of {project} define no server `{name}`"))
                .suggest_names(similar(name, all.iter().map(|proposal| proposal.member().name()))));
        }
        let typed: HashSet<_> = typed.into_iter().collect();
        all.retain(|proposal| {
            typed.is_empty() || spellings(proposal).iter().any(|word| typed.contains(word))
        });
        Ok(all)
    }

    /// Shows them, and returns how many the user approved. The team's file is one question.
    fn review(&self, context: &Context, approvals: &Approvals, pending: &[Proposal]) -> Result<usize> {
        let Some(prompt) = Prompt::open().filter(|_| !self.yes) else {
            approval::show(approvals, pending)?;
            if !self.yes {
                return Err(Problem::new("there is no terminal to ask on")
                    .help("`mcpsel trust --yes` approves what is shown above"));
            }
            return approvals.grant(pending).map(|()| pending.len());
        };
        let teams_file = team::path(context);
        let (teams, others): (Vec<Proposal>, Vec<_>) =
            pending.iter().cloned().partition(|proposal| proposal.member().value.source.path == teams_file);
        let mut approved = 0;
        for batch in [teams.as_slice()].into_iter().chain(others.chunks(1)).filter(|batch| !batch.is_empty())
        {
            if approval::ask(approvals, batch, &prompt)? {
                approved += batch.len();
            }
        }
        Ok(approved)
    }
}

fn spellings(proposal: &Proposal) -> Vec<String> {
    match proposal {
        Proposal::Server(entry) => vec![entry.word(), entry.qualified()],
        Proposal::Group(group, _) => vec![name_as_word(group.name())],
    }
}

/// Says what is wrong with a broken one, which cannot be approved.
fn is_sound(proposal: &Proposal) -> bool {
    let read = match proposal {
        Proposal::Server(entry) => entry.server().map(drop),
        Proposal::Group(group, _) if group.is_default => team_default::as_written(group).map(drop),
        Proposal::Group(group, _) => group.members().map(drop),
    };
    read.inspect_err(|problem| ui::note(problem)).is_ok()
}
