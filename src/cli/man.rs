//! Man pages, made from the same definition as `--help`.

use std::io;
use std::path::Path;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::help;
use crate::base::problem::{Problem, Result};

const DESCRIPTION: &str = "`mcpsel init --help` shows a line for each shell. Put yours at the end of its rc file. Then \
    `claude +jira +slack -p \"...\"` starts the agent with just those MCP servers, and hands it every other \
    argument. In a script, write `mcpsel run claude +jira +slack`.";

const FILES: [(&str, &str); 4] = [
    (
        "~/.config/mcpsel/config.json",
        "the master file, which is your own list of servers; ~/.mcp-master.json is used if it exists",
    ),
    ("~/.local/state/mcpsel", "defaults, approvals, logins, logs, and the secrets that mcpsel keeps for you"),
    ("~/.local/share/mcpsel", "pinned packages"),
    ("~/.cache/mcpsel", "the configs of running agents, and cached lists of tools"),
];

const EXIT_STATUS: [(&str, &str); 4] = [
    ("1", "A check, a server or a tool failed."),
    ("2", "mcpsel could not do what you asked. Once an agent has started, the status is the agent's."),
    ("126, 127", "The agent cannot be run, or is missing."),
    ("130", "You cancelled."),
];

/// Writes `mcpsel.1`, and `mcpsel-VERB.1` for each verb.
pub fn write_pages(command: clap::Command, folder: &Path) -> Result<()> {
    let mut command = command.disable_help_subcommand(true).long_about(DESCRIPTION);
    command.build();
    std::fs::create_dir_all(folder).map_err(|error| Problem::io("create", folder, error))?;
    let last_sections =
        [list("SELECTORS", help::selectors()), list("FILES", FILES), list("EXIT STATUS", EXIT_STATUS)];
    write_with_verbs(&command, folder, &last_sections.concat())
}

fn write_with_verbs(command: &clap::Command, folder: &Path, last_sections: &str) -> Result<()> {
    let man = Man::new(command.clone()).source(concat!("mcpsel ", env!("CARGO_PKG_VERSION")));
    let path = folder.join(man.get_filename());
    page(&man, command)
        .and_then(|page| std::fs::write(&path, [&page, last_sections.as_bytes()].concat()))
        .map_err(|error| Problem::io("write", &path, error))?;
    let mut verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    verbs.try_for_each(|verb| write_with_verbs(verb, folder, ""))
}

/// The library's own synopsis leaves out options' values, and it runs the lines of an example together.
fn page(man: &Man, command: &clap::Command) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let usage = command.clone().render_usage().to_string();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(as_typed("SYNOPSIS", usage.trim_start_matches("Usage:").lines().map(str::trim)).bytes());
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    if let Some(notes) = command.get_after_help() {
        page.extend(as_typed("NOTES", notes.to_string().lines()).bytes());
    }
    Ok(page)
}

fn as_typed<'a>(title: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let mut section = Roff::new();
    section.control("SH", [title]).control("nf", []);
    lines.for_each(|line| _ = section.text([roman(line)]));
    section.control("fi", []).to_roff()
}

fn list(title: &str, items: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> String {
    let mut section = Roff::new();
    section.control("SH", [title]);
    for (term, meaning) in items {
        section.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
    section.to_roff()
}
