//! `test`: start each server, and report what it offers and costs, or why it fails.

use std::process::ExitCode;

use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::known::AGENTS;
use crate::config::snapshot::Snapshot;
use crate::launch::probe::{self, Timeouts};
use crate::launch::selecting::choose::Chooser;
use crate::optimize::advice;
use crate::ui;
use crate::ui::cost::{Cost, Payer};
use crate::ui::test_report::{Found, report, row_json, total};
use crate::wire::list::List;

#[derive(clap::Args)]
pub struct Args {
    /// The servers to start [default: ++all]
    selectors: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The agent to estimate tokens for [default: your default agent]
    #[arg(long, value_name = "AGENT", value_parser = AGENTS.map(|agent| agent.name))]
    agent: Option<String>,
    #[command(flatten)]
    timeouts: Timeouts,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let mut chooser = Chooser::open(context)?;
        let selection = chooser.approved_for_verb(&self.selectors)?;
        let payer = Payer::of(context, &chooser.catalog, self.agent.as_deref());
        let snapshots: Vec<_> =
            selection.picks.iter().map(|pick| (pick.entry.name(), probe::snapshot(context, pick))).collect();
        if let Some(cancelled) =
            snapshots.iter().filter_map(|(_, s)| s.as_ref().err()).find(|problem| problem.is_cancelled())
        {
            return Err(cancelled.clone());
        }
        let results = probe::side_by_side(&snapshots, async |snapshot| match snapshot {
            Ok(snapshot) => self.one(context, snapshot, payer).await,
            Err(problem) => Err(probe::cause_of(problem)),
        })?;
        let results: Vec<_> = snapshots.iter().map(|(name, _)| *name).zip(results).collect();
        if self.json {
            let servers: Vec<_> = results.iter().map(row_json).collect();
            ui::print_json(
                &json!({ "servers": servers, "agent": payer.name, "startTokens": total(&results).growth() }),
            )?;
        } else {
            ui::print(report(&results, payer))?;
            let works = selection.picks.iter().zip(&results).filter(|(_, (_, result))| result.is_ok());
            chooser.catalog.read_sources(context);
            advice::for_launch(context, &chooser.catalog, works.map(|(pick, _)| &*pick.entry))
                .inspect(|advice| ui::note(advice));
        }
        Ok(ExitCode::from(u8::from(results.iter().any(|(_, result)| result.is_err()))))
    }

    async fn one(&self, context: &Context, snapshot: &Snapshot, payer: Payer) -> Result<Found, String> {
        let definition = self.timeouts.definition(context, snapshot.clone());
        let probe = probe::as_an_agent(&definition).await.map_err(|failure| failure.to_string())?;
        let (resources, prompts) =
            futures::future::join(probe.count(List::Resources), probe.count(List::Prompts)).await;
        probe.close().await;
        probe.correct_cache().await;
        Ok(Found {
            cost: Cost::of(
                &snapshot.name,
                &probe.opened.summary(&probe.tools),
                &snapshot.server.options.filter,
                payer,
            ),
            resources,
            prompts,
        })
    }
}
