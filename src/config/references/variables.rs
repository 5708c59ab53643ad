//! The variables that a client adds to the shell's, from its settings and its `.env` files.
//!
//! Each dialect has one function that fills in [`Variables`] in its client's order of precedence. The values
//! are secrets, so nothing here can be printed.

use std::collections::BTreeMap;
use std::path::Path;

use super::env_file;
use crate::base::paths::{Context, LaunchingAgent};
use crate::config::document::{Node, SIZE_LIMIT, read_text};

pub type Values = BTreeMap<String, String>;

/// What a dialect has to know to work out its client's variables.
#[derive(Clone, Copy)]
pub struct VariablesRequest<'a> {
    pub context: &'a Context,
    /// The launch, if it is this very client that starts. It then reads a project's files by its own rules.
    /// Otherwise those files count only in a folder that the user has told this client to trust.
    pub launch: Option<&'a LaunchingAgent>,
    /// Whether files that are slow to read, and seldom hold variables, are read too.
    pub is_thorough: bool,
}

/// Whose file a variable is from.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    User,
    /// A file in or above the project, which anybody may have written.
    Project,
}

pub struct Variables {
    /// What the client's own process has on top of the shell's variables.
    pub process: Values,
    /// The same, had there been no project files.
    pub users: Values,
    /// What references in the client's own files see, where that is less than `process`.
    pub for_own_files: Option<Values>,
    /// What references see in a config that is given on the command line, where that is less than `process`.
    pub for_given_config: Option<Values>,
    /// Whether a local server inherits the variable of this name without asking for it.
    pub is_inherited: fn(&str) -> bool,
}

impl Default for Variables {
    fn default() -> Self {
        Self {
            process: Values::new(),
            users: Values::new(),
            for_own_files: None,
            for_given_config: None,
            is_inherited: |_| true,
        }
    }
}

impl Variables {
    /// Adds values that beat the shell's, and those added before.
    pub fn set(&mut self, level: Level, pairs: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in pairs.into_iter().filter(can_be_exported) {
            if level == Level::User {
                self.users.insert(name.clone(), value.clone());
            }
            self.process.insert(name, value);
        }
    }

    /// Adds values that give way to the shell's, and to those added before. An empty value counts as unset.
    pub fn fill(
        &mut self,
        context: &Context,
        level: Level,
        pairs: impl IntoIterator<Item = (String, String)>,
    ) {
        let is_free = |(name, _): &(String, String)| context.var(name).is_none_or(|value| value.is_empty());
        for (name, value) in pairs.into_iter().filter(can_be_exported).filter(is_free) {
            let users = (level == Level::User).then_some(&mut self.users);
            for values in users.into_iter().chain([&mut self.process]) {
                if values.get(&name).is_none_or(String::is_empty) {
                    values.insert(name.clone(), value.clone());
                }
            }
        }
    }
}

fn can_be_exported((name, value): &(String, String)) -> bool {
    !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
}

/// The names and values of a map in a settings file.
pub fn in_map(map: Option<&Node>) -> impl Iterator<Item = (String, String)> {
    let members = map.into_iter().flat_map(Node::members);
    members.filter_map(|member| Some((member.name().to_owned(), member.value.as_text()?.to_owned())))
}

/// The text of a client's `.env`. Clients pass over one that they cannot read, and a pipe is theirs to drain.
pub fn dotenv_text(path: &Path) -> String {
    path.is_file().then(|| read_text(path, SIZE_LIMIT).ok().flatten()).flatten().unwrap_or_default()
}

/// The variables in the `.env` of a client that is written in JavaScript or Python.
pub fn in_dotenv(path: &Path) -> Values {
    env_file::parse_as_node_does(&dotenv_text(path)).into_iter().collect()
}

/// Whether the name fits one of the patterns, which are in capitals and have spaces between them.
pub fn is_among(patterns: &str, name: &str) -> bool {
    crate::config::filter::matches_any(patterns, &name.to_ascii_uppercase())
}
