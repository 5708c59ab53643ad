//! The line with which `test`, `doctor` and `ps` point to `optimize`. They suggest no setting themselves, since only
//! `optimize` tries whether one works.

use std::collections::HashSet;

use crate::base::paths::Context;
use crate::base::text::{counted, pasteable};
use crate::catalog::Catalog;
use crate::config::entry::Entry;
use crate::config::server::Kind;
use crate::config::source::Scope;
use crate::select::words::Keyword;
use crate::select::{Saved, select};
use crate::state::pins::install::Candidate;
use crate::state::pins::store::Pins;
use crate::state::seen::SeenStore;
use crate::state::sessions::Route;
use crate::ui::cost::time;
use crate::watch::overview::Overview;
use crate::watch::text::bytes;

/// Whether the entry is one that `optimize` looks at: a program that each session starts on this machine.
pub(super) fn is_local(entry: &Entry) -> bool {
    entry.kind() == Kind::Stdio && entry.source.scope != Scope::Machine && !entry.is_switchboard()
}

/// Whether nobody has said yet when the server is to start.
pub(super) fn is_undecided(entry: &Entry) -> bool {
    entry.options().lazy.is_none() && entry.options().share.is_none()
}

/// The command for these servers. It names them unless they are all among those that it takes by default.
fn command<'a>(catalog: &Catalog, names: impl Iterator<Item = &'a str> + Clone) -> String {
    let all = select(&[Keyword::All.word()], catalog, None, &Saved::default());
    if all.is_ok_and(|all| names.clone().all(|name| all.picks.contains(name))) {
        return "mcpsel optimize".to_owned();
    }
    let words = Vec::from_iter(names.map(pasteable));
    format!("mcpsel optimize {}", words.join(" "))
}

fn would_gain(catalog: &Catalog, entry: &Entry) -> bool {
    is_local(entry) && is_undecided(entry) && catalog.settings.lazy().is_ok_and(|is_lazy| !is_lazy)
}

/// For servers that a launch would start. It gives their time if that has been measured.
pub fn for_launch<'a>(
    context: &Context,
    catalog: &Catalog,
    entries: impl Iterator<Item = &'a Entry>,
) -> Option<String> {
    let (eager, others): (Vec<_>, Vec<_>) = entries.partition(|entry| would_gain(catalog, entry));
    let seen = SeenStore::of(context);
    let pins = Pins::of(context);
    let is_pinned = |entry| pins.find(entry).is_some_and(|pin| pin.damage().is_none());
    let (entries, gain) = if eager.is_empty() {
        let unpinned = others.into_iter().filter(|it| !is_pinned(it) && Candidate::of(context, it).is_ok());
        let unpinned: Vec<_> = unpinned.collect();
        let count = counted(unpinned.len(), "server");
        (unpinned, format!("pin {count}, for a start that is sooner and works offline"))
    } else {
        let times = eager.iter().filter_map(|entry| Some(seen.get(&entry.cache_key().ok()?)?.start_ms));
        let wait =
            times.max().map_or_else(|| "the wait".to_owned(), |millis| format!("up to {}", time(millis)));
        let count = counted(eager.len(), "server");
        (eager, format!("save each launch {wait} and the memory of {count}"))
    };
    (!entries.is_empty())
        .then(|| format!("`{}` would {gain}", command(catalog, entries.iter().map(|it| it.name()))))
}

/// The same for the servers of `++all`.
pub fn for_all(context: &Context) -> Option<String> {
    let catalog = Catalog::of_everything(context).ok()?;
    let all = select(&[Keyword::All.word()], &catalog, None, &Saved::default()).ok()?;
    for_launch(context, &catalog, all.picks.iter().map(|pick| &*pick.entry))
}

/// For running sessions: the memory of servers that need not have started, and of the others' further copies.
pub fn for_sessions(context: &Context, overview: &Overview) -> Option<String> {
    let catalog = Catalog::of_everything(context).ok()?;
    let entry = |name: &str| catalog.named(name).first().copied();
    let unused = overview.servers().map(|(_, server)| server).filter(|server| {
        matches!(server.route, Route::Direct | Route::Shim | Route::Relay)
            && server.calls.is_none_or(|calls| calls == 0)
            && entry(&server.name).is_some_and(|it| would_gain(&catalog, it))
    });
    let mut savings: Vec<_> = unused.filter_map(|server| Some((&*server.name, server.memory?))).collect();
    let counted_already: HashSet<_> = savings.iter().map(|(name, _)| *name).collect();
    let may_be_shared = |name: &str| {
        !counted_already.contains(name)
            && entry(name).is_some_and(|it| is_local(it) && it.options().lazy != Some(false))
    };
    let duplicates = overview.duplicates().into_iter().filter(|duplicate| may_be_shared(duplicate.name));
    savings.extend(duplicates.map(|duplicate| (duplicate.name, duplicate.saving)));
    let names: indexmap::IndexSet<_> = savings.iter().map(|(name, _)| *name).collect();
    (!names.is_empty()).then(|| {
        let command = command(&catalog, names.iter().copied());
        let saving = savings.iter().map(|it| it.1).sum();
        format!("`{command}` would save up to {} in sessions like these", bytes(saving))
    })
}
