//! The one secret line that lets a machine join, and the machine's copy of it.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::files;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};

const PREFIX: &str = "mcpsel-invite-1:";

#[derive(Serialize, Deserialize)]
pub struct Invite {
    /// The tunnel's address, with `https`.
    pub url: String,
    pub machine: String,
    pub token: String,
    /// The SHA-256 of the hub's certificate.
    pub certificate: String,
}

impl Invite {
    pub fn line(&self) -> String {
        format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(crate::wire::json::of(self)))
    }

    /// Reads a line as it was pasted or mailed, which may have wrapped it.
    pub fn parse(text: &str) -> Result<Self> {
        let text: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        let json = text.strip_prefix(PREFIX).and_then(|rest| BASE64_URL_SAFE_NO_PAD.decode(rest).ok());
        let invite = json.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        invite.filter(|invite| invite.url.starts_with("https://")).ok_or_else(|| {
            Problem::new("that is not a whole invite").help(format!(
                "it is the one line, starting with `{PREFIX}`, that `mcpsel hub invite` prints"
            ))
        })
    }

    fn path(context: &Context) -> PathBuf {
        context.state_dir().join("hub").join("invite.json")
    }

    pub fn remembered(context: &Context) -> Result<Option<Self>> {
        files::read_record(&Self::path(context))
    }

    pub fn remember(&self, context: &Context) -> Result<()> {
        files::write_record(&Self::path(context), self)
    }
}

/// `HOST:PORT`, or the `https` URL at which a reverse proxy has the tunnel.
pub fn tunnel_url(text: &str) -> Result<String, String> {
    let has_port =
        text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok_and(|port| port > 0));
    let url = match text.split_once("://") {
        Some(("https" | "wss", rest)) => Url::parse(&format!("https://{rest}")).ok(),
        None if has_port => Url::parse(&format!("https://{text}")).ok(),
        _ => None,
    };
    url.filter(|url| !matches!(url.host_str(), Some("0.0.0.0" | "[::]"))).map(String::from).ok_or_else(|| {
        "give the HOST:PORT by which the machine reaches the tunnel, or an https URL".to_owned()
    })
}
