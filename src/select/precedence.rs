//! Which of a name's definitions counts.

use std::sync::Arc;

use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::source::Scope;

/// The master file, then the launching agent's own files, then the other clients'.
fn step(entry: &Entry, viewer: Option<&Dialect>) -> u8 {
    match entry.source.scope {
        Scope::Master => 0,
        _ if viewer.is_some_and(|viewer| viewer.is(entry.source.dialect)) => 1,
        _ => 2,
    }
}

/// The definitions in sets of equal ones. Each set starts with the one to use: a user-level one needs no
/// approval, so it goes before a project's.
pub fn distinct<'a>(entries: &[&'a Arc<Entry>], viewer: Option<&Dialect>) -> Vec<Vec<&'a Arc<Entry>>> {
    let mut sets: Vec<Vec<&Arc<Entry>>> = Vec::new();
    for &entry in entries {
        match sets.iter_mut().find(|set| set[0].is_same_as(entry)) {
            Some(set) => set.push(entry),
            None => sets.push(vec![entry]),
        }
    }
    for set in &mut sets {
        set.sort_by_key(|entry| (entry.is_projects(), step(entry, viewer), entry.is_disabled()));
    }
    sets
}

/// The definition that the bare name means, or `None` when the user has to choose.
pub fn winner<'a>(entries: &[&'a Arc<Entry>], viewer: Option<&Dialect>) -> Option<&'a Arc<Entry>> {
    if let Some(&first) =
        entries.first().filter(|first| entries.len() == 1 || first.source.scope == Scope::Master)
    {
        return Some(first);
    }
    let is_overridden = |entry: &Entry| entries.iter().any(|other| other.source.overrides(&entry.source));
    let standing: Vec<_> = entries.iter().copied().filter(|entry| !is_overridden(entry)).collect();
    let sets = distinct(&standing, viewer);
    let rank = |set: &[&Arc<Entry>]| set.iter().map(|entry| step(entry, viewer)).min();
    let best = sets.iter().min_by_key(|set| rank(set))?;
    let is_rival = |set: &&Vec<&Arc<Entry>>| {
        let is_across = set.iter().any(|entry| entry.is_projects() != best[0].is_projects());
        !set[0].is(best[0]) && (rank(set) == rank(best) || is_across)
    };
    sets.iter().find(is_rival).is_none().then_some(best[0])
}
