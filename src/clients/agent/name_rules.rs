//! Telling whether an agent's rule or hook would miss a server under a new name.

use std::path::PathBuf;

use super::names::{normalised, rest_of_rule};
use super::own::plugins::front_matters;
use crate::config::document::Node;

/// Where settings keep the rules that deny a tool, ask before it, or run a hook for it.
const RULE_KEYS: [&[&str]; 5] =
    [&["permissions", "deny"], &["permissions", "ask"], &["tools", "exclude"], &["excludeTools"], &["hooks"]];

#[derive(Clone, Copy)]
pub struct Renaming<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl Renaming<'_> {
    /// `prefix` gives what the names of a server's tools start with, from the server's name.
    pub fn in_tools(self, prefix: impl Fn(&str) -> String) -> ToolPrefixes {
        ToolPrefixes { name: normalised(self.old), old: prefix(self.old), new: prefix(self.new) }
    }

    /// For an agent whose tools are called `mcp__SERVER__TOOL`.
    pub fn in_usual_tools(self) -> ToolPrefixes {
        self.in_tools(|name| format!("mcp__{}__", normalised(name)))
    }
}

/// How the names of a server's tools start, before and after it is renamed.
pub struct ToolPrefixes {
    name: String,
    old: String,
    new: String,
}

impl ToolPrefixes {
    /// Whether a pattern with `*` covers some tool under the old name alone.
    pub fn escapes_pattern(&self, pattern: &str) -> bool {
        let still_covered = rest_of_rule(pattern, &self.new);
        rest_of_rule(pattern, &self.old).iter().any(|tool| !still_covered.contains(tool))
    }

    /// The same for any text, such as a hook's regular expression or its command.
    fn escapes_text(&self, text: &str) -> bool {
        let text = text.replace(".*", "*").replace(".+", "*");
        let has_choice = text.contains("__(");
        text.split(|c: char| !c.is_alphanumeric() && !"_-*?.".contains(c)).any(|word| {
            self.escapes_pattern(word)
                || word.trim_end_matches(['_', '-']) == self.old.trim_end_matches(['_', '-'])
                // As in `mcp__(db|files)__.*`.
                || (has_choice && word == self.name)
        })
    }

    fn escapes_node(&self, node: &Node) -> bool {
        let mut inner = node.items().chain(node.members().map(|member| &member.value));
        node.as_str().is_some_and(|text| self.escapes_text(text)) || inner.any(|node| self.escapes_node(node))
    }

    /// The first of these settings files with a rule or a hook that the new name escapes.
    pub fn in_settings(&self, files: impl IntoIterator<Item = Node>) -> Option<PathBuf> {
        let has_rule = |root: &Node| {
            RULE_KEYS.iter().filter_map(|key| root.at(key)).any(|rules| self.escapes_node(rules))
        };
        files.into_iter().find(has_rule).map(|root| root.source.path.clone())
    }

    /// The same among the Markdown subagents in these folders.
    pub fn in_subagents(&self, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
        let mut heads = folders.into_iter().flat_map(|folder| front_matters(&folder));
        heads.find(|(_, head)| self.escapes_text(head)).map(|(path, _)| path)
    }
}
