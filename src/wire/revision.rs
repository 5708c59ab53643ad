//! The two eras of MCP, and how a client introduces itself in each.
//!
//! Up to revision 2025-11-25 a connection opens with a handshake. From 2026-07-28 it is stateless, and each
//! request says who is asking.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::frame::{Frame, Kind};
use super::json;
use super::list::{List, MOST_PAGES};

/// The revisions that open with `initialize`, the newest first.
pub const HANDSHAKE_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const STATELESS_REVISION: &str = "2026-07-28";
pub const INITIALIZED: &str = "notifications/initialized";
pub const LISTEN: &str = "subscriptions/listen";

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
pub const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// The keys under which each stateless request introduces its client.
const CLIENT_KEYS: [&str; 3] = [VERSION_KEY, CAPABILITIES_KEY, CLIENT_KEY];
/// The capabilities with which a client lets a server ask it things.
const QUESTIONS: [&str; 3] = ["roots", "sampling", "elicitation"];

/// The extensions that mcpsel knows.
pub const TASKS: &str = "io.modelcontextprotocol/tasks";
const APPS: &str = "io.modelcontextprotocol/ui";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Handshake {
    /// The connection opens with `initialize`. The list cache has this name for it.
    #[serde(rename = "Handshake")]
    Initialize,
    /// There is no handshake, and each request says who is asking.
    Stateless,
}

impl Handshake {
    /// The era of a server that gave this answer to the opening request.
    pub fn of_introduction(introduction: &Frame) -> Self {
        if introduction.get(&["supportedVersions"]).is_some() { Self::Stateless } else { Self::Initialize }
    }

    /// The cursor of the page after the one that `cursor` asked for. An empty one goes on in the stateless era,
    /// while earlier clients took it for the end.
    pub fn next_cursor(self, page: &Frame, cursor: &Value) -> Option<Value> {
        Some(page.value(&["nextCursor"]))
            .filter(|next| !next.is_null() && next != cursor && (next != "" || self == Self::Stateless))
    }

    /// Fetches a list's pages, each with the cursor that asks for it. An endless list stops just past [`MOST_PAGES`].
    pub async fn all_pages<E, Page: Future<Output = Result<Frame, E>>>(
        self,
        list: List,
        fetch: impl Fn(Frame) -> Page,
    ) -> Result<Vec<(Value, Frame)>, E> {
        let mut pages = Vec::<(Value, Frame)>::new();
        let mut next = Some(Value::Null);
        while let Some(cursor) = next.take().filter(|_| pages.len() <= MOST_PAGES) {
            let page = fetch(list.request(&cursor)).await?;
            // A server that ignores the cursor sends the same page again.
            if pages.last().is_none_or(|(_, before)| before.get(&[]) != page.get(&[])) {
                next = self.next_cursor(&page, &cursor);
                pages.push((cursor, page));
            }
        }
        Ok(pages)
    }
}

/// The revision that a message of the stateless era names. It is `None` in the handshake era.
pub fn stateless_revision(message: &Frame) -> Option<String> {
    message.text(&["_meta", VERSION_KEY]).filter(|revision| revision.as_str() >= STATELESS_REVISION)
}

/// How a client introduces itself. A server may offer different things to different clients.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpeningRequest {
    #[serde(rename = "era")]
    pub handshake: Handshake,
    pub version: Value,
    pub capabilities: Value,
    pub client: Value,
    /// The client's own opening request, for a server that is to get it unchanged.
    #[serde(skip)]
    pub request: Option<Frame>,
}

impl OpeningRequest {
    /// mcpsel as a client in its own right.
    pub fn own(capabilities: Value) -> Self {
        let version = HANDSHAKE_REVISIONS[0].into();
        Self { handshake: Handshake::Initialize, version, capabilities, client: own_info(), request: None }
    }

    /// What a request says of its client. It is `None` for a request that follows a handshake.
    pub fn of_request(request: &Frame) -> Option<Self> {
        let (handshake, [version, capabilities, client]) = if request.method() == "initialize" {
            let keys = ["protocolVersion", "capabilities", "clientInfo"];
            (Handshake::Initialize, keys.map(|key| request.value(&[key])))
        } else {
            stateless_revision(request)?;
            (Handshake::Stateless, CLIENT_KEYS.map(|key| request.value(&["_meta", key])))
        };
        let request = is_opening(request.method()).then(|| request.clone());
        Some(Self { handshake, version, capabilities, client, request })
    }

    /// The same client as mcpsel can stand in for it: with a revision that mcpsel knows, and with only
    /// the capabilities whose requests it can pass back.
    pub fn relayable(&self) -> Self {
        let mut capabilities = self.capabilities.as_object().cloned().unwrap_or_default();
        capabilities.retain(|name, _| QUESTIONS.contains(&name.as_str()));
        let is_known = self.handshake == Handshake::Stateless
            || HANDSHAKE_REVISIONS.iter().any(|known| self.version == *known);
        let version = if is_known { self.version.clone() } else { HANDSHAKE_REVISIONS[0].into() };
        Self { version, capabilities: capabilities.into(), request: None, ..self.clone() }
    }

    /// The same toward a client's only server. That one keeps its tools' names, so its apps can call them.
    pub fn relayable_with_apps(&self) -> Self {
        let mut opening = self.relayable();
        if self.shows_apps() {
            opening.capabilities["extensions"][APPS] = self.capabilities["extensions"][APPS].clone();
        }
        opening
    }

    /// Whether the client shows MCP Apps. Such a client keeps their own tools from the model by itself.
    pub fn shows_apps(&self) -> bool {
        !self.capabilities["extensions"][APPS].is_null()
    }

    /// The same client in the other era. A stateless client cannot be asked anything, so it claims no
    /// capability toward a server that would ask.
    pub fn with_other_handshake(&self) -> Self {
        match self.handshake {
            Handshake::Initialize => {
                let version = STATELESS_REVISION.into();
                Self { handshake: Handshake::Stateless, version, request: None, ..self.clone() }
            }
            Handshake::Stateless if self.shows_apps() => {
                Self::own(json!({ "extensions": { APPS: self.capabilities["extensions"][APPS] } }))
            }
            Handshake::Stateless => Self::own(json!({})),
        }
    }

    /// Whether a server may send this client requests.
    pub fn can_be_asked(&self) -> bool {
        QUESTIONS.iter().any(|offer| !self.capabilities[offer].is_null())
    }

    /// The request that opens a connection.
    pub fn to_frame(&self) -> Frame {
        self.request.clone().unwrap_or_else(|| match self.handshake {
            Handshake::Stateless => self.sign(Frame::request("server/discover", &json!({}))),
            Handshake::Initialize => Frame::request(
                "initialize",
                &json!({ "protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": self.client }),
            ),
        })
    }

    /// The request as a server that was opened with this request expects it.
    pub fn sign(&self, request: Frame) -> Frame {
        match (self.handshake, request.get(&["_meta", VERSION_KEY]).is_some()) {
            (Handshake::Initialize, true) => CLIENT_KEYS
                .into_iter()
                .chain([LOG_LEVEL_KEY])
                .fold(request, |request, key| request.without(&["_meta", key])),
            (Handshake::Stateless, false) => {
                let client = if self.client.is_null() { &own_info() } else { &self.client };
                let pairs = CLIENT_KEYS.into_iter().zip([&self.version, &self.capabilities, client]);
                pairs.fold(request, |request, (key, value)| request.with(&["_meta", key], &json::of(value)))
            }
            _ => request,
        }
    }

    /// What a cache must tell apart. The client's own version would only spoil the cache at each update.
    pub fn identity(&self) -> String {
        let mut identity = json!([self.version, self.capabilities, self.client["name"]]);
        identity.sort_all_objects();
        identity.to_string()
    }
}

pub fn is_opening(method: &str) -> bool {
    ["initialize", "server/discover"].contains(&method)
}

pub fn own_info() -> Value {
    json!({ "name": "mcpsel", "version": env!("CARGO_PKG_VERSION") })
}

pub fn offers_logging(introduction: &Frame) -> bool {
    !introduction.value(&["capabilities", "logging"]).is_null()
}

/// What a server says of itself in its answer to the opening request.
pub fn server_info(introduction: &Frame) -> Option<Value> {
    introduction.get(&["serverInfo"]).or_else(|| introduction.get(&["_meta", SERVER_KEY])).map(json::tree)
}

/// mcpsel's answer to an opening request. `instructions` may be null.
pub fn own_introduction(
    opening: &OpeningRequest,
    capabilities: &Value,
    info: &Value,
    instructions: &Value,
) -> Frame {
    let mut result = match opening.handshake {
        Handshake::Initialize => {
            json!({ "protocolVersion": opening.version, "capabilities": capabilities, "serverInfo": info })
        }
        Handshake::Stateless => {
            let versions = Vec::from_iter([STATELESS_REVISION].into_iter().chain(HANDSHAKE_REVISIONS));
            json!({ "supportedVersions": versions, "capabilities": capabilities, "_meta": { SERVER_KEY: info } })
        }
    };
    if !instructions.is_null() {
        result["instructions"] = instructions.clone();
    }
    Frame::result(&result)
}

/// The answer to a request of that method, with the fields that the stateless era requires.
pub fn as_stateless(method: &str, answer: Frame) -> Frame {
    let or_else = |answer: Frame, key: &str, value: &[u8]| {
        if answer.get(&[key]).is_some() { answer } else { answer.with(&[key], value) }
    };
    if answer.kind() != Kind::Result {
        return answer;
    }
    let answer = or_else(answer, "resultType", br#""complete""#);
    let may_be_cached =
        List::of_method(method).is_some() || ["resources/read", "server/discover"].contains(&method);
    if may_be_cached && answer.value(&["resultType"]) == "complete" {
        return or_else(or_else(answer, "ttlMs", b"0"), "cacheScope", br#""private""#);
    }
    answer
}
