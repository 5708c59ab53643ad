//! Which of a server's tools are offered.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// Patterns may hold `*` and `?`. A tool must match `include`, if there is one, and none of `exclude`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolFilter {
    pub include: Option<BTreeSet<String>>,
    pub exclude: BTreeSet<String>,
}

pub fn matches(pattern: &str, name: &str) -> bool {
    if is_glob(pattern) { WildMatch::new(pattern).matches(name) } else { pattern == name }
}

/// The same for several patterns, with spaces between them.
pub fn matches_any(patterns: &str, name: &str) -> bool {
    patterns.split_whitespace().any(|pattern| matches(pattern, name))
}

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

impl ToolFilter {
    pub fn allows(&self, tool: &str) -> bool {
        let any = |patterns: &BTreeSet<String>| patterns.iter().any(|pattern| matches(pattern, tool));
        self.include.as_ref().is_none_or(any) && !any(&self.exclude)
    }

    /// Keeps only what both filters allow.
    pub fn narrow(&mut self, other: &Self) {
        self.exclude.extend(other.exclude.iter().cloned());
        let Some(theirs) = &other.include else { return };
        let Some(ours) = &self.include else { return self.include = Some(theirs.clone()) };
        let is_within = |tool: &String, patterns: &BTreeSet<String>| {
            patterns.contains(tool)
                || (!is_glob(tool) && patterns.iter().any(|pattern| matches(pattern, tool)))
        };
        let shared = ours.union(theirs).filter(|tool| is_within(tool, ours) && is_within(tool, theirs));
        self.include = Some(shared.cloned().collect());
    }

    pub fn is_open(&self) -> bool {
        self.include.is_none() && self.exclude.is_empty()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.include.iter().flatten().chain(&self.exclude).map(String::as_str)
    }
}
