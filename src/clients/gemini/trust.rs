//! `trustedFolders.json`, which Qwen Code has too.

use std::path::{Path, PathBuf};

use crate::base::problem::Place;
use crate::config::document::{Node, read_or_skip};

/// The setting that makes the agent ask whether a folder is trusted.
pub const CHECKS_TRUST: &[&str] = &["security", "folderTrust", "enabled"];

pub enum Trust {
    Trusted,
    /// With the rule that says so.
    Distrusted(Place),
    Unlisted,
}

impl Trust {
    /// What the file's most specific rule says about the folder.
    pub fn listed_in(file: &Path, folder: &Path, ignores_case: bool) -> Self {
        let compared = |path: &Path| -> PathBuf {
            if ignores_case { path.to_string_lossy().to_lowercase().into() } else { path.into() }
        };
        let rules = read_or_skip(file);
        let applying = rules.iter().flat_map(Node::members).filter_map(|rule| {
            let path = Path::new(rule.name());
            let level = rule.value.as_str()?;
            let reach = if level == "TRUST_PARENT" { path.parent()? } else { path };
            compared(folder).starts_with(compared(reach)).then_some((rule, level))
        });
        match applying.max_by_key(|(rule, level)| (rule.name().len(), *level)) {
            Some((rule, "DO_NOT_TRUST")) => Self::Distrusted(rule.place()),
            Some((_, level)) if level.starts_with("TRUST_") => Self::Trusted,
            _ => Self::Unlisted,
        }
    }
}
