//! The files that an agent is given. Agents read them again long after launch, and `exec` leaves nobody
//! to clean up, so they are named by their content and swept by later launches.

use std::collections::HashSet;
use std::fs::{File, Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::sessions;
use crate::base::files::{DAY, age, digest, paths_in, private_folder, remove, write_private};
use crate::base::paths::{Context, utf8};
use crate::base::problem::{Problem, Result};

const KEPT_UNUSED: Duration = DAY.saturating_mul(14);

pub struct RunFile {
    pub path: String,
    contents: Contents,
}

enum Contents {
    Bytes(Vec<u8>),
    /// A folder of symbolic links, each with its path in the folder and its target.
    Links(Vec<(PathBuf, PathBuf)>),
}

impl RunFile {
    pub fn new(context: &Context, value: &impl Serialize) -> Result<Self> {
        Self::of_text(context, serde_json::to_string_pretty(value).map_err(Problem::new)? + "\n", "json")
    }

    pub fn of_text(context: &Context, text: String, extension: &str) -> Result<Self> {
        let path = format!("{}/{}.{extension}", utf8(&folder(context))?, digest(&text));
        Ok(Self { path, contents: Contents::Bytes(text.into_bytes()) })
    }

    pub fn of_links(context: &Context, links: Vec<(PathBuf, PathBuf)>) -> Result<Self> {
        let path = format!("{}/{}", utf8(&folder(context))?, digest(format!("{links:?}")));
        Ok(Self { path, contents: Contents::Links(links) })
    }

    /// A folder of links has none.
    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Bytes(bytes) => bytes,
            Contents::Links(_) => &[],
        }
    }

    /// Whether the file is whole, private and marked as used today, so that a repeat launch writes nothing.
    fn is_fresh(&self) -> bool {
        let path = Path::new(&self.path);
        let is_new_with = |mode| {
            path.metadata().is_ok_and(|file| file.permissions().mode() & 0o777 == mode && age(&file) < DAY)
        };
        match &self.contents {
            Contents::Bytes(bytes) => is_new_with(0o600) && std::fs::read(path).is_ok_and(|it| it == *bytes),
            Contents::Links(links) => {
                is_new_with(0o700) && links.iter().all(|(link, target)| leads_to(&path.join(link), target))
            }
        }
    }

    fn write(&self) -> Result<()> {
        let path = Path::new(&self.path);
        let links = match &self.contents {
            Contents::Bytes(bytes) => return write_private(path, bytes),
            Contents::Links(links) => links,
        };
        for (link, target) in links {
            let link = path.join(link);
            private_folder(link.parent().unwrap_or(path))?;
            if link.read_link().is_ok_and(|stale| stale != *target) {
                remove(&link)?;
            }
            // Another launch may be making the same link.
            std::os::unix::fs::symlink(target, &link)
                .or_else(|error| if leads_to(&link, target) { Ok(()) } else { Err(error) })
                .map_err(|error| Problem::io("create", &link, error))?;
        }
        mark_as_used(path);
        Ok(())
    }
}

fn leads_to(link: &Path, target: &Path) -> bool {
    link.read_link().is_ok_and(|found| found == target)
}

fn mark_as_used(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

fn folder(context: &Context) -> PathBuf {
    context.cache_dir().join("run")
}

/// Returns whether any file was new. Only such a launch sweeps, so that a repeated one stays quick.
pub fn write_all(context: &Context, files: &[RunFile]) -> Result<bool> {
    let mut wrote = false;
    for file in files.iter().filter(|file| !file.is_fresh()) {
        file.write()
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
        for file in due.iter().filter(|file| !in_use.contains(*file)) {
            let _ = std::fs::remove_file(file).or_else(|_| std::fs::remove_dir_all(file));
        }
    }
}

/// Reads a run file, and marks it as still in use.
pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    mark_as_used(path);
    crate::base::files::read_record(path)?.ok_or_else(|| {
        Problem::io("read", path, "the file that the launch wrote for this server is gone")
            .help("start the agent again")
    })
}
