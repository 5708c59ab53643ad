//! The hidden verb behind TAB. It gets the line's words, the one being typed last.

use std::ffi::OsString;

use crate::base::paths::{Context, split_config};
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::shell::complete;
use crate::state::seen::SeenStore;
use crate::ui;

/// An error in the middle of a command line helps nobody, so there is none.
pub fn run(line: &[OsString]) {
    let _ = candidates(line).and_then(|found| ui::print(complete::lines(found)));
}

fn candidates(line: &[OsString]) -> Result<Vec<(String, String)>> {
    let [program, before @ .., typed] = line else { return Ok(Vec::new()) };
    let typed = typed.to_string_lossy();
    if typed.starts_with("++") {
        return Ok(complete::keywords(&typed));
    }
    let is_mcpsel = program.to_string_lossy().ends_with("mcpsel");
    let (config, before) = if is_mcpsel { split_config(before) } else { (None, &[][..]) };
    let implied = if typed.starts_with('+') { Some(String::new()) } else { implied_start(before) };
    let Some(implied) = implied.filter(|_| !typed.starts_with('-')) else { return Ok(Vec::new()) };
    let context = Context::new(config)?;
    let (seen, catalog) = (SeenStore::of(&context), Catalog::of_everything(&context)?);
    let found =
        complete::names(&format!("{implied}{typed}"), &catalog, |entry| seen.get(&entry.cache_key().ok()?));
    Ok(found.into_iter().map(|(word, about)| (word[implied.len()..].to_owned(), about)).collect())
}

/// Where one of mcpsel's verbs takes a name with no `+`, what a selector would have in front of it.
fn implied_start(words: &[OsString]) -> Option<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
    match words[..] {
        [.., "--timeout" | "--listen" | "--tunnel" | "--invite"] => None,
        ["use" | "test" | "serve" | "remove" | "rm", ..]
        | ["hub", "start" | "join", ..]
        | ["group" | "export", _, ..]
        | ["tools" | "call" | "login" | "list" | "ls" | "rename" | "start" | "stop" | "restart" | "log"] => {
            Some("+".to_owned())
        }
        ["call", server] => Some(format!("+{}:", server.trim_start_matches('+'))),
        _ => None,
    }
}
