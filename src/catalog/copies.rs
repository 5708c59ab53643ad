//! The master file's imported servers whose originals have changed since.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Catalog, master};
use crate::base::paths::Context;
use crate::clients::known::{self, CLIENTS};
use crate::config::dialect::team;
use crate::config::entry::Entry;
use crate::config::server::Server;
use crate::config::source::Scope;
use crate::state::imported::{self, Origin};

pub const HOW_TO_UPDATE: &str = "`mcpsel import --force` takes the change";

/// A copy that still runs what was imported, while its original has changed.
pub struct Outdated {
    pub copy: Arc<Entry>,
    pub original: Arc<Entry>,
    origin: Origin,
}

impl Outdated {
    /// Gives the original's new definition what the user has set on the copy.
    pub fn keep_own_settings(&self, server: &mut Server) {
        let own = self.copy.options().clone();
        let new = &mut server.options;
        if own.filter != self.origin.filter {
            new.filter.narrow(&own.filter);
        }
        new.disabled = own.disabled;
        new.description = own.description.or(new.description.take());
        new.lazy = own.lazy.or(new.lazy);
        new.share = own.share.or(new.share);
        new.sandbox = own.sandbox.map(|own| own.over(new.sandbox.as_ref())).or(new.sandbox.take());
        new.idle_ttl_ms = own.idle_ttl_ms.or(new.idle_ttl_ms);
        new.start_timeout_ms = own.start_timeout_ms.or(new.start_timeout_ms);
        new.call_timeout_ms = own.call_timeout_ms.or(new.call_timeout_ms);
    }
}

/// What to remember of an import. `None` if either entry is broken.
pub fn origin(original: &Entry, copy: &Entry) -> Option<Origin> {
    let source = &original.source;
    Some(Origin {
        client: source.client().to_owned(),
        file: source.path().to_owned(),
        workspace: source.workspace.clone(),
        original: original.transport_key().ok()?,
        filter: original.options().filter.clone(),
        copy: copy.transport_key().ok()?,
    })
}

/// The outdated copies among these entries. A client's files are read only if one of them was copied from it.
pub fn outdated<'a>(context: &Context, entries: impl IntoIterator<Item = &'a Arc<Entry>>) -> Vec<Outdated> {
    let mut masters = entries.into_iter().filter(|entry| entry.source.scope == Scope::Master).peekable();
    if masters.peek().is_none() {
        return Vec::new();
    }
    let mut origins = imported::origins(context);
    let unedited: Vec<_> = masters
        .filter_map(|copy| Some((copy, origins.remove(copy.name())?)))
        .filter(|(copy, origin)| copy.transport_key().is_ok_and(|key| key == origin.copy))
        .collect();
    let files: BTreeSet<_> = unedited.iter().map(|(_, origin)| (&origin.client, &origin.file)).collect();
    let originals: Vec<_> =
        files.into_iter().flat_map(|(client, file)| entries_in(context, client, file)).collect();
    let changed = unedited.into_iter().filter_map(|(copy, origin)| {
        let original = originals.iter().find(|entry| {
            (entry.name(), entry.source.path(), &entry.source.workspace)
                == (copy.name(), &origin.file, &origin.workspace)
        })?;
        let is_as_it_was =
            original.transport_key().ok()? == origin.original && original.options().filter == origin.filter;
        (!is_as_it_was && !copy.is_same_as(original)).then(|| Outdated {
            copy: copy.clone(),
            original: original.clone(),
            origin,
        })
    });
    changed.collect()
}

/// The entries of a client's file, or of one that `import` was given by its path.
fn entries_in(context: &Context, client: &str, file: &std::path::Path) -> Vec<Arc<Entry>> {
    let Some(dialect) = [&team::DIALECT].into_iter().chain(CLIENTS).find(|dialect| dialect.name == client)
    else {
        let source = master::load_file(context, file).ok().flatten();
        return source.map(|source| Catalog::of_source(source).entries).unwrap_or_default();
    };
    let mut found = Catalog::empty(context);
    found.add_found(known::find(dialect, context));
    found.entries
}

/// One line for a launch, however many copies there are.
pub fn notice(outdated: &[Outdated]) -> Option<String> {
    let each =
        outdated.iter().map(|it| format!("`{}` has changed at {}", it.copy.name(), it.original.place()));
    let each = each.collect::<Vec<_>>().join(", and ");
    (!outdated.is_empty()).then(|| format!("{each} since you imported it; {HOW_TO_UPDATE}"))
}
