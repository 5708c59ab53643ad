//! Pinning one entry.

mod confined;
pub mod installer;
pub mod like_npx;
pub mod npm;
pub mod uv;
pub mod variables;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::form::{Form, Reason};
use super::npx::{is_repository, project_has};
use super::record::{self, NpxFacts, Pin, Record};
use super::runner::Runner;
use super::store::Pins;
use super::uvx::is_interpreter;
use crate::base::files::private_folder;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::{patience, spinner};
use crate::config::entry::Entry;
use crate::config::prepared::PreparedServer;
use crate::config::references::server_variables::ServerVariables;
use crate::config::references::variables::VariablesRequest;
use crate::config::sandbox::PinSlot;
use crate::config::server::Server;
use crate::state::sandbox::plan::Environment;
use installer::Installer;
use variables::Variables;

const HAS_OWN_COPY: &str = "npx runs this project's own copy of the package";
const RUNS_PYTHON: &str = "it runs Python itself, and not one of the package's programs";
const BUILDS_WHILE_FETCHING: &str =
    "a package from git runs its own code while it is fetched, so it is installed inside its sandbox";
const LONGEST_INSTALL: Duration = Duration::from_mins(10);

/// An entry whose command is understood.
pub struct Candidate {
    pub slot: PinSlot,
    runner: Runner,
    form: Form,
}

pub enum Outcome {
    /// `before` is the version that it replaces.
    Installed {
        pin: Pin,
        before: Option<String>,
    },
    AlreadyPinned(Pin),
    LeftAlone(Reason),
}

impl Candidate {
    /// This runs nothing.
    pub fn of(context: &Context, entry: &Entry) -> Result<Self, Reason> {
        let mut server = entry.server().map_err(|problem| problem.message().to_owned())?.clone();
        server.options = entry.options().clone();
        Runner::read(&server)?;
        let slot = Pins::of(context)
            .slot(entry)
            .ok_or("its `cwd` comes from a `${…}`, so it may change from one launch to the next")?;
        Self::in_slot(slot, &server, &context.cwd)
    }

    /// `folder` is where the server would start, unless the slot is tied to another.
    pub fn in_slot(slot: PinSlot, server: &Server, folder: &Path) -> Result<Self, Reason> {
        let (runner, form) = Runner::read(server)?;
        let folder = slot.tied_to.as_deref().unwrap_or(folder);
        let obstacle = match runner {
            Runner::Npx
                if server.options.sandbox.is_some() && form.packages.iter().any(|it| is_repository(it)) =>
            {
                Some(BUILDS_WHILE_FETCHING)
            }
            Runner::Npx => project_has(folder, &form.takes_installed).then_some(HAS_OWN_COPY),
            // `uv tool install` refuses a package that has no program of its own.
            Runner::Uvx => form.program.as_deref().is_some_and(is_interpreter).then_some(RUNS_PYTHON),
        };
        if let Some(reason) = obstacle.filter(|_| Pin::read(&slot.folder).is_none()) {
            return Err(reason.to_owned());
        }
        Ok(Self { slot, runner, form })
    }

    /// The caller holds the lock on all pins. `server` is approved, and has its inputs filled in.
    pub fn pin(
        &self,
        context: &Context,
        entry: &Entry,
        mut server: PreparedServer,
        update: bool,
    ) -> Result<Outcome> {
        if self.slot.tied_to.is_none() {
            drop_projects_variables(context, entry, &mut server.variables);
        }
        self.install(context, Some(entry.name()), &server, &Variables::inherited().0, update)
    }

    /// With a `name`, it shows its progress. `outside` are the variables that the runner would inherit.
    pub fn install(
        &self,
        context: &Context,
        name: Option<&str>,
        server: &PreparedServer,
        outside: &Environment,
        update: bool,
    ) -> Result<Outcome> {
        // Several sessions may start a sandboxed server at once, and each would install it.
        let folder = &self.slot.folder;
        private_folder(folder)?;
        let lock = File::open(folder).and_then(|folder| patience::lock(folder, LONGEST_INSTALL));
        let _lock = lock.map_err(|error| Problem::io("lock", folder, error))?;
        let old = Pin::read(&self.slot.folder);
        let mut entries = old.as_ref().map(|old| old.record.entries.clone()).unwrap_or_default();
        entries.insert(self.slot.entry.clone());
        // An option's value may be an input, which only `server` has.
        let form = Runner::read(server).map_err(Problem::new)?.1;
        let copy = tempfile::Builder::new().prefix("copy-").tempdir_in(folder);
        let copy = copy.map_err(|error| Problem::io("create", folder, error))?;
        // This keeps it from sweeps, such as the one here for what killed installs have left.
        let _in_use = File::open(copy.path()).inspect(|copy| _ = copy.try_lock_shared());
        record::sweep(folder);
        let tied_to = self.slot.tied_to.as_deref();
        let mut installer =
            Installer::of(context, server, outside, (self.runner, &form), copy.path(), tied_to)?;
        let npx = match self.survey(&mut installer, copy.path())? {
            Ok(facts) => facts,
            Err(reason) => {
                old.iter().try_for_each(Pin::forget)?;
                return Ok(Outcome::LeftAlone(reason));
            }
        };
        if let Some(mut pin) = old.clone().filter(|old| !update && can_run(old, &installer)) {
            pin.record = Record { entries, npx, ..pin.record };
            pin.save()?;
            return Ok(Outcome::AlreadyPinned(pin));
        }
        let is_installed_globally = match self.runner {
            Runner::Npx => npm::is_installed_globally,
            Runner::Uvx => uv::is_installed_globally,
        };
        if old.is_none() && is_installed_globally(&installer, &self.form, copy.path())? {
            return Ok(Outcome::LeftAlone(format!(
                "{} runs the copy that you installed globally; make its program the entry's `command`",
                self.runner.name()
            )));
        }
        let refresh = update && !form.has_option("--offline");
        let install = |progress: &dyn Fn(&str)| match self.runner {
            Runner::Npx => npm::install(&installer, &form, copy.path(), tied_to, refresh, progress),
            Runner::Uvx => uv::install(&installer, &form, copy.path(), refresh, progress),
        };
        let title = name.map(|name| format!("installing `{name}` with {}", self.runner.installer()));
        let installed =
            title.map_or_else(|| install(&|_| {}), |title| spinner::with_progress(&title, install))?;
        let record = Record {
            runner: self.runner,
            copy: copy.keep().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            installed,
            runner_args: form.runner_args,
            takes_installed: form.takes_installed,
            entries,
            npx,
        };
        let pin = Pin { folder: self.slot.folder.clone(), record };
        pin.save()?;
        Ok(Outcome::Installed { pin, before: old.map(|old| old.version().to_owned()) })
    }

    /// The inner error says why the runner would start the program in another way than a pin.
    fn survey(&self, installer: &mut Installer, copy: &Path) -> Result<Result<NpxFacts, Reason>> {
        match (self.runner.check_variables(installer.variables.names()), self.runner) {
            (Err(reason), _) => Ok(Err(reason)),
            (_, Runner::Uvx) => Ok(Ok(NpxFacts::default())),
            (_, Runner::Npx) => {
                npm::make_project(installer, copy)?;
                npm::survey(installer, self.slot.tied_to.as_deref().unwrap_or(copy))
            }
        }
    }
}

/// A pin that every project uses must not depend on the client's settings in the current one.
fn drop_projects_variables(context: &Context, entry: &Entry, supplied: &mut ServerVariables) {
    let client =
        (entry.source.dialect.variables)(VariablesRequest { context, launch: None, is_thorough: true });
    for (name, _) in client.process.iter().filter(|(name, value)| client.users.get(*name) != Some(value)) {
        supplied.environment.remove(name);
        supplied.references.remove(name);
        if let Some(value) = client.users.get(name) {
            supplied.environment.insert(name.clone(), value.clone());
            supplied.references.insert(name.clone(), Some(value.clone()));
        }
    }
    supplied.commands = client.users;
}

fn can_run(pin: &Pin, installer: &Installer) -> bool {
    pin.runs_with(|| npm::node_for(installer, &pin.copy()).ok().and_then(npm::node_abi))
}
