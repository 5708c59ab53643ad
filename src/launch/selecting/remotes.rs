//! Asking the remote servers of a one-shot run before the agent starts. The agent connects to them by itself, and
//! would go on in silence without one that is down or refuses it.

use std::time::Duration;

use futures::future::join_all;
use humantime::format_duration;
use reqwest::StatusCode;
use tokio::time::timeout;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::secret_command::SecretCommands;
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::one_shot::StartCheck;
use crate::clients::agent::plan::{Plan, Planned};
use crate::config::references::resolve::Resolver;
use crate::config::server::origin;
use crate::engine::control::overseer::run_ends;
use crate::engine::definition::ResolvedRemote;
use crate::net::bridge::knock::knock;
use crate::net::fault::Fault;
use crate::select::BrokenServers;
use crate::wire::transport;

/// Adds those that the agent could not use to `broken`. `commands` has the output of their commands already.
pub fn ask(
    context: &Context,
    plan: &Plan,
    commands: &SecretCommands,
    broken: &mut BrokenServers,
) -> Result<()> {
    let questions =
        Vec::from_iter(plan.servers.iter().filter_map(|Planned { chosen, start_check, .. }| {
            let Some(StartCheck::Launch { limit, agent_may_log_in }) = *start_check else { return None };
            let resolver = Resolver::running_commands(context, &chosen.server, commands.clone());
            let address = ResolvedRemote::of(&chosen.full_name(), chosen.server.remote()?, &resolver).ok()?;
            Some(async move { (chosen, ask_one(context, address, limit, agent_may_log_in).await) })
        }));
    if questions.is_empty() {
        return Ok(());
    }
    let answers: Vec<(&Chosen, _)> = transport::block_on(async { Ok(join_all(questions).await) })?;
    for (chosen, answer) in answers {
        let name = chosen.name();
        broken.unless(&chosen.entry, answer.map_err(|problem| run_ends(problem.about_server(name), name)));
    }
    Ok(())
}

async fn ask_one(
    context: &Context,
    address: ResolvedRemote,
    limit: Duration,
    may_log_in: bool,
) -> Result<()> {
    let origin = origin(&address.url);
    match timeout(limit, knock(context, address.clone(), may_log_in)).await {
        Ok(None) => Ok(()),
        Ok(Some(Fault::Status(status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _))) => {
            Err(Problem::new(format!("{origin} refused access (HTTP {status})"))
                .help("check the entry's headers, or log in to it in an interactive session of the agent"))
        }
        Ok(Some(fault)) => Err(Problem::new(fault.explain(&address))),
        Err(_) => Err(Problem::new(format!("{origin} did not answer within {}", format_duration(limit)))),
    }
}
