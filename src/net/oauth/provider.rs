//! Reaching a server's OAuth provider.
//!
//! The server says where its provider is, so a hostile one could aim mcpsel at the user's own network.
//! A provider may therefore be on a private address only if the server is on one too.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, Url};
use rmcp::transport::OAuthAddressPolicy;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};
use serde_json::json;

use crate::base::paths::Context;
use crate::engine::start::Address;
use crate::net::client;
use crate::wire::frame::Id;
use crate::wire::revision::Hello;

const TIMEOUT: Duration = Duration::from_secs(30);
pub const BODY_LIMIT: usize = 1 << 20;
const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy"];

pub struct Provider {
    pub client: Client,
    server: Url,
    policy: OAuthAddressPolicy,
    is_server_private: bool,
}

impl Provider {
    pub async fn of(context: &Context, address: &Address) -> Result<Self, AuthError> {
        let server = Url::parse(&address.url)?;
        let host = server.host_str().unwrap_or_default();
        // Behind a proxy the name may not resolve here. The server then counts as public.
        let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0)).await;
        let found: Vec<_> = found.into_iter().flatten().collect();
        let public_only = OAuthAddressPolicy::new(&Url::parse("https://public.example")?);
        let is_private = |ip: IpAddr| {
            let is_reserved = !public_only.allowing_private_addresses().allows_resolved_ip(ip);
            ip.is_loopback() || !(public_only.allows_resolved_ip(ip) || is_reserved)
        };
        let is_server_private = !found.is_empty() && found.iter().all(|at| is_private(at.ip()));
        let (mut builder, mut policy) = (client::builder(context), OAuthAddressPolicy::new(&server));
        if !found.is_empty() {
            // The name keeps these addresses, or a public server could pass for private in one lookup.
            builder = builder.resolve_to_addrs(host, &found);
        }
        if is_server_private {
            policy = policy.allowing_private_addresses();
        }
        let resolver = AllowedAddresses { policy, proxies: proxy_hosts(context) };
        let client = builder.dns_resolver(resolver).timeout(TIMEOUT).build()?;
        Ok(Self { client, server, policy, is_server_private })
    }

    /// A manager that has been told nothing yet.
    pub async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        let mut manager = if self.is_server_private {
            AuthorizationManager::new_allowing_private_addresses(self.server.clone()).await?
        } else {
            AuthorizationManager::new(self.server.clone()).await?
        };
        manager.with_client(self.client.clone())?;
        Ok(manager)
    }

    /// Finds the provider. The manager learns the server's `resource` and scopes on the way.
    /// `accepted_issuer` is a name that the user allows the provider to go by, besides its address.
    pub async fn discover(
        &self,
        manager: &mut AuthorizationManager,
        address: &Address,
        accepted_issuer: Option<&str>,
    ) -> Result<AuthorizationMetadata, AuthError> {
        let challenge = self.challenge(address).await;
        let metadata = match manager.resolve_metadata_from_challenge(challenge.as_deref()).await {
            Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
                if accepted_issuer == Some(&received_issuer) =>
            {
                let found = self.metadata_at(&Url::parse(&expected_issuer)?, &received_issuer).await;
                found.ok_or(AuthError::NoAuthorizationSupport)?
            }
            Err(AuthError::AuthorizationServerMissingIssuer { expected_issuer })
                if accepted_issuer == Some(&expected_issuer) =>
            {
                manager.set_allow_missing_issuer(true);
                manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata
            }
            resolved => resolved?.metadata,
        };
        // A login page on another origin than the issuer's must otherwise name the issuer in its answer.
        manager.set_allow_missing_response_issuer(
            accepted_issuer.is_some_and(|accepted| metadata.issuer.as_ref().is_none_or(|it| it == accepted)),
        );
        // The resolver never sees a host that is written as an IP address.
        for endpoint in metadata.registration_endpoint.iter().chain([&metadata.token_endpoint]) {
            if !self.policy.allows_url(&Url::parse(endpoint)?) {
                return Err(AuthError::MetadataError(NOT_ALLOWED.to_owned()));
            }
        }
        Ok(metadata)
    }

    /// What the server says to a client with no login. Some say it only to a POST, and rmcp asks by GET.
    async fn challenge(&self, address: &Address) -> Option<String> {
        let opening = Hello::own(json!({})).opening().with_id(&Id::from(0));
        let post = self.client.post(self.server.clone()).body(opening.into_line());
        let post = address.headers.iter().fold(post, |post, (name, value)| post.header(name, value));
        let post = post.header(CONTENT_TYPE, "application/json");
        let response = post.header(ACCEPT, "application/json, text/event-stream").send().await.ok()?;
        Some(response.headers().get(WWW_AUTHENTICATE)?.to_str().ok()?.to_owned())
    }

    /// The metadata that is published for `location` under the name `issuer`. rmcp has read it, but
    /// does not hand over a document whose issuer differs from its address.
    async fn metadata_at(&self, location: &Url, issuer: &str) -> Option<AuthorizationMetadata> {
        let (origin, path) = (location.origin().ascii_serialization(), location.path().trim_end_matches('/'));
        for url in [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ] {
            let body =
                client::read_body(self.client.get(url).send().await.ok()?, BODY_LIMIT).await.ok()??;
            match serde_json::from_slice::<AuthorizationMetadata>(&body) {
                Ok(metadata) if metadata.issuer.as_deref() == Some(issuer) => return Some(metadata),
                _ => {}
            }
        }
        None
    }
}

const NOT_ALLOWED: &str = "its login provider is on a private or reserved address, which mcpsel does not contact on this server's word";

/// Resolves a name to those of its addresses that the policy allows.
struct AllowedAddresses {
    policy: OAuthAddressPolicy,
    /// The user chose these hosts, so they may be anywhere.
    proxies: Vec<String>,
}

impl Resolve for AllowedAddresses {
    fn resolve(&self, name: Name) -> Resolving {
        let (policy, is_proxy) = (self.policy, self.proxies.iter().any(|proxy| proxy == name.as_str()));
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|at| is_proxy || policy.allows_resolved_ip(at.ip())).collect();
            if allowed.is_empty() {
                return Err(NOT_ALLOWED.into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn proxy_hosts(context: &Context) -> Vec<String> {
    let host = |variable| {
        let uri: http::Uri = context.var(variable)?.to_str()?.parse().ok()?;
        Some(uri.host()?.to_owned())
    };
    PROXY_VARIABLES.into_iter().filter_map(host).collect()
}

/// The `resource` parameter of an authorization URL, which is the one place where rmcp shows it.
pub fn resource_in(authorization_url: &str) -> Option<String> {
    let url = Url::parse(authorization_url).ok()?;
    url.query_pairs().find(|(key, _)| key == "resource").map(|(_, value)| value.into_owned())
}
