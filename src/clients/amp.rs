//! Amp.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, USUAL};
use crate::config::references::syntax::Syntax;

pub static DIALECT: Dialect = Dialect {
    name: "amp",
    servers_at: &[&["amp.mcpServers"]],
    keys: &[USUAL, &[("includeTools", Key::Include)]],
    syntax: Syntax::PLAIN,
    tool_globs: true,
    user_files,
    project_files: &[".amp/settings.json", ".amp/settings.jsonc"],
    recognises: |root| root.get("amp.mcpServers").is_some(),
    adjust: |root, entry, server| {
        let prefix = format!("mcp__{}__", entry.name());
        let hidden = root.strings_at(&["amp.tools.disable"]).filter_map(|tool| tool.strip_prefix(&prefix));
        server.options.filter.exclude.extend(hidden.map(str::to_owned));
    },
    ..Dialect::BASE
};

fn user_files(context: &Context) -> Vec<PathBuf> {
    let usual =
        || ["amp/settings.json", "amp/settings.jsonc"].map(|file| context.config_home().join(file)).into();
    context.var_path("AMP_SETTINGS_FILE").map_or_else(usual, |file| vec![file])
}
