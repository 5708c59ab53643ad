//! Plugins and Markdown subagents, which several agents lay out alike.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::problem::{Problem, Result};
use crate::config::document::{Format, Node, SIZE_LIMIT, read_found, read_or_skip, read_text};
use crate::config::source::is_comment;

fn manifest_paths(folder: &Path) -> [PathBuf; 6] {
    let inner = ["", ".plugin", ".codex-plugin", ".claude-plugin", ".cursor-plugin", ".github/plugin"];
    inner.map(|inner| folder.join(inner).join("plugin.json"))
}

/// A plugin's manifests, wherever an agent may look for one.
pub fn manifests(folder: &Path) -> Vec<Node> {
    manifest_paths(folder).into_iter().filter_map(read_or_skip).collect()
}

/// What a plugin, an extension or a package says of itself.
pub fn plugin_description(folder: &Path) -> Option<String> {
    let others = ["gemini-extension.json", "qwen-extension.json", "package.json"];
    let others = others.into_iter().filter_map(|file| read_or_skip(folder.join(file)));
    let mut manifests = manifests(folder).into_iter().chain(others);
    manifests.find_map(|manifest| Some(manifest.get("description")?.as_str()?.to_owned()))
}

/// Fails if the plugin's folder is gone, or has a manifest that cannot be read.
pub fn check_manifests(folder: &Path) -> Result<()> {
    folder.metadata().map_err(|error| Problem::io("read", folder, error).help("install the plugin again"))?;
    manifest_paths(folder).iter().try_for_each(|path| read_found(path, Format::Jsonc).map(drop))
}

/// The names of a plugin's servers, wherever a plugin may declare them.
pub fn plugin_servers(folder: &Path) -> Vec<String> {
    let manifests = manifests(folder);
    let declared = manifests.iter().filter_map(|manifest| manifest.get("mcpServers"));
    let declared: Vec<_> = declared.flat_map(|node| node.items().chain([node])).collect();
    let paths =
        declared.iter().filter_map(|node| node.as_str()).chain([".mcp.json", "mcp.json", ".github/mcp.json"]);
    let files: Vec<_> = paths.filter_map(|path| read_or_skip(folder.join(path))).collect();
    let members =
        files.iter().chain(declared).flat_map(|root| root.get("mcpServers").unwrap_or(root).members());
    members.filter(|member| !is_comment(member)).map(|member| member.name().to_owned()).collect()
}

/// Each Markdown file in the folder or below it, with its front matter.
pub fn front_matters(folder: &Path) -> Vec<(PathBuf, String)> {
    // Links may lead to one folder in countless ways.
    let mut seen = HashSet::new();
    let is_new = |file: &walkdir::DirEntry| {
        file.metadata().is_ok_and(|metadata| seen.insert((metadata.dev(), metadata.ino())))
    };
    let files = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_new)
        .flatten();
    let markdown = files.filter(|file| {
        file.file_type().is_file() && file.path().extension().is_some_and(|kind| kind == "md")
    });
    let front_matter = |file: walkdir::DirEntry| {
        let text = read_text(file.path(), SIZE_LIMIT).ok()??;
        let head = text.trim_start_matches('\u{feff}').strip_prefix("---")?.split("\n---").next()?;
        Some((file.into_path(), head.to_owned()))
    };
    markdown.filter_map(front_matter).collect()
}
