//! The private files that hold credentials for `${file:}`. They are not beside the master file, which people
//! commit with their dotfiles.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::files::private_folder;
use crate::base::os::system;
use crate::base::paths::{Context, utf8};
use crate::base::problem::{Problem, Result};

pub fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("secrets")
}

/// The files that one edit has made. Dropping this deletes them, so that an edit which fails leaves none.
#[derive(Default)]
pub struct NewSecretFiles(Vec<TempPath>);

impl NewSecretFiles {
    /// Writes the secret to a new file named after `label`. Returns the file's path as a reference spells it,
    /// with `~` for the home directory.
    pub fn save(&mut self, context: &Context, label: &str, secret: &str) -> Result<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let label: String = label.chars().map(|c| if is_plain(c) { c } else { '-' }).take(200).collect();
        let folder = folder(context);
        private_folder(&folder)?;
        let mut path = folder.join(&label);
        let mut number = 1;
        // Choosing the name and taking it are one step, since another process may want the same name.
        let mut file = loop {
            match File::options().write(true).create_new(true).mode(0o600).open(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                opened => break opened.map_err(|error| Problem::io("write", &path, error))?,
            }
            path = folder.join(format!("{label}.{number}"));
        };
        self.0.push(TempPath::try_from_path(&path).map_err(|error| Problem::io("write", &path, error))?);
        // Reading takes off one line ending, and would take a final CR for a part of it.
        let ending = if secret.ends_with('\r') { "\r\n" } else { "\n" };
        // It has to be on the disk before the master file lets go of it.
        let written = write!(file, "{secret}{ending}").and_then(|()| system::flush(&file));
        written.map_err(|error| Problem::io("write", &path, error))?;
        let in_home = path.strip_prefix(&context.home).map(|rest| Path::new("~").join(rest));
        Ok(utf8(in_home.as_ref().unwrap_or(&path))?.to_owned())
    }

    /// For when the master file that refers to them has been saved.
    pub fn keep(mut self) {
        self.0.iter_mut().for_each(|path| path.disable_cleanup(true));
    }
}
