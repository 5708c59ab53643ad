//! Running npm or uv with an entry's own variables and options.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::variables::Variables;
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::base::text::one_line;
use crate::config::prepared::PreparedServer;
use crate::config::references::resolve::Resolver;
use crate::config::server::{Field, Transport};
use crate::state::pins::form::Form;
use crate::state::pins::runner::Runner;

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
}

impl Installer {
    /// This reads the entry's files and runs its commands, since a registry's token may come from one.
    pub fn of(context: &Context, server: &PreparedServer, runner: Runner, form: &Form) -> Result<Self> {
        let Transport::Stdio { command, process, .. } = &server.transport else {
            return Err(Problem::new("it is not a stdio server"));
        };
        let resolver = Resolver::live(context, server);
        let mut variables = Variables::inherited();
        variables.0.extend(resolver.environment(process)?);
        let path = variables.path();
        let folder = resolver.directory(process)?;
        let find = |program: &Path| which::which_in(program, Some(&path), &folder).ok();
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
        Ok(Self { runner, program, runner_path, variables, options, mask: Mask::of(resolver.values()) })
    }

    /// Any program, with the entry's variables.
    pub fn command_for(&self, program: &Path, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.envs(&self.variables.0).current_dir(folder).env("PWD", folder);
        command.stdin(Stdio::null());
        command
    }

    pub fn command(&self, folder: &Path) -> Command {
        self.command_for(&self.program, folder)
    }

    /// The path that the installer prints when it is asked this in `folder`.
    pub fn ask_path(&self, folder: &Path, question: &[&str]) -> Result<PathBuf> {
        self.answer(self.command(folder).args(question)).map(PathBuf::from)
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
        let (mut child, output) = spawn().map_err(|error| self.cannot_run(&error))?;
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
