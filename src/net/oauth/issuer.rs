//! The requests that register a client and get tokens. Providers bend the format of their answers, and rmcp
//! takes only the letter of it, so each answer is tidied on its way there.

use rmcp::transport::auth::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::net::client;

pub const BODY_LIMIT: usize = 1 << 20;

pub struct Issuer {
    pub client: reqwest::Client,
    /// What tokens are asked for. rmcp cannot be told it, and would send the server's URL.
    pub resource: Option<String>,
}

impl OAuthHttpClient for Issuer {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let mut request = asked.request;
        if client::has_media_type(request.headers(), "application/x-www-form-urlencoded") {
            request = request.map(|form| with_resource(&form, self.resource.as_deref()).into_bytes());
        }
        Box::pin(async move {
            let received = self.client.execute(request.try_into()?).await?;
            let mut response = http::Response::new(Vec::new());
            *response.status_mut() = received.status();
            *response.headers_mut() = received.headers().clone();
            let body = client::read_body(received, BODY_LIMIT).await?;
            let body = body.ok_or("the provider's answer is too large")?;
            *response.body_mut() = match serde_json::from_slice(&body) {
                Ok(answer) if response.status().is_success() => serde_json::to_vec(&tidied(answer))?,
                _ => body,
            };
            Ok(response)
        })
    }
}

/// The form or query with this `resource` in the place of its own.
pub fn with_resource(form: &[u8], resource: Option<&str>) -> String {
    let fields = form_urlencoded::parse(form).map(|(key, value)| match resource {
        Some(resource) if key == "resource" => (key, resource.into()),
        _ => (key, value),
    });
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// A registration or a token as its standard has it. An empty field counts as absent.
fn tidied(answer: Map<String, Value>) -> Map<String, Value> {
    let tidy = |(key, value): (String, Value)| {
        let value = match (key.as_str(), value) {
            (_, value) if value.is_null() || value == "" => return None,
            ("expires_in", Value::String(text)) => whole_seconds(text.trim())?,
            ("expires_in", other) => whole_seconds(&other.to_string())?,
            ("client_id", Value::Number(id)) => id.to_string().into(),
            ("scope", Value::Array(scopes)) => {
                scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").into()
            }
            (_, value) => value,
        };
        Some((key, value))
    };
    let mut answer: Map<_, _> = answer.into_iter().filter_map(tidy).collect();
    if answer.contains_key("access_token") {
        answer.entry("token_type").or_insert(json!("Bearer"));
    } else {
        answer.entry("redirect_uris").or_insert(json!([]));
    }
    answer
}

/// A lifetime that is no count of seconds, such as -1, is taken to be unknown.
fn whole_seconds(number: &str) -> Option<Value> {
    number.split('.').next()?.parse::<u64>().ok().map(Value::from)
}
