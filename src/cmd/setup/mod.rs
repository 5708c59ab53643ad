//! `setup`: the one-time steps that let editors and Gemini CLI take a selection, and their undoing.

mod editors;
mod gemini;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    what: Target,
    /// Go ahead without asking, for scripts
    #[arg(long, short)]
    yes: bool,
    /// Restore what was there before
    #[arg(long)]
    undo: bool,
    /// Print the paths of the editors' programs as JSON
    #[arg(long, conflicts_with = "undo")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// Make the programs through which editors, SDKs and CI jobs start agents
    Editors,
    /// Edit Gemini CLI's settings, which it needs to take a selection
    Gemini,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        match self.what {
            Target::Editors if self.undo => editors::remove(context),
            Target::Editors => editors::make(context, self.json),
            Target::Gemini if self.json => {
                Err(Problem::new("`--json` applies only to `setup editors`").help("leave it out here"))
            }
            Target::Gemini => gemini::run(context, self.undo, self.yes),
        }
    }
}
