//! The hidden verbs that the init scripts call.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use clap::ValueEnum;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::shell::call::{self, Call};
use crate::shell::{Shell, complete, is_plain_name, rewrap, verbs};
use crate::ui;

/// Prints the code that replaces the alias or function.
pub fn rewrap(words: [&OsString; 4]) -> Result<()> {
    let [shell, name, alias, function] = words.map(|word| word.to_string_lossy());
    let shell = Shell::from_str(&shell, false).map_err(Problem::new)?;
    ui::print(rewrap::rewrap(shell, &name, &alias, &function, &|program| which::which(program).is_ok()))
}

/// Prints, quoted for the shell: the folder to put on PATH, the call's number, and the function's arguments.
pub fn before_call(context: &Context, agent: &OsString, args: &[OsString]) -> Result<()> {
    let Call { link_folder, number, args } = Call::prepare(context, &agent.to_string_lossy(), args);
    let number = number.map(|number| number.to_string()).unwrap_or_default();
    let words: Vec<OsString> =
        [link_folder.unwrap_or_default().into(), number.into()].into_iter().chain(args).collect();
    ui::print(shlex::bytes::try_join(words.iter().map(|word| word.as_bytes())).map_err(Problem::new)?)
}

/// Prints a line for each agent: the folder that has its link.
pub fn links(context: &Context, agents: &[OsString]) -> Result<()> {
    for agent in agents.iter().filter_map(|agent| agent.to_str()).filter(|agent| is_plain_name(agent)) {
        let folder = call::link_folder(context, agent).ok_or_else(|| {
            Problem::new(format!(
                "cannot make the link for `{agent}`, so `{agent} +name` will not reach mcpsel"
            ))
            .help("set XDG_STATE_HOME to a folder that you can write to, with no `:` in its path")
        })?;
        ui::print([folder.as_os_str().as_bytes(), b"\n"].concat())?;
    }
    Ok(())
}

/// Prints the number of a new call, for a script that disguises the selectors itself.
pub fn mark_call(context: &Context) -> Result<()> {
    ui::print(format!("{}\n", call::mark_on_its_way(context)?))
}

/// Prints what may complete the last of these words, which follow `mcpsel`.
pub fn complete_verbs(command: &clap::Command, words: &[OsString]) -> Result<()> {
    let mut words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let typed = words.pop().unwrap_or_default();
    ui::print(complete::lines(verbs::candidates(command, &words, &typed)))
}

pub fn after_call(context: &Context, agent: &OsString, number: &OsString) -> Result<()> {
    call::check_arrival(
        context,
        &agent.to_string_lossy(),
        number.to_string_lossy().parse().map_err(Problem::new)?,
    )
}
