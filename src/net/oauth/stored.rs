//! The private files that belong to one server's login.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexSet;
use rmcp::transport::auth::{AuthorizationMetadata, StoredCredentials};
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::wire::json;

/// A server cannot make the list of scopes grow past this.
const SCOPE_LIMIT: usize = 200;
/// A refresh holds the lock while it waits for the provider, which has 30 s to answer.
const LONGEST_REFRESH: Duration = Duration::from_secs(40);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    pub credentials: StoredCredentials,
    pub metadata: AuthorizationMetadata,
    /// The secret that the provider gave when mcpsel registered itself. A configured one is never stored.
    pub client_secret: Option<String>,
    /// What the tokens were issued for, which a refresh must repeat exactly. Older files lack it.
    pub resource: Option<String>,
}

/// What the server made of the credentials when mcpsel last connected.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    Granted,
    Refused,
}

#[derive(Clone)]
pub struct LoginFiles {
    login: PathBuf,
    scopes: PathBuf,
    access: PathBuf,
}

impl LoginFiles {
    /// A login belongs to a server's name and URL, so two entries for one URL can be two accounts.
    pub fn of(context: &Context, name: &str, url: &str) -> Self {
        let key = files::digest(format!("{name}\n{url}"));
        let folder = context.state_dir().join("logins").join(&key);
        Self {
            login: folder.join("login.json"),
            scopes: folder.join("scopes.json"),
            access: context.cache_dir().join("access").join(key),
        }
    }

    /// Whether any server has a login at all.
    pub fn any_exist(context: &Context) -> bool {
        context.state_dir().join("logins").exists()
    }

    /// Hands the login over to the server's new name. Returns whether there was one.
    pub fn move_to(&self, other: &Self) -> Result<bool> {
        if !self.has_login() {
            return Ok(false);
        }
        let _locks = (self.lock()?, other.lock()?);
        other.forget()?;
        for (from, to) in
            [(&self.login, &other.login), (&self.scopes, &other.scopes), (&self.access, &other.access)]
        {
            match std::fs::rename(from, to) {
                Err(error) if !files::is_absent(&error) => return Err(Problem::io("move", from, error)),
                _ => {}
            }
        }
        Ok(true)
    }

    pub fn has_login(&self) -> bool {
        self.login.exists()
    }

    pub fn login(&self) -> Result<Option<Login>> {
        files::read_record(&self.login)
    }

    pub fn save(&self, login: &Login) -> Result<()> {
        files::write_record(&self.login, login)
    }

    /// Waits until no other mcpsel process is changing this login.
    pub fn lock(&self) -> Result<File> {
        files::lock_folder_within(&self.login, LONGEST_REFRESH)
    }

    pub fn forget(&self) -> Result<()> {
        [&self.login, &self.scopes, &self.access].into_iter().try_for_each(|path| files::remove(path))
    }

    /// The scopes that calls have turned out to need. Each later login asks for them too.
    pub fn needed_scopes(&self) -> IndexSet<String> {
        files::read_record(&self.scopes).ok().flatten().unwrap_or_default()
    }

    /// The granted scopes are noted too, so that the next login does not trade them for the missing ones.
    pub fn note_missing_scopes(&self, missing: &[String]) -> Result<()> {
        let granted = self.login()?.map(|login| login.credentials.granted_scopes);
        let mut scopes = self.needed_scopes();
        scopes.extend(granted.into_iter().flatten().chain(missing.iter().cloned()));
        scopes.truncate(SCOPE_LIMIT);
        files::write_record(&self.scopes, &scopes)
    }

    pub fn access(&self) -> Option<Access> {
        files::read_record(&self.access).ok()?
    }

    /// It only decides whether a launch shows a reminder, so a failure to write is not an error.
    pub fn note_access(&self, access: Access) {
        if self.access() != Some(access) {
            let _ = files::write_private(&self.access, &json::of(&access));
        }
    }
}
