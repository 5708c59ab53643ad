//! What is allowed in a master file's entry or in the team's file, but is probably not what its writer meant.

use crate::base::paths::Context;
use crate::base::problem::Problem;
use crate::config::dialect::master::{DIALECT, DOCUMENTED, is_bare_map};
use crate::config::dialect::spec::is_env_or_header;
use crate::config::dialect::team;
use crate::config::document::Member;
use crate::config::document::spelling::misspelt;
use crate::config::entry::Entry;
use crate::config::references::resolve::Resolver;
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};
use crate::config::source::Source;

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

/// Keys at the top of `.mcpsel.json` that have no effect. One that starts with a sign, as `_note` does, is a comment.
pub fn ignored_team_keys(file: &Source) -> Vec<Problem> {
    let is_bare_map = is_bare_map(&file.root);
    let is_ignored = |key: &&Member| {
        let is_server = is_bare_map && file.entries.iter().any(|entry| entry.name() == key.name());
        key.name().starts_with(char::is_alphanumeric) && !team::KEYS.contains(&key.name()) && !is_server
    };
    let problem = |key: &Member| {
        misspelt(key, team::KEYS).unwrap_or_else(|| {
            Problem::new(format!("`{}` has no effect in the team's file", key.name()))
                .at(key.place())
                .help("that file takes `mcpServers`, `groups` and `default`")
        })
    };
    file.root.members().filter(is_ignored).map(problem).collect()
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
    let fault = "looks like a shell's variable or command, but the server gets it as plain text";
    let fix = "to have it filled in, write ${VAR} or ${cmd:COMMAND}";
    plain_values_where(entry, |text| text.split(' ').any(is_for_a_shell), fault, fix)
}

/// For values typed on a command line, where a shell turns a `${file:PATH}` in double quotes into nothing.
pub fn empty_values(entry: &Entry) -> Vec<Problem> {
    let fix = "if you typed a ${…}, your shell took it; put it in single quotes";
    plain_values_where(entry, |text| ["", "Bearer"].contains(&text), "is empty", fix)
}

/// Paths in the home folder that the entry hands to its server, while its sandbox grants none.
pub fn paths_outside_sandbox(context: &Context, entry: &Entry) -> Vec<Problem> {
    let grants_none =
        entry.options().sandbox.as_ref().is_some_and(|it| it.read.is_empty() && it.write.is_empty());
    let resolver = Resolver::checking(context, None);
    let is_kept_away = |(field, value): &(Field, &Template)| {
        let Ok(text) = resolver.value(*field, value) else { return false };
        let path = context.path(&text);
        // A file among the arguments is mostly the server's own script, which it may read.
        let is_data = matches!(field, Field::Env(_)) || (matches!(field, Field::Arg(_)) && path.is_dir());
        is_data && text.to_string_lossy().starts_with(['/', '~', '.']) && path.starts_with(&context.home)
    };
    let values = entry.server().into_iter().filter(|_| grants_none).flat_map(Server::values);
    let fix = r#"to allow it, run `mcpsel edit` and write "sandbox": {"write": ["FOLDER"]}, or "read""#;
    let problem =
        |field| entry.problem(format!("`{field}` is a path that the sandbox keeps from it")).help(fix);
    values.filter(is_kept_away).map(|(field, _)| problem(field)).collect()
}

/// A problem for each variable or header that has no reference and has this fault.
fn plain_values_where(
    entry: &Entry,
    has_fault: impl Fn(&str) -> bool,
    fault: &str,
    fix: &str,
) -> Vec<Problem> {
    let values = entry.server().into_iter().flat_map(Server::values);
    let faulty =
        values.filter(|(field, value)| is_env_or_header(*field) && value.as_text().is_some_and(&has_fault));
    faulty.map(|(field, _)| entry.problem(format!("`{field}` {fault}")).help(fix)).collect()
}
