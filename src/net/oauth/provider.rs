//! Reaching a server's OAuth provider.
//!
//! The server says where its provider is, so a hostile one could aim mcpsel at the user's own network.
//! A provider may therefore be on a private address only if the server is on one too.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, Url};
use rmcp::transport::OAuthAddressPolicy;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};
use serde_json::json;

use super::issuer::{BODY_LIMIT, Issuer};
use crate::base::paths::Context;
use crate::engine::definition::ResolvedRemote;
use crate::net::client;
use crate::wire::frame::Id;
use crate::wire::revision::OpeningRequest;

const TIMEOUT: Duration = Duration::from_secs(30);
const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy"];

/// What a server and its provider say of logging in.
pub struct Discovered {
    pub metadata: AuthorizationMetadata,
    /// What tokens are to be asked for.
    pub resource: Option<String>,
    /// The scopes that the server usually needs.
    pub scopes: Vec<String>,
}

pub struct Provider {
    client: Client,
    server: Url,
    policy: OAuthAddressPolicy,
    is_server_private: bool,
}

impl Provider {
    pub async fn of(context: &Context, address: &ResolvedRemote) -> Result<Self, AuthError> {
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
        let mut builder = client::builder(context);
        let mut policy = OAuthAddressPolicy::new(&server);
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

    /// A manager that registers clients and gets tokens.
    pub async fn issuer(
        &self,
        metadata: &AuthorizationMetadata,
        resource: Option<String>,
    ) -> Result<AuthorizationManager, AuthError> {
        let issuer = Arc::new(Issuer { client: self.client.clone(), resource });
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(self.server.clone(), issuer).await?;
        manager.set_metadata(metadata.clone());
        Ok(manager)
    }

    /// `accepted_issuer` is a name that the user allows the provider to go by, besides its address.
    pub async fn discover(
        &self,
        address: &ResolvedRemote,
        accepted_issuer: Option<&str>,
    ) -> Result<Discovered, AuthError> {
        // Only a manager with rmcp's own HTTP client can allow private addresses.
        let mut manager = if self.is_server_private {
            AuthorizationManager::new_allowing_private_addresses(self.server.clone()).await?
        } else {
            AuthorizationManager::new(self.server.clone()).await?
        };
        manager.with_client(self.client.clone())?;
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
        // The resolver never sees a host that is written as an IP address.
        for endpoint in metadata.registration_endpoint.iter().chain([&metadata.token_endpoint]) {
            if !self.policy.allows_url(&Url::parse(endpoint)?) {
                return Err(AuthError::MetadataError(NOT_ALLOWED.to_owned()));
            }
        }
        manager.set_metadata(metadata.clone());
        // An authorization URL is the one place where rmcp shows the resource that it has learnt.
        manager.configure_client_id("mcpsel")?;
        let url = Url::parse(&manager.get_authorization_url(&[]).await?)?;
        let resource = url.query_pairs().filter(|(key, _)| key == "resource").last();
        let resource = resource.map(|(_, value)| value.into_owned());
        Ok(Discovered { metadata, resource, scopes: manager.select_scopes(None, &[]) })
    }

    /// What the server says to a client with no login. Some say it only to a POST, and rmcp asks by GET.
    async fn challenge(&self, address: &ResolvedRemote) -> Option<String> {
        let opening = OpeningRequest::own(json!({})).to_frame().with_id(&Id::from(0));
        let post = self.client.post(self.server.clone()).body(opening.into_line());
        let post = address.headers.iter().fold(post, |post, (name, value)| post.header(name, value));
        let post = post.header(CONTENT_TYPE, "application/json");
        let response = post.header(ACCEPT, "application/json, text/event-stream").send().await.ok()?;
        Some(response.headers().get(WWW_AUTHENTICATE)?.to_str().ok()?.to_owned())
    }

    /// The metadata that is published for `location` under the name `issuer`. rmcp has read it, but
    /// does not hand over a document whose issuer differs from its address.
    async fn metadata_at(&self, location: &Url, issuer: &str) -> Option<AuthorizationMetadata> {
        let origin = location.origin().ascii_serialization();
        let path = location.path().trim_end_matches('/');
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
        let policy = self.policy;
        let is_proxy = self.proxies.iter().any(|proxy| proxy == name.as_str());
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
