//! A server's state that survives restarts: its definition, clients and cached lists.

use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, watch};

use super::activity::Activity;
use super::audience::{Audience, Owner};
use crate::engine::cache::known_lists::KnownLists;
use crate::engine::definition::Definition;
use crate::engine::mode::RunMode;
use crate::engine::servers::Server;
use crate::engine::session::client::NamedSession;
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;

pub struct ServerState {
    pub mode: RunMode,
    pub server: Arc<Server>,
    /// How the server is to be opened.
    pub opening: watch::Sender<OpeningRequest>,
    pub audience: Arc<Audience>,
    pub known_lists: KnownLists,
    pub activity: Activity,
    /// Notified each time that a process has opened.
    pub has_opened: Notify,
    /// The session that a client of a hub has chosen for a server on a machine.
    pub named_session: Mutex<Option<NamedSession>>,
}

impl ServerState {
    pub fn new(mode: RunMode, server: Arc<Server>, owner: Owner, opening: OpeningRequest) -> Self {
        Self {
            mode,
            server,
            opening: watch::Sender::new(opening),
            audience: Arc::new(Audience::new(owner)),
            known_lists: KnownLists::default(),
            activity: Activity::new(),
            has_opened: Notify::new(),
            named_session: Mutex::default(),
        }
    }

    pub fn definition(&self) -> Arc<Definition> {
        self.server.definition()
    }

    pub fn announce(&self, list: List) {
        self.audience.announce(list, &list.change_notice());
    }
}
