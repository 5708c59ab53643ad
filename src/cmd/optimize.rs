//! `optimize`: make servers lazy, pin them and fill their caches, or take that back.

use std::process::ExitCode;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::printable;
use crate::launch::probe::Timeouts;
use crate::optimize::proposal::{Proposal, Request};
use crate::optimize::{apply, report, undo};
use crate::ui;
use crate::ui::prompt::Prompt;

#[derive(clap::Args)]
#[command(after_help = "It tries each local server, shows what it would change, and asks once. From then \
    on a server starts at its first use, and npx and uvx servers are installed once. One that works without \
    being called still starts at launch. The settings go into the master file, and no other program's file changes.")]
pub struct Args {
    /// The servers [default: ++all; with --undo, every one that was optimized]
    selectors: Vec<String>,
    /// Run one process of this server for several sessions; it must keep no state for its client
    #[arg(long, value_name = "NAME")]
    share: Vec<String>,
    /// Go ahead without asking, for scripts
    #[arg(long, short)]
    yes: bool,
    /// Take back what it has done, and keep your own settings
    #[arg(long, conflicts_with_all = ["share", "timeout"])]
    undo: bool,
    #[command(flatten)]
    timeouts: Timeouts,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let Self { selectors, share, yes, timeouts, .. } = self;
        if self.undo {
            match undo::undo(context, selectors)?.join(", ") {
                names if names.is_empty() => ui::note("there is nothing to take back"),
                names => ui::print(format!("took back the changes to {}\n", printable(&names)))?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        // Under Nushell, the agents' names lead to links.
        crate::shell::call::take_links_off_path();
        let prompt = Prompt::open().filter(|_| !yes);
        let request = Request { selectors, to_share: share, offers_sharing: prompt.is_some(), timeouts };
        let mut proposal = Proposal::of(context, &request)?;
        ui::print(report::proposal(&proposal))?;
        let mut failures = proposal.failed.len();
        if !proposal.changes.is_empty() {
            if !yes {
                report::ask(prompt, &mut proposal.changes)?;
            }
            let applied = apply::apply(context, &proposal.changes, timeouts)?;
            ui::print(report::applied(&applied))?;
            failures += applied.failed.len();
        } else if failures == 0 {
            ui::note("no selected server is a program on this machine, so there is nothing to optimize");
        }
        Ok(ExitCode::from(u8::from(failures > 0)))
    }
}
