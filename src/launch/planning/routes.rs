//! How a server would reach each agent, for `list NAME` and `optimize`.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::plan::Plan;
use crate::clients::known::AGENTS;
use crate::launch::command_line::{CommandLine, MasterFile, Request};
use crate::launch::planning::{self, summary};
use crate::select::words::Keyword;

/// How a server would reach one agent. Where it would not, both texts give the reason.
pub struct Way {
    pub agent: &'static str,
    /// The route's name, for JSON.
    pub route: String,
    pub in_words: String,
}

/// One way for each installed agent. With no agent installed, the usual one stands in.
pub fn of(context: &Context, selector: &str) -> Vec<Way> {
    let mut agents: Vec<_> =
        AGENTS.iter().map(|agent| agent.name).filter(|name| which::which(name).is_ok()).collect();
    if agents.is_empty() {
        agents.push(AGENTS[0].name);
    }
    agents.into_iter().map(|agent| way(context, agent, selector)).collect()
}

/// The plan of a launch with these selectors, and the surroundings as the agent would see them. It runs nothing.
pub fn dry_plan(context: &Context, agent: &str, selectors: &[String]) -> Result<(Context, Plan)> {
    let args = Vec::from_iter(selectors.iter().chain([&Keyword::Dry.word()]).map(Into::into));
    let request = Request { agent: agent.into(), through: &[], args: &args, has_selectors: true };
    let mut master = MasterFile::default();
    let (command, plain) = CommandLine::read(context.clone(), request, &mut master)?;
    let plan = planning::with_selection(&command, master.take(context)?, &command.selectors, plain)?.plan;
    Ok((command.context, plan))
}

fn way(context: &Context, agent: &'static str, selector: &str) -> Way {
    let reason = match dry_plan(context, agent, &[selector.to_owned()]) {
        Ok((_, plan)) => match plan.servers.first() {
            Some(planned) => {
                let runner = if summary::is_run_by_mcpsel(planned) { "mcpsel" } else { "the agent" };
                let parts = [vec![format!("run by {runner}")], summary::treatment(planned)];
                return Way {
                    agent,
                    route: planned.route.name().to_owned(),
                    in_words: parts.concat().join("; "),
                };
            }
            None => {
                plan.left_out.first().map(|(_, reason)| format!("left out: {reason}")).unwrap_or_default()
            }
        },
        Err(problem) => format!("refused: {}", problem.message()),
    };
    Way { agent, route: reason.clone(), in_words: reason }
}
