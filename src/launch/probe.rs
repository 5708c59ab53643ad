//! What `test`, `tools`, `call`, `login` and `optimize` share: a server made ready just as a launch would have it.

use std::collections::BTreeMap;

use futures::StreamExt;
use serde_json::json;

use super::selecting::choose::Chooser;
use super::selecting::prepare::Preparation;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::spinner;
use crate::base::text::printable;
use crate::config::snapshot::Snapshot;
use crate::engine::cache::lists::Tool;
use crate::engine::cause::Failure;
use crate::engine::definition::Definition;
use crate::engine::probe::Probe;
use crate::select::Pick;
use crate::wire::transport;

/// More servers at once would only measure the machine's queue.
const AT_ONCE: usize = 16;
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

/// Does the work for each named server, and shows which are still being waited for. The results are in their order.
pub fn side_by_side<S, T>(servers: &[(&str, S)], work: impl AsyncFn(&S) -> T) -> Result<Vec<T>> {
    let numbered = async move |at, server| (at, work(server).await);
    let all = servers.iter().enumerate().map(|(at, (_, server))| numbered(at, server));
    let mut all = futures::stream::iter(all).buffer_unordered(AT_ONCE);
    let spinner = spinner::timed();
    let mut results = BTreeMap::new();
    transport::block_on(async {
        loop {
            let waiting = servers.iter().enumerate().filter(|(at, _)| !results.contains_key(at));
            let names: Vec<_> = waiting.take(40).map(|(_, (name, _))| printable(name)).collect();
            spinner.set_prefix(format!("{} of {} done", results.len(), servers.len()));
            spinner.set_message(format!("waiting for {}", names.join(", ")));
            let Some((at, result)) = all.next().await else { return Ok(results.into_values().collect()) };
            results.insert(at, result);
        }
    })
}

/// The problem as a text to follow the server's name.
pub fn cause_of(problem: &Problem) -> String {
    problem.clone().without_server().to_string()
}
