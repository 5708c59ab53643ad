//! Gemini's installed extensions. Qwen Code, a fork, installs its own in the same way.

use std::path::{Path, PathBuf};

use super::files::{NAME, home};
use crate::base::glob;
use crate::base::paths::Context;
use crate::config::document::{Node, read_or_skip};
use crate::config::filter::matches;

pub const MANIFEST: &str = "gemini-extension.json";

/// The name of mcpsel's extension.
pub const OURS: &str = "mcpsel";

pub fn folder(context: &Context) -> PathBuf {
    home(context).join("extensions")
}

/// The folder that an installed extension is a link to, if it is one.
pub fn link_target(program: &str, installed: &Path) -> Option<PathBuf> {
    let record = read_or_skip(installed.join(format!(".{program}-extension-install.json")))?;
    record.get("type").filter(|kind| kind.as_str() == Some("link"))?;
    record.get("source")?.as_str().map(Into::into)
}

/// The manifest of an installed extension, from the folder that the extension really is in.
pub fn manifest(program: &str, installed: PathBuf) -> Option<Node> {
    let folder = link_target(program, &installed).unwrap_or(installed);
    read_or_skip(folder.join(format!("{program}-extension.json")))
}

pub fn name(manifest: &Node) -> Option<&str> {
    manifest.get("name")?.as_str()
}

/// The manifest of every extension but mcpsel's.
pub fn others(context: &Context) -> Vec<Node> {
    let installed = glob::expand(&folder(context), "*").into_iter().filter(|folder| !folder.ends_with(OURS));
    installed.filter_map(|folder| manifest(NAME, folder)).filter(|root| name(root).is_some()).collect()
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
