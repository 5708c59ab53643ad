//! Making the changes. The settings are written last, and only for the servers that still work.

use indexmap::IndexMap;
use serde_json::json;

use super::examine::{Footprint, lists_the_same};
use super::proposal::{Change, Failed};
use super::warm::Listing;
use super::{agents, master_edit, sharing, undo};
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::chosen::Chosen;
use crate::engine::definition::Definition;
use crate::launch::probe::{self, Timeouts};
use crate::state::optimized::Optimized;
use crate::state::pins::install::{Candidate, Outcome};
use crate::state::pins::record::Pin;
use crate::state::pins::store::Pins;
use crate::ui;

/// A server that has been changed.
pub struct Done<'a> {
    pub change: &'a Change,
    pub footprint: Footprint,
    pub pinned_at: Option<String>,
    /// What could not be done for it.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct Applied<'a> {
    pub done: Vec<Done<'a>>,
    pub failed: Vec<Failed>,
}

/// A server that has its pin, and is still to be tried.
struct Trial<'a> {
    change: &'a Change,
    definition: Definition,
    /// Each agent's name, with how it lists the server.
    listings: Vec<(&'static str, Result<Listing>)>,
    pinned_at: Option<String>,
    pin_note: Option<String>,
}

pub fn apply<'a>(context: &Context, changes: &'a [Change], timeouts: &Timeouts) -> Result<Applied<'a>> {
    let pins = Pins::of(context);
    let _lock = pins.lock(|| ui::note("waiting for another `mcpsel optimize` or `mcpsel pin` to finish"))?;
    let mut record = Optimized::read(context)?;
    let agents = Vec::from_iter(agents::installed());
    let earlier_pins = record.pins.len();
    let mut trials = Vec::new();
    for change in changes {
        let pinning = change.to_pin.as_ref().map(|it| pin(context, &mut record, it, &change.chosen));
        let pin_note = pinning.transpose()?.flatten();
        let mut chosen = Chosen { pin: pins.find(&change.chosen.entry), ..change.chosen.clone() };
        chosen.server.options.share = chosen.server.options.share.or(change.share());
        let listings = agents
            .iter()
            .filter(|_| change.will_be_lazy())
            .map(|agent| (agent.name, Listing::of(context, agent, &chosen, timeouts)));
        let trial = Trial {
            change,
            definition: timeouts.definition(context, chosen.snapshot(context)?),
            listings: listings.collect(),
            pinned_at: chosen.pin.as_ref().map(|pin| pin.version().to_owned()),
            pin_note,
        };
        trials.push((change.name(), trial));
    }
    let results = probe::side_by_side(&trials, async |trial| trial.run().await)?;

    let mut applied = Applied::default();
    for ((name, _), result) in trials.iter().zip(results) {
        match result {
            Ok(done) => applied.done.push(done),
            Err(cause) => applied.failed.push(Failed { name: (*name).to_owned(), cause }),
        }
    }
    let has_failed = |name: &str| applied.failed.iter().any(|failed| failed.name == name);
    undo::remove_pins(&mut record, earlier_pins, has_failed)?;
    record.save(context)?;
    pins.sweep();
    let settings = applied.done.iter().flat_map(|Done { change, .. }| {
        let values =
            [("lazy", change.lazy.map(|it| json!(it))), ("share", change.share().map(|it| json!(it)))];
        values.into_iter().filter_map(|(key, value)| Some((change.name(), key, value?)))
    });
    master_edit::add(context, &mut record, &settings.collect::<Vec<_>>())?;
    Ok(applied)
}

/// A server works without its pin, so a failure to install is only a note, which is returned.
fn pin(
    context: &Context,
    record: &mut Optimized,
    candidate: &Candidate,
    chosen: &Chosen,
) -> Result<Option<String>> {
    let folder = &candidate.slot.folder;
    // Two entries with one command have one pin.
    if Pin::read(folder).is_none() || record.pins.iter().any(|(_, ours)| ours == folder) {
        // The record comes first, so that an interruption cannot leave a pin that `--undo` does not know of.
        record.pins.push((chosen.name().to_owned(), folder.clone()));
        record.save(context)?;
    }
    let reason = match candidate.pin(context, &chosen.entry, chosen.server.clone(), false) {
        Ok(Outcome::Installed { .. } | Outcome::AlreadyPinned(_)) => return Ok(None),
        Ok(Outcome::LeftAlone(reason)) => reason,
        Err(problem) if problem.is_cancelled() => return Err(problem),
        Err(problem) => probe::cause_of(&problem),
    };
    record.pins.pop_if(|(name, ours)| name == chosen.name() && ours == folder);
    Ok(Some(format!("it is not pinned: {reason}")))
}

impl<'a> Trial<'a> {
    async fn run(&self) -> Result<Done<'a>, String> {
        let Self { change, definition, .. } = self;
        // This start also fills Node's compile cache, so the next one shows what the user will get.
        let holds_everywhere = !self.listings.is_empty() && self.lists_the_same_elsewhere().await;
        let probe = probe::as_an_agent(definition).await.map_err(|failure| match change.to_pin {
            Some(_) if self.pinned_at.is_some() => format!("once it was pinned, {failure}"),
            _ => failure.to_string(),
        })?;
        let footprint = Footprint::of(&probe);
        probe.close().await;

        let mut agents_by_reason: IndexMap<_, Vec<_>> = IndexMap::new();
        // One at a time, since a server may hold a lock or a port.
        for (agent, listing) in &self.listings {
            let filled = match listing {
                Ok(listing) => listing.fill(footprint.start_ms, holds_everywhere).await,
                Err(problem) => Err(probe::cause_of(problem)),
            };
            if let Err(reason) = filled {
                agents_by_reason.entry(reason).or_default().push(*agent);
            }
        }
        let unlisted = agents_by_reason
            .into_iter()
            .map(|(reason, agents)| format!("its lists are not cached for {}: {reason}", agents.join(", ")));
        let notes = self.pin_note.iter().cloned().chain(unlisted).collect();
        Ok(Done { change, footprint, pinned_at: self.pinned_at.clone(), notes })
    }

    /// The cache trusts lists in every repository once two have given the same. An empty folder is the second.
    async fn lists_the_same_elsewhere(&self) -> bool {
        let (context, Change { chosen, findings, .. }) = (&self.definition.context, self.change);
        // Outside a repository, both starts would lack what the server looks for in a project.
        if !context.project.join(".git").exists() && sharing::uses_project(context, &chosen.entry, findings) {
            return false;
        }
        let Ok(folder) = tempfile::tempdir() else { return false };
        let mut moved = self.definition.clone();
        for path in [&mut moved.context.cwd, &mut moved.context.project, &mut moved.snapshot.project] {
            folder.path().clone_into(path);
        }
        lists_the_same(&moved, &findings.tools).await.unwrap_or(false)
    }
}
