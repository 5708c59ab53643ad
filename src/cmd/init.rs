//! `init`: the shell code for wrappers and completion.

use clap::ValueEnum;

use crate::base::problem::{Problem, Result};
use crate::clients::known::AGENTS;
use crate::shell::{Shell, is_plain_name};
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
            &verb_completion(self.shell, command),
            &agents,
            self.agents.is_empty(),
        ))
    }
}

pub fn verb_completion(shell: Shell, mut command: clap::Command) -> String {
    let generator = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
        Shell::Powershell => clap_complete::Shell::PowerShell,
        // Nushell would check each call against a static definition, and reject `mcpsel +jira -p hi`.
        Shell::Nushell => return String::new(),
    };
    let mut script = Vec::new();
    clap_complete::generate(generator, &mut command, "mcpsel", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    if shell == Shell::Fish { script + &fish_choices(&command) } else { script }
}

/// `clap_complete` leaves out the choices for a positional argument in fish.
fn fish_choices(command: &clap::Command) -> String {
    let lines = command.get_subcommands().filter_map(|verb| {
        let choices = verb.get_positionals().next()?.get_possible_values();
        let choices = Vec::from_iter(choices.iter().map(clap::builder::PossibleValue::get_name)).join(" ");
        let when = format!(
            "__fish_mcpsel_using_subcommand {}; and not __fish_seen_subcommand_from {choices}",
            verb.get_name()
        );
        (!choices.is_empty()).then(|| format!("complete -c mcpsel -n \"{when}\" -f -a \"{choices}\"\n"))
    });
    lines.collect()
}
