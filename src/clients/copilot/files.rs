//! Finding and reading Copilot's settings, and the plugins that they list.

use std::path::PathBuf;

use super::home;
use crate::base::paths::Context;
use crate::clients::agent::{Layers, Owner};
use crate::config::document::{Format, Node, read_or_skip};

const IN_PROJECT: &str = ".github/copilot";

pub fn settings(context: &Context) -> Layers {
    settings_with(context, &[IN_PROJECT])
}

/// It also switches plugins as a project's settings for Claude say.
pub fn settings_for_addons(context: &Context) -> Layers {
    settings_with(context, &[".claude", IN_PROJECT])
}

fn settings_with(context: &Context, in_project: &[&str]) -> Layers {
    let mut settings = Layers::new(Format::Jsonc);
    for file in ["config.json", "settings.json"] {
        settings.read_or_skip(&home(context).join(file), Owner::User);
    }
    for folder in
        context.project_folders().flat_map(|folder| in_project.iter().map(|inner| folder.join(inner)))
    {
        for file in ["settings.json", "settings.local.json"] {
            settings.read_or_skip(&folder.join(file), Owner::Project);
        }
    }
    let managed = context.os.managed_folder("github-copilot", "GitHubCopilot");
    settings.read_or_skip(&managed.join("managed-settings.json"), Owner::Administrator);
    settings
}

fn text<'a>(node: &'a Node, keys: &[&str]) -> Option<&'a str> {
    node.at(keys)?.as_str()
}

/// The name that `enabledPlugins` has for the plugin of this record.
fn id(record: &Node, market: &str) -> String {
    let name = text(record, &["name"]).unwrap_or_default();
    if market.is_empty() { name.to_owned() } else { format!("{name}@{market}") }
}

/// The id and the record of each plugin that Copilot has copied into its own folder.
pub fn installed_plugins(settings: &Node) -> impl Iterator<Item = (String, &Node)> {
    let records = settings.get("installedPlugins").into_iter().flat_map(Node::items);
    records.map(|record| (id(record, text(record, &["marketplace"]).unwrap_or_default()), record))
}

/// The id and the folder of each installed plugin, and of those that a local marketplace offers in place.
pub fn plugins(settings: &Node, context: &Context) -> Vec<(String, PathBuf)> {
    let mut plugins: Vec<_> = installed_plugins(settings)
        .filter_map(|(id, record)| Some((id, context.path(text(record, &["cache_path"])?))))
        .collect();
    for market in settings.members_at(&["extraKnownMarketplaces"]) {
        let Some(folder) = text(&market.value, &["source", "path"]).map(|path| context.path(path)) else {
            continue;
        };
        let indexes = ["", ".github/plugin", ".plugin", ".claude-plugin"]
            .map(|inner| read_or_skip(folder.join(inner).join("marketplace.json")));
        let listed = indexes.iter().flatten().filter_map(|index| index.get("plugins")).flat_map(Node::items);
        plugins.extend(
            listed.filter_map(|record| {
                Some((id(record, market.name()), folder.join(text(record, &["source"])?)))
            }),
        );
    }
    plugins
}
