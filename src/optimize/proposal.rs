//! Starting each server as it is, to see what could be changed about it.

use super::examine::{Findings, examine};
use super::{advice, agents, master_edit, sharing};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{pasteable, similar};
use crate::clients::agent::chosen::Chosen;
use crate::config::server::Share;
use crate::launch::probe::{self, Timeouts};
use crate::launch::selecting::choose::Chooser;
use crate::launch::selecting::prepare::Preparation;
use crate::select::Pick;
use crate::state::pins::install::Candidate;

pub struct Request<'a> {
    pub selectors: &'a [String],
    /// The servers that the user has named for sharing.
    pub to_share: &'a [String],
    /// Whether the user will be asked which others to share.
    pub offers_sharing: bool,
    pub timeouts: &'a Timeouts,
}

/// A server that works, and what would be done with it.
pub struct Change {
    pub chosen: Chosen,
    pub findings: Findings,
    /// The value to write for `lazy`. It is `None` if the user has decided that already.
    pub lazy: Option<bool>,
    /// What else becoming lazy brings about.
    pub side_effects: Vec<String>,
    pub to_pin: Option<Candidate>,
    /// How it can be shared, if that is on offer or was asked for.
    pub can_share: Option<Share>,
    pub is_ticked: bool,
}

impl Change {
    pub fn name(&self) -> &str {
        self.chosen.name()
    }

    pub fn was_lazy(&self) -> bool {
        self.chosen.server.options.lazy.is_some()
    }

    pub fn will_be_lazy(&self) -> bool {
        self.lazy.unwrap_or(self.was_lazy())
    }

    /// The value to write for `share`.
    pub fn share(&self) -> Option<Share> {
        self.can_share.filter(|_| self.is_ticked)
    }

    pub fn changes_something(&self) -> bool {
        self.lazy.is_some() || self.to_pin.is_some() || self.share().is_some()
    }
}

/// A server that is left as it was.
pub struct Failed {
    pub name: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Proposal {
    pub changes: Vec<Change>,
    pub failed: Vec<Failed>,
}

impl Proposal {
    pub fn of(context: &Context, request: &Request) -> Result<Self> {
        master_edit::check(context)?;
        let mut chooser = Chooser::open(context)?;
        let selection = chooser.approved_for_verb(request.selectors)?;
        let picks: Vec<_> = selection.picks.iter().filter(|pick| advice::is_local(&pick.entry)).collect();
        request.to_share.iter().try_for_each(|name| check_is_among(name, &picks))?;
        let lazy_by_default = chooser.catalog.settings.lazy()?;
        let preparation = Preparation { lazy_by_default, ..Preparation::for_own_start(context) };
        let mut prepared = Vec::new();
        for pick in picks {
            match preparation.all([pick]) {
                Err(problem) if problem.is_cancelled() => return Err(problem),
                chosen => prepared.push((pick.entry.name(), chosen.map(|mut chosen| chosen.remove(0)))),
            }
        }
        let results = probe::side_by_side(&prepared, async |chosen| {
            let chosen = chosen.as_ref().map_err(probe::cause_of)?;
            change_for(context, request, chosen).await
        })?;
        let mut proposal = Self::default();
        for ((name, _), result) in prepared.iter().zip(results) {
            match result {
                Ok(change) => proposal.changes.push(change),
                Err(cause) => proposal.failed.push(Failed { name: (*name).to_owned(), cause }),
            }
        }
        Ok(proposal)
    }
}

fn is_meant(typed: &str, name: &str) -> bool {
    let typed = typed.strip_prefix('+').unwrap_or(typed);
    typed == name || typed == crate::base::text::name_as_word(name)
}

fn check_is_among(typed: &str, picks: &[&Pick]) -> Result<()> {
    let names = || picks.iter().map(|pick| pick.entry.name());
    if names().any(|name| is_meant(typed, name)) {
        return Ok(());
    }
    let word = pasteable(typed);
    Err(Problem::new(format!("`--share {word}` names none of the selected stdio servers"))
        .suggest_names(similar(typed, names()))
        .help(format!("if it is one, select it too, as in: mcpsel optimize {word} --share {word}")))
}

async fn change_for(context: &Context, request: &Request<'_>, chosen: &Chosen) -> Result<Change, String> {
    let snapshot = chosen.snapshot(context).map_err(|problem| probe::cause_of(&problem))?;
    let definition = request.timeouts.definition(context, snapshot);
    let findings = examine(&definition).await.map_err(|failure| failure.to_string())?;
    let is_pinned = chosen.pin.as_ref().is_some_and(|pin| pin.damage().is_none());
    let lazy = advice::is_undecided(&chosen.entry).then_some(findings.own_work.is_none());
    let side_effects = (lazy == Some(true)).then(|| agents::side_effects_of_lazy(context, &chosen.entry));
    let mut change = Change {
        lazy,
        side_effects: side_effects.transpose()?.unwrap_or_default(),
        to_pin: Candidate::of(context, &chosen.entry).ok().filter(|_| !is_pinned),
        can_share: None,
        is_ticked: request.to_share.iter().any(|typed| is_meant(typed, chosen.name())),
        chosen: chosen.clone(),
        findings,
    };
    let is_on_offer = request.offers_sharing && !sharing::is_browser(&change.findings);
    if chosen.server.options.share.is_none() && (change.is_ticked || is_on_offer) {
        let tried = match (change.findings.own_work, change.will_be_lazy()) {
            (Some(work), _) => {
                Err(format!("a shared server waits for its first call, and {}", work.reason()))
            }
            (None, false) => Err(r#"a shared server is lazy, and it has "lazy": false"#.to_owned()),
            (None, true) => sharing::try_out(&definition, &chosen.entry, &change.findings).await,
        };
        change.can_share = match tried {
            Err(reason) if change.is_ticked => return Err(format!("it cannot be shared: {reason}")),
            tried => tried.ok(),
        };
    }
    Ok(change)
}
