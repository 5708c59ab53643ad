//! Finding Claude's servers: in its state file, in a project's `.mcp.json`, and in its plugins.

use std::collections::HashSet;
use std::sync::Arc;

use super::State;
use super::plugins::{Declaration, EnabledBy, Plugin};
use crate::base::paths::Context;
use crate::clients::claude;
use crate::config::document::{Member, Node};
use crate::config::source::{self, Broken, Found, Plugin as _, Scope, Source, find_files};

/// Claude keeps the user's servers in its state file, along with which servers are switched off.
pub fn find_all(context: &Context) -> Vec<Found> {
    let dialect = &claude::DIALECT;
    let broken = |problem| Broken { dialect, scope: Scope::User, path: claude::state_path(context), problem };
    let (state, mut found) = match State::read(context) {
        Ok(state) => (state, Vec::new()),
        Err(problem) => (None, vec![Err(broken(problem))]),
    };
    if let Some(state) = &state {
        for (scope, map) in [(Scope::Local, &state.local_servers), (Scope::User, &state.user_servers)] {
            let source =
                |root: &Node| Source::of_entries(dialect, scope, root, root.members().cloned().collect());
            found.extend(
                map.iter().map(|map| map.as_ref().map(source).map_err(|problem| broken(problem.clone()))),
            );
        }
    }
    found.extend(find_files(dialect, context));
    let switched_off = state.as_ref().map(|state| state.switched_off.clone()).unwrap_or_default();
    for source in found.iter_mut().flatten() {
        source.switched_off.clone_from(&switched_off);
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

    let plugins = Plugin::all_enabled(context).into_iter();
    found.extend(plugins.flat_map(|plugin| find_in_plugin(&Arc::new(plugin), &switched_off)));
    found
}

/// A source for each place in which the plugin defines servers. `switched_off` has their full names.
pub fn find_in_plugin(plugin: &Arc<Plugin>, switched_off: &[String]) -> Vec<Found> {
    let dialect = &claude::PLUGIN_DIALECT;
    let scope = match plugin.enabled_by {
        EnabledBy::User => Scope::User,
        EnabledBy::UserHere => Scope::Local,
        EnabledBy::Project => Scope::Project,
    };
    let read = |declaration| match declaration {
        Declaration::File(path) => source::read(dialect, scope, &path),
        Declaration::Inline(map) => {
            Some(Ok(Source::of_entries(dialect, scope, map, map.members().cloned().collect())))
        }
    };
    let mut found: Vec<_> = plugin.declarations().into_iter().filter_map(read).collect();
    let mut defined_later = HashSet::new();
    for source in found.iter_mut().rev().flatten() {
        source.entries.retain(|entry| !defined_later.contains(entry.name()));
        let names = source.entries.iter().map(Member::name);
        defined_later.extend(names.clone().map(str::to_owned));
        let is_off =
            |name: &&str| plugin.barred_by.is_some() || switched_off.contains(&plugin.full_name(name));
        source.switched_off = names.filter(is_off).map(str::to_owned).collect();
        source.helper_folder = Some(plugin.root.clone());
        source.plugin = Some(plugin.clone());
    }
    found
}
