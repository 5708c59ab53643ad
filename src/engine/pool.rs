//! The servers of one engine, and which clients get the same process.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use super::cause::{Cause, StopReason, TunnelFault};
use super::definition::Definition;
use super::events::{EngineLog, Events};
use super::server::listing_queue::ListingQueue;
use super::server::state::{ServerState, Terms};
use super::server::upstream::Upstream;
use super::servers::{AllowedServers, Server, ServerScope, Servers};
use super::session::client::{Client, NamedSession};
use crate::base::sync::lock;
use crate::config::filter::ToolFilter;
use crate::config::snapshot::Groups;
use crate::wire::revision::{Handshake, OpeningRequest};

/// Some clients open a session for each task, and should not wait for a start each time.
const KEPT_UNUSED: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Clients {
    /// The engine serves stdio.
    One,
    /// Clients that introduce themselves alike share a process, unless a server can ask them things.
    Many,
    /// The engine is a host, whose one process serves every session's relay.
    Relays,
}

/// Whose process an upstream is.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Owner {
    /// One client's. If it is to be translated, it has one for each era.
    Client(u64, bool),
    /// That of all clients with this identity.
    Alike(String),
    /// A stateless client says who it is with each request, so one process serves them all.
    Everyone,
    /// The user has started it before any client came. It gives way to the first client's.
    Nobody,
}

pub struct Pool {
    pub groups: Groups,
    pub listings: ListingQueue,
    clients: Clients,
    terms: Terms,
    log: Arc<EngineLog>,
    session: String,
    is_hubs: AtomicBool,
    servers: Mutex<Servers>,
    upstreams: Mutex<HashMap<(String, Owner), Arc<Upstream>>>,
}

impl Pool {
    pub fn new(
        definitions: Vec<Definition>,
        groups: Groups,
        clients: Clients,
        terms: Terms,
        log: &Arc<EngineLog>,
        session: &str,
    ) -> Arc<Self> {
        let pool = Self {
            groups,
            listings: ListingQueue::new(),
            clients,
            terms,
            log: log.clone(),
            session: session.to_owned(),
            is_hubs: AtomicBool::new(false),
            servers: Mutex::default(),
            upstreams: Mutex::default(),
        };
        definitions.into_iter().for_each(|definition| pool.add(definition));
        Arc::new(pool)
    }

    fn events_of(&self, name: &str) -> Events {
        Events::new(Some(self.log.clone()), &self.session, name)
    }

    /// Adds a server, or makes the one of that name run by this definition from its next process on.
    pub fn add(&self, definition: Definition) {
        lock(&self.servers).add(definition, |name| self.events_of(name));
    }

    /// From now on, a client of the whole pool also gets the servers of machines that join later.
    pub fn expect_machines(&self) {
        self.is_hubs.store(true, Ordering::Relaxed);
    }

    /// Makes these the machine's servers. `may_have_changed` drops what is remembered of their lists.
    pub(super) fn set_machines_servers(
        &self,
        machine: &str,
        servers: Vec<Definition>,
        may_have_changed: bool,
    ) {
        let before = lock(&self.servers).set_machines(machine, servers, |name| self.events_of(name));
        let now = self.within(&ServerScope::Machine(machine.to_owned()));
        for ((name, _), upstream) in
            lock(&self.upstreams).iter().filter(|((name, _), _)| before.contains_key(name))
        {
            if may_have_changed {
                upstream.state.known_lists.forget();
            }
            if !now.contains_key(name) {
                let (upstream, machine) = (upstream.clone(), machine.to_owned());
                let cause = Cause::Tunnel { machine, fault: TunnelFault::NotOffered };
                tokio::spawn(async move { upstream.abandon(cause.into()).await });
            }
        }
    }

    pub fn find(&self, name: &str) -> Option<&'static Server> {
        lock(&self.servers).get(name)
    }

    /// `name` is one that the pool has given out.
    pub fn server(&self, name: &str) -> &'static Server {
        self.find(name).expect("a server's record is never removed")
    }

    pub fn with_handle(&self, scope: &ServerScope, handle: &str) -> Option<&'static Server> {
        lock(&self.servers).with_handle(scope, handle)
    }

    pub fn within(&self, scope: &ServerScope) -> Arc<AllowedServers> {
        lock(&self.servers).within(scope)
    }

    pub fn everyone(&self) -> Arc<AllowedServers> {
        self.within(&ServerScope::WholeHub)
    }

    pub fn whole_scope(&self) -> ServerScope {
        if self.is_hubs.load(Ordering::Relaxed) {
            ServerScope::WholeHub
        } else {
            ServerScope::Listed(self.everyone())
        }
    }

    /// What a client gets for the name of a server or a group, or for `@machine`. With no name it gets all.
    pub fn scope(&self, name: Option<&str>) -> Option<ServerScope> {
        let Some(name) = name else { return Some(self.whole_scope()) };
        match name.strip_prefix('@').filter(|machine| lock(&self.servers).has_machine(machine)) {
            Some(machine) => Some(ServerScope::Machine(machine.to_owned())),
            None => Some(ServerScope::Listed(Arc::new(self.named(name, &ServerScope::WholeHub)?))),
        }
    }

    /// The server or group of that name, as far as it is within reach.
    pub fn named(&self, name: &str, scope: &ServerScope) -> Option<AllowedServers> {
        let (server, within) =
            (self.find(name).or_else(|| self.with_handle(scope, name)), self.within(scope));
        let alone = server.map(|server| [(server.name.clone(), ToolFilter::default())].into());
        let mut found = alone.or_else(|| self.groups.get(name).cloned())?;
        found.retain(|name, filter| within.get(name).inspect(|outer| filter.narrow(outer)).is_some());
        Some(found).filter(|found| !found.is_empty())
    }

    /// The upstream that this client is to use. `name` is one of the pool's.
    pub fn upstream(&self, name: &str, client: &Client, opening: &OpeningRequest) -> Arc<Upstream> {
        let named_session = client.named_session.get().filter(|_| opening.handshake == Handshake::Initialize);
        let owner = match (self.clients, opening.handshake) {
            (Clients::One, handshake) => {
                Owner::Client(client.number, self.terms.translates && handshake == Handshake::Stateless)
            }
            (Clients::Relays, _) | (Clients::Many, Handshake::Stateless) => Owner::Everyone,
            // A server keeps one client's roots, and its other requests do not say which client they are for.
            (Clients::Many, Handshake::Initialize) if opening.can_be_asked() || named_session.is_some() => {
                Owner::Client(client.number, false)
            }
            (Clients::Many, Handshake::Initialize) => Owner::Alike(opening.identity()),
        };
        let (server, is_exclusive) = (self.server(name), matches!(owner, Owner::Client(..)));
        let new = || {
            let (terms, mut opening) = (Terms { is_exclusive, ..self.terms.clone() }, opening.clone());
            if self.clients == Clients::Relays && terms.root.is_none() {
                // A server that all projects share belongs to none of them.
                opening.capabilities.as_object_mut().map(|capabilities| capabilities.shift_remove("roots"));
            }
            let in_session = |session: &NamedSession| {
                let mut own = (*server.definition()).clone();
                own.on_machine = Some(own.on_machine?.in_session(*session));
                Some(Arc::new(Mutex::new(Arc::new(own))))
            };
            let definition = named_session.and_then(in_session).unwrap_or_else(|| server.definition.clone());
            Upstream::new(ServerState::new(terms, definition, opening, server.events.clone()))
        };
        let mut upstreams = lock(&self.upstreams);
        let unowned = upstreams.remove(&(name.to_owned(), Owner::Nobody));
        let upstream = upstreams.entry((name.to_owned(), owner)).or_insert_with(new).clone();
        unowned.inspect(|unowned| upstream.take_over_from(unowned));
        upstream
    }

    /// An upstream for a server that has no client. A relay has none, since only its agent can open its server.
    pub fn unowned_upstream(&self, name: &str) -> Option<Arc<Upstream>> {
        let server = self.server(name);
        let new = || {
            let (definition, opening) = (server.definition.clone(), OpeningRequest::own(json!({})));
            Upstream::new(ServerState::new(self.terms.clone(), definition, opening, server.events.clone()))
        };
        let key = (name.to_owned(), Owner::Nobody);
        self.terms.translates.then(|| lock(&self.upstreams).entry(key).or_insert_with(new).clone())
    }

    /// The server's upstreams, for whichever clients.
    pub fn upstreams_of(&self, name: &str) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams)
            .iter()
            .filter(|((server, _), _)| server == name)
            .map(|(_, upstream)| upstream.clone())
            .collect()
    }

    /// Stops the processes whose clients have all gone: a client's own at once, and the others after a while.
    pub fn tidy_later(self: Arc<Self>) {
        let tidy = async move {
            let is_orphan = |(_, owner): &(String, Owner), upstream: &Upstream| {
                matches!(owner, Owner::Client(..)) && upstream.state.audience.is_deserted_for(Duration::ZERO)
            };
            let orphans: Vec<_> = lock(&self.upstreams)
                .iter()
                .filter(|(key, upstream)| is_orphan(key, upstream))
                .map(|(key, upstream)| (key.clone(), upstream.clone()))
                .collect();
            // Each stays in the pool until it has ended, so that the engine's own end waits for it.
            let stop = async |(key, upstream): ((String, Owner), Arc<Upstream>)| {
                upstream.stop(StopReason::Unused).await;
                lock(&self.upstreams).remove(&key);
            };
            join_all(orphans.into_iter().map(stop)).await;
            tokio::time::sleep(KEPT_UNUSED).await;
            let is_unused = |(_, owner): &(String, Owner), upstream: &mut Arc<Upstream>| {
                !matches!(owner, Owner::Everyone | Owner::Nobody)
                    && upstream.state.audience.is_deserted_for(KEPT_UNUSED)
            };
            let unused: Vec<_> = lock(&self.upstreams).extract_if(is_unused).collect();
            join_all(unused.iter().map(|(_, upstream)| upstream.stop(StopReason::Unused))).await;
        };
        let _ = tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(tidy));
    }

    pub async fn stop_all(&self) {
        self.listings.close();
        let upstreams: Vec<_> = lock(&self.upstreams).values().cloned().collect();
        join_all(upstreams.iter().map(|upstream| upstream.stop(StopReason::Unused))).await;
    }
}
