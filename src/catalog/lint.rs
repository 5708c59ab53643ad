//! What is allowed in a master file's entry, but is probably not what its writer meant.

use crate::base::problem::Problem;
use crate::config::dialect::master::{DIALECT, DOCUMENTED};
use crate::config::document::spelling::misspelt;
use crate::config::entry::Entry;
use crate::config::server::Field;

/// Keys that have no effect.
pub fn ignored_keys(entry: &Entry) -> Vec<Problem> {
    let known = || DOCUMENTED.iter().chain(DIALECT.own_keys()).map(|(name, _)| *name);
    let misspelt = entry.member.value.members().filter_map(|key| misspelt(key, known()));
    let timeout = entry.options().foreign.contains_key("timeout").then(|| {
        entry
            .problem("`timeout` is in milliseconds, and under 1000 it is ignored")
            .help("if you meant seconds, multiply it by 1000")
    });
    misspelt.map(|problem| problem.about_server(entry.name())).chain(timeout).collect()
}

/// Variables and headers with a `$VAR` or `$(COMMAND)` that no shell will fill in. The text is not quoted, since it
/// may be a password after all.
pub fn shell_syntax(entry: &Entry) -> Vec<Problem> {
    let is_for_a_shell = |word: &str| {
        word.strip_prefix('$').is_some_and(|name| {
            name.starts_with('(')
                || (name.starts_with(char::is_alphabetic)
                    && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'))
        })
    };
    let problem = |field| {
        entry
            .problem(format!(
                "`{field}` looks like a shell's variable or command, but the server gets it as plain text"
            ))
            .help("to have it filled in, write ${VAR} or ${cmd:COMMAND}")
    };
    plain_values(entry)
        .filter(|(_, text)| text.split(' ').any(is_for_a_shell))
        .map(|(field, _)| problem(field))
        .collect()
}

/// For values typed on a command line, where a shell turns a `${file:PATH}` in double quotes into nothing.
pub fn empty_values(entry: &Entry) -> Vec<Problem> {
    let problem = |field| {
        entry
            .problem(format!("`{field}` is empty"))
            .help("if you typed a ${…}, your shell took it; put it in single quotes")
    };
    plain_values(entry)
        .filter(|(_, text)| ["", "Bearer"].contains(text))
        .map(|(field, _)| problem(field))
        .collect()
}

/// The variables and headers that have no reference.
fn plain_values(entry: &Entry) -> impl Iterator<Item = (Field<'_>, &str)> {
    let values = entry.server().into_iter().flat_map(|server| server.values());
    values
        .filter(|(field, _)| matches!(field, Field::Env(_) | Field::Header(_)))
        .filter_map(|(field, value)| Some((field, value.as_text()?)))
}
