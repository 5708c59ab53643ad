//! Getting an access token from a stored login, with a refresh when one is due.

use std::sync::Arc;
use std::time::SystemTime;

use rmcp::transport::auth::{AuthError, CredentialStore, InMemoryCredentialStore, OAuthClientConfig};
use serde::Deserialize;

use super::provider::Provider;
use super::stored::{Login, LoginFiles};
use crate::base::paths::Context;
use crate::base::problem::Problem;
use crate::engine::definition::ResolvedRemote;
use crate::net::fault::Fault;

/// A token is refreshed this many seconds before it runs out, so that it lasts through a request.
const MARGIN: u64 = 30;

/// The file is read for each request, so a login made during a session applies at once.
#[derive(Clone)]
pub struct Tokens {
    pub files: LoginFiles,
    context: Arc<Context>,
    address: Arc<ResolvedRemote>,
    /// Lets one task at a time wait for the file's lock, which takes a thread.
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// The fields that we need of a provider's token response.
#[derive(Deserialize)]
struct IssuedTokens {
    access_token: String,
    expires_in: Option<u64>,
    refresh_token: Option<String>,
}

impl IssuedTokens {
    fn of(login: &Login) -> Option<Self> {
        serde_json::from_value(serde_json::to_value(&login.credentials.token_response).ok()?).ok()
    }
}

/// The login's token, unless it has been refused or it is time to refresh it.
fn usable_token(login: &Login, refused: Option<&str>) -> Option<String> {
    let issued = IssuedTokens::of(login)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let lifetime = issued.expires_in.zip(login.credentials.token_received_at);
    let is_due = issued.refresh_token.is_some()
        && lifetime.is_some_and(|(life, since)| now.saturating_sub(since) >= life - MARGIN.min(life / 2));
    Some(issued.access_token).filter(|token| !is_due && refused != Some(token))
}

#[expect(clippy::needless_pass_by_value, reason = "it is used with map_err")]
fn file_fault(problem: Problem) -> Fault {
    Fault::Transport(format!("{problem}; {}", problem.advice()))
}

impl Tokens {
    pub fn of(context: &Context, address: &ResolvedRemote) -> Self {
        Self {
            files: LoginFiles::of(context, &address.name, &address.url),
            context: Arc::new(context.clone()),
            address: Arc::new(address.clone()),
            turn: Arc::default(),
        }
    }

    /// A token other than the one that was just `refused`, or `None` if no login is stored.
    pub async fn get(&self, refused: Option<String>) -> Result<Option<String>, Fault> {
        let Some(login) = self.files.login().map_err(file_fault)? else { return Ok(None) };
        if let Some(token) = usable_token(&login, refused.as_deref()) {
            return Ok(Some(token));
        }
        // In a task of its own, so that a cancelled call cannot lose the new refresh token.
        let refresh = tokio::spawn(self.clone().refresh_once(refused));
        refresh.await.map_err(|error| Fault::transport(&error))?.map(Some)
    }

    /// A refresh may end the tokens that other agents are using, so only the first process that finds
    /// one due makes it. The others wait for the lock, and then read its result.
    async fn refresh_once(self, refused: Option<String>) -> Result<String, Fault> {
        let _turn = self.turn.lock().await;
        let files = self.files.clone();
        let lock = tokio::task::spawn_blocking(move || files.lock()).await;
        let _lock = lock.map_err(Problem::new).flatten().map_err(file_fault)?;
        let mut login = self.files.login().map_err(file_fault)?.ok_or(Fault::Unauthorized)?;
        if let Some(token) = usable_token(&login, refused.as_deref()) {
            return Ok(token);
        }
        self.refresh(&mut login).await.map_err(|error| match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => Fault::Unauthorized,
            other => Fault::transport(&other),
        })?;
        self.files.save(&login).map_err(file_fault)?;
        IssuedTokens::of(&login).map(|issued| issued.access_token).ok_or(Fault::Unauthorized)
    }

    async fn refresh(&self, login: &mut Login) -> Result<(), AuthError> {
        let provider = Provider::of(&self.context, &self.address).await?;
        if login.resource.is_none() {
            let found = provider.discover(&self.address, None).await;
            login.resource = found.ok().and_then(|found| found.resource);
        }
        let mut manager = provider.issuer(&login.metadata, login.resource.clone()).await?;
        let memory = InMemoryCredentialStore::new();
        memory.save(login.credentials.clone()).await?;
        manager.set_credential_store(memory.clone());
        let mut client = OAuthClientConfig::new(&login.credentials.client_id, "http://localhost/callback");
        client.client_secret = self.address.client_secret.clone().or(login.client_secret.clone());
        manager.configure_client(client)?;
        manager.refresh_token().await?;
        login.credentials = memory.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        Ok(())
    }
}
