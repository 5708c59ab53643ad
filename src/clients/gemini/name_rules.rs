//! Gemini's rules and hooks go by a server's name, and cannot be carried over to another name for one run.
//! They are not interpreted: whatever may be about a server keeps it from being renamed.

use std::path::PathBuf;

use super::settings::Settings;
use crate::config::document::{Node, SIZE_LIMIT, read_or_skip, read_text};

/// Whether the name stands in the text as a whole word, as in `mcp_jira_delete` or `mcpName = "jira"`.
fn mentions(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + name.len()..].starts_with(char::is_alphanumeric)
    })
}

/// A file with a policy, a setting on tools or a hook that may be about the server of this name.
pub fn file_with_rule(settings: &Settings, name: &str) -> Option<PathBuf> {
    let in_tools = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-.:".contains(c), "_");
    let names_it = |text: &str| mentions(text, name) || mentions(text, &in_tools);
    // A pattern such as `mcp_\w+_delete` or `mcp_ji.._delete` matches a name without spelling it.
    let may_match = |matcher: &str| {
        let after_prefix = matcher.split("mcp_").skip(1);
        names_it(matcher)
            || after_prefix.into_iter().any(|rest| !rest.starts_with(".*") && !spells_a_name(rest))
    };
    let has_rule = |root: &Node| {
        let hooks = root.members_at(&["hooks"]).flat_map(|event| event.value.items());
        let mut tools = root
            .members_at(&["tools"])
            .filter(|list| list.name() != "allowed")
            .flat_map(|list| list.value.items());
        hooks.filter_map(|hook| hook.get("matcher")?.as_str()).any(may_match)
            // A hook that sees every tool may pick some out by name in its command.
            || root.get("hooks").is_some_and(|hooks| names_it(&hooks.to_json().to_string()))
            || tools.any(|tool| tool.as_str().is_some_and(names_it))
            || root.strings_at(&["excludeTools"]).any(names_it)
    };
    let of_extensions = settings.extensions.iter().flat_map(|manifest| {
        read_or_skip(manifest.folder().join("hooks/hooks.json")).into_iter().chain([manifest.clone()])
    });
    let in_settings = settings.own.layers.roots().cloned().chain(of_extensions).find(has_rule);
    in_settings.map(|root| root.source.path.clone()).or_else(|| {
        let files = settings
            .rule_paths
            .iter()
            .flat_map(|path| walkdir::WalkDir::new(path).follow_links(true).max_depth(1));
        let files =
            files.flatten().filter(|file| file.file_type().is_file()).map(walkdir::DirEntry::into_path);
        files.into_iter().find(|file| match read_text(file, SIZE_LIMIT) {
            Ok(text) => text.is_some_and(|text| names_it(&text)),
            Err(_) => true,
        })
    })
}

/// Whether a pattern starts with plain text up to the `_` that ends a server's name.
fn spells_a_name(pattern: &str) -> bool {
    pattern.split_once('_').is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '-'))
}
