//! Completion of mcpsel's own verbs and flags. Most shells get a generated script. In the others that would get in
//! the way of selectors, so they ask for candidates.

use clap::{Arg, Command};

use crate::shell::Shell;

/// The words that may follow `before` and start with `typed`, each with its description.
pub fn candidates(mut command: &Command, before: &[String], typed: &str) -> Vec<(String, String)> {
    let mut positionals = 0;
    let mut awaits_value = None;
    for word in before {
        if awaits_value.take().is_some() {
            continue;
        }
        if let Some(verb) = command.find_subcommand(word).filter(|_| positionals == 0) {
            command = verb;
        } else if word.starts_with('-') {
            let mut flags = command.get_arguments().filter(|flag| flag.get_action().takes_values());
            awaits_value = flags.find(|flag| spellings(flag).any(|spelling| spelling == *word));
        } else {
            positionals += 1;
        }
    }
    let about = |text: Option<&clap::builder::StyledStr>| text.map(ToString::to_string).unwrap_or_default();
    let mut found = Vec::new();
    if typed.starts_with('-') {
        for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
            found.extend(spellings(flag).map(|spelling| (spelling, about(flag.get_help()))));
        }
    } else if let Some(arg) = awaits_value.or_else(|| command.get_positionals().nth(positionals)) {
        let choices = arg.get_possible_values();
        found.extend(choices.iter().map(|choice| (choice.get_name().to_owned(), about(choice.get_help()))));
    } else if positionals == 0 {
        let verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
        found.extend(verbs.map(|verb| (verb.get_name().to_owned(), about(verb.get_about()))));
    }
    found.retain(|(word, _)| word.starts_with(typed));
    found
}

fn spellings(flag: &Arg) -> impl Iterator<Item = String> {
    let long = flag.get_long().map(|long| format!("--{long}"));
    long.into_iter().chain(flag.get_short().map(|short| format!("-{short}")))
}

pub fn script(shell: Shell, mut command: Command) -> String {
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
fn fish_choices(command: &Command) -> String {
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
