//! Why a request to a remote server got no answer, and how to say so without giving away a secret.

use std::error::Error;

use reqwest::StatusCode;

use super::client::root_cause;
use crate::base::mask::Mask;
use crate::base::text::{one_line, pasteable};
use crate::config::server::origin;
use crate::engine::definition::ResolvedRemote;
use crate::wire::frame::Frame;

/// The text in a variant may hold secrets, so a fault is shown only through `explain`.
pub enum Fault {
    /// HTTP 401, or a login that can no longer be refreshed. Other credentials might do.
    Unauthorized,
    /// HTTP 403 that names the scopes which the login lacks.
    MissingScopes(Vec<String>),
    Forbidden,
    SessionExpired,
    /// Any other status that is not a success, with the response's body.
    Status(StatusCode, String),
    /// A success whose body has this media type, which MCP does not use.
    NotMcp(String),
    /// The response ended, and held no answer to the request.
    Unanswered,
    /// Any other fault that would come again, in mcpsel's own words.
    Lasting(&'static str),
    /// The network, TLS or the login's provider failed, with this cause.
    Transport(String),
}

impl Fault {
    pub fn transport(error: &(dyn Error + 'static)) -> Self {
        Self::Transport(root_cause(error))
    }

    /// Whether the server itself may have refused the request, as opposed to being down or guarded.
    pub fn may_mean_unknown_method(&self) -> bool {
        match self {
            Self::Status(status, _) => !matches!(status.as_u16(), 429 | 502..),
            other => matches!(other, Self::NotMcp(_) | Self::Unanswered),
        }
    }

    /// Whether the same request may succeed in a moment.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status(status, _) => matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..),
            other => matches!(other, Self::Transport(_)),
        }
    }

    /// The server's own error, if it sent one as the body of a refusal.
    pub fn json_rpc_error(&self) -> Option<Frame> {
        let Self::Status(_, body) = self else { return None };
        Frame::read_json(body.as_bytes()).filter(Frame::is_error)
    }

    /// A sentence that is safe to show to a user or a model. Of the address, it has only the origin.
    pub fn explain(&self, address: &ResolvedRemote) -> String {
        let origin = origin(&address.url);
        let login = login_command(&address.name);
        let cause = match self {
            Self::Unauthorized | Self::Forbidden => {
                return format!("{origin} refused access; check the entry's headers, or run `{login}`");
            }
            Self::MissingScopes(scopes) => {
                let scopes = safe_to_show(address, &scopes.join(" "));
                return format!("{origin} refused access for lack of the scope `{scopes}`; run `{login}`");
            }
            Self::SessionExpired => "the session has expired; the next call opens a new one".to_owned(),
            Self::Status(status, body) => safe_to_show(address, &format!("HTTP {status} {body}")),
            Self::NotMcp(kind) => format!("its answer is `{}`, not MCP", safe_to_show(address, kind)),
            Self::Unanswered => "the response was closed before it had an answer".to_owned(),
            Self::Lasting(cause) => (*cause).to_owned(),
            Self::Transport(cause) => safe_to_show(address, cause),
        };
        format!("{origin}: {cause}")
    }
}

/// What the user types to log in to this server.
pub fn login_command(name: &str) -> String {
    format!("mcpsel login {}", pasteable(name))
}

/// Another program's text as one short line, without the entry's secrets.
pub fn safe_to_show(address: &ResolvedRemote, text: &str) -> String {
    let headers = address.headers.values().cloned().map(Into::into);
    one_line(&Mask::of(headers.chain(address.values.iter().cloned())).apply(text)).chars().take(300).collect()
}
