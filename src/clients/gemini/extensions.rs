//! Gemini's installed extensions.

use std::path::{Path, PathBuf};

use crate::base::paths::Context;
use crate::clients::agent::plugins::linked_extension;
use crate::clients::gemini;
use crate::config::document::{Node, read_or_skip};
use crate::config::filter::matches;
use crate::config::source;

pub const MANIFEST: &str = "gemini-extension.json";

/// The name of mcpsel's extension.
pub const OURS: &str = "mcpsel";

pub struct Extension {
    pub name: String,
    pub folder: PathBuf,
    pub manifest: Node,
}

pub fn folder(context: &Context) -> PathBuf {
    gemini::home(context).join("extensions")
}

/// The folder that an installed extension is a link to, if it is one.
pub fn link_target(installed: &Path) -> Option<PathBuf> {
    linked_extension(installed.join(".gemini-extension-install.json"))
}

/// Every extension but mcpsel's.
pub fn others(context: &Context) -> Vec<Extension> {
    let installed =
        source::expand(&folder(context), "*").into_iter().filter(|folder| !folder.ends_with(OURS));
    let read = |installed: PathBuf| {
        let folder = link_target(&installed).unwrap_or(installed);
        let manifest = read_or_skip(folder.join(MANIFEST))?;
        Some(Extension { name: manifest.get("name")?.as_str()?.to_owned(), folder, manifest })
    };
    installed.filter_map(read).collect()
}

/// Whether the extension is on in the current folder. The last rule that covers the folder decides.
pub fn is_enabled(context: &Context, name: &str) -> bool {
    let here = format!("{}/", context.cwd.to_string_lossy().trim_end_matches('/'));
    let rules = read_or_skip(folder(context).join("extension-enablement.json"));
    let rules = rules.iter().flat_map(|root| root.strings_at(&[name, "overrides"]));
    rules
        .filter(|rule| matches(rule.trim_start_matches('!'), &here))
        .last()
        .is_none_or(|rule| !rule.starts_with('!'))
}
