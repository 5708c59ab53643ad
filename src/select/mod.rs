//! Working out from selectors and a [`Catalog`] which servers, skills and plugins are meant. Nothing here touches a file or a terminal.

pub mod addons;
mod broken;
mod lookup;
mod picks;
pub mod precedence;
mod selection;
mod selector;
pub mod suffixes;
pub mod team_default;
pub mod words;

use std::rc::Rc;

use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::approvals::{GroupMeanings, Proposal};
use crate::catalog::{Catalog, Group};
use crate::clients::agent::chosen::Chosen;
use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::server::Kind;
use crate::config::snapshot::Groups;
use crate::config::source::Scope;
use addons::Wish;
pub use broken::BrokenServers;
use lookup::{Lookup, Target};
pub use picks::{Pick, Picks};
pub use selection::{Saved, Selection};
use selector::Selector;
use words::Keyword;

/// `viewer` is the launching agent's dialect, whose own files come before other clients'.
///
/// An error from a catalog that has only the master file may just mean that the sources are needed.
pub fn select(
    words: &[String],
    catalog: &Catalog,
    viewer: Option<&Dialect>,
    saved: &Saved,
) -> Result<Selection> {
    let lookup = Lookup::new(catalog, viewer);
    let mut selector = Selector::new(lookup, saved);
    let mut selection = Selection::default();
    let implied = saved.implied.as_deref().unwrap_or_default();
    let implied_addons = if selector.adds_servers(words) {
        selector.addons_in(implied)?
    } else {
        let has_no_servers = viewer.is_none() && saved.implied.is_none();
        if has_no_servers && words.iter().all(|word| word.starts_with("++")) && Keyword::Lazy.is_in(words) {
            return Err(Problem::new("`++lazy` says how servers start, but none is selected")
                .suggest(&["++all ++lazy"]));
        }
        if selector.has_only_addons(&[implied, words].concat()) {
            selection.leaves_servers = true;
            selection.keeps_own = viewer.is_some();
        } else if !selector.adds_servers(implied) {
            selector.apply(&Keyword::Own.word(), &mut selection)?;
        }
        implied.iter().try_for_each(|word| selector.apply(word, &mut selection))?;
        std::mem::take(&mut selection.picks.addons)
    };
    for word in words {
        selector.apply(word, &mut selection)?;
    }
    selection.picks.addons.start_from(&implied_addons);
    if let Some((name, cause)) = selection.picks.first_unresolved() {
        return Err(cause
            .clone()
            .help(format!("to go on without it, add: {}", pasteable(format!("+-{name}")))));
    }
    for (name, filter) in selection.picks.hidden_elsewhere().into_iter().filter(|_| selection.keeps_own) {
        // The agent cannot filter what it loads by itself, so its own entry is launched instead.
        match lookup.own_definition(&name) {
            Ok(own) => selection.picks.add_if_enabled(Pick { tools: filter, ..Pick::of(own) }),
            Err(problem) if selection.more.is_none() || !catalog.has_sources => return Err(problem),
            Err(_) => {}
        }
    }
    if selection.keeps_own
        && !selection.leaves_servers
        && (selection.is_lazy || !catalog.server_settings.is_empty())
    {
        // Nor can it start them lazily, or apply the master file's settings to them.
        for own in lookup.own_at_user_level()?.into_iter().chain(lookup.own_to_sandbox()?) {
            let is_wanted = own.settings.is_some() || (selection.is_lazy && own.kind() == Kind::Stdio);
            let picks = &mut selection.picks;
            if is_wanted
                && !own.is_disabled()
                && !picks.contains(own.name())
                && !picks.removed.contains(own.name())
            {
                picks.add_if_enabled(Pick::of(own));
            }
        }
    }
    if selection.more.is_some() {
        let mut rest = selector.all()?;
        rest.retain(|name| !selection.picks.contains(name) && !selection.picks.removed.contains(name));
        selection.picks.hide_in(&mut rest);
        selection.more = Some(rest.iter().cloned().collect());
    }
    let used =
        catalog.groups.iter().filter(|group| group.is_teams() && selector.groups.contains_key(group.name()));
    selection.team_groups = used.map(|group| proposal(catalog, [viewer], group)).collect();
    Ok(selection)
}

/// Whether these words leave the implied ones any say. An error may just mean that the sources are needed.
pub fn draws_on_implied(
    words: &[String],
    implied: &[String],
    catalog: &Catalog,
    viewer: Option<&Dialect>,
) -> Result<bool> {
    let saved = Saved::default();
    let mut selector = Selector::new(Lookup::new(catalog, viewer), &saved);
    let mut addons = selector.addons_in(words)?;
    addons.start_from(&selector.addons_in(implied)?);
    Ok(addons.iter().any(|wish| wish.is_implied) || !selector.adds_servers(words))
}

/// A team's group as it has to be approved: with what its words name for each of these agents.
pub fn proposal<'a>(
    catalog: &'a Catalog,
    viewers: impl IntoIterator<Item = Option<&'a Dialect>>,
    group: &'a Group,
) -> Proposal {
    let members = group.members().unwrap_or_default();
    let mut readings: Vec<GroupMeanings> = Vec::new();
    for lookup in viewers.into_iter().map(|viewer| Lookup::new(catalog, viewer).inside(group)) {
        let reading = members.iter().map(|(word, _)| lookup.meaning(word.trim_start_matches('+'))).collect();
        if !readings.contains(&reading) {
            readings.push(reading);
        }
    }
    Proposal::Group(Box::new(group.clone()), readings)
}

/// The servers that a group stands for.
pub fn group_members(
    catalog: &Catalog,
    viewer: Option<&Dialect>,
    groups: &[Group],
) -> Vec<Result<Rc<Picks>>> {
    let saved = Saved::default();
    let mut selector = Selector::new(Lookup::new(catalog, viewer), &saved);
    groups.iter().map(|group| selector.whole_group(group)).collect()
}

/// The selector, less its `+`, that is sure to mean this definition.
pub fn unambiguous_name(catalog: &Catalog, entry: &Entry) -> String {
    if entry.source.scope == Scope::Master
        || catalog.named(entry.name()).iter().all(|other| other.is_same_as(entry))
    {
        return entry.name().to_owned();
    }
    format!("{}@{}", entry.name(), entry.source.label())
}

/// The server or group that a group's member is about, when it is one of this catalog's.
pub fn name_in<'a>(catalog: &'a Catalog, member: &str) -> Option<&'a str> {
    let found = Lookup::new(catalog, None).find(member.trim_start_matches('+')).ok()?;
    Some(match found.target {
        Target::Server(name) => name,
        Target::Group(group) => group.name(),
    })
}

/// The selector, if it is about a skill or a plugin.
pub fn wish_in(catalog: &Catalog, selector: &str) -> Option<Wish> {
    Lookup::new(catalog, None).wish(selector.trim_start_matches('+'), false)
}

/// The catalog's groups, as far as they hold these servers.
pub fn groups_within(catalog: &Catalog, chosen: &[Chosen]) -> Groups {
    let is_chosen = |pick: &&Pick| chosen.iter().any(|chosen| chosen.entry.is(&pick.entry));
    let groups = catalog.groups.iter().zip(group_members(catalog, None, &catalog.groups)).filter_map(
        |(group, picks)| {
            let members = picks
                .ok()?
                .iter()
                .filter(is_chosen)
                .map(|pick| (pick.entry.name().to_owned(), pick.tools.clone()))
                .collect();
            Some((group.name().to_owned(), members))
        },
    );
    groups.collect()
}
