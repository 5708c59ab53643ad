//! What lasts from one process of a server to the next.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, watch};

use super::activity::Activity;
use super::audience::Audience;
use crate::base::sync::lock;
use crate::engine::cache::known_lists::KnownLists;
use crate::engine::definition::{Definition, ResolvedProcess};
use crate::engine::events::Events;
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;

/// How a server is run, whatever its definition says.
#[derive(Clone, Default)]
pub struct Terms {
    /// Only one client will ever use it.
    pub is_exclusive: bool,
    /// If the server does not speak the client's era, mcpsel opens it in the other and translates. Otherwise
    /// the client gets the refusal, and chooses what to try next.
    pub translates: bool,
    /// Its lists come from the cache, and it starts only when it must.
    pub is_lazy: bool,
    /// A model may be behind its client, so tools that are only for an MCP App are kept from a client that
    /// shows no apps.
    pub hides_app_tools: bool,
    /// It is only being looked at, so it gets a process of its own even if it is shared.
    pub is_visit: bool,
    /// For the host of a shared server, the process that its first session described.
    pub given_start: Option<ResolvedProcess>,
    /// For the same, the folder that is the server's one root.
    pub root: Option<PathBuf>,
}

pub struct ServerState {
    pub terms: Terms,
    /// A restart may replace it.
    definition: Arc<Mutex<Arc<Definition>>>,
    /// How the server is to be opened.
    pub opening: watch::Sender<OpeningRequest>,
    pub audience: Arc<Audience>,
    pub known_lists: KnownLists,
    pub activity: Activity,
    pub events: Events,
    /// Notified each time that a process has opened.
    pub has_opened: Notify,
}

impl ServerState {
    pub fn new(
        terms: Terms,
        definition: Arc<Mutex<Arc<Definition>>>,
        opening: OpeningRequest,
        events: Events,
    ) -> Self {
        Self {
            definition,
            opening: watch::Sender::new(opening),
            audience: Arc::new(Audience::new(terms.is_exclusive)),
            known_lists: KnownLists::default(),
            activity: Activity::new(),
            events,
            has_opened: Notify::new(),
            terms,
        }
    }

    pub fn definition(&self) -> Arc<Definition> {
        lock(&self.definition).clone()
    }

    pub fn announce(&self, list: List) {
        self.audience.announce(list, &list.change_notice());
    }
}
