//! The machines that are invited to this hub. Only a hash of each one's token is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::base::files::{self, random_key};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::similar;
use crate::hub::tls::sha256;
use crate::state::machines;

#[derive(Default, Serialize, Deserialize)]
pub struct Roster {
    pub machines: BTreeMap<String, Invited>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invited {
    token_hash: String,
}

impl Invited {
    pub fn has_token(&self, token: &str) -> bool {
        sha256(token.as_bytes()).as_bytes().ct_eq(self.token_hash.as_bytes()).into()
    }
}

impl Roster {
    fn path(context: &Context) -> PathBuf {
        context.state_dir().join("hub").join("roster.json")
    }

    pub fn read(context: &Context) -> Result<Self> {
        Ok(files::read_record(&Self::path(context))?.unwrap_or_default())
    }

    fn change<T>(context: &Context, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = files::lock_folder_of(&Self::path(context))?;
        let mut roster = Self::read(context)?;
        let outcome = change(&mut roster)?;
        files::write_record(&Self::path(context), &roster).map(|()| outcome)
    }

    /// Returns the machine's new token, and whether that takes the place of an earlier one.
    pub fn invite(context: &Context, name: &str) -> Result<(String, bool)> {
        check_name(name)?;
        let token = random_key()?;
        let invited = Invited { token_hash: sha256(token.as_bytes()) };
        Self::change(context, |roster| {
            Ok((token, roster.machines.insert(name.to_owned(), invited).is_some()))
        })
    }

    pub fn revoke(context: &Context, name: &str) -> Result<()> {
        Self::change(context, |roster| {
            roster.machines.remove(name).map(drop).ok_or_else(|| {
                Problem::new(format!("no machine named `{name}` is invited"))
                    .suggest(&similar(name, roster.machines.keys().map(String::as_str)))
                    .help("`mcpsel hub list` shows them")
            })
        })?;
        files::remove(&machines::path(context, name))
    }
}

/// The name follows `@` in a selector, and comes before `__` in a tool's name.
fn check_name(name: &str) -> Result<()> {
    let is_plain = name.len() <= 24
        && name.starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !is_plain {
        return Err(Problem::new(format!("`{name}` cannot be a machine's name"))
            .help("use up to 24 small letters, digits and dashes, as in `laptop` or `office-2`"));
    }
    let scopes = ["master", "local", "user", "project", "team", "machine", "plugin"];
    let is_source = |word: &str| {
        scopes.contains(&word) || crate::clients::known::CLIENTS.iter().any(|it| it.name == word)
    };
    let is_label = |(at, _): (usize, &str)| {
        is_source(&name[..at]) && scopes.iter().any(|scope| name[at + 1..].starts_with(scope))
    };
    if is_source(name) || name.match_indices('-').any(is_label) {
        return Err(Problem::new(format!("`@{name}` already names a source")).help("choose another name"));
    }
    Ok(())
}
