//! Claude's plugins, which may bring servers.

use std::path::PathBuf;

use crate::agent::launch::Launch;
use crate::config::dialect::claude;
use crate::config::document::{Node, read_or_skip};

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
}

impl Plugin {
    /// Those that are installed, less those that `settings` switch off, and those of `--plugin-dir`.
    pub fn all(launch: &Launch, settings: &[Node]) -> Vec<Self> {
        let index =
            read_or_skip(claude::config_folder(launch.context).join("plugins/installed_plugins.json"));
        let is_on = |id: &str| {
            settings
                .iter()
                .any(|file| file.at(&["enabledPlugins", id]).is_some_and(|on| on.as_bool() != Some(false)))
        };
        let installed = index
            .into_iter()
            .flat_map(|index| index.members_at(&["plugins"]))
            .filter(|plugin| is_on(plugin.name));
        let installed = installed.flat_map(|plugin| {
            let folders = plugin.value.items().filter_map(|install| install.get("installPath")?.as_str());
            folders.map(move |folder| Self::at(folder.into(), plugin.name.split('@').next()))
        });
        installed
            .chain(
                launch.line.values("--plugin-dir").map(|folder| Self::at(launch.context.path(folder), None)),
            )
            .collect()
    }

    fn at(folder: PathBuf, installed_as: Option<&str>) -> Self {
        let manifest = read_or_skip(folder.join(".claude-plugin/plugin.json"));
        let name = manifest.and_then(|manifest| manifest.get("name")?.as_str()).or(installed_as);
        let name = name.or_else(|| folder.file_name()?.to_str()).unwrap_or_default().to_owned();
        Self { name, folder }
    }
}
