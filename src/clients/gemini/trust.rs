//! `trustedFolders.json`, which Qwen Code has too.

use std::path::{Path, PathBuf};

use crate::base::paths::real_path;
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
    /// What the file's most specific rule says about the folder. A rule may name it through a link, as `/tmp` is
    /// on macOS. Following each one takes time, so ask only when the answer matters.
    pub fn listed_in(file: &Path, folder: &Path, ignores_case: bool) -> Self {
        let compared = |path: &Path| -> PathBuf {
            if ignores_case { path.to_string_lossy().to_lowercase().into() } else { path.into() }
        };
        let rules = read_or_skip(file);
        let applying = rules.iter().flat_map(Node::members).filter_map(|rule| {
            let path = Path::new(rule.name());
            let level = rule.value.as_str()?;
            let reach = if level == "TRUST_PARENT" { path.parent()? } else { path };
            compared(folder).starts_with(compared(&real_path(reach))).then_some((rule, level))
        });
        match applying.max_by_key(|(rule, level)| (rule.name().len(), *level)) {
            Some((rule, "DO_NOT_TRUST")) => Self::Distrusted(rule.place()),
            Some((_, level)) if level.starts_with("TRUST_") => Self::Trusted,
            _ => Self::Unlisted,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{private_folder, write_record};
    use crate::base::os::Os;
    use crate::base::paths::{Context, utf8};

    #[test]
    fn a_rule_reaches_its_folder_through_a_link() {
        let (_folder, Context { home, .. }) = Context::scratch(Os::MACOS);
        private_folder(&home.join("private/tmp/bad")).unwrap();
        std::os::unix::fs::symlink("private/tmp", home.join("tmp")).unwrap();
        let (file, link) = (home.join("rules.json"), format!("{}/tmp", utf8(&home).unwrap()));
        let rules = serde_json::json!({ &link: "TRUST_FOLDER", format!("{link}/bad"): "DO_NOT_TRUST" });
        write_record(&file, &rules).unwrap();
        let trust = |folder| Trust::listed_in(&file, &home.join(folder), false);
        assert!(matches!(trust("private/tmp/app"), Trust::Trusted));
        assert!(matches!(trust("private/tmp/bad"), Trust::Distrusted(_)));
        assert!(matches!(trust("private"), Trust::Unlisted));
    }
}
