//! `trust`: review and approve this project's servers.

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::store::project::ProjectStore;
use crate::base::text::{counted, similar};
use crate::config::source::Scope;
use crate::launch::approval;
use crate::launch::choose::Chooser;
use crate::ui::{self, prompt::Prompt};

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
        let mut catalog = Chooser::open(context)?.catalog;
        catalog.read_sources(context);
        catalog
            .broken
            .iter()
            .filter(|broken| broken.scope == Scope::Project)
            .for_each(|broken| ui::note(&broken.problem));
        let mut entries: Vec<_> = catalog.in_scope(Scope::Project).collect();
        let names: Vec<_> = self.names.iter().map(|name| name.trim_start_matches('+')).collect();
        let is_named = |entry: &crate::config::entry::Entry, name: &str| {
            [entry.word(), entry.qualified()].contains(&name.replace(' ', "-"))
        };
        if let Some(name) = names.iter().find(|name| !entries.iter().any(|entry| is_named(entry, name))) {
            return Err(Problem::new(format!("the files of {project} define no server `{name}`"))
                .suggest(&similar(name, entries.iter().map(|entry| entry.name))));
        }
        entries.retain(|entry| names.is_empty() || names.iter().any(|name| is_named(entry, name)));
        entries.retain(|entry| entry.server().inspect_err(|problem| ui::note(problem)).is_ok());
        let pending = approval::pending(context, entries)?;
        if pending.is_empty() {
            ui::note(format_args!("no server of {project} awaits approval"));
            return Ok(());
        }
        let prompt = Prompt::open();
        let mut approved = 0;
        for entry in &pending {
            if let Some(prompt) = prompt.as_ref().filter(|_| !self.yes) {
                approved += usize::from(approval::ask(context, entry, prompt)?);
                continue;
            }
            approval::show(context, entry)?;
            if self.yes {
                approval::approve(context, entry)?;
                approved += 1;
            }
        }
        if prompt.is_none() && !self.yes {
            return Err(Problem::new("there is no terminal to ask on")
                .help("`mcpsel trust --yes` approves what is shown above"));
        }
        ui::note(format_args!("approved {approved} of {} in {project}", counted(pending.len(), "server")));
        Ok(())
    }
}
