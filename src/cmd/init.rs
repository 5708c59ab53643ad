//! `init`: the shell code for wrappers and completion.

use clap::ValueEnum;

use crate::base::problem::{Problem, Result};
use crate::clients::known::AGENTS;
use crate::shell::{Shell, is_plain_name, verbs};
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = lines_for_rc_files())]
pub struct Args {
    /// Your shell
    shell: Shell,
    /// The agents to wrap, which may be names under `agents` in the master file [default: each known one that is on PATH or aliased]
    agents: Vec<String>,
}

fn lines_for_rc_files() -> String {
    let each = Shell::value_variants().iter().map(|shell| {
        let (line, file) = shell.rc_line();
        format!("For {}, end {file} with:\n{}", shell.name(), textwrap::indent(&line, "  "))
    });
    each.collect::<Vec<_>>().join("\n")
}

impl Args {
    pub fn run(&self, command: clap::Command) -> Result<()> {
        if let Some(name) = self.agents.iter().find(|name| !is_plain_name(name) || *name == "mcpsel") {
            return Err(Problem::new(format!("`{name}` cannot be the name of a wrapper")).help(
                "use letters, digits, `-`, `_` and `.`; for a program off PATH, alias it before this line",
            ));
        }
        let named: Vec<_> = self.agents.iter().map(String::as_str).collect();
        let agents = if named.is_empty() { AGENTS.map(|agent| agent.name).into() } else { named };
        ui::print(self.shell.init_script(
            &verbs::script(self.shell, command),
            &agents,
            self.agents.is_empty(),
        ))
    }
}
