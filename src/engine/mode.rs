//! The ways in which an engine can run its servers.

use std::path::PathBuf;
use std::sync::Arc;

use super::definition::ResolvedProcess;

/// How an engine runs its servers, whatever their definitions say.
#[derive(Clone)]
pub enum RunMode {
    /// One client on stdio negotiates with one server by itself.
    Passthrough { is_lazy: bool },
    /// Each client has its own processes, which mcpsel opens for it.
    OneClient { is_lazy: bool },
    /// Clients that introduce themselves alike share a process, unless a server can ask them things.
    ManyClients,
    /// The same, and machines add their servers as they join.
    Hub,
    /// One process of a shared server serves every session's relay. `root` is the server's one root folder.
    Host { start: Arc<ResolvedProcess>, root: Option<PathBuf> },
    /// The server is only being looked at, so it gets a process of its own even if it is shared.
    Probe,
}

impl RunMode {
    /// Whether a server that refuses the client's handshake is opened with the other one, and translated for.
    /// Otherwise the client gets the refusal, and chooses what to try next.
    pub fn translates(&self) -> bool {
        !matches!(self, Self::Passthrough { .. })
    }

    /// Whether lists come from the cache, so that a server starts only when it must.
    pub fn is_lazy(&self) -> bool {
        match self {
            Self::Passthrough { is_lazy } | Self::OneClient { is_lazy } => *is_lazy,
            Self::ManyClients | Self::Hub => true,
            Self::Host { .. } | Self::Probe => false,
        }
    }

    /// Whether a model may be behind the client, so that one which shows no MCP Apps is not given their own tools.
    pub fn hides_app_tools(&self) -> bool {
        matches!(self, Self::OneClient { .. } | Self::ManyClients | Self::Hub)
    }

    pub fn is_host(&self) -> bool {
        matches!(self, Self::Host { .. })
    }
}
