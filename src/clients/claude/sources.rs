//! Finding Claude's servers: in its state file, in a project's `.mcp.json`, and in its plugins.

use std::collections::HashSet;
use std::sync::Arc;

use super::plugins::Plugin;
use super::state_file::{StateFile, state_path};
use super::{DIALECT, files};
use crate::base::paths::Context;
use crate::config::document::{Member, Node};
use crate::config::source::{BrokenFile, Plugin as _, Scope, Source, SourceOrBroken, find_files};

/// Claude keeps the user's servers in its state file, along with which servers are switched off.
pub fn find_all(context: &Context) -> Vec<SourceOrBroken> {
    let dialect = &DIALECT;
    let broken = |problem| BrokenFile { dialect, scope: Scope::User, path: state_path(context), problem };
    let state = StateFile::read(context);
    let mut found = Vec::from_iter(state.as_ref().err().map(|problem| Err(broken(problem.clone()))));
    let state = state.ok().flatten();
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
        match source.scope {
            Scope::Local => source.workspace = Some(context.project.clone()),
            Scope::Project => source.switched_off.extend(files::rejected(context, state.as_ref())),
            _ => {
                // Claude makes its folder when it first starts.
                let folder = Some(files::config_folder(context)).filter(|folder| folder.is_dir());
                source.helper_folder = folder.or_else(|| Some(context.home.clone()));
            }
        }
    }
    found.extend(find_in_plugins(context, &switched_off));
    found
}

/// The sources of the plugins that Claude would load here. `switched_off` has full names.
pub fn find_in_plugins(context: &Context, switched_off: &[String]) -> impl Iterator<Item = SourceOrBroken> {
    Plugin::all_enabled(context).into_iter().flat_map(|plugin| of_plugin(&Arc::new(plugin), switched_off))
}

pub fn of_plugin(plugin: &Arc<Plugin>, switched_off: &[String]) -> Vec<SourceOrBroken> {
    let mut found = plugin.sources();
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
