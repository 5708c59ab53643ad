//! `test`: start each server, and report what it offers and costs, or why it fails.

use std::collections::BTreeMap;
use std::process::ExitCode;

use futures::StreamExt;
use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::spinner;
use crate::base::text::{pasteable, printable};
use crate::config::entry::Entry;
use crate::config::snapshot::Snapshot;
use crate::launch::probe::{self, Timeouts};
use crate::launch::selecting::choose::Chooser;
use crate::state::pins::install::Candidate;
use crate::state::pins::store::Pins;
use crate::ui;
use crate::ui::cost::Cost;
use crate::ui::test_report::{Found, Tested, report, row_json};
use crate::wire::list::List;
use crate::wire::transport;

/// More at once would only measure the machine's queue.
const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// The servers to start [default: ++all]
    selectors: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeouts: Timeouts,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let selection = Chooser::open(context)?.approved_for_verb(&self.selectors)?;
        let snapshots: Vec<_> =
            selection.picks.iter().map(|pick| (pick.entry.name(), probe::snapshot(context, pick))).collect();
        if let Some(cancelled) =
            snapshots.iter().filter_map(|(_, s)| s.as_ref().err()).find(|problem| problem.is_cancelled())
        {
            return Err(cancelled.clone());
        }
        let results = transport::block_on(async { Ok(self.all(context, &snapshots).await) })?;
        if self.json {
            ui::print_json(&json!({ "servers": results.iter().map(row_json).collect::<Vec<_>>() }))?;
        } else {
            ui::print(report(&results))?;
            let works = selection.picks.iter().zip(&results).filter(|(_, (_, result))| result.is_ok());
            suggest_pinning(context, works.map(|(pick, _)| &*pick.entry));
        }
        Ok(ExitCode::from(u8::from(results.iter().any(|(_, result)| result.is_err()))))
    }

    async fn all<'a>(&self, context: &Context, snapshots: &[(&'a str, Result<Snapshot>)]) -> Vec<Tested<'a>> {
        let tests = snapshots.iter().enumerate().map(|(at, (name, snapshot))| async move {
            let result = match snapshot {
                Ok(snapshot) => self.one(context, snapshot).await,
                Err(problem) => Err(problem.clone().without_server().to_string()),
            };
            (at, (*name, result))
        });
        let mut tests = futures::stream::iter(tests).buffer_unordered(AT_ONCE);
        let (spinner, mut results) = (spinner::timed(), BTreeMap::new());
        loop {
            let waiting = snapshots.iter().enumerate().filter(|(at, _)| !results.contains_key(at));
            let names: Vec<_> = waiting.take(40).map(|(_, (name, _))| printable(name)).collect();
            spinner.set_prefix(format!("{} of {} done", results.len(), snapshots.len()));
            spinner.set_message(format!("waiting for {}", names.join(", ")));
            let Some((at, tested)) = tests.next().await else { return results.into_values().collect() };
            results.insert(at, tested);
        }
    }

    async fn one(&self, context: &Context, snapshot: &Snapshot) -> Result<Found, String> {
        let definition = self.timeouts.definition(context, snapshot.clone());
        let probe = probe::as_an_agent(&definition).await.map_err(|failure| failure.to_string())?;
        let (resources, prompts) =
            futures::future::join(probe.count(List::Resources), probe.count(List::Prompts)).await;
        probe.close().await;
        probe.correct_cache().await;
        Ok(Found {
            cost: Cost::of(&probe.opened.summary(&probe.tools), &snapshot.server.options.filter),
            resources,
            prompts,
        })
    }
}

/// Names the servers that npx or uvx starts, and that `pin` would take.
fn suggest_pinning<'a>(context: &Context, entries: impl Iterator<Item = &'a Entry>) {
    let pins = Pins::of(context);
    let is_pinned = |entry| pins.find(entry).is_some_and(|pin| pin.damage().is_none());
    let would_gain = entries.filter(|entry| !is_pinned(entry) && Candidate::of(context, entry).is_ok());
    let names: Vec<_> = would_gain.map(|entry| pasteable(entry.name())).collect();
    if !names.is_empty() {
        let them = if names.len() == 1 { "it" } else { "them" };
        let names = names.join(" ");
        ui::note(format_args!("`mcpsel pin {names}` would start {them} sooner, in less memory and offline"));
    }
}
