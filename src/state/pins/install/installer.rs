//! Running npm or uv with an entry's own variables and options.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::confined::{Confined, Install, SCRATCH};
use super::variables::Variables;
use crate::base::mask::Mask;
use crate::base::os::processes::open_files::one_spawn_at_a_time;
use crate::base::paths::Context;
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::base::text::one_line;
use crate::config::prepared::PreparedServer;
use crate::config::references::resolve::Resolver;
use crate::config::server::{Field, Transport};
use crate::state::pins::form::Form;
use crate::state::pins::runner::Runner;
use crate::state::sandbox::managers;
use crate::state::sandbox::plan::{Confinement, Environment, Plan, environment};

/// How much of a failed installer's output is shown.
const LAST_LINES: usize = 12;

pub struct Installer {
    runner: Runner,
    pub program: PathBuf,
    /// The entry's command, if it was found.
    pub runner_path: Option<PathBuf>,
    /// All that the server has.
    pub variables: Variables,
    /// The entry's options, with their references filled in.
    pub options: Vec<OsString>,
    mask: Mask,
    confined: Option<Confined>,
}

impl Installer {
    /// This reads the entry's files and runs its commands, since a registry's token may come from one.
    pub fn of(
        context: &Context,
        server: &PreparedServer,
        outside: &Environment,
        (runner, form): (Runner, &Form),
        copy: &Path,
        tied_to: Option<&Path>,
    ) -> Result<Self> {
        let Transport::Stdio { command, process, .. } = &server.transport else {
            return Err(Problem::new("it is not a stdio server"));
        };
        let resolver = Resolver::live(context, server);
        let own_variables = environment(resolver.environment(process)?);
        let mut variables = Variables(outside.clone());
        variables.0.extend(own_variables.clone());
        let path = variables.path();
        let folder = resolver.directory(process)?;
        let sandbox = server.options.sandbox.as_ref().map(|sandbox| resolver.sandbox(sandbox)).transpose()?;
        let plan =
            sandbox.map(|it| Plan::of_server(context, outside, &it, own_variables, &folder)).transpose()?;
        let find = |program: &Path| {
            let found = which::which_in(program, Some(&path), &folder).ok()?;
            plan.as_ref().and_then(|plan| managers::real_program(plan, &found)).or(Some(found))
        };
        // The installer that came with this very runner knows the same Node or the same settings.
        let runner_path = find(resolver.value(Field::Command, command)?.as_ref());
        let beside = runner_path.as_ref().and_then(|path| find(&path.with_file_name(runner.installer())));
        let program = beside.or_else(|| find(runner.installer().as_ref())).ok_or_else(|| {
            let why = format!("`{}` is neither beside `{}` nor on PATH", runner.installer(), runner.name());
            Problem::new(why).help("install it, and run `mcpsel pin` again")
        })?;

        let mut options = Vec::new();
        for option in &form.options {
            // npm takes the value of a scope's or a host's setting only after `=`.
            let mut word = OsString::from(&option.flag);
            if let Some(value) = &option.value {
                word.extend(["=".into(), resolver.value(Field::Arg(0), value)?]);
            }
            options.push(word);
        }
        form.packages.iter().for_each(|package| resolver.remember(package.as_bytes(), false));
        let programs = [&program, runner_path.as_ref().unwrap_or(&program)].map(PathBuf::as_path);
        let install = Install { runner, programs, options: &options, copy, tied_to };
        let confined = plan.map(|plan| Confined::of(plan, &variables.0, &install)).transpose()?;
        if let Some(confined) = &confined {
            variables.0.clone_from(&confined.fetching.variables);
        }
        Ok(Self {
            runner,
            program,
            runner_path,
            variables,
            options,
            mask: Mask::of(resolver.values()),
            confined,
        })
    }

    pub fn is_confined(&self) -> bool {
        self.confined.is_some()
    }

    /// Any program that is not the package's, with the installer's variables.
    pub fn command_for(&self, program: &Path, folder: &Path) -> Result<Command> {
        let mut command = Self::within(self.confined.as_ref().map(|it| &it.fetching), program, folder)?;
        command.envs(&self.variables.0).env("PWD", folder);
        Ok(command)
    }

    /// The same for a program that may run the package's code. In a sandbox it has no registry's token.
    pub fn command_for_package(&self, program: &Path, folder: &Path) -> Result<Command> {
        match &self.confined {
            Some(confined) => Self::within(Some(&confined.building), program, folder),
            None => self.command_for(program, folder),
        }
    }

    fn within(sandbox: Option<&Confinement>, program: &Path, folder: &Path) -> Result<Command> {
        let mut command =
            sandbox.map_or_else(|| Ok(Command::new(program)), |it| it.command(program, folder, None))?;
        command.current_dir(folder).stdin(Stdio::null());
        Ok(command)
    }

    pub fn command(&self, folder: &Path) -> Result<Command> {
        self.command_for(&self.program, folder)
    }

    /// Deletes the cache that a confined installer has kept in the copy.
    pub fn remove_cache(&self, copy: &Path) -> Result<()> {
        let cache = copy.join(SCRATCH);
        let removed = if self.is_confined() { std::fs::remove_dir_all(&cache) } else { Ok(()) };
        removed.map_err(|error| Problem::io("remove", &cache, error))
    }

    /// The path that the installer prints when it is asked this in `folder`.
    pub fn ask_path(&self, folder: &Path, question: &[&str]) -> Result<PathBuf> {
        self.answer(self.command(folder)?.args(question)).map(PathBuf::from)
    }

    /// What the command prints, without the last newline.
    pub fn answer(&self, command: &mut Command) -> Result<OsString> {
        let output = patience::output(command).map_err(|error| self.cannot_run(&error))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let lines = said.lines().take(LAST_LINES).map(|line| one_line(&self.mask.apply(line)));
            return Err(self.failure(lines));
        }
        Ok(std::ffi::OsStr::from_bytes(output.stdout.trim_ascii_end()).into())
    }

    /// Runs the install. `progress` gets each line that it prints, masked.
    pub fn run(&self, mut command: Command, progress: &dyn Fn(&str)) -> Result<()> {
        let spawn = || {
            let (output, input) = std::io::pipe()?;
            let child = command.stdout(input.try_clone()?).stderr(input).spawn()?;
            // The command holds the pipe's other end, which would keep the output from ending.
            drop(command);
            Ok((child, output))
        };
        let (mut child, output) = one_spawn_at_a_time(spawn).map_err(|error| self.cannot_run(&error))?;
        let mut last = VecDeque::new();
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let line = one_line(&self.mask.apply(&String::from_utf8_lossy(&line)));
            progress(&line);
            if !line.is_empty() && !line.starts_with("npm http") {
                last.push_back(line);
                last.drain(..last.len().saturating_sub(LAST_LINES));
            }
        }
        let status = child.wait().map_err(|error| self.cannot_run(&error))?;
        if status.success() { Ok(()) } else { Err(self.failure(last)) }
    }

    fn failure(&self, lines: impl IntoIterator<Item = String>) -> Problem {
        Problem::new(format!("{} could not install it", self.runner.installer())).help_lines(lines)
    }

    fn cannot_run(&self, error: &std::io::Error) -> Problem {
        Problem::io("run", &self.program, error)
    }
}
