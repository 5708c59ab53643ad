//! The parts of MCP that the relay, the client and the switchboard share.

pub mod answers;
#[allow(dead_code, reason = "the engine is being moved to frames")]
pub mod frame;
#[allow(dead_code, reason = "the engine is being moved to frames")]
pub mod json;
pub mod lines;
pub mod message;
pub mod stdio;

use std::time::Duration;

use serde_json::{Value, json};

/// The last revision that opens with `initialize`.
pub const HANDSHAKE_REVISION: &str = "2025-11-25";
/// The first revision in which each request says who is asking instead.
pub const STATELESS_REVISION: &str = "2026-07-28";

pub const INITIALIZED: &str = "notifications/initialized";

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
pub const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// Under an agent, a server has long since had its roots, which may restrict it, when the first call comes.
/// A call that has started a server waits up to this long for it to get there.
pub const TIME_TO_SETTLE: Duration = Duration::from_secs(10);
/// A ping shows that the server has read its roots. Nothing shows that it has applied them, so it gets this long.
pub const TIME_TO_TAKE_ROOTS: Duration = Duration::from_millis(250);

pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Era {
    Handshake,
    Stateless,
}

/// How a client introduces itself, which may change what a server offers.
#[derive(Clone, PartialEq)]
pub struct Hello {
    pub era: Era,
    pub version: Value,
    pub capabilities: Value,
    pub client: Value,
}

impl Hello {
    /// mcpsel as a client in its own right.
    pub fn own(capabilities: Value) -> Self {
        Self { era: Era::Handshake, version: HANDSHAKE_REVISION.into(), capabilities, client: own_info() }
    }

    pub fn of_initialize(params: &Value) -> Self {
        let [version, capabilities, client] =
            ["protocolVersion", "capabilities", "clientInfo"].map(|key| params[key].clone());
        Self { era: Era::Handshake, version, capabilities, client }
    }

    /// `None` for a request of the handshake era.
    pub fn of_meta(meta: &Value) -> Option<Self> {
        let [version, capabilities, client] =
            [VERSION_KEY, CAPABILITIES_KEY, CLIENT_KEY].map(|key| meta[key].clone());
        version.as_str().is_some_and(|version| version >= STATELESS_REVISION).then_some(Self {
            era: Era::Stateless,
            version,
            capabilities,
            client,
        })
    }

    pub fn meta(&self) -> Value {
        let client = if self.client.is_null() { own_info() } else { self.client.clone() };
        json!({ VERSION_KEY: self.version, CAPABILITIES_KEY: self.capabilities, CLIENT_KEY: client })
    }

    /// The method that opens a connection, and its parameters.
    pub fn opening(&self) -> (&'static str, Value) {
        match self.era {
            Era::Stateless => ("server/discover", json!({ "_meta": self.meta() })),
            Era::Handshake => (
                "initialize",
                json!({ "protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": self.client }),
            ),
        }
    }

    /// What of it a cache must tell apart. The client's own version would only spoil the cache at each update.
    pub fn identity(&self) -> String {
        let mut identity = json!([self.version, self.capabilities, self.client["name"]]);
        identity.sort_all_objects();
        identity.to_string()
    }
}

pub fn own_identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("mcpsel", env!("CARGO_PKG_VERSION"))
}

pub fn own_info() -> Value {
    json!(own_identity())
}

/// One of the four things that a server lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct List {
    pub method: &'static str,
    /// The key of the items in a result.
    pub items: &'static str,
    pub capability: &'static str,
}

pub const TOOLS: List = List { method: "tools/list", items: "tools", capability: "tools" };
pub const PROMPTS: List = List { method: "prompts/list", items: "prompts", capability: "prompts" };
pub const RESOURCES: List = List { method: "resources/list", items: "resources", capability: "resources" };
pub const TEMPLATES: List =
    List { method: "resources/templates/list", items: "resourceTemplates", capability: "resources" };
pub const LISTS: [List; 4] = [TOOLS, PROMPTS, RESOURCES, TEMPLATES];

/// A server whose cursors never end is cut off here.
pub const PAGE_LIMIT: usize = 1000;

impl List {
    pub fn of_method(method: &str) -> Option<Self> {
        LISTS.into_iter().find(|list| list.method == method)
    }

    pub fn changed(self) -> String {
        format!("notifications/{}/list_changed", self.capability)
    }

    /// The lists that a notification says have changed.
    pub fn changed_by(method: &str) -> impl Iterator<Item = Self> {
        let capability =
            method.strip_prefix("notifications/").and_then(|rest| rest.strip_suffix("/list_changed"));
        LISTS.into_iter().filter(move |list| Some(list.capability) == capability)
    }

    /// The key with which a stateless client asks to hear of changes.
    pub fn subscription(self) -> String {
        format!("{}ListChanged", self.capability)
    }
}

/// The name of a tool or a prompt, or in a request for one.
pub fn name_of(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
}

/// A tool's result that is just text.
pub fn text_result(text: impl Into<String>, is_error: bool) -> Value {
    json!({ "content": [{ "type": "text", "text": text.into() }], "isError": is_error })
}

/// The runtime for everything that talks HTTP or serves many servers. The launch and the relay have none.
pub fn block_on<T>(
    work: impl Future<Output = crate::base::problem::Result<T>>,
) -> crate::base::problem::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(crate::base::problem::Problem::new)?;
    let outcome = runtime.block_on(work);
    // A thread that waits for a hung command must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

/// The result with the fields that the stateless era requires of it.
pub fn as_stateless(method: &str, mut result: Value) -> Value {
    if let Some(fields) = result.as_object_mut() {
        let is_complete = *fields.entry("resultType").or_insert("complete".into()) == "complete";
        if is_complete
            && (List::of_method(method).is_some() || ["resources/read", "server/discover"].contains(&method))
        {
            fields.entry("ttlMs").or_insert(0.into());
            fields.entry("cacheScope").or_insert("private".into());
        }
    }
    result
}
