//! `ps`: the running sessions and their servers.

use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::optimize::advice;
use crate::ui;
use crate::watch::survey::Surveyor;
use crate::watch::text;
use crate::wire::transport::block_on;

const NOTES: &str = "`start`, `stop`, `restart` and `log` reach only the servers that mcpsel runs.
To have it run the others too, launch with ++lazy or run `mcpsel optimize`.";

#[derive(clap::Args)]
#[command(after_help = NOTES)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let overview = block_on(async { Ok(Surveyor::default().look(context).await) })?;
        if self.json {
            return ui::print_json(&json!({ "sessions": overview.sessions, "memory": overview.memory() }));
        }
        if overview.sessions.is_empty() {
            ui::note("no session is running; a launch with a selection, such as `claude +jira`, shows here");
            return Ok(());
        }
        ui::print(text::report(&overview))?;
        advice::for_sessions(context, &overview).inspect(|advice| ui::note(advice));
        Ok(())
    }
}
