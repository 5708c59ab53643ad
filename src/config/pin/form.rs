//! What an `npx` or `uvx` command asks for, and the parts of reading one that both share.

use crate::base::text::printable;
use crate::config::template::{Part, Template};

/// Why a command cannot be pinned. It quotes no value, since an argument may be a secret.
pub type Reason = String;

pub const LOCAL_PATH: &str = "it runs a package from a local path, and a pin would miss changes to it";

#[derive(Default)]
pub struct Form {
    pub packages: Vec<String>,
    /// The program to run. Without it, the package decides.
    pub program: Option<String>,
    /// The options that the installer has to be given as well.
    pub options: Vec<InstallOption>,
    /// Names for which the runner takes a copy that is installed already, and asks no registry.
    pub takes_installed: Vec<String>,
    /// How many arguments are the runner's. The rest are the server's.
    pub runner_args: usize,
}

pub struct InstallOption {
    pub flag: String,
    pub value: Option<Template>,
}

impl Form {
    pub fn has_option(&self, flag: &str) -> bool {
        self.options.iter().any(|option| option.flag == flag)
    }
}

/// What one of the runner's options means for a pin.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// It only concerns prompts, messages or the runner's own cache.
    IgnoredSwitch,
    IgnoredValue,
    Switch,
    Value,
    /// Its value is an address or a path.
    Location,
    /// Its value is a package that provides the program.
    Package,
    /// Its value is a further package for the installer.
    ExtraPackage,
}

/// Reads the options at the start of `args`, and returns the word that follows them.
pub fn read_options(
    args: &[Template],
    meaning_of: impl Fn(&str) -> Option<Meaning>,
    is_local: impl Fn(&str) -> bool,
) -> Result<(Form, String), Reason> {
    let (mut form, mut rest) = (Form::default(), args.iter());
    let mut next = || rest.next().ok_or_else(|| "it names no package".to_owned());
    let word = loop {
        let arg = next()?;
        let Some((flag, attached)) = split_option(arg) else { break arg };
        if flag == "--" {
            break next()?;
        }
        let unknown = || format!("mcpsel does not know what `{}` would mean for a pin", shown(flag));
        let meaning = meaning_of(flag).ok_or_else(unknown)?;
        let value = match (meaning, attached) {
            (Meaning::IgnoredSwitch | Meaning::Switch, None) => None,
            (Meaning::IgnoredSwitch, Some(value)) if value.as_text() == Some("true") => None,
            (Meaning::IgnoredSwitch | Meaning::Switch, Some(_)) => return Err(unknown()),
            (_, Some(value)) => Some(value),
            (_, None) => Some(next()?.clone()),
        };
        match (meaning, &value) {
            (Meaning::IgnoredSwitch | Meaning::IgnoredValue, _) => continue,
            (Meaning::Package, Some(package)) => {
                form.packages.push(literal(package)?);
                continue;
            }
            (Meaning::ExtraPackage, Some(package)) if is_local(&literal(package)?) => {
                return Err(LOCAL_PATH.to_owned());
            }
            (Meaning::Location, Some(location)) if is_relative(location) => {
                return Err(format!("`{flag}` has a relative path, which depends on where it is launched"));
            }
            _ => {}
        }
        form.options.push(InstallOption { flag: flag.to_owned(), value });
    };
    form.runner_args = args.len() - rest.len();
    Ok((form, literal(word)?))
}

/// The flag, and the value after its `=`.
fn split_option(arg: &Template) -> Option<(&str, Option<Template>)> {
    let [Part::Text(text), rest @ ..] = arg.parts() else { return None };
    match text.starts_with('-').then(|| text.split_once('='))? {
        Some((flag, start)) => {
            Some((flag, Some([Part::Text(start.to_owned())].into_iter().chain(rest.to_vec()).collect())))
        }
        None => rest.is_empty().then_some((text, None)),
    }
}

/// A short flag may have its value attached.
fn shown(flag: &str) -> String {
    let name = flag.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-');
    printable(&name.take(if flag.starts_with("--") { 40 } else { 2 }).collect::<String>()).into_owned()
}

fn literal(word: &Template) -> Result<String, Reason> {
    match word.as_text() {
        None => Err(
            "its package or its program comes from a `${…}`, so it may change from one launch to the next"
                .to_owned(),
        ),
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
