//! The hidden verbs that the init scripts call for an agent that has an alias or a function of the user's.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use clap::ValueEnum;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::shell::call::{self, Call};
use crate::shell::{Shell, rewrap};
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

pub fn after_call(context: &Context, agent: &OsString, number: &OsString) -> Result<()> {
    call::check_arrival(
        context,
        &agent.to_string_lossy(),
        number.to_string_lossy().parse().map_err(Problem::new)?,
    )
}
