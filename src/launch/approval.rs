//! A project's servers run only once the user has seen and approved them.

use std::io::Write;

use console::style;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::store::project::ProjectStore;
use crate::base::text::printable;
use crate::config::dialect::master;
use crate::config::entry::Entry;
use crate::config::write::write;
use crate::ui::prompt::Prompt;
use crate::ui::terminal_safe_json;

pub fn pending(
    context: &Context,
    entries: impl IntoIterator<Item = &'static Entry>,
) -> Result<Vec<&'static Entry>> {
    let mut entries: Vec<_> = entries.into_iter().filter(|entry| entry.is_projects()).collect();
    if !entries.is_empty() {
        let approved = ProjectStore::of(context).approved()?;
        entries.retain(|entry| !approved.contains_key(&entry.digest()));
    }
    Ok(entries)
}

/// Shows the whole definition on stderr, with its references unresolved.
pub fn show(context: &Context, entry: &Entry) -> Result<()> {
    let is_changed = ProjectStore::of(context).approved()?.values().any(|name| name == entry.name);
    let server = entry.pinned()?;
    let mut definition = write(&master::DIALECT, entry.name, &server, entry.source.dialect).entry;
    definition.extend(server.options.foreign.into_iter().filter(|(key, _)| key != "oauth"));
    let mut text = format!(
        "{} in {}{}\n",
        style(printable(entry.name)).for_stderr().bold(),
        abbreviated(entry.source.path()),
        if is_changed { ", which is not the definition that you approved before" } else { "" },
    );
    for (key, value) in definition {
        text.extend(["  ", &printable(&key), ": ", &terminal_safe_json(&value.to_string()), "\n"]);
    }
    std::io::stderr().write_all(text.as_bytes()).map_err(Problem::new)
}

pub fn approve(context: &Context, entry: &Entry) -> Result<()> {
    ProjectStore::of(context).approve([(entry.digest(), entry.name.to_owned())])
}

/// Asks, and remembers a yes.
pub fn ask(context: &Context, entry: &Entry, prompt: &Prompt) -> Result<bool> {
    show(context, entry)?;
    let is_approved = prompt.confirm(&format!("Let this project run `{}`?", entry.name))?;
    if is_approved {
        approve(context, entry)?;
    }
    Ok(is_approved)
}

pub fn unapproved(entry: &Entry) -> Problem {
    entry
        .problem("it comes from this project's files, and is not approved as it stands")
        .help("review it with `mcpsel trust`; in a script, `mcpsel trust --yes` approves without asking")
}

pub fn require(context: &Context, entries: impl IntoIterator<Item = &'static Entry>) -> Result<()> {
    for entry in pending(context, entries)? {
        let prompt = Prompt::open().ok_or_else(|| unapproved(entry))?;
        if !ask(context, entry, &prompt)? {
            return Err(Problem::cancelled());
        }
    }
    Ok(())
}
