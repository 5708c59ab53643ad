//! Completion of mcpsel's own verbs and flags, for the shells in which a generated script would get in the way of
//! selectors.

use clap::{Arg, Command};

/// The words that may follow `before` and start with `typed`, each with its description.
pub fn candidates(mut command: &Command, before: &[String], typed: &str) -> Vec<(String, String)> {
    let (mut positionals, mut awaits_value) = (0, None);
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
