//! Everything that can be checked without starting a server.

mod config;
mod credentials;
mod report;
mod shell;

use crate::base::paths::{Context, abbreviated};
use crate::clients::known::AGENTS;
use crate::shell::host_program;
use report::Report;

pub fn check(context: &Context) -> Report {
    let mut report = Report::default();
    config::check(context, &mut report);
    let on_path = AGENTS.iter().filter_map(|agent| Some((agent.name, which::which(agent.name).ok()?)));
    let on_path: Vec<_> = on_path.collect();
    for (name, path) in &on_path {
        report.facts.push(("agent", format!("{name} is {}", abbreviated(path))));
    }
    for agent in AGENTS {
        match (agent.checkup)(context) {
            Ok(fact) => report.facts.extend(fact.map(|fact| ("agent", format!("{} {fact}", agent.name)))),
            Err(problem) => report.find("agent", problem),
        }
    }
    for agent in AGENTS.map(|agent| agent.name) {
        match host_program::check(context, agent) {
            Some(Ok(())) => {
                let path = abbreviated(&host_program::path(context, agent));
                report.facts.push(("editors", format!("{path} starts {agent} with your selection")));
            }
            Some(Err(problem)) => report.find("editors", problem),
            None => {}
        }
    }
    if on_path.is_empty() {
        report.facts.push(("agent", "none of the known agents is on PATH".to_owned()));
    }
    shell::check(context, &on_path.iter().map(|(name, _)| *name).collect::<Vec<_>>(), &mut report);
    report
}
