//! Writing and reading `~` for the home directory.

use std::path::{Path, PathBuf};

use crate::base::text::printable;

pub fn expand_tilde(path: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) if rest.as_os_str().is_empty() => home.to_owned(),
        Ok(rest) => home.join(rest),
        Err(_) => path.to_owned(),
    }
}

/// The path for a message, with `~` for the home directory.
pub fn abbreviated(path: &Path) -> String {
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    let shown = match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    };
    printable(&shown).into_owned()
}
