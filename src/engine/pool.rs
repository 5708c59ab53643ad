//! The servers of one engine, and which clients get the same process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use super::cause::{Cause, StopReason, TunnelFault};
use super::definition::Definition;
use super::events::EngineLog;
use super::mode::RunMode;
use super::server::audience::Owner;
use super::server::listing_queue::ListingQueue;
use super::server::state::ServerState;
use super::server::upstream::Upstream;
use super::servers::{AllowedServers, Server, ServerScope, Servers};
use super::session::client::{Client, NamedSession};
use crate::base::sync::lock;
use crate::config::filter::ToolFilter;
use crate::config::snapshot::Groups;
use crate::state::seen::SeenStore;
use crate::wire::revision::{Handshake, OpeningRequest};

/// Some clients open a session for each task, and should not wait for a start each time.
const KEPT_UNUSED: Duration = Duration::from_secs(30);

/// What an engine is made from.
pub struct Setup {
    /// See [`Pool::session`].
    pub session: String,
    pub servers: Vec<Definition>,
    pub groups: Groups,
    pub mode: RunMode,
}

pub struct Pool {
    pub groups: Groups,
    pub listings: ListingQueue,
    /// The id under which `ps` and the log show the engine. The entries of one agent have the same.
    pub session: String,
    mode: RunMode,
    servers: Mutex<Servers>,
    upstreams: Mutex<HashMap<(String, Owner), Arc<Upstream>>>,
}

impl Pool {
    pub fn new(setup: Setup, log: Option<Arc<EngineLog>>) -> Arc<Self> {
        let Setup { session, servers: definitions, groups, mode } = setup;
        let mut servers = Servers::new(log);
        definitions.into_iter().for_each(|definition| servers.add(definition));
        let listings = ListingQueue::new();
        Arc::new(Self {
            groups,
            listings,
            session,
            mode,
            servers: servers.into(),
            upstreams: Mutex::default(),
        })
    }

    /// Adds a server, or makes the one of that name run by this definition from its next process on.
    pub fn add(&self, definition: Definition) {
        lock(&self.servers).add(definition);
    }

    /// Makes these the machine's servers. `may_have_changed` drops what is remembered of their lists.
    pub fn set_machines_servers(&self, machine: &str, servers: Vec<Definition>, may_have_changed: bool) {
        let before = lock(&self.servers).set_machines(machine, servers);
        let now = self.within(&ServerScope::Machine(machine.to_owned()));
        for upstream in self.upstreams_where(|upstream| before.contains_key(&upstream.state.server.name)) {
            if may_have_changed {
                upstream.state.known_lists.forget();
            }
            if !now.contains_key(&upstream.state.server.name) {
                let cause = Cause::Tunnel { machine: machine.to_owned(), fault: TunnelFault::NotOffered };
                tokio::spawn(async move { upstream.abandon(cause.into()).await });
            }
        }
    }

    pub fn find(&self, name: &str) -> Option<Arc<Server>> {
        lock(&self.servers).get(name)
    }

    /// `name` is one that the pool has given out.
    pub fn server(&self, name: &str) -> Arc<Server> {
        self.find(name).expect("a server's record is never removed")
    }

    pub fn with_handle(&self, scope: &ServerScope, handle: &str) -> Option<Arc<Server>> {
        lock(&self.servers).with_handle(scope, handle)
    }

    pub fn within(&self, scope: &ServerScope) -> Arc<AllowedServers> {
        lock(&self.servers).within(scope)
    }

    pub fn everyone(&self) -> Arc<AllowedServers> {
        self.within(&ServerScope::WholeHub)
    }

    pub fn whole_scope(&self) -> ServerScope {
        match self.mode {
            RunMode::Hub => ServerScope::WholeHub,
            _ => ServerScope::Listed(self.everyone()),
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
        let server = self.find(name).or_else(|| self.with_handle(scope, name));
        let within = self.within(scope);
        let alone = server.map(|server| [(server.name.clone(), ToolFilter::default())].into());
        let mut found = alone.or_else(|| self.groups.get(name).cloned())?;
        found.retain(|name, filter| within.get(name).inspect(|outer| filter.narrow(outer)).is_some());
        Some(found).filter(|found| !found.is_empty())
    }

    /// The upstream that this client is to use. `name` is one of the pool's.
    pub fn upstream(&self, name: &str, client: &Client, opening: &OpeningRequest) -> Arc<Upstream> {
        let named_session = client.named_session.get().filter(|_| opening.handshake == Handshake::Initialize);
        let own = Owner::Client(client.number, Some(opening.handshake));
        let owner = match (&self.mode, opening.handshake) {
            (RunMode::Passthrough { .. }, _) => Owner::Client(client.number, None),
            (RunMode::OneClient { .. } | RunMode::Probe, _) => own,
            (RunMode::Host { .. }, _) | (_, Handshake::Stateless) => Owner::Everyone,
            // A server keeps one client's roots, and its other requests do not say which client they are for.
            _ if opening.can_be_asked() || named_session.is_some() => own,
            _ => Owner::Alike(opening.identity()),
        };
        let mut opening = opening.clone();
        if let RunMode::Host { root: None, .. } = self.mode {
            // A server that all projects share belongs to none of them.
            opening.capabilities.as_object_mut().map(|capabilities| capabilities.shift_remove("roots"));
        }
        let upstream = self.upstream_for(name, owner, opening, named_session.copied());
        let unowned = lock(&self.upstreams).remove(&(name.to_owned(), Owner::Nobody));
        unowned.inspect(|unowned| upstream.take_over_from(unowned));
        upstream
    }

    fn upstream_for(
        &self,
        name: &str,
        owner: Owner,
        opening: OpeningRequest,
        named: Option<NamedSession>,
    ) -> Arc<Upstream> {
        let key = (name.to_owned(), owner.clone());
        let state = ServerState::new(self.mode.clone(), self.server(name), owner, opening);
        *lock(&state.named_session) = named;
        lock(&self.upstreams).entry(key).or_insert_with(|| Upstream::new(state)).clone()
    }

    /// An upstream for a server that has no client. A relay has none, since only its agent can open its server.
    pub fn unowned_upstream(&self, name: &str) -> Option<Arc<Upstream>> {
        let opening = OpeningRequest::own(json!({}));
        self.mode.translates().then(|| self.upstream_for(name, Owner::Nobody, opening, None))
    }

    fn upstreams_where(&self, is_wanted: impl Fn(&Upstream) -> bool) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams).values().filter(|upstream| is_wanted(upstream)).cloned().collect()
    }

    /// The server's upstreams, for whichever clients.
    pub fn upstreams_of(&self, name: &str) -> Vec<Arc<Upstream>> {
        self.upstreams_where(|upstream| upstream.state.server.name == name)
    }

    /// The names of the tools that the entry's filter lets through, as far as they are known without a start.
    pub fn known_tools(&self, name: &str) -> Option<Vec<String>> {
        let definition = self.find(name)?.definition();
        let remembered =
            self.upstreams_of(name).iter().find_map(|upstream| upstream.state.known_lists.tools());
        let mut names: Vec<_> = if let Some(tools) = remembered {
            tools.all().iter().map(|tool| tool.name.clone()).collect()
        } else {
            let seen = SeenStore::of(&definition.context).get(&definition.snapshot.key)?;
            seen.tools.into_iter().map(|tool| tool.name).collect()
        };
        names.retain(|tool| definition.options().filter.allows(tool));
        Some(names)
    }

    /// Stops the processes whose clients have all gone: a client's own at once, and the others after a while.
    pub fn tidy_later(self: Arc<Self>) {
        let tidy = async move {
            let orphans = self.upstreams_where(|upstream| {
                upstream.state.audience.is_exclusive()
                    && upstream.state.audience.is_deserted_for(Duration::ZERO)
            });
            // Each stays in the pool until it has ended, so that the engine's own end waits for it.
            let stop = async |upstream: Arc<Upstream>| {
                upstream.stop(StopReason::Unused).await;
                let ServerState { server, audience, .. } = &*upstream.state;
                lock(&self.upstreams).remove(&(server.name.clone(), audience.owner.clone()));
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
        join_all(self.upstreams_where(|_| true).iter().map(|upstream| upstream.stop(StopReason::Unused)))
            .await;
    }
}
