//! Filling in references: checked before a launch, and done when a server starts.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use super::template::{Part, Template};
use super::{env_file, sandbox_paths};
use crate::base::mask::Configured;
use crate::base::mask::ordinary::marks_a_credential;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::secret_command::{SECRET_LIMIT, SecretCommands, secret};
use crate::base::text::without_secret;
use crate::config::credential::is_marked_as_secret;
use crate::config::document::{SIZE_LIMIT, read_text};
use crate::config::prepared::PreparedServer;
use crate::config::sandbox::{ResolvedSandbox, Sandbox};
use crate::config::server::{Field, Kind, Process, Server, Share, Transport};

pub struct Resolver<'a> {
    context: &'a Context,
    /// `None` for a value that is no server's, and whose references therefore see only the shell's variables.
    server: Option<&'a PreparedServer>,
    /// Whether a server is really starting. Only then is a pipe drained, and are values remembered.
    is_live: bool,
    /// What runs commands. Without it, a placeholder stands for their output.
    commands: Option<SecretCommands>,
    seen: RefCell<Vec<Configured>>,
}

impl PreparedServer {
    /// Finds whatever would keep it from starting, short of running anything. `runs_here` says that its program
    /// has to be on this machine.
    pub fn check(&self, context: &Context, runs_here: bool) -> Result<()> {
        Resolver::checking(context, self).check(self, runs_here)
    }
}

impl<'a> Resolver<'a> {
    /// Runs no command, and drains no pipe.
    pub fn checking(context: &'a Context, server: impl Into<Option<&'a PreparedServer>>) -> Self {
        Self { context, server: server.into(), is_live: false, commands: None, seen: RefCell::default() }
    }

    /// Checks as [`Self::checking`] does, and also runs the server's commands.
    pub fn running_commands(
        context: &'a Context,
        server: &'a PreparedServer,
        commands: SecretCommands,
    ) -> Self {
        Self { commands: Some(commands), ..Self::checking(context, server) }
    }

    /// For a server that is really starting.
    pub fn live(context: &'a Context, server: &'a PreparedServer) -> Self {
        Self { is_live: true, ..Self::running_commands(context, server, SecretCommands::default()) }
    }

    fn var(&self, name: &str) -> Option<OsString> {
        self.server.map_or_else(|| self.context.var(name), |server| server.variables.var(self.context, name))
    }

    /// Every value and part of a value that was resolved, for masking a server's output.
    pub fn values(&self) -> Vec<Configured> {
        self.seen.borrow().clone()
    }

    pub fn remember(&self, value: &[u8], is_credential: bool) {
        if self.is_live {
            self.seen
                .borrow_mut()
                .push(Configured { text: String::from_utf8_lossy(value).into(), is_credential });
        }
    }

    pub fn value(&self, field: Field, template: &Template) -> Result<OsString> {
        let is_credential =
            self.is_live && self.server.is_some_and(|server| is_marked_as_secret(field, server.args()));
        let bytes = self.bytes(template, is_credential);
        let bytes =
            bytes.map_err(|problem| problem.about(format_args!("`{field}`")).at(template.place.clone()))?;
        if !field.is_path() {
            self.remember(&bytes, is_credential);
        }
        Ok(OsString::from_vec(bytes))
    }

    pub fn text(&self, field: Field, template: &Template) -> Result<String> {
        let text = self.value(field, template)?.into_string();
        let fault = match &text {
            Err(_) => "is not UTF-8 text",
            Ok(text) if text.contains(['\r', '\n']) => "has a line break",
            Ok(_) => return Ok(text.unwrap_or_default()),
        };
        Err(Problem::new(format!("`{field}` {fault}, so it cannot be sent over HTTP"))
            .at(template.place.clone())
            .help("correct the value, or the variable, file or command that it comes from"))
    }

    pub fn path(&self, field: Field, template: &Template) -> Result<PathBuf> {
        Ok(self.context.path(self.value(field, template)?))
    }

    fn bytes(&self, template: &Template, is_credential: bool) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        for part in template.parts() {
            let value = match part {
                Part::Text(text) => {
                    out.extend_from_slice(text.as_bytes());
                    continue;
                }
                Part::Var { name, default } => match (self.var(name), default) {
                    (Some(value), _) if !value.is_empty() || default.is_none() => value.into_vec(),
                    (_, Some(default)) => self.bytes(default, is_credential)?,
                    _ => {
                        let file = template.place.as_ref().map(|place| abbreviated(&place.source.path));
                        let file = file.unwrap_or_else(|| "the file that has the entry".to_owned());
                        return Err(Problem::new(format!("the variable {name} is not set"))
                            .help(format!("export {name}, or give it a default in {file}: ${{{name}:-…}}")));
                    }
                },
                Part::ScriptVar { name, written } => match self.var(name) {
                    Some(value) if !value.is_empty() => value.into_vec(),
                    _ => written.clone().into_bytes(),
                },
                Part::File(path) => {
                    self.file(&self.context.path(OsString::from_vec(self.bytes(path, false)?)))?
                }
                Part::Cmd(command) => self.command(command, &[])?,
                Part::Input(id) => {
                    return Err(Problem::new(format!("the input `{id}` has to be typed in")).help(
                        "launch from a terminal, or define the server in the master file with a variable",
                    ));
                }
                Part::Workspace => self.context.project.as_os_str().as_bytes().to_vec(),
                Part::WorkspaceName => {
                    self.context.project.file_name().unwrap_or_default().as_bytes().to_vec()
                }
            };
            let gives_secret = match part {
                Part::Var { name, .. } | Part::ScriptVar { name, .. } => marks_a_credential(name),
                part => matches!(part, Part::File(_) | Part::Cmd(_)),
            };
            self.remember(&value, is_credential || gives_secret);
            out.extend(value);
        }
        Ok(out)
    }

    fn file(&self, path: &Path) -> Result<Vec<u8>> {
        use std::io::Read;
        let unreadable = |error| cannot_read(path, error);
        // A password manager may serve the file as a pipe, which only the real start should drain.
        if !self.is_live && is_pipe(path) {
            return Ok(b"?".to_vec());
        }
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path).map_err(unreadable)?;
        file.take(SECRET_LIMIT + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        secret(bytes).map_err(|fault| {
            Problem::new(format!("{} {fault}", abbreviated(path)))
                .help("the file must hold just the value, as text")
        })
    }

    /// What a shell command prints. It runs once, however many values use it.
    pub fn command(&self, command: &str, env: &[(&str, &str)]) -> Result<Vec<u8>> {
        let (Some(commands), Some(server)) = (&self.commands, self.server) else { return Ok(b"?".to_vec()) };
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", command])
            .envs(self.context.added_env.iter().cloned())
            .envs(&server.variables.commands)
            .envs(env.iter().copied());
        commands.output(&mut shell, server.options.start_limit())
    }

    /// The variables that the server is given: its client's, then those of `envFile`, then those of `env`. The
    /// later ones win.
    pub fn environment(&self, process: &Process) -> Result<Vec<(String, OsString)>> {
        let mut variables =
            Vec::from_iter(self.server.iter().flat_map(|it| it.variables.beneath_env(self.context)));
        for (name, value) in variables.iter().filter(|(name, _)| name != "PATH") {
            self.remember(value.as_bytes(), marks_a_credential(name));
        }
        if let Some(file) = &process.env_file {
            let path = self.path(Field::EnvFile, file)?;
            let pairs = if !self.is_live && is_pipe(&path) { Ok(Vec::new()) } else { read_env_file(&path) };
            for (name, value) in pairs.map_err(|problem| problem.about("`envFile`").at(file.place.clone()))? {
                self.remember(value.as_bytes(), marks_a_credential(&name));
                variables.push((name, value.into()));
            }
        }
        for (name, value) in &process.env {
            variables.push((name.clone(), self.value(Field::Env(name), value)?));
        }
        Ok(variables)
    }

    pub fn directory(&self, process: &Process) -> Result<PathBuf> {
        let Some(cwd) = &process.cwd else { return Ok(self.context.cwd.clone()) };
        let folder = self.path(Field::Cwd, cwd)?;
        if folder.is_dir() || (!self.is_live && cwd.is_deferred()) {
            return Ok(folder);
        }
        Err(Problem::new(format!("`cwd`: {} is not a folder", without_secret(&abbreviated(&folder))))
            .at(cwd.place.clone())
            .help("create it, or correct the path"))
    }

    pub fn sandbox(&self, sandbox: &Sandbox) -> Result<ResolvedSandbox> {
        let [read, write] = self.sandbox_paths(sandbox)?;
        let placement = sandbox.placement.clone().ok_or_else(|| Problem::new("its sandbox has no folder"))?;
        Ok(ResolvedSandbox { read, write, network: sandbox.network, placement })
    }

    fn sandbox_paths(&self, sandbox: &Sandbox) -> Result<[Vec<PathBuf>; 2]> {
        sandbox_paths::resolve(self.context, sandbox, |field, path| {
            let value = self.value(field, path)?;
            Ok((self.is_live || !path.is_deferred()).then(|| value.into()))
        })
    }

    /// Fills in every value of the server, and looks for its program if it `runs_here`.
    pub fn check(&self, server: &Server, runs_here: bool) -> Result<()> {
        server.options.sandbox.iter().try_for_each(|sandbox| self.sandbox_paths(sandbox).map(drop))?;
        match &server.transport {
            Transport::Remote(remote) => {
                for (field, value) in server.values() {
                    self.text(field, value)?;
                }
                let schemes: &[_] =
                    if remote.kind() == Kind::Ws { &["ws://", "wss://"] } else { &["http://", "https://"] };
                let url = self.text(Field::Url, &remote.url)?.to_lowercase();
                let has_host = |scheme: &&str| url.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty());
                if remote.url.is_deferred() || schemes.iter().any(has_host) {
                    return Ok(());
                }
                Err(Problem::new("`url` is not a whole address")
                    .at(remote.url.place.clone())
                    .help(format!("start it with {} and the host", schemes.join(" or "))))
            }
            Transport::Stdio { command, args, process } => {
                let env = self.environment(process)?;
                let folder = self.directory(process)?;
                for (index, arg) in args.iter().enumerate() {
                    self.value(Field::Arg(index), arg)?;
                }
                if server.options.share == Some(Share::User) && process.cwd.is_none() {
                    check_none_is_relative(args)?;
                }
                let program = self.value(Field::Command, command)?;
                let is_known = runs_here
                    && !command.is_deferred()
                    && !process.cwd.as_ref().is_some_and(Template::is_deferred);
                let found = if is_known { self.find_program(&program, &env, &folder) } else { Ok(()) };
                found.map_err(|problem| problem.at(command.place.clone()))
            }
            Transport::Cli { tools, process } => {
                let env = self.environment(process)?;
                let folder = self.directory(process)?;
                let mut programs = tools.values().filter_map(|tool| tool.words.first()).filter(|_| runs_here);
                programs.try_for_each(|program| self.find_program(&program.into(), &env, &folder))
            }
        }
    }

    fn find_program(&self, program: &OsString, env: &[(String, OsString)], folder: &Path) -> Result<()> {
        let own_path = env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        let path = own_path.or_else(|| self.context.var("PATH"));
        let exists = |program: &Path| {
            which::which_in(
                crate::base::paths::expand_tilde(program, &self.context.home),
                path.as_ref(),
                folder,
            )
            .is_ok()
        };
        if exists(Path::new(program)) {
            return Ok(());
        }
        // What follows the first word may be an argument, and so a secret.
        let text = program.to_string_lossy();
        let first = text.split_whitespace().next().unwrap_or_default();
        if first.contains("://") {
            return Err(Problem::new("`command` is an address, and not a program")
                .help("a remote server's address goes in `url`, and a database's in `args` or `env`"));
        }
        if first.contains('=') {
            return Err(Problem::new("`command` starts by setting a variable, but no shell runs it")
                .help("move the variable to `env`"));
        }
        let name = without_secret(first);
        if first != text && (!first.contains('/') || exists(Path::new(first))) {
            return Err(Problem::new(format!(
                "`command` starts with `{name}` and has more words, but is not a file"
            ))
            .help(format!(r#"write "command": "{name}", and put each other word in "args": ["…", "…"]"#)));
        }
        let shown = if first == text { name.into_owned() } else { format!("{name} …") };
        let (fault, fix) = match text.contains('/') {
            true if folder.join(&*text).is_file() => ("is not executable", "run `chmod +x` on it"),
            true => ("does not exist", "correct the path"),
            false => ("is not on PATH", "install it, or give its full path"),
        };
        Err(Problem::new(format!("`command`: `{shown}` {fault}")).help(fix))
    }
}

fn cannot_read(path: &Path, error: impl std::fmt::Display) -> Problem {
    Problem::new(format!("cannot read {}: {error}", without_secret(&abbreviated(path))))
        .help("create the file, or correct the path")
}

fn is_pipe(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

fn read_env_file(path: &Path) -> Result<Vec<(String, String)>> {
    let missing = || cannot_read(path, "there is no such file");
    env_file::parse(&read_text(path, SIZE_LIMIT)?.ok_or_else(missing)?).map_err(|line| {
        Problem::new(format!("line {line} of {} is not NAME=value", abbreviated(path)))
            .help("check its quotes, or start it with # to make it a comment")
    })
}

/// A server that all projects share runs in the home folder, so a `.` that meant the project would open all of that.
fn check_none_is_relative(args: &[Template]) -> Result<()> {
    let is_relative = |text: &str| {
        let path = text.rsplit('=').next().unwrap_or(text);
        matches!(Path::new(path).components().next(), Some(Component::CurDir | Component::ParentDir))
    };
    let Some(arg) = args.iter().find(|arg| arg.as_text().is_some_and(is_relative)) else { return Ok(()) };
    Err(Problem::new(
        r#"with "share": "user" it runs in your home folder, which is what this relative path would mean"#,
    )
    .at(arg.place.clone())
    .help(r#"for the project's folder, write "share": "project"; for your home folder, add "cwd": "~""#))
}
