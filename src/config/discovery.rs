//! Finding the files in which a client keeps its servers.

use super::dialect::Dialect;
use super::dialect::claude::{self, State};
use super::document::Node;
use super::source::{Broken, Found, Scope, Source, find_files};
use crate::base::paths::Context;

/// Every source of one client.
pub fn find(dialect: &'static Dialect, context: &Context) -> Vec<Found> {
    if dialect.is(&claude::DIALECT) { find_claudes(context) } else { find_files(dialect, context) }
}

/// Claude keeps the user's servers in its state file, along with which servers are switched off.
fn find_claudes(context: &Context) -> Vec<Found> {
    let dialect = &claude::DIALECT;
    let broken = |problem| Broken { dialect, scope: Scope::User, path: claude::state_path(context), problem };
    let (state, mut found) = match State::read(context) {
        Ok(state) => (state, Vec::new()),
        Err(problem) => (None, vec![Err(broken(problem))]),
    };
    if let Some(state) = &state {
        for (scope, map) in [(Scope::Local, state.local_servers()), (Scope::User, state.user_servers())] {
            let source = |root: Node| Source::of_entries(dialect, scope, root, root.members().collect());
            found.extend(map.map(|map| map.map(source).map_err(broken)));
        }
    }
    found.extend(find_files(dialect, context));
    for source in found.iter_mut().flatten() {
        source.switched_off = state.as_ref().map(State::switched_off).unwrap_or_default();
        if source.scope == Scope::User {
            // Claude makes its folder when it first starts.
            let folder = Some(claude::config_folder(context)).filter(|folder| folder.is_dir());
            source.helper_folder = folder.or_else(|| Some(context.home.clone()));
        }
        if source.scope == Scope::Local {
            source.workspace = Some(context.project.clone());
        }
        if source.scope == Scope::Project {
            source.switched_off.extend(claude::rejected(context, state.as_ref()));
        }
    }
    found
}
