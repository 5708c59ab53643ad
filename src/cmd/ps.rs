//! `ps`: the running sessions and their servers.

use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::optimize::advice;
use crate::ui;
use crate::watch::survey::Surveyor;
use crate::watch::text;
use crate::wire::transport::block_on;

const ROUTES: &str = "A server's route says who runs it:
  direct     the agent
  shim       the agent, once mcpsel has filled in its secrets and other values
  relay      mcpsel, which stays between the agent and the server
  on demand  mcpsel, when the model loads it under ++more
  shared     mcpsel, in one process for several sessions
  serve      `mcpsel serve`, the hub or the console";

#[derive(clap::Args)]
#[command(after_help = ROUTES)]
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
