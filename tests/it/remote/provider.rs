//! An OAuth provider, and the MCP server at `/mcp` that it guards.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply, Request};
use crate::harness::protocol::Protocol;

/// Each token has the number of its issue, and only the latest works, until it is revoked.
#[derive(Default)]
pub struct State {
    pub issued: u32,
    pub is_revoked: bool,
    /// The scopes and the resource of the last login. A refresh must name the same resource.
    pub scopes: String,
    pub resource: String,
    /// The address by which clients reach it, if that is not its own.
    pub base: Option<String>,
    /// Where its metadata says that the provider is, if that is not here.
    pub provider: Option<String>,
    /// The metadata names the origin as the resource, without the path.
    pub names_origin: bool,
    pub issuer: Option<&'static str>,
    pub refuses_loopback_ip: bool,
    pub forbids_registration: bool,
    /// These fields replace its own in each registration and token that it issues.
    pub odd_fields: Value,
    /// How long a refresh takes.
    pub refresh_time: Duration,
}

pub struct Guarded {
    pub web: Http,
    state: Arc<Mutex<State>>,
}

impl Guarded {
    pub fn new(state: State) -> Self {
        Self::on("127.0.0.1", state)
    }

    pub fn on(ip: &str, state: State) -> Self {
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        Self {
            web: Http::serve_on(ip, move |request, base| shared.lock().unwrap().answer(request, base)),
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn refusal(error: &str) -> Reply {
    Reply { status: 400, ..Reply::json(&json!({ "error": error })) }
}

impl State {
    fn answer(&mut self, request: &Request, base: &str) -> Reply {
        let base = self.base.clone().unwrap_or(base.to_owned());
        match request.path() {
            "/mcp" => self.mcp(request, &base),
            "/about-mcp" => Reply::json(&json!({
                "resource": if self.names_origin { base.clone() } else { format!("{base}/mcp") },
                "authorization_servers": [format!("{}/tenant", self.provider.as_ref().unwrap_or(&base))],
                "scopes_supported": ["read"],
            })),
            "/.well-known/oauth-authorization-server/tenant" => Reply::json(&json!({
                "issuer": self.issuer.map_or(format!("{base}/tenant"), str::to_owned),
                "authorization_endpoint": format!("{base}/authorize"),
                "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/register" if self.refuses_loopback_ip && request.body.contains("127.0.0.1") => {
                refusal("invalid_redirect_uri")
            }
            "/register" if self.forbids_registration => {
                Reply { body: "Forbidden".to_owned(), ..Reply::status(403) }
            }
            "/register" => self.issue(
                json!({ "client_id": "registered", "redirect_uris": request.json()["redirect_uris"] }),
            ),
            "/authorize" if !request.field("code_challenge").is_empty() => {
                (self.scopes, self.resource) = (request.field("scope"), request.field("resource"));
                let [back, state] = ["redirect_uri", "state"].map(|name| request.field(name));
                Reply::status(302).header("Location", format!("{back}?code=granted&state={state}"))
            }
            "/token" => self.token(request),
            _ => Reply::status(404),
        }
    }

    fn issue(&self, mut fields: Value) -> Reply {
        self.odd_fields.as_object().into_iter().flatten().for_each(|(key, odd)| fields[key] = odd.clone());
        Reply::json(&fields)
    }

    /// A login's own token lasts no time, so that its first use needs a refresh.
    fn token(&mut self, request: &Request) -> Reply {
        let has_code = request.field("code") == "granted" && !request.field("code_verifier").is_empty();
        if !has_code && request.field("refresh_token") != format!("refresh-{}", self.issued) {
            return refusal("invalid_grant");
        }
        if request.field("resource") != self.resource {
            return refusal("invalid_target");
        }
        std::thread::sleep(if has_code { Duration::ZERO } else { self.refresh_time });
        (self.issued, self.is_revoked) = (self.issued + 1, false);
        self.issue(json!({
            "access_token": format!("SECRET-{}", self.issued),
            "refresh_token": format!("refresh-{}", self.issued),
            "token_type": "Bearer",
            "expires_in": if has_code { 0 } else { 3600 },
        }))
    }

    /// `image` needs the scope `write`, and `fail` quotes the token.
    fn mcp(&self, request: &Request, base: &str) -> Reply {
        let offered = request.headers.get("authorization").cloned().unwrap_or_default();
        match request.json()["params"]["name"].as_str() {
            _ if request.method != "POST" => Reply::status(405),
            _ if self.is_revoked || offered != format!("Bearer SECRET-{}", self.issued) => Reply::status(401)
                .header("WWW-Authenticate", format!(r#"Bearer resource_metadata="{base}/about-mcp""#)),
            Some("fail") => Reply { body: offered, ..Reply::status(500) },
            Some("image") if !self.scopes.contains("write") => Reply::status(403)
                .header("WWW-Authenticate", r#"Bearer error="insufficient_scope", scope="write""#),
            _ => Reply::of_mcp(&Protocol::default(), request),
        }
    }
}
