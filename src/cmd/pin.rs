//! `pin`: install an `npx` or `uvx` entry's package once.

use std::process::ExitCode;

use console::style;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::{counted, printable};
use crate::launch::selecting::choose::Chooser;
use crate::launch::selecting::prepare::Preparation;
use crate::select::Pick;
use crate::state::optimized::Optimized;
use crate::state::pins::install::{Candidate, Outcome};
use crate::state::pins::record::Pin;
use crate::state::pins::runner::Runner;
use crate::state::pins::store::Pins;
use crate::ui;

#[derive(clap::Args)]
#[command(
    after_help = "A pinned server starts from its own installed copy: sooner, in less memory, and offline.\n\
    The entry's text stays as it is, and the pin is no longer used once the command changes."
)]
pub struct Args {
    /// The servers [default: every npx and uvx entry; with --update or --undo, every pinned one]
    selectors: Vec<String>,
    /// Install the newest version that the entry allows
    #[arg(long, conflicts_with = "undo")]
    update: bool,
    /// Remove the pins, so that npx or uvx starts the servers again
    #[arg(long)]
    undo: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let pins = Pins::of(context);
        let undoes_all = self.undo && self.selectors.is_empty();
        let picks = if undoes_all { Vec::new() } else { self.picks(context, &pins)? };
        if picks.is_empty() && !undoes_all {
            ui::note(if self.update || self.undo {
                "no selected server is pinned"
            } else {
                "no selected server starts with `npx` or `uvx`, so there is nothing to pin"
            });
            return Ok(ExitCode::SUCCESS);
        }
        let _lock = pins.lock(|| ui::note("waiting for another `mcpsel pin` to finish"))?;
        let mut is_done = true;
        if undoes_all {
            let all = pins.all();
            all.iter().try_for_each(Pin::forget)?;
            ui::print(format!("removed {}\n", counted(all.len(), "pin")))?;
        }
        for pick in &picks {
            is_done &=
                if self.undo { undo(&pins, pick).map(|()| true)? } else { self.pin(context, &pins, pick)? };
        }
        if pins.sweep() > 0 {
            ui::note(
                "a running server still uses the old copy; run `mcpsel pin` after it has ended, to delete that copy",
            );
        }
        Ok(ExitCode::from(u8::from(!is_done)))
    }

    /// A server that was not named is passed over in silence if the verb has nothing to do with it.
    fn picks(&self, context: &Context, pins: &Pins) -> Result<Vec<Pick>> {
        let selection = Chooser::open(context)?.for_verb(&self.selectors)?;
        let is_concerned = |pick: &&Pick| match pick.entry.server() {
            _ if pick.is_named => true,
            _ if self.update || self.undo => pins.status(&pick.entry).is_some(),
            server => server.is_ok_and(|server| Runner::of(server).is_some()),
        };
        Ok(selection.picks.iter().filter(is_concerned).cloned().collect())
    }

    /// Reports on one server. It returns false if that failed, or if a server that was named is left alone.
    fn pin(&self, context: &Context, pins: &Pins, pick: &Pick) -> Result<bool> {
        let name = pick.entry.name();
        let (is_pinned, text) = match self.try_to_pin(context, pins, pick) {
            Ok(Outcome::AlreadyPinned(pin)) => (true, format!("already pinned at {}", pin.version())),
            Ok(Outcome::Installed { pin, before }) => match (before, pin.version()) {
                (None, version) => (true, format!("pinned at {version}")),
                (Some(before), version) if before == version => (true, format!("installed {version} again")),
                (Some(before), version) => (true, format!("updated from {before} to {version}")),
            },
            Ok(Outcome::LeftAlone(reason)) => (false, format!("left alone: {reason}")),
            Err(problem) if problem.is_cancelled() => return Err(problem),
            Err(problem) => {
                let kept = pins.find(&pick.entry).map(|pin| format!("it stays pinned at {}", pin.version()));
                problem.about_server(name).help_lines(kept).print();
                return Ok(false);
            }
        };
        report(is_pinned, name, &text)?;
        Ok(is_pinned || !pick.is_named)
    }

    fn try_to_pin(&self, context: &Context, pins: &Pins, pick: &Pick) -> Result<Outcome> {
        pick.entry.server()?;
        let candidate = match Candidate::of(context, &pick.entry) {
            Ok(candidate) => candidate,
            Err(reason) => return Ok(Outcome::LeftAlone(reason)),
        };
        // Installing runs the package's scripts, so it needs the same approval as a launch.
        let preparation = Preparation::for_own_start(context);
        let chosen = preparation.all([&Pick { is_named: true, ..pick.clone() }])?.remove(0);
        let outcome = candidate.pin(context, &chosen.entry, chosen.server, self.update)?;
        pins.drop_lapsed(&candidate.slot)?;
        Optimized::give_up_pin(context, &candidate.slot.folder)?;
        Ok(outcome)
    }
}

fn undo(pins: &Pins, pick: &Pick) -> Result<()> {
    let mut was_pinned = false;
    if let Some(slot) = pins.slot(&pick.entry) {
        let pin = Pin::read(&slot.folder);
        pin.iter().try_for_each(Pin::forget)?;
        was_pinned = pins.drop_lapsed(&slot)? || pin.is_some();
    }
    report(was_pinned, pick.entry.name(), if was_pinned { "no longer pinned" } else { "was not pinned" })
}

fn report(is_changed: bool, name: &str, text: &str) -> Result<()> {
    let mark = if is_changed { style("✓").green() } else { style("-").dim() };
    ui::print(format!("{mark}  {}: {}\n", style(printable(name)).bold(), printable(text)))
}
