//! The hidden verb behind TAB. It gets the line's words, the one being typed last.

use std::ffi::OsString;

use crate::config::catalog::Catalog;
use crate::paths::{Context, split_config};
use crate::problem::Result;
use crate::shell::complete;
use crate::store::seen::SeenStore;
use crate::ui;

/// An error in the middle of a command line helps nobody, so there is none.
pub fn run(line: &[OsString]) {
    let _ = candidates(line).and_then(|found| ui::print(complete::lines(found)));
}

fn candidates(line: &[OsString]) -> Result<Vec<(String, String)>> {
    let typed = line.last().and_then(|word| word.to_str()).filter(|word| word.starts_with('+'));
    let Some(typed) = typed else { return Ok(Vec::new()) };
    if typed.starts_with("++") {
        return Ok(complete::keywords(typed));
    }
    let is_mcpsel = line[0].to_string_lossy().ends_with("mcpsel");
    let context = Context::new(split_config(&line[1..]).0.filter(|_| is_mcpsel))?;
    let seen = SeenStore::of(&context);
    Ok(complete::names(typed, &Catalog::of_everything(&context)?, |entry| seen.get(&entry.cache_key().ok()?)))
}
