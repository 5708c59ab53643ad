//! What the two ends of a tunnel say to each other, besides MCP. Each message is a line of JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The WebSocket's subprotocol. Its number changes when these messages do.
pub const PROTOCOL: &str = "mcpsel-tunnel.1";
pub const MACHINE_HEADER: &str = "mcpsel-machine";
/// It marks a refusal as the hub's own, and not that of a proxy in front of it.
pub const REFUSAL_HEADER: &str = "mcpsel-refusal";
pub const OFFER_LIMIT: usize = 200;
/// How long a machine may be away before its sessions are given up.
pub const SESSION_OUTLASTS_LINK: Duration = Duration::from_mins(2);

/// A message on the first stream, which the hub opens.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Control {
    /// From the hub. `instance` is new with each start of the hub, whose earlier sessions are then over.
    Welcome { instance: String },
    /// The machine's answer. `instance` is new with each start, when its servers may have changed.
    Offer { instance: String, servers: Vec<Offered> },
    /// From the hub, once the offered servers can be used.
    Joined,
    /// Each end sends these by its own clock. They are never answered.
    Heartbeat,
    /// From the hub. The machine is not to come back.
    Dismissed(Dismissal),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Dismissal {
    Revoked,
    /// Another process has joined with the same invite.
    Replaced,
}

/// All that the hub learns of a server before it is used.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offered {
    pub name: String,
    pub description: Option<String>,
}

/// The name goes into paths, selectors and tools' names on the hub, so it has to be plain.
pub fn can_be_offered(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || " ._-".contains(c))
}

/// The hub's first line on every other stream. After [`OpenOutcome::Ready`], the stream carries MCP.
#[derive(Serialize, Deserialize)]
pub struct Open {
    /// The name of an offered server. The hub has no way to name a command.
    pub server: String,
    /// The hub's number for the session.
    pub session: u64,
    /// Whether the session had a stream before, which was lost with its link.
    pub resumes: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OpenOutcome {
    Ready,
    NotOffered,
    UnknownSession,
    TooManySessions,
}
