//! The hidden verb `start-pinned`, which becomes the pinned program, or else the command as it is written.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::install::like_npx::{self, Npx};
use super::install::npm;
use super::install::variables::Variables;
use super::npx::project_has;
use super::record::{Needs, Pin};
use super::runner::Runner;
use crate::base::note::note;
use crate::base::problem::{Problem, Result};

const COMPILE_CACHE: &str = "NODE_COMPILE_CACHE";

/// `copy` is the copy that was current at launch. The pin may have been updated or undone since, and what it
/// says now counts. This returns only if nothing could be started.
pub fn exec(copy: &Path, runner: &OsStr, args: &[OsString]) -> Result<()> {
    if let Some((pin, lock)) = Pin::hold(copy.parent().unwrap_or(copy)) {
        let problem = match pinned_command(&pin, runner, args) {
            Ok(Some(mut command)) => {
                // The server inherits the lock, so it lasts exactly as long as the copy is in use.
                let _ = lock.as_ref().map(|lock| rustix::io::fcntl_setfd(lock, rustix::io::FdFlags::empty()));
                Some(pin.unusable(&format!("its program cannot be run: {}", command.exec())))
            }
            Ok(None) => None,
            Err(problem) => Some(problem),
        };
        if let Some(problem) = problem {
            note(format_args!("the pin is not used, because {}", problem.message()));
        }
    }
    let error = Command::new(runner).args(args).exec();
    Err(Problem::new(format!("the server's command cannot be run: {error}"))
        .help("`mcpsel doctor` checks each command"))
}

/// The pinned program with the environment that its runner would give it. It is `None` where npx would run
/// the project's own copy.
fn pinned_command(pin: &Pin, runner: &OsStr, args: &[OsString]) -> Result<Option<Command>> {
    let record = &pin.record;
    let program = pin.program();
    let folder = std::env::current_dir().map_err(Problem::new)?;
    if record.runner == Runner::Npx && project_has(&folder, &record.takes_installed) {
        return Ok(None);
    }
    pin.check()?;
    let mut command = Command::new(&program);
    command.args(pin.servers_own(args));
    let variables = Variables::inherited();
    record.runner.check_variables(variables.names()).map_err(Problem::new)?;
    let mut path = variables.path();
    if let Needs::Python { uv, .. } = &record.installed.needs {
        let folders = program.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
        command.env("PATH", std::env::join_paths(folders).map_err(Problem::new)?);
        command.envs(uv.exists().then_some(("UV", uv)));
        return Ok(Some(command));
    }
    command.envs(like_npx::exported_settings(&record.npx, &folder, &variables).map_err(Problem::new)?);
    if let Ok(npx) = which::which_in(runner, Some(&path), &folder).as_deref().map(Npx::at) {
        path = npx.search_path(&path);
        npx.check_node(&record.npx, &path).map_err(|reason| pin.unusable(&reason))?;
    }
    let path = npm::search_path(&pin.copy(), &folder, &path)?;
    if let Needs::NodeAbi(abi) = &record.installed.needs {
        let mut node = Command::new("node");
        node.env("PATH", &path);
        if npm::node_abi(node).as_ref() != Some(abi) {
            return Err(pin.unusable("it was compiled for another version of Node"));
        }
    }
    // Node 22 and later keep the compiled code there, and it goes when the copy does.
    if std::env::var_os(COMPILE_CACHE).is_none() {
        command.env(COMPILE_CACHE, pin.copy().join(".compile-cache"));
    }
    command.env("PATH", path).env("INIT_CWD", folder);
    Ok(Some(command))
}
