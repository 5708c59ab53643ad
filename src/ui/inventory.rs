//! Every server and group as `++`, the picker and `doctor` see it, with its cost and whatever keeps it from loading.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::cost::{Cost, Payer};
use crate::base::files::digest;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::{Catalog, Group};
use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::config::source::Scope;
use crate::select::addons::Wish;
use crate::select::{Picks, group_members, precedence};
use crate::state::imported;
use crate::state::pins::store::{Pins, Status};
use crate::state::seen::{Seen, SeenStore};

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The bare name means this definition.
    Wins,
    /// The bare name means another definition.
    Shadowed,
    /// The bare name is an error that asks for `@source`.
    Contested,
}

pub struct Row {
    pub entry: Arc<Entry>,
    /// Other sources with an equal definition.
    pub also: Vec<Arc<Entry>>,
    pub standing: Standing,
    pub awaits_approval: bool,
    pub groups: Vec<String>,
    pub cost: Option<Cost>,
    pub pin: Option<Status>,
    seen: Option<(Seen, Payer)>,
}

impl Row {
    /// For a definition that listings leave out.
    pub fn alone(entry: Arc<Entry>) -> Self {
        Self {
            entry,
            also: Vec::new(),
            standing: Standing::Shadowed,
            awaits_approval: false,
            groups: Vec::new(),
            cost: None,
            pin: None,
            seen: None,
        }
    }

    /// Its cost when a selector or a group leaves it only these tools.
    pub fn cost_with(&self, tools: &ToolFilter) -> Option<Cost> {
        let mut filter = self.entry.options().filter.clone();
        filter.narrow(tools);
        let (seen, payer) = self.seen.as_ref()?;
        Some(Cost::of(self.entry.name(), seen, &filter, *payer))
    }

    pub fn stands_for(&self, entry: &Entry) -> bool {
        self.entry.is(entry) || self.also.iter().any(|same| same.is(entry))
    }

    /// The selector for this row, less its `+`.
    pub fn word(&self) -> String {
        if self.standing == Standing::Wins { self.entry.word() } else { self.entry.qualified() }
    }

    pub fn sources(&self) -> String {
        let mut labels: Vec<_> =
            [&self.entry].into_iter().chain(&self.also).map(|entry| entry.source.label()).collect();
        labels.dedup();
        labels.join(", ")
    }

    /// The description, after anything that stands in the way of loading it.
    pub fn about(&self) -> String {
        let marks = [
            (self.entry.server().is_err(), "broken"),
            (self.entry.is_disabled(), "disabled"),
            (self.standing == Standing::Shadowed, "shadowed"),
            (self.standing == Standing::Contested, "differs"),
            (self.awaits_approval, "needs approval"),
        ];
        let marks: Vec<_> = marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect();
        if marks.is_empty() {
            self.description().to_owned()
        } else {
            format!("({}) {}", marks.join(", "), self.description())
        }
    }

    /// The version that it starts from its pin.
    pub fn pinned_version(&self) -> Option<&str> {
        if let Some(Status::Pinned(version)) = &self.pin { Some(version) } else { None }
    }

    /// The pinned version, or why the pin is not used.
    pub fn pin_summary(&self) -> Option<&str> {
        self.pin.as_ref().map(|status| match status {
            Status::Pinned(version) => version.as_str(),
            Status::Damaged => "broken",
            Status::Lapsed => "lapsed",
        })
    }

    pub fn description(&self) -> &str {
        let mut all = std::iter::once(&self.entry).chain(&self.also);
        all.find_map(|entry| entry.options().description.as_deref()).unwrap_or_default()
    }
}

pub struct Inventory<'a> {
    pub rows: Vec<Row>,
    pub groups: Vec<(&'a Group, Result<Rc<Picks>>)>,
    /// The names of the team's groups that await approval.
    pub unapproved_groups: HashSet<String>,
}

impl<'a> Inventory<'a> {
    pub fn of(catalog: &'a Catalog, viewer: Option<&Dialect>, context: &Context) -> Self {
        let groups: Vec<_> =
            catalog.groups.iter().zip(group_members(catalog, viewer, &catalog.groups)).collect();
        let mut groups_of: HashMap<&str, Vec<_>> = HashMap::new();
        for (group, picks) in &groups {
            for pick in picks.iter().flat_map(|picks| picks.iter()) {
                groups_of.entry(pick.entry.name()).or_default().push((&pick.entry, group.name()));
            }
        }
        let approvals = Approvals::read(context).ok();
        // A damaged record approves nothing, and a launch will say so.
        let awaits =
            |proposal: Proposal| approvals.as_ref().is_none_or(|approvals| approvals.awaits(&proposal));
        let seen = SeenStore::of(context);
        let seen_keys = seen.keys();
        let payer = LazyCell::new(|| Payer::of(context, catalog, viewer.map(|viewer| viewer.name)));
        let seen_of = |entry: &Entry| {
            let key = (!seen_keys.is_empty())
                .then(|| entry.cache_key().ok())?
                .filter(|key| seen_keys.contains(key))?;
            Some((seen.get(&key)?, *payer))
        };
        let pins = Pins::of(context);
        let imported = imported::read(context);
        let mut listed = HashSet::new();
        let mut rows = Vec::new();
        for name in catalog.entries.iter().map(|entry| entry.name()).filter(|name| listed.insert(*name)) {
            let named = catalog.named(name);
            let winner = precedence::winner(&named, viewer);
            let is_hidden = catalog.group(name).is_some_and(|group| {
                catalog
                    .master
                    .as_ref()
                    .is_some_and(|master| master.is(&group.source) && !master.is(&named[0].source))
            });
            for mut same in precedence::distinct(&named, viewer) {
                let standing = match winner {
                    Some(winner) if !is_hidden && same.iter().any(|entry| entry.is(winner)) => Standing::Wins,
                    None if !is_hidden => Standing::Contested,
                    _ => Standing::Shadowed,
                };
                let is_imported = |entry: &&Arc<Entry>| {
                    import_digest(entry).is_some_and(|digest| imported.contains(&digest))
                };
                let has_masters_copy =
                    standing == Standing::Shadowed && named[0].source.scope == Scope::Master;
                if has_masters_copy && !imported.is_empty() && same.iter().any(is_imported) {
                    continue;
                }
                let holding = groups_of
                    .get(name)
                    .into_iter()
                    .flatten()
                    .filter(|(held, _)| same.iter().any(|e| e.is(held)));
                let groups = holding.map(|(_, group)| (*group).to_owned()).collect();
                let entry = same.remove(0);
                let awaits_approval = entry.is_projects() && awaits(Proposal::Server(entry.clone()));
                let seen = seen_of(entry);
                let pin = pins.status(entry);
                let cost =
                    seen.as_ref().map(|(seen, payer)| Cost::of(name, seen, &entry.options().filter, *payer));
                rows.push(Row {
                    entry: entry.clone(),
                    also: same.into_iter().cloned().collect(),
                    standing,
                    awaits_approval,
                    groups,
                    cost,
                    pin,
                    seen,
                });
            }
        }
        let unapproved = catalog
            .groups
            .iter()
            .filter(|group| group.is_teams() && awaits(crate::select::proposal(catalog, [viewer], group)));
        Self { rows, groups, unapproved_groups: unapproved.map(|group| group.name().to_owned()).collect() }
    }

    /// The highest token count, which fills the bar.
    pub fn most_tokens(&self) -> usize {
        self.rows.iter().filter_map(|row| row.cost).map(|cost| cost.start_tokens).max().unwrap_or(0)
    }
}

/// A group's members in one line.
pub fn members_line(picks: &Picks) -> String {
    let words = picks.iter().flat_map(|pick| pick.words(&pick.entry.word()));
    let missing = picks.missing().map(|(name, _)| format!("{name}? (missing)"));
    let words = words.chain(picks.addons.iter().map(Wish::word));
    words.map(|word| word[1..].to_owned()).chain(missing).collect::<Vec<_>>().join(" ")
}

/// What a client's definition is known by once it has been imported.
pub fn import_digest(entry: &Entry) -> Option<String> {
    Some(digest(format!("{}\n{}", entry.name(), entry.cache_key().ok()?)))
}
