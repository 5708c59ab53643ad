//! What an `npx` or `uvx` command asks for, and the parts of reading one that both share.

use crate::base::text::printable;
use crate::config::references::template::Template;
use crate::config::runner_grammar::{Grammar, Meaning, Setting, Split};

/// Why a command cannot be pinned. It quotes no value, since an argument may be a secret.
pub type Reason = String;

pub const LOCAL_PATH: &str = "it runs a package from a local path, and a pin would miss changes to it";

#[derive(Default)]
pub struct Form {
    pub packages: Vec<String>,
    /// The program to run. Without it, the package decides.
    pub program: Option<String>,
    /// The options that the installer has to be given as well.
    pub options: Vec<Setting>,
    /// Names for which the runner takes a copy that is installed already, and asks no registry.
    pub takes_installed: Vec<String>,
    /// How many arguments are the runner's. The rest are the server's.
    pub runner_args: usize,
}

impl Form {
    pub fn has_option(&self, flag: &str) -> bool {
        self.options.iter().any(|option| option.flag == flag)
    }
}

/// Reads the options at the start of `args`, and returns the word that follows them.
pub fn read_options(
    args: &[Template],
    grammar: Grammar,
    is_local: impl Fn(&str) -> bool,
) -> Result<(Form, String), Reason> {
    let mut form = Form::default();
    let Split { options, rest } = grammar.split(args);
    let unknown = |flag: &str| format!("mcpsel does not know what `{}` would mean for a pin", shown(flag));
    for Setting { flag, meaning, value } in options {
        match (meaning, &value) {
            (Meaning::OtherSwitch | Meaning::OtherValue, _) | (Meaning::Switch, Some(_)) => {
                return Err(unknown(&flag));
            }
            (Meaning::Quiet | Meaning::IgnoredSwitch, Some(value)) if value.as_text() != Some("true") => {
                return Err(unknown(&flag));
            }
            (Meaning::Quiet | Meaning::IgnoredSwitch | Meaning::IgnoredValue, _) => {}
            (Meaning::Package, Some(package)) => form.packages.push(literal(package)?),
            (Meaning::ExtraPackage, Some(package)) if is_local(&literal(package)?) => {
                return Err(LOCAL_PATH.to_owned());
            }
            (Meaning::Location, Some(location)) if is_relative(location) => {
                return Err(format!("`{flag}` has a relative path, which depends on where it is launched"));
            }
            _ => form.options.push(Setting { flag, meaning, value }),
        }
    }
    let word = rest.first().ok_or("it names no package")?;
    if word.outline().starts_with('-') && grammar.settings_in(word).is_none() {
        return Err(unknown(&word.outline()));
    }
    form.runner_args = args.len() - rest.len() + 1;
    Ok((form, literal(word)?))
}

/// A short flag may have its value attached.
fn shown(flag: &str) -> String {
    let name = flag.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-');
    printable(&name.take(if flag.starts_with("--") { 40 } else { 2 }).collect::<String>()).into_owned()
}

fn literal(word: &Template) -> Result<String, Reason> {
    const MAY_CHANGE: &str =
        "its package or its program comes from a `${…}`, so it may change from one launch to the next";
    match word.as_text() {
        None => Err(MAY_CHANGE.to_owned()),
        Some(text) if text.is_empty() || text.starts_with('-') => Err("it names no package".to_owned()),
        Some(text) => Ok(text.to_owned()),
    }
}

fn is_relative(location: &Template) -> bool {
    location.as_text().is_some_and(|text| !text.starts_with('/') && !text.contains("://"))
}

/// Whether the word can only be a file's name in a folder of programs.
pub fn is_program_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
