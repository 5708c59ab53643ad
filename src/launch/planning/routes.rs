//! How a server would reach each agent, for `list NAME` and `optimize`.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::plan::Plan;
use crate::clients::known::AGENTS;
use crate::launch::command_line::{CommandLine, MasterFile, Request};
use crate::launch::planning;
use crate::select::words::Keyword;

/// Each installed agent with the server's route, or with what would stop the launch. With no agent
/// installed, the usual one stands in.
pub fn of(context: &Context, selector: &str) -> Vec<(&'static str, Result<String>)> {
    let mut agents: Vec<_> =
        AGENTS.iter().map(|agent| agent.name).filter(|name| which::which(name).is_ok()).collect();
    if agents.is_empty() {
        agents.push(AGENTS[0].name);
    }
    agents.into_iter().map(|agent| (agent, route(context, agent, selector))).collect()
}

/// The plan of a launch with these selectors, and the surroundings as the agent would see them. It runs nothing.
pub fn dry_plan(context: &Context, agent: &str, selectors: &[String]) -> Result<(Context, Plan)> {
    let args = Vec::from_iter(selectors.iter().chain([&Keyword::Dry.word()]).map(Into::into));
    let request = Request { agent: agent.into(), through: &[], args: &args };
    let mut master = MasterFile::default();
    let (command, plain) = CommandLine::read(context.clone(), request, &mut master)?;
    let plan = planning::with_selection(&command, master.take(context)?, &command.selectors, plain)?.plan;
    Ok((command.context, plan))
}

fn route(context: &Context, agent: &str, selector: &str) -> Result<String> {
    let (_, plan) = dry_plan(context, agent, &[selector.to_owned()])?;
    let route = plan.servers.first().map(|planned| planned.route.name().to_owned());
    Ok(route
        .or_else(|| plan.left_out.first().map(|(_, reason)| format!("left out: {reason}")))
        .unwrap_or_default())
}
