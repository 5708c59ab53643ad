//! The login in the browser, and what to tell the user when it fails.

use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    InMemoryCredentialStore,
};

use super::callback::Callback;
use super::issuer::with_resource;
use super::provider::{Discovered, Provider};
use super::stored::{Access, Login, LoginFiles};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_word;
use crate::config::server::OAuth;
use crate::engine::definition::ResolvedRemote;
use crate::net::client::root_cause;
use crate::net::fault::{Fault, login_command, safe_to_show};

const LOGIN_TIMEOUT: Duration = Duration::from_mins(5);
const USE_LOCALHOST: &str = "if the provider refuses the redirect to 127.0.0.1, add \
    `\"oauth\": {\"callbackPort\": 8976}` to the entry; mcpsel then uses http://localhost:8976/callback";
const USE_CLIENT_ID: &str = "if the provider does not register clients, set `oauth.clientId` in the entry";
const USE_TOKEN: &str = "or give the entry a token in an `Authorization` header, which needs no login";

pub struct LoginRequest<'a> {
    pub context: &'a Context,
    pub address: &'a ResolvedRemote,
    pub settings: &'a OAuth,
    /// A name that the provider may go by, though it is not the provider's address.
    pub accepted_issuer: Option<&'a str>,
}

impl LoginRequest<'_> {
    /// Logs in and stores the result. `show` gets the address that the user has to open.
    pub async fn run(&self, show: impl FnOnce(&str)) -> Result<()> {
        let files = LoginFiles::of(self.context, &self.address.name, &self.address.url);
        let mut callback = Callback::listen(self.settings.callback_port).await?;
        let failed = |error| self.problem(&error);

        let provider = Provider::of(self.context, self.address).await.map_err(failed)?;
        let Discovered { metadata, resource, scopes } =
            provider.discover(self.address, self.accepted_issuer).await.map_err(failed)?;
        let mut manager = provider.issuer(&metadata, resource.clone()).await.map_err(failed)?;
        // A login page on another origin than the issuer's must otherwise name the issuer in its answer.
        let is_accepted = |accepted| metadata.issuer.as_ref().is_none_or(|issuer| issuer == accepted);
        manager.set_allow_missing_response_issuer(self.accepted_issuer.is_some_and(is_accepted));
        let memory = InMemoryCredentialStore::new();
        manager.set_credential_store(memory.clone());

        let mut request =
            AuthorizationRequest::new(&callback.redirect_uri).with_scopes(self.scopes(scopes, &files));
        let client_secret = self.identify_client(&mut manager, &mut request).await.map_err(failed)?;
        let session =
            AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(error))?;
        let mut page = url::Url::parse(session.get_authorization_url()).map_err(Problem::new)?;
        let query = with_resource(page.query().unwrap_or_default().as_bytes(), resource.as_deref());
        page.set_query(Some(&query));
        show(page.as_str());

        let browser_request = callback.browser_request(LOGIN_TIMEOUT).await.ok_or_else(|| {
            Problem::new("the login was not finished within five minutes").help_lines(self.redirect_help())
        })?;
        let outcome = async {
            self.check_not_refused(&browser_request.query)?;
            let url = format!("{}?{}", callback.redirect_uri, browser_request.query);
            session.handle_callback_url(&url).await.map_err(failed)?;
            let credentials = memory.load().await.map_err(failed)?;
            let credentials = credentials.ok_or_else(|| failed(AuthError::AuthorizationRequired))?;
            let _lock = files.lock()?;
            files.save(&Login { credentials, metadata, client_secret, resource })?;
            files.note_access(Access::Granted);
            Ok(())
        }
        .await;
        let page = match outcome {
            Ok(()) => "Logged in. You can close this page.",
            Err(_) => "The login failed; see the terminal.",
        };
        callback.finish(browser_request, page).await;
        outcome
    }

    /// The entry's scopes, or else the server's, and those for whose lack the server has refused a call.
    fn scopes(&self, servers: Vec<String>, files: &LoginFiles) -> indexmap::IndexSet<String> {
        let configured = &self.settings.scopes;
        let usual = if configured.is_empty() { servers } else { configured.clone() };
        usual.into_iter().chain(files.needed_scopes()).collect()
    }

    /// Puts the entry's client into the request, or registers one. Returns a registered client's secret.
    async fn identify_client(
        &self,
        manager: &mut AuthorizationManager,
        request: &mut AuthorizationRequest,
    ) -> Result<Option<String>, AuthError> {
        let (id, issued_secret) = if let Some(id) = &self.address.client_id {
            (id.clone(), None)
        } else {
            let scopes: Vec<_> = request.scopes.iter().map(String::as_str).collect();
            let client = manager.register_client("mcpsel", &request.redirect_uri, &scopes).await?;
            (client.client_id, client.client_secret)
        };
        request.client_id = Some(id);
        request.client_secret = self.address.client_secret.clone().or(issued_secret.clone());
        Ok(issued_secret)
    }

    fn check_not_refused(&self, query: &str) -> Result<()> {
        let field = |name: &str| {
            let (_, value) = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
            Some(safe_to_show(self.address, &value))
        };
        let Some(error) = field("error") else { return Ok(()) };
        let detail = field("error_description").map(|detail| format!(": {detail}")).unwrap_or_default();
        let message = format!("the provider refused the login ({error}){detail}");
        let help = self.redirect_help().filter(|_| is_about_redirect(&message));
        Err(Problem::new(message).help_lines(help))
    }

    fn redirect_help(&self) -> Option<&'static str> {
        self.settings.callback_port.is_none().then_some(USE_LOCALHOST)
    }

    fn problem(&self, error: &AuthError) -> Problem {
        let cause = Fault::Transport(root_cause(error)).explain(self.address);
        let problem = Problem::new(format!("cannot log in: {cause}"));
        match error {
            AuthError::AuthorizationServerMismatch { received_issuer: issuer, .. }
            | AuthError::AuthorizationServerMissingIssuer { expected_issuer: issuer }
                if self.accepted_issuer != Some(issuer) =>
            {
                let login = format!("{} --issuer {}", login_command(&self.address.name), shell_word(issuer));
                problem
                    .help(format!("if you trust that issuer for this server, run `{login}`"))
                    .help(USE_TOKEN)
            }
            AuthError::RegistrationFailed(reason) => {
                // Some providers refuse the redirect address with a bare 403, so it is always a suspect.
                let is_explained = self.redirect_help().is_some() && is_about_redirect(reason);
                problem
                    .help_lines(self.redirect_help())
                    .help_lines((!is_explained).then_some(USE_CLIENT_ID))
                    .help(USE_TOKEN)
            }
            AuthError::AuthorizationServersUnavailable { .. }
            | AuthError::ProtectedResourceMetadataInvalid { .. }
            | AuthError::PkceUnsupported => {
                problem.help("ask the server's owner to correct this").help(USE_TOKEN)
            }
            _ => problem,
        }
    }
}

fn is_about_redirect(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    ["redirect", "127.0.0.1", "localhost"].iter().any(|word| reason.contains(word))
}
