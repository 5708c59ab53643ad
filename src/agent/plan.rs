//! What a launch will do. `++dry` prints it; a launch carries it out.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::grammar::Line;
use super::route::Route;
use crate::base::paths::Context;
use crate::base::problem::Problem;
use crate::base::store::run_file::RunFile;
use crate::select::Chosen;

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
    pub servers: Vec<Planned>,
    /// Servers that were asked for in passing and do not load, each with the reason.
    pub left_out: Vec<(&'static str, String)>,
    /// What the user should know before the agent takes over the terminal.
    pub notes: Vec<String>,
    /// Why the agent would not get all that was selected. The user may choose to go on.
    pub doubts: Vec<Problem>,
}

pub struct Planned {
    pub chosen: Chosen,
    pub route: Route,
}

impl Plan {
    pub fn args(&self) -> impl Iterator<Item = &OsString> {
        self.leading.iter().chain(&self.flags).chain(&self.trailing)
    }

    /// Takes flags that ours replace off the line, which is the leading and the trailing arguments.
    pub(super) fn drop_flags(&mut self, line: &Line, names: &'static str) {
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
    pub fn exec(&self, program: &std::path::Path) -> Problem {
        let error =
            Command::new(program).arg0(&self.program).args(self.args()).envs(self.env.iter().cloned()).exec();
        let problem = Problem::io("run", program, &error);
        match error.kind() {
            std::io::ErrorKind::ArgumentListTooLong => {
                problem.help("select fewer servers, or pass less on the command line")
            }
            std::io::ErrorKind::NotFound => problem.help("is its interpreter installed?").exit_with(127),
            _ => problem.exit_with(126),
        }
    }
}
