//! The servers of one engine, and which clients get the same process.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;

use super::cause::Stop;
use super::client::Client;
use super::core::{Core, Terms};
use super::events::{Events, Journal};
use super::start::Definition;
use super::survey::Surveys;
use super::upstream::Upstream;
use crate::base::store::digest;
use crate::base::sync::lock;
use crate::config::filter::ToolFilter;
use crate::config::snapshot::Groups;
use crate::wire::revision::{Era, Hello};

/// Some clients open a session for each task, and should not wait for a start each time.
const KEPT_UNUSED: Duration = Duration::from_secs(30);
/// The tools that a suite has besides one for each server.
pub const OWN_TOOLS: [&str; 2] = ["find_tools", "servers"];

/// The servers within one client's reach, by name, each with a filter on top of its own.
pub type AllowedServers = IndexMap<String, ToolFilter>;

#[derive(Clone, Copy, PartialEq)]
pub enum Clients {
    /// The engine serves stdio.
    One,
    /// Clients that introduce themselves alike share a process, unless they offer roots.
    Many,
    /// The engine is a host, whose one process serves every session's relay.
    Relays,
}

pub struct Server {
    /// The name of its tool in a suite, and the prefix of its tools' flat names.
    pub handle: String,
    pub events: Events,
    definition: Arc<Mutex<Arc<Definition>>>,
}

impl Server {
    pub fn definition(&self) -> Arc<Definition> {
        lock(&self.definition).clone()
    }

    /// The next process runs by this definition.
    pub fn redefine(&self, definition: Definition) {
        *lock(&self.definition) = Arc::new(definition);
    }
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
}

pub struct Pool {
    pub servers: IndexMap<String, Server>,
    pub groups: Groups,
    pub surveys: Surveys,
    clients: Clients,
    terms: Terms,
    upstreams: Mutex<HashMap<(String, Owner), Arc<Upstream>>>,
}

impl Pool {
    pub fn new(
        definitions: Vec<Definition>,
        groups: Groups,
        clients: Clients,
        terms: Terms,
        journal: &Arc<Journal>,
        session: &str,
    ) -> Arc<Self> {
        let mut taken: HashSet<_> = OWN_TOOLS.map(str::to_owned).into();
        let servers = definitions.into_iter().map(|definition| {
            let name = definition.snapshot.name.clone();
            let events = Events::new(Some(journal.clone()), session, &name);
            let server = Server {
                handle: handle_for(&name, &mut taken),
                events,
                definition: Arc::new(Mutex::new(Arc::new(definition))),
            };
            (name, server)
        });
        Arc::new(Self {
            servers: servers.collect(),
            groups,
            surveys: Surveys::new(),
            clients,
            terms,
            upstreams: Mutex::default(),
        })
    }

    pub fn everyone(&self) -> AllowedServers {
        self.servers.keys().map(|name| (name.clone(), ToolFilter::default())).collect()
    }

    /// The server or group of that name, as far as it is among `within`.
    pub fn named(&self, name: &str, within: &AllowedServers) -> Option<AllowedServers> {
        let server = self
            .servers
            .get_key_value(name)
            .or_else(|| self.servers.iter().find(|(_, server)| server.handle == name));
        let mut found = server
            .map(|(name, _)| [(name.clone(), ToolFilter::default())].into())
            .or_else(|| self.groups.get(name).cloned())?;
        found.retain(|name, filter| within.get(name).inspect(|outer| filter.narrow(outer)).is_some());
        Some(found).filter(|found| !found.is_empty())
    }

    /// The upstream that this client is to use. `name` is one of the pool's.
    pub fn upstream(&self, name: &str, client: &Client, hello: &Hello) -> Arc<Upstream> {
        let owner = match (self.clients, hello.era) {
            (Clients::One, era) => {
                Owner::Client(client.number, self.terms.translates && era == Era::Stateless)
            }
            (Clients::Relays, _) | (Clients::Many, Era::Stateless) => Owner::Everyone,
            // A server keeps one client's roots, and they say what it may touch.
            (Clients::Many, Era::Handshake) if hello.offers_roots() => Owner::Client(client.number, false),
            (Clients::Many, Era::Handshake) => Owner::Alike(hello.identity()),
        };
        let (server, is_exclusive) = (&self.servers[name], matches!(owner, Owner::Client(..)));
        let new = || {
            let (terms, mut hello) = (Terms { is_exclusive, ..self.terms.clone() }, hello.clone());
            if self.clients == Clients::Relays && terms.root.is_none() {
                // A server that all projects share belongs to none of them.
                hello.capabilities.as_object_mut().map(|capabilities| capabilities.shift_remove("roots"));
            }
            Upstream::new(Core::new(terms, server.definition.clone(), hello, server.events.clone()))
        };
        lock(&self.upstreams).entry((name.to_owned(), owner)).or_insert_with(new).clone()
    }

    /// The server's upstreams, for whichever clients.
    pub fn upstreams_of(&self, name: &str) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams)
            .iter()
            .filter(|((server, _), _)| server == name)
            .map(|(_, upstream)| upstream.clone())
            .collect()
    }

    /// Stops, after a while, the processes whose clients have all gone.
    pub fn tidy_later(self: Arc<Self>) {
        let tidy = async move {
            tokio::time::sleep(KEPT_UNUSED).await;
            let is_unused = |(_, owner): &(String, Owner), upstream: &mut Arc<Upstream>| {
                *owner != Owner::Everyone && upstream.core.audience.is_deserted_for(KEPT_UNUSED)
            };
            let unused: Vec<_> = lock(&self.upstreams).extract_if(is_unused).collect();
            join_all(unused.iter().map(|(_, upstream)| upstream.stop(Stop::Unused))).await;
        };
        let _ = tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(tidy));
    }

    pub async fn stop_all(&self) {
        self.surveys.close();
        let upstreams: Vec<_> = lock(&self.upstreams).values().cloned().collect();
        join_all(upstreams.iter().map(|upstream| upstream.stop(Stop::Unused))).await;
    }
}

/// A name that every client takes for a tool, and that no other server has.
fn handle_for(name: &str, taken: &mut HashSet<String>) -> String {
    let legal = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' });
    let handle = legal.take(40).collect::<String>().replace("__", "-");
    if !handle.is_empty() && taken.insert(handle.clone()) {
        handle
    } else {
        format!("{handle}-{}", &digest(name)[..4])
    }
}
