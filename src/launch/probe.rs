//! What `test`, `tools`, `call` and `login` share: a server made ready just as a launch would have it.

use serde_json::json;

use super::selecting::choose::Chooser;
use super::selecting::prepare::Preparation;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::snapshot::Snapshot;
use crate::engine::cache::lists::Tool;
use crate::engine::cause::Failure;
use crate::engine::definition::Definition;
use crate::engine::probe::Probe;
use crate::select::Pick;

const USUAL_TIMEOUT_MS: u64 = 30_000;

#[derive(clap::Args, Default)]
pub struct Timeouts {
    /// How long to wait for each server to start and list [default: its startTimeout, else 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl Timeouts {
    /// The server's definition with this limit on its start.
    pub fn definition(&self, context: &Context, mut snapshot: Snapshot) -> Definition {
        let limit = &mut snapshot.server.options.start_timeout_ms;
        *limit = self.timeout.map(|seconds| u64::from(seconds) * 1000).or(*limit).or(Some(USUAL_TIMEOUT_MS));
        Definition::inheriting(snapshot, context)
    }
}

pub fn snapshot(context: &Context, pick: &Pick) -> Result<Snapshot> {
    let preparation = Preparation::for_own_start(context);
    preparation.all([pick])?.remove(0).snapshot(context)
}

/// The one server that a verb's NAME stands for.
pub fn one(context: &Context, name: &str) -> Result<Snapshot> {
    let selection = Chooser::open(context)?.for_verb(&[name.to_owned()])?;
    match selection.picks.iter().collect::<Vec<_>>()[..] {
        [pick] => snapshot(context, pick),
        _ => Err(Problem::new(format!("`{name}` is not one server")).help("`mcpsel ++` lists them")),
    }
}

/// Opens the server as an agent sees it. Some offer more tools to a client that they can ask things.
pub async fn as_an_agent(definition: &Definition) -> Result<Probe, Failure> {
    Probe::open(definition, json!({ "roots": {}, "sampling": {}, "elicitation": {} })).await
}

/// The tools that the entry's filter lets through.
pub fn offered_tools<'v>(definition: &Definition, probe: &'v Probe) -> Vec<&'v Tool> {
    probe.tools.all().iter().filter(|tool| definition.options().filter.allows(&tool.name)).collect()
}

/// A server's failure is a finding about it, not a failure of mcpsel's.
pub fn finding(definition: &Definition, failure: &Failure) -> Problem {
    Problem::of_lines(&failure.to_string()).about_server(&definition.snapshot.name).exit_with(1)
}
