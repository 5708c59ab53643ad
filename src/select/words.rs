//! Telling selectors from the agent's own arguments.

use std::ffi::{OsStr, OsString};

use crate::base::problem::{Problem, Result};
use crate::base::text::similar;

#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    Pick,
    List,
    All,
    None,
    Project,
    Own,
    Last,
    Default,
    Lazy,
    More,
    Dry,
}

pub const KEYWORDS: [(Keyword, &str, &str); 9] = [
    (Keyword::All, "all", "all of your own enabled servers"),
    (Keyword::None, "none", "no server"),
    (Keyword::Project, "project", "the servers in this project's files"),
    (Keyword::Own, "own", "also keep what the agent loads by itself"),
    (Keyword::Last, "last", "this agent's last selection here"),
    (Keyword::Default, "default", "the saved default"),
    (Keyword::Lazy, "lazy", "start each server at its first use"),
    (Keyword::More, "more", "let the model load the rest of ++all when it needs them"),
    (Keyword::Dry, "dry", "show what would be launched"),
];

impl Keyword {
    /// `None` for a word in the user's namespace.
    pub fn parse(word: &str) -> Result<Option<Self>> {
        let name = match word.strip_prefix("++") {
            Some("") => return Ok(Some(Self::List)),
            Some(name) => name,
            None => return Ok((word == "+").then_some(Self::Pick)),
        };
        let known = KEYWORDS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name));
        known.map(|(keyword, ..)| Some(*keyword)).ok_or_else(|| {
            let names = KEYWORDS.map(|(_, name, _)| name);
            Problem::new(format!("`{word}` is not a selector"))
                .suggest(&similar(name, names).iter().map(|name| format!("++{name}")).collect::<Vec<_>>())
                .help(format!("after `++` comes one of {}; a server takes a single `+`", names.join(", ")))
        })
    }

    /// Refuses a word that only a command line can hold, as it asks for something or refers to saved selectors.
    pub fn check_can_be_default(word: &str) -> Result<()> {
        match Self::parse(word)? {
            Some(Self::Pick | Self::List | Self::Dry | Self::Last | Self::Default) => {
                Err(Problem::new(format!("`{word}` cannot be part of a default"))
                    .help("name the servers or groups to load, as in `+jira +slack`"))
            }
            _ => Ok(()),
        }
    }

    pub fn word(self) -> String {
        let named =
            KEYWORDS.iter().find(|(keyword, ..)| *keyword == self).map(|(_, name, _)| format!("++{name}"));
        named.unwrap_or_else(|| if self == Self::Pick { "+" } else { "++" }.to_owned())
    }

    pub fn is_in(self, words: &[String]) -> bool {
        words
            .iter()
            .any(|word| word.starts_with('+') && Self::parse(word).is_ok_and(|found| found == Some(self)))
    }
}

/// Whether these words may have nothing to add, and so start from the selection that applies with none typed.
pub fn may_only_adjust(words: &[String]) -> bool {
    let adjusts = |word: &String| matches!(Keyword::parse(word), Ok(Some(Keyword::Lazy | Keyword::Pick)));
    words.iter().all(|word| word.starts_with("+-") || adjusts(word))
}

/// The selectors, and the other arguments as they were.
pub fn split(args: impl IntoIterator<Item = OsString>) -> (Vec<String>, Vec<OsString>) {
    split_around(args, |_| false)
}

/// The same, for an agent with flags whose value may start with `+`.
pub fn split_around(
    args: impl IntoIterator<Item = OsString>,
    takes_plus_value: impl Fn(&OsStr) -> bool,
) -> (Vec<String>, Vec<OsString>) {
    let mut selectors = Vec::new();
    let mut others = Vec::new();
    let mut args = args.into_iter();
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy();
        // zsh and fish do not split `$S`, so one word may be several selectors.
        if text.starts_with('+') && text.split_whitespace().all(|part| part.starts_with('+')) {
            selectors.extend(text.split_whitespace().map(str::to_owned));
        } else if arg == "--" {
            others.extend([arg].into_iter().chain(args.by_ref()));
        } else if takes_plus_value(&arg) {
            others.extend([arg].into_iter().chain(args.next()));
        } else {
            others.push(arg);
        }
    }
    (selectors, others)
}

/// The words of a verb that takes only selectors, where the `+` may be left off.
pub fn of_verb(words: &[String]) -> Vec<String> {
    let parts = words.iter().flat_map(|word| {
        if word.starts_with('+') { word.split_whitespace().collect() } else { vec![word.as_str()] }
    });
    parts.map(|word| if word.starts_with('+') { word.to_owned() } else { format!("+{word}") }).collect()
}
