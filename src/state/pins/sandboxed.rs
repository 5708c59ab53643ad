//! A sandboxed `npx` or `uvx` server. Its first start pins it, so that the running server needs neither the
//! registry's tokens nor a cache that it can write.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::form::Form;
use super::install::variables::Variables;
use super::install::{Candidate, Outcome, like_npx, npm};
use super::npx::project_has;
use super::record::{Needs, Pin};
use super::runner::Runner;
use crate::base::paths::real_path;
use crate::base::problem::{Problem, Result};
use crate::config::prepared::PreparedServer;
use crate::config::sandbox::PinSlot;
use crate::state::sandbox::package_settings::{npm_prefix, npm_variable};
use crate::state::sandbox::plan::Plan;
use crate::state::sandbox::programs::allow_program;

/// A program that is installed, and can start in its runner's place.
pub struct InstalledProgram {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Keeps a pin's copy from being deleted.
    pub lock: Option<File>,
}

/// The installed program, which the plan then allows. With `None`, the runner itself has to start, and keeps its cache
/// in the server's home. `filled` is the server with its references filled in, and `args` are its arguments.
pub fn installed_program(
    plan: &mut Plan,
    slot: &PinSlot,
    written: &PreparedServer,
    filled: impl FnOnce() -> PreparedServer,
    args: &[OsString],
) -> Result<Option<InstalledProgram>> {
    let Ok((runner, form)) = Runner::read(written) else { return Ok(None) };
    let own_args = args.get(form.runner_args..).unwrap_or_default().to_vec();
    if runner == Runner::Npx && project_has(&plan.folder, &form.takes_installed) {
        for folder in plan.folder.clone().ancestors() {
            ["node_modules", "package.json"].iter().for_each(|name| plan.allow(&folder.join(name)));
        }
        return Ok(None);
    }
    if !Pin::read(&slot.folder).is_some_and(|pin| can_run(&pin, plan)) {
        if let Some(program) = installed_globally(plan, runner, &form) {
            let program = allow_program(plan, program.as_ref());
            return Ok(program.map(|program| InstalledProgram { program, args: own_args, lock: None }));
        }
        let Ok(candidate) = Candidate::in_slot(slot.clone(), written, &plan.folder) else { return Ok(None) };
        let outcome = candidate.install(plan.context, None, &filled(), plan.outside, false)?;
        if matches!(outcome, Outcome::LeftAlone(_)) {
            return Ok(None);
        }
    }
    let Some((pin, lock)) = Pin::hold(&slot.folder) else { return Ok(None) };
    allow_pin(plan, &pin)?;
    Ok(Some(InstalledProgram { program: pin.program(), args: own_args, lock }))
}

fn can_run(pin: &Pin, plan: &Plan) -> bool {
    let node_abi = || {
        let mut plan = plan.clone();
        let node = allow_program(&mut plan, "node".as_ref())?;
        npm::node_abi(plan.finish().command(&node, "/".as_ref(), None).ok()?)
    };
    pin.runs_with(node_abi)
}

/// The program from `npm install -g` or `uv tool install` that the runner would prefer.
fn installed_globally(plan: &mut Plan, runner: Runner, form: &Form) -> Option<PathBuf> {
    let name = form.takes_installed.first()?;
    let program = match runner {
        Runner::Uvx => {
            let usual = || plan.context.data_dir().with_file_name("uv/tools");
            let tools = plan.outside.get("UV_TOOL_DIR").map_or_else(usual, PathBuf::from);
            tools.join(name).join("bin").join(form.program.as_ref()?)
        }
        Runner::Npx if form.program.is_some() => return None,
        Runner::Npx => {
            let named = npm_variable(plan.outside, "userconfig").map(PathBuf::from);
            let settings = named.unwrap_or_else(|| plan.context.home.join(".npmrc"));
            let prefix = npm_prefix(plan, plan.outside, &settings)?;
            let package = real_path(&prefix.join("lib/node_modules").join(name));
            let by_name = prefix.join("bin").join(name.rsplit('/').next()?);
            let mut programs = [by_name].into_iter().chain(crate::base::files::paths_in(&prefix.join("bin")));
            programs.find(|program| real_path(program).starts_with(&package))?
        }
    };
    program.exists().then_some(program)
}

/// Allows the copy, and sets the variables that its runner would.
fn allow_pin(plan: &mut Plan, pin: &Pin) -> Result<()> {
    let (copy, program) = (real_path(&pin.copy()), pin.program());
    // The package's scripts could write the copy, and what a link leads to would be allowed too.
    if !real_path(&program).starts_with(&copy) {
        return Err(Problem::new("its package's program is a link out of the package"));
    }
    plan.policy.read.push(copy.clone());
    allow_program(plan, program.as_ref());
    plan.put_first_on_path(program.parent().unwrap_or(Path::new(&copy)));
    if !matches!(pin.record.installed.needs, Needs::Python { .. }) {
        let proxies = like_npx::exported_settings(&pin.record.npx, &copy, &Variables(plan.outside.clone()));
        let cache = ("NODE_COMPILE_CACHE".to_owned(), plan.own_folder.join("home/.compile-cache").into());
        let variables = proxies.unwrap_or_default().into_iter().map(|(name, value)| (name, value.into()));
        for (name, value) in variables.chain([cache]) {
            plan.variables.entry(name).or_insert(value);
        }
    }
    Ok(())
}
