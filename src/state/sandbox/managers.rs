//! Finding the program behind a version manager's stand-in. The stand-in itself cannot run in a sandbox, since it
//! reads the user's and the project's settings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::plan::Plan;
use crate::base::patience;

/// Each keeps its stand-ins in `shims`, and prints the real program for `which NAME`.
const WITH_SHIMS: [&str; 6] = ["pyenv", "nodenv", "rbenv", "goenv", "asdf", "mise"];

/// `None` if the program is no stand-in. The manager runs unconfined, so it gets none of the entry's variables, and
/// must be the user's own.
pub fn real_program(plan: &Plan, program: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let root = folder.parent()?;
    let name = root.file_name()?.to_str()?.trim_start_matches('.');
    let is_manager = if name == "volta" {
        folder.ends_with("bin")
    } else {
        WITH_SHIMS.contains(&name) && folder.ends_with("shims")
    };
    let (home, path) = (&plan.context.home, plan.outside.get("PATH"));
    let is_users = || {
        [home.clone(), home.join(".local/share")].iter().any(|usual| root.parent() == Some(usual))
            || path.into_iter().flat_map(std::env::split_paths).any(|it| it == folder)
    };
    if !is_manager || !is_users() {
        return None;
    }
    let linked = program.canonicalize().ok().filter(|target| target.ends_with(name));
    let own =
        ["bin", "libexec"].map(|inside| root.join(inside).join(name)).into_iter().find(|it| it.is_file());
    let manager = linked.or(own).or_else(|| which::which_in(name, path, "/").ok())?;
    let mut ask = Command::new(manager);
    ask.arg("which").arg(program.file_name()?).env_clear().envs(plan.outside).current_dir(&plan.folder);
    ask.env("PWD", &plan.folder)
        .envs(name.ends_with("env").then(|| (format!("{}_ROOT", name.to_uppercase()), root)));
    let answer = patience::output(&mut ask).ok().filter(|answer| answer.status.success())?;
    Some(PathBuf::from(OsStr::from_bytes(answer.stdout.trim_ascii_end()))).filter(|real| real.is_absolute())
}
