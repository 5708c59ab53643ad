//! Logging in to a remote server, and keeping the login.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

use super::http::{self, Fault, Sender};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::store;
use crate::base::text::one_line;
use crate::config::server::OAuth;
use crate::engine::Address;
use crate::wire::{Hello, message};

const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    credentials: StoredCredentials,
    #[serde(flatten)]
    provider: Provider,
}

/// What was learnt at the login, and is needed for each refresh.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provider {
    metadata: AuthorizationMetadata,
    /// The secret that the provider gave when mcpsel registered itself. A configured one is never stored.
    client_secret: Option<String>,
}

struct LoginFile {
    path: PathBuf,
    provider: Provider,
}

/// A login belongs to a server's name and address, so two entries for one address can be two accounts.
fn path_of(context: &Context, address: &Address) -> PathBuf {
    let key = store::digest(format!("{}\n{}", address.name, address.url));
    context.state_dir().join("logins").join(key).join("login.json")
}

#[expect(clippy::needless_pass_by_value, reason = "it is used with map_err")]
fn store_error(problem: Problem) -> AuthError {
    AuthError::CredentialStoreError(problem.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(store::read_record::<Stored>(&self.path).map_err(store_error)?.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        store::write_record(&self.path, &Stored { credentials, provider: self.provider.clone() })
            .map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        store::remove(&self.path).map_err(store_error)
    }
}

fn failed(address: &Address) -> impl Fn(AuthError) -> Problem {
    |error| Problem::new(format!("logging in: {}", Fault::of(address, &error)))
}

async fn manager(address: &Address) -> Result<AuthorizationManager> {
    http::use_tls();
    AuthorizationManager::new(address.url.as_str()).await.map_err(failed(address))
}

/// A stored login in use.
pub struct Login {
    manager: Arc<Mutex<AuthorizationManager>>,
    path: PathBuf,
    address: Address,
}

impl Login {
    /// An entry's own `Authorization` header comes first.
    pub async fn resume(context: &Context, address: &Address) -> Result<Option<Self>> {
        let path = path_of(context, address);
        let has_own = address.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let Some(stored) = store::read_record::<Stored>(&path)?.filter(|_| !has_own) else { return Ok(None) };
        let mut manager = manager(address).await?;
        manager.set_metadata(stored.provider.metadata.clone());
        manager.set_credential_store(LoginFile { path: path.clone(), provider: stored.provider.clone() });
        if !manager.initialize_from_store().await.map_err(failed(address))? {
            return Ok(None);
        }
        if let Some(secret) = address.client_secret.clone().or(stored.provider.client_secret) {
            let client = OAuthClientConfig::new(stored.credentials.client_id, "http://localhost/callback")
                .with_client_secret(secret);
            manager.configure_client(client).map_err(failed(address))?;
        }
        Ok(Some(Self { manager: Arc::new(Mutex::new(manager)), path, address: address.clone() }))
    }

    /// A token that has not run out, and is not the one that was just refused.
    ///
    /// A refresh may end the tokens that other agents are using, so whether one is needed is decided under
    /// the lock too. rmcp's own guard would have each process refresh in turn.
    pub async fn token(&self, refused: Option<String>) -> Result<String, Fault> {
        let (manager, path) = (self.manager.clone().lock_owned().await, self.path.clone());
        // In its own task, so that a cancelled call cannot lose the new refresh token.
        let task = tokio::spawn(async move {
            let lock = tokio::task::spawn_blocking(move || store::lock_folder_of(&path)).await;
            let _lock = lock.map_err(Problem::new).flatten().map_err(store_error)?;
            let token = manager.get_access_token().await?;
            if refused.is_none_or(|refused| refused != token) {
                return Ok(token);
            }
            manager.refresh_token().await?;
            manager.get_access_token().await
        });
        task.await.map_err(|error| Fault::of(&self.address, &error))?.map_err(|error| match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => {
                Fault::unauthorized(&self.address)
            }
            other => Fault::of(&self.address, &other),
        })
    }
}

pub fn forget(context: &Context, address: &Address) -> Result<()> {
    store::remove(&path_of(context, address))
}

/// What the server says to a client with no login. Some say it only to a POST, and rmcp asks by GET.
async fn challenge(address: &Address) -> Option<String> {
    let (method, params) = Hello::own(json!({})).opening();
    let post = Sender::without_login(address.clone()).ok()?.client.post(&address.url);
    let post = post
        .header("Content-Type", "application/json")
        .header("Accept", "application/json, text/event-stream");
    let post = post.body(message::request(&0.into(), method, &params)).timeout(Duration::from_secs(10));
    Some(post.send().await.ok()?.headers().get("WWW-Authenticate")?.to_str().ok()?.to_owned())
}

/// The provider's reason, if the callback says that it refused.
fn refusal(target: &str) -> Option<Problem> {
    let fields = || url::form_urlencoded::parse(target.split_once('?').unwrap_or_default().1.as_bytes());
    let field = |name: &str| fields().find(|(key, _)| key == name).map(|(_, value)| one_line(&value));
    let error = field("error")?;
    let detail = field("error_description").map(|detail| format!(": {detail}")).unwrap_or_default();
    Some(Problem::new(format!("the provider refused the login ({error}){detail}")))
}

/// `show` gets the address that the user has to open.
pub async fn log_in(
    context: &Context,
    address: &Address,
    wishes: &OAuth,
    show: impl FnOnce(&str),
) -> Result<()> {
    let port = wishes.callback_port.unwrap_or(0);
    let listener = TcpListener::bind(("127.0.0.1", port)).await;
    let listener = listener
        .map_err(|error| Problem::new(format!("cannot listen for the login on port {port}: {error}")))?;
    // A fixed port is one that was registered with the provider, as Claude Code spells it.
    let host = if port == 0 { "127.0.0.1" } else { "localhost" };
    let base = format!("http://{host}:{}", listener.local_addr().map_err(Problem::new)?.port());
    let redirect = format!("{base}/callback");

    let mut manager = manager(address).await?;
    let resolved = manager.resolve_metadata_from_challenge(challenge(address).await.as_deref()).await;
    let mut provider =
        Provider { metadata: resolved.map_err(failed(address))?.metadata, client_secret: None };
    manager.set_metadata(provider.metadata.clone());
    let scopes =
        if wishes.scopes.is_empty() { manager.select_scopes(None, &[]) } else { wishes.scopes.clone() };
    let client_id = if let Some(id) = &address.client_id {
        id.clone()
    } else {
        let client = manager
            .register_client("mcpsel", &redirect, &scopes.iter().map(String::as_str).collect::<Vec<_>>())
            .await;
        let client = client.map_err(|error| {
            failed(address)(error)
                .help("if its provider does not register clients, set `oauth.clientId` in the entry")
        })?;
        provider.client_secret = client.client_secret;
        client.client_id
    };
    let mut request =
        AuthorizationRequest::new(&redirect).with_scopes(scopes).with_preregistered_client(client_id);
    request.client_secret = address.client_secret.clone().or(provider.client_secret.clone());
    manager.set_credential_store(LoginFile { path: path_of(context, address), provider });
    let session =
        AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(address)(error))?;
    show(session.get_authorization_url());

    let waited = tokio::time::timeout(PATIENCE, callback(&listener)).await;
    let (mut browser, target) =
        waited.map_err(|_| Problem::new("the login was not finished within five minutes"))?;
    let outcome = match refusal(&target) {
        Some(problem) => Err(problem),
        None => {
            session.handle_callback_url(&format!("{base}{target}")).await.map(drop).map_err(failed(address))
        }
    };
    let page = if outcome.is_ok() {
        "Logged in. You can close this page."
    } else {
        "The login failed; see the terminal."
    };
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close",
        page.len()
    );
    let _ = browser.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
    outcome
}

/// The browser's request for the callback. Browsers also open connections that they never use.
async fn callback(listener: &TcpListener) -> (TcpStream, String) {
    let mut requests = tokio::task::JoinSet::new();
    loop {
        tokio::select! {
            Ok((mut stream, _)) = listener.accept() => drop(requests.spawn(async move {
                let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
                let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
                while !lines.next_line().await.ok()??.is_empty() {}
                target.starts_with("/callback?").then_some((stream, target))
            })),
            Some(finished) = requests.join_next() => if let Ok(Some(found)) = finished {
                return found;
            },
        }
    }
}
