//! Whether a plugin has a hook that can block a tool call.

use std::path::Path;

use crate::clients::agent::own::plugins::manifests;
use crate::config::document::{Node, SIZE_LIMIT, read_text};

/// The events that come before a tool runs, in every agent's spelling, in lower case.
const BLOCKING_EVENTS: [&str; 4] = ["pretooluse", "permissionrequest", "beforetool", "beforetoolselection"];

pub fn can_block_tools(plugin: &Path) -> bool {
    any_can_block(plugin, manifests(plugin).iter().filter_map(|manifest| manifest.get("hooks")))
}

/// The same, given the hooks and the paths of hooks that the plugin declares. It searches the text, so that a file
/// which the agent reads more leniently than mcpsel still counts.
pub fn any_can_block<'a>(plugin: &Path, declared: impl Iterator<Item = &'a Node>) -> bool {
    let declared: Vec<_> = declared.flat_map(|node| node.items().chain([node])).collect();
    let paths = declared.iter().filter_map(|node| node.as_str()).chain(["hooks/hooks.json", "hooks.json"]);
    let files = paths.map(|path| plugin.join(path)).filter(|path| path.is_file());
    let mut in_files = files.map(|path| read_text(&path, SIZE_LIMIT));
    declared.iter().any(|node| names_blocking_event(&node.to_json().to_string()))
        || in_files.any(|text| text.map_or(true, |text| names_blocking_event(&text.unwrap_or_default())))
}

/// Whether JSON text has such an event as a key.
pub fn names_blocking_event(text: &str) -> bool {
    let text = text.to_lowercase();
    BLOCKING_EVENTS.iter().any(|event| text.contains(&format!("\"{event}\"")))
}
