//! What TAB offers for a selector, or for a server's name after one of mcpsel's verbs.

mod addons;

use std::ffi::OsString;
use std::path::Path;

use crate::base::paths::{Context, split_config};
use crate::base::problem::Result;
use crate::base::text::{counted, is_unprintable, name_as_word, one_line, without_secret};
use crate::catalog::Catalog;
use crate::clients::agent::Agent;
use crate::config::entry::Entry;
use crate::config::server::{Transport, abridged};
use crate::config::source::Scope;
use crate::select::precedence;
use crate::select::words::KEYWORDS;
use crate::state::seen::{Seen, SeenStore};

/// What servers said of themselves takes a file read for each, so it is left out of a longer list.
const SCREENFUL: usize = 24;

/// One line for each candidate: the word, a tab, and what it is.
pub fn lines(candidates: impl IntoIterator<Item = (String, String)>) -> String {
    let mut candidates: Vec<_> =
        candidates.into_iter().filter(|(word, _)| !word.contains(is_unprintable)).collect();
    candidates.sort_by(|a, b| a.0.cmp(&b.0));
    candidates.dedup_by(|a, b| a.0 == b.0);
    let short = |about: &str| console::truncate_str(&one_line(about), 70, "…").into_owned();
    candidates.iter().map(|(word, about)| [word, "\t", &short(about), "\n"].concat()).collect()
}

fn keywords(typed: &str) -> Vec<(String, String)> {
    let all = KEYWORDS.iter().map(|(keyword, _, about)| (keyword.word(), (*about).to_owned()));
    all.filter(|(word, _)| word.starts_with(typed)).collect()
}

fn names(typed: &str, catalog: &Catalog, seen: impl Fn(&Entry) -> Option<Seen>) -> Vec<(String, String)> {
    let (sign, body) = typed.split_at(if typed.starts_with("+-") { 2 } else { 1 });
    let mut found = Vec::new();
    for group in catalog.groups.iter().filter(|group| name_as_word(group.name()).starts_with(body)) {
        let members: Vec<_> = group.members().into_iter().flatten().map(|(member, _)| member).collect();
        found
            .push((format!("{sign}{}", name_as_word(group.name())), format!("group: {}", members.join(" "))));
    }
    let fitting = catalog.entries.iter().filter(|entry| entry.word().starts_with(body));
    let is_short_list = fitting.count() <= SCREENFUL;
    for entry in &catalog.entries {
        let word = entry.word();
        let about = || about(entry, &|| is_short_list.then(|| seen(entry))?);
        let from = || {
            let about = about();
            let label = entry.source.label();
            if about.ends_with(&label) { about } else { format!("{about} ({label})") }
        };
        let Some(rest) = body.strip_prefix(&word).filter(|rest| rest.starts_with(['@', ':'])) else {
            if word.starts_with(body) {
                found.push(match precedence::winner(&catalog.named(entry.name()), None) {
                    Some(_) => (format!("{sign}{word}"), about()),
                    None => (format!("{sign}{}", entry.qualified()), from()),
                });
            }
            continue;
        };
        if let Some((label, tools)) = rest.split_once(':') {
            let (listed, _) = tools.split_at(tools.rfind(',').map_or(0, |comma| comma + 1));
            let is_meant = label.strip_prefix('@').is_none_or(|label| entry.source.answers_to(label));
            let known = seen(entry).filter(|_| is_meant).into_iter().flat_map(|seen| seen.tools);
            let offered = known.filter(|tool| {
                entry.options().filter.allows(&tool.name) && !listed.split(',').any(|t| t == tool.name)
            });
            found.extend(
                offered.map(|tool| (format!("{sign}{word}{label}:{listed}{}", tool.name), "tool".to_owned())),
            );
        } else {
            found.push((format!("{sign}{}", entry.qualified()), from()));
            found.extend(entry.is_projects().then(|| (format!("{sign}{word}@project"), from())));
        }
    }
    found.retain(|(word, _)| word.starts_with(typed));
    found
}

/// The entry's description, else what is known of its tools, else where it runs and where it is from.
fn about(entry: &Entry, seen: &dyn Fn() -> Option<Seen>) -> String {
    let Ok(server) = entry.server() else { return "broken; see `mcpsel doctor`".to_owned() };
    if let Some(description) = &entry.options().description {
        return description.clone();
    }
    let with_tools = |names: Vec<&str>| format!("{}: {}", counted(names.len(), "tool"), names.join(", "));
    if let Some(seen) = seen() {
        let names = seen.tools.iter().map(|tool| tool.name.as_str());
        return with_tools(names.filter(|name| entry.options().filter.allows(name)).collect());
    }
    let place = match &server.transport {
        Transport::Cli { tools, .. } => return with_tools(tools.keys().map(String::as_str).collect()),
        Transport::Remote(remote) => abridged(&remote.url.outline()),
        Transport::Stdio { command, .. } => {
            let outline = command.outline();
            let program = without_secret(outline.split_whitespace().next().unwrap_or_default());
            format!("runs {}", program.rsplit('/').next().unwrap_or_default())
        }
    };
    if entry.source.scope == Scope::Master {
        place
    } else {
        format!("{place}, from {}", entry.source.label())
    }
}

/// `line` has the command line's words, the one being typed last.
pub fn candidates(line: &[OsString]) -> Result<Vec<(String, String)>> {
    let [program, before @ .., typed] = line else { return Ok(Vec::new()) };
    let typed = typed.to_string_lossy();
    if typed.starts_with("++") {
        return Ok(keywords(&typed));
    }
    let is_mcpsel = program.to_string_lossy().ends_with("mcpsel");
    let (config, before) = if is_mcpsel { split_config(before) } else { (None, &[][..]) };
    let implied = if typed.starts_with('+') { Some(String::new()) } else { implied_start(before) };
    let Some(implied) = implied.filter(|_| !typed.starts_with('-')) else { return Ok(Vec::new()) };
    let context = Context::new(config)?;
    let seen = SeenStore::of(&context);
    let catalog = Catalog::of_everything(&context)?;
    let selector = format!("{implied}{typed}");
    let mut found = names(&selector, &catalog, |entry| seen.get(&entry.cache_key().ok()?));
    let named = |word: &OsString| Agent::named(Path::new(word).file_name()?.to_str()?);
    // The other verbs take only servers.
    let first = before.first().map(|word| word.to_string_lossy());
    let takes_addons = first.is_none_or(|first| {
        first.starts_with(['+', '-']) || ["run", "use", "group", "list", "ls"].contains(&&*first)
    });
    if takes_addons {
        let agent = named(program).or_else(|| named(before.get(1).filter(|_| before[0] == "run")?));
        found.extend(addons::names(&selector, agent, &context, SCREENFUL));
    }
    Ok(found.into_iter().map(|(word, about)| (word[implied.len()..].to_owned(), about)).collect())
}

/// Where one of mcpsel's verbs takes a name with no `+`, what a selector would have in front of it.
fn implied_start(words: &[OsString]) -> Option<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
    match words[..] {
        [.., "--timeout" | "--listen" | "--tunnel" | "--invite"] => None,
        ["use" | "test" | "serve" | "pin" | "optimize" | "remove" | "rm", ..]
        | ["hub", "start" | "join", ..]
        | ["group" | "export", _, ..]
        | ["tools" | "call" | "login" | "list" | "ls" | "rename" | "start" | "stop" | "restart" | "log"] => {
            Some("+".to_owned())
        }
        ["call", server] => Some(format!("+{}:", server.trim_start_matches('+'))),
        _ => None,
    }
}
