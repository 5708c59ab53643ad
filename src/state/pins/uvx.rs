//! Reading a `uvx` command.

use super::form::{Form, LOCAL_PATH, Reason, is_program_name, read_options};
use crate::config::references::template::Template;
use crate::config::runner_grammar::Grammar;

pub fn read(args: &[Template]) -> Result<Form, Reason> {
    let (mut form, word) = read_options(args, Grammar::Uvx, is_local)?;
    match form.packages.len() {
        0 if is_interpreter(name_in(&word)) => return Err("it runs Python itself, and no package".to_owned()),
        0 => {
            let is_address = word.contains("://");
            form.program = (!is_address).then(|| name_in(&word).to_owned());
            form.packages.push(word);
        }
        1 if is_program_name(&word) => form.program = Some(word),
        1 => return Err("the word after its package is not a program's name".to_owned()),
        _ => return Err("it has `--from` twice".to_owned()),
    }
    if is_local(&form.packages[0]) {
        return Err(LOCAL_PATH.to_owned());
    }
    let is_isolated = form.has_option("--isolated");
    form.options.retain(|option| option.flag != "--isolated");
    if is_program_name(&form.packages[0]) && !is_isolated {
        form.takes_installed.push(normalised(&form.packages[0]));
    }
    Ok(form)
}

/// The name at the start of a requirement such as `name[extra]>=1` or `name@latest`.
pub fn name_in(requirement: &str) -> &str {
    requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap_or_default()
}

pub fn is_interpreter(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ["python", "pythonw", "cpython", "pypy", "graalpy"].contains(&unversioned)
}

/// `--with` takes a list with commas.
fn is_local(requirements: &str) -> bool {
    requirements.split(',').map(str::trim).any(|requirement| {
        let is_file = [".whl", ".zip", ".tar.gz", ".py"].iter().any(|ending| requirement.ends_with(ending));
        let is_folder = requirement.starts_with('.') || requirement.contains('/');
        let is_file_address = requirement.replace("git+file:", "").contains("file:");
        is_file_address || (!requirement.contains("://") && (is_file || is_folder))
    })
}

/// A package's name as uv spells it in a folder's name.
pub fn normalised(name: &str) -> String {
    let pieces = name.split(['-', '_', '.']).filter(|piece| !piece.is_empty());
    pieces.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}
