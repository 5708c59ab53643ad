//! Man pages, made from the same definition as `--help`.

use std::path::Path;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::help;
use crate::base::problem::{Problem, Result};

const DESCRIPTION: &str = "Put the line that `mcpsel init --help` shows last in your shell's rc file. Then \
    `claude +jira +slack -p \"...\"` starts the agent with just those MCP servers, and hands it every other \
    argument. In a script, write `mcpsel run claude +jira +slack`.";

/// Writes `mcpsel.1`, and `mcpsel-VERB.1` for each verb.
pub fn write_pages(command: clap::Command, folder: &Path) -> Result<()> {
    let mut command = command.disable_help_subcommand(true).long_about(DESCRIPTION);
    command.build();
    std::fs::create_dir_all(folder).map_err(|error| Problem::io("create", folder, error))?;
    let mut selectors = Roff::new();
    selectors.control("SH", ["SELECTORS"]);
    for (word, about) in help::selectors() {
        selectors.control("TP", []).text([bold(word)]).text([roman(about)]);
    }
    write_with_verbs(&command, folder, &selectors.to_roff())
}

fn write_with_verbs(command: &clap::Command, folder: &Path, last_section: &str) -> Result<()> {
    let man = Man::new(command.clone()).source(concat!("mcpsel ", env!("CARGO_PKG_VERSION")));
    let (path, mut page) = (folder.join(man.get_filename()), Vec::new());
    man.render(&mut page)
        .and_then(|()| std::fs::write(&path, [&page, last_section.as_bytes()].concat()))
        .map_err(|error| Problem::io("write", &path, error))?;
    let mut verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    verbs.try_for_each(|verb| write_with_verbs(verb, folder, ""))
}
