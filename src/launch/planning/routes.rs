//! How a server would reach each agent, for `list NAME`.

use crate::base::paths::Context;
use crate::base::problem::Result;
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

fn route(context: &Context, agent: &str, selector: &str) -> Result<String> {
    let (args, mut master) = ([selector.into(), Keyword::Dry.word().into()], MasterFile::default());
    let request = Request { agent: agent.into(), through: &[], args: &args };
    let (command, plain) = CommandLine::read(context.clone(), request, &mut master)?;
    let plan = planning::with_selection(&command, master.take(context)?, &command.selectors, plain)?.plan;
    let route = plan.servers.first().map(|planned| planned.route.name().to_owned());
    Ok(route
        .or_else(|| plan.left_out.first().map(|(_, reason)| format!("left out: {reason}")))
        .unwrap_or_default())
}
