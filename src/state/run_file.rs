//! The files that an agent is given. Agents read them again long after launch, and `exec` leaves nobody
//! to clean up, so they are named by their content and swept by later launches.

use std::collections::HashSet;
use std::fs::{File, Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::sessions;
use crate::base::files::{DAY, age, digest, paths_in, write_private};
use crate::base::paths::{Context, utf8};
use crate::base::problem::{Problem, Result};

const KEPT_UNUSED: Duration = DAY.saturating_mul(14);

pub struct RunFile {
    pub path: String,
    contents: Vec<u8>,
}

impl RunFile {
    pub fn new(context: &Context, value: &impl Serialize) -> Result<Self> {
        Self::of_text(context, serde_json::to_string_pretty(value).map_err(Problem::new)? + "\n", "json")
    }

    pub fn of_text(context: &Context, text: String, extension: &str) -> Result<Self> {
        let path = format!("{}/{}.{extension}", utf8(&folder(context))?, digest(&text));
        Ok(Self { path, contents: text.into_bytes() })
    }

    /// Whether the file is whole, private and marked as used today, so that a repeat launch writes nothing.
    fn is_fresh(&self) -> bool {
        let is_private_and_new =
            |file: Metadata| file.permissions().mode() & 0o777 == 0o600 && age(&file) < DAY;
        std::fs::metadata(&self.path).is_ok_and(is_private_and_new)
            && std::fs::read(&self.path).is_ok_and(|stored| stored == self.contents)
    }
}

fn folder(context: &Context) -> PathBuf {
    context.cache_dir().join("run")
}

/// Returns whether any file was new. Only such a launch sweeps, so that a repeated one stays quick.
pub fn write_all(context: &Context, files: &[RunFile]) -> Result<bool> {
    let mut wrote = false;
    for file in files.iter().filter(|file| !file.is_fresh()) {
        write_private(Path::new(&file.path), &file.contents)
            .map_err(|problem| problem.help("set XDG_CACHE_HOME to a folder that you can write to"))?;
        wrote = true;
    }
    if wrote {
        remove_unused(context, |_, metadata| age(metadata) > KEPT_UNUSED);
    }
    Ok(wrote)
}

/// Marks the files with such contents as due once no session uses them. The mark is that they are read-only, so a
/// launch that needs one again writes it anew.
pub fn retire(context: &Context, is_outdated: impl Fn(&str) -> bool) {
    for path in paths_in(&folder(context)) {
        if std::fs::read_to_string(&path).is_ok_and(|contents| is_outdated(&contents)) {
            let _ = std::fs::set_permissions(path, Permissions::from_mode(0o400));
        }
    }
}

pub fn is_retired(file: &Metadata) -> bool {
    file.permissions().readonly()
}

/// Removes the files that are due and that no session uses. Whatever fails waits for the next time.
pub fn remove_unused(context: &Context, is_due: impl Fn(&Path, &Metadata) -> bool) {
    let is_due = |path: &PathBuf| path.symlink_metadata().is_ok_and(|metadata| is_due(path, &metadata));
    let due: Vec<_> = paths_in(&folder(context)).filter(is_due).collect();
    if !due.is_empty() {
        let in_use: HashSet<_> = sessions::run_files_in_use(context).collect();
        due.iter().filter(|file| !in_use.contains(*file)).for_each(|file| _ = std::fs::remove_file(file));
    }
}

/// Reads a run file, and marks it as still in use.
pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    crate::base::files::read_record(path)?.ok_or_else(|| {
        Problem::io("read", path, "the file that the launch wrote for this server is gone")
            .help("start the agent again")
    })
}
