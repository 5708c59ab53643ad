//! The private files that hold credentials for `${file:}`. They are not beside the master file, which people
//! commit with their dotfiles.

use std::path::Path;

use super::{private_folder, replace};
use crate::base::paths::{Context, utf8};
use crate::base::problem::Result;

/// Writes the secret to a file named after `label`, and never over another secret. Returns the file's path
/// as a reference spells it, with `~` for the home directory.
pub fn save(context: &Context, label: &str, secret: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let label: String = label.chars().map(|c| if is_plain(c) { c } else { '-' }).take(200).collect();
    // Reading takes off one line ending, and would take a final CR for a part of it.
    let ending = if secret.ends_with('\r') { "\r\n" } else { "\n" };
    let (folder, contents) = (context.state_dir().join("secrets"), format!("{secret}{ending}"));
    let mut path = folder.join(&label);
    for number in 2.. {
        if !path.exists() || std::fs::read(&path).is_ok_and(|bytes| bytes == contents.as_bytes()) {
            break;
        }
        path = folder.join(format!("{label}.{number}"));
    }
    private_folder(&folder)?;
    // It has to be on the disk before the master file lets go of it.
    replace(&path, contents.as_bytes(), std::fs::File::sync_all)?;
    let in_home = path.strip_prefix(&context.home).map(|rest| Path::new("~").join(rest));
    Ok(utf8(in_home.as_ref().unwrap_or(&path))?.to_owned())
}
