//! What a launch will do. `++dry` prints it; a launch carries it out.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use super::addons::{Addon, Switches};
use super::chosen::Chosen;
use super::grammar::Line;
use super::one_shot::StartCheck;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::state::run_file::RunFile;

#[derive(Default)]
pub struct Plan {
    pub program: OsString,
    /// Arguments that come before ours: a profile's, or those of the user's alias.
    pub leading: Vec<OsString>,
    /// The arguments that carry the selection.
    pub flags: Vec<OsString>,
    /// The user's arguments.
    pub trailing: Vec<OsString>,
    pub env: Vec<(String, OsString)>,
    pub files: Vec<RunFile>,
    /// A change to a file of mcpsel's that several launches share. It is made just before the `exec`.
    pub last_step: Option<Box<dyn Fn() -> Result<()>>>,
    pub servers: Vec<Planned>,
    pub addons: Switches,
    /// Servers that were asked for in passing and do not load, each with the reason.
    pub left_out: Vec<(String, String)>,
    /// What the user should know before the agent takes over the terminal.
    pub notes: Vec<String>,
    /// Why the agent would not get all that was selected. The user may choose to go on.
    pub doubts: Vec<Problem>,
}

pub struct Planned {
    pub chosen: Chosen,
    /// The name under which the agent will know it.
    pub name: String,
    pub route: Route,
    /// The shell's variables that the agent keeps from it. It is filled in only for a server with a tool filter,
    /// which mcpsel may start to list its tools.
    pub withheld: Vec<String>,
    pub start_check: Option<StartCheck>,
}

/// How a server reaches the agent.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// The agent's own entry is the same, so that one is used.
    Own,
    /// The agent gets the definition itself.
    Direct,
    /// The same, but the agent asks mcpsel for the headers.
    Helper,
    /// mcpsel fills in the values and then becomes the server.
    Shim,
    /// mcpsel stays between the agent and the server.
    Relay,
    /// The same, for a server of `++more`, which starts only when the model wants it.
    OnDemand,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "the agent's own entry",
            Self::Direct => "direct",
            Self::Helper => "direct, with a headers helper",
            Self::Shim => "through the shim",
            Self::Relay => "through the relay",
            Self::OnDemand => "on demand",
        }
    }

    /// Whether the agent sees mcpsel's command in the place of the server's command or address.
    pub fn hides_definition(self) -> bool {
        matches!(self, Self::Shim | Self::Relay | Self::OnDemand)
    }
}

pub fn left_out_note(name: &str, reason: &str) -> String {
    format!("`{name}` is left out: {reason}")
}

impl Plan {
    /// A copy of a plan to which no server has been added yet.
    pub fn copy_of_plain(&self) -> Self {
        Self {
            program: self.program.clone(),
            leading: self.leading.clone(),
            trailing: self.trailing.clone(),
            env: self.env.clone(),
            left_out: self.left_out.clone(),
            notes: self.notes.clone(),
            doubts: self.doubts.clone(),
            ..Self::default()
        }
    }

    /// Goes on without a server, and tells the user.
    pub fn leave_out(&mut self, name: &str, reason: &str) {
        self.notes.push(left_out_note(name, reason));
        self.left_out.push((name.to_owned(), reason.to_owned()));
    }

    /// Adds a run file, and returns its path.
    pub fn add_file(&mut self, context: &Context, contents: &impl Serialize) -> Result<String> {
        let file = RunFile::new(context, contents)?;
        let path = file.path.clone();
        self.files.push(file);
        Ok(path)
    }

    /// Adds a folder that has a link to each skill at `inner/NAME`, and returns its path.
    pub fn add_skill_links(&mut self, context: &Context, inner: &str, skills: &[Addon]) -> Result<String> {
        let links = skills.iter().map(|skill| (Path::new(inner).join(&skill.name), skill.path.clone()));
        let folder = RunFile::of_links(context, links.collect())?;
        let path = folder.path.clone();
        self.files.push(folder);
        Ok(path)
    }

    pub fn args(&self) -> impl Iterator<Item = &OsString> {
        self.leading.iter().chain(&self.flags).chain(&self.trailing)
    }

    /// Takes flags that ours replace off the line, which is the leading and the trailing arguments.
    pub fn drop_flags(&mut self, line: &Line, names: &'static str) {
        let mut at = 0;
        for args in [&mut self.leading, &mut self.trailing] {
            args.retain(|_| {
                at += 1;
                !line.named(names).any(|flag| flag.span.contains(&(at - 1)))
            });
        }
    }

    /// Where the program is. A link that leads back to mcpsel is passed over.
    pub fn locate(&self, context: &Context) -> Option<PathBuf> {
        let identity = |path: &PathBuf| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        let own = std::env::current_exe().ok().and_then(|path| identity(&path));
        let mut found = which::which_in_all(&self.program, context.var("PATH"), ".").ok()?;
        found.find(|path| identity(path) != own)
    }

    /// Becomes the agent. It returns only if that fails.
    pub fn exec(&self, program: &Path) -> Problem {
        if let Some(Err(problem)) = self.last_step.as_ref().map(|step| step()) {
            return problem;
        }
        let error =
            Command::new(program).arg0(&self.program).args(self.args()).envs(self.env.iter().cloned()).exec();
        let problem = Problem::io("run", program, &error);
        match error.kind() {
            std::io::ErrorKind::ArgumentListTooLong => {
                problem.help("select fewer servers, or pass less on the command line")
            }
            std::io::ErrorKind::NotFound => {
                problem.help("install the interpreter that its first line names, such as node").exit_with(127)
            }
            _ => problem.exit_with(126),
        }
    }
}
