//! What each installed agent would make of a server. This plans real launches, so the agent's own definition of the
//! name, its variables and its policy all apply.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::plan::Planned;
use crate::clients::known::AGENTS;
use crate::config::entry::Entry;
use crate::launch::planning::routes::dry_plan;
use crate::launch::probe::cause_of;
use crate::select::words::Keyword;

pub fn installed() -> impl Iterator<Item = &'static Agent> {
    AGENTS.into_iter().filter(|agent| which::which(agent.name).is_ok())
}

/// The server in a launch of this agent, with the surroundings of that launch.
pub fn plan(context: &Context, agent: &Agent, entry: &Entry, is_lazy: bool) -> Result<(Context, Planned)> {
    let plan = |name: String| {
        let words = [format!("+{name}")].into_iter().chain(is_lazy.then(|| Keyword::Lazy.word()));
        dry_plan(context, agent.name, &Vec::from_iter(words))
    };
    // A bare name may be ambiguous for an agent that has no definition of its own.
    let (context, mut plan) =
        plan(entry.word()).or_else(|problem| plan(entry.qualified()).or(Err(problem)))?;
    plan.doubts.pop().map_or(Ok(()), Err)?;
    Ok((context, plan.servers.pop().ok_or_else(|| Problem::new("the agent would not load it"))?))
}

/// What else would change if the server were lazy. The error names an agent that would no longer take it.
pub fn side_effects_of_lazy(context: &Context, entry: &Entry) -> Result<Vec<String>, String> {
    let mut renamings = Vec::new();
    for agent in installed() {
        let Ok((_, now)) = plan(context, agent, entry, false) else { continue };
        let (_, then) = plan(context, agent, entry, true).map_err(|problem| {
            format!("{} would refuse it if it started at first use: {}", agent.name, cause_of(&problem))
        })?;
        renamings
            .extend((now.name != then.name).then(|| format!("{} will call it {}", agent.name, then.name)));
    }
    Ok(renamings)
}
