//! The servers of one engine, and which of them a client can reach. The set changes as machines join a hub.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::definition::Definition;
use super::events::{EngineLog, Events};
use crate::base::files::digest;
use crate::base::sync::lock;
use crate::config::filter::ToolFilter;

/// The tools that a suite has besides one for each server.
pub const OWN_TOOLS: [&str; 2] = ["find_tools", "servers"];
/// A server's record is kept as long as its engine, so a machine that keeps offering new names is stopped here.
const NAMES_OF_A_MACHINE: usize = 1000;

/// The servers within one client's reach, by name, each with a filter on top of its own.
pub type AllowedServers = IndexMap<String, ToolFilter>;

/// Which servers a client can reach.
#[derive(Clone)]
pub enum ServerScope {
    Listed(Arc<AllowedServers>),
    /// All of a hub's, whichever they are at the moment.
    WholeHub,
    /// Those that this machine offers at the moment.
    Machine(String),
}

impl ServerScope {
    /// The name of the server's tool in a suite, and the prefix of its tools' flat names. It has the server's
    /// machine in front, unless the client has named that itself.
    pub fn handle<'s>(&self, server: &'s Server) -> &'s str {
        match (self, server.handle.split_once("__")) {
            (Self::Listed(_) | Self::Machine(_), Some((_, own))) => own,
            _ => &server.handle,
        }
    }
}

pub struct Server {
    pub name: String,
    pub machine: Option<String>,
    pub events: Events,
    /// As in `git`, or `laptop__git` for a machine's.
    handle: String,
    definition: Mutex<Arc<Definition>>,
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

#[derive(Default)]
pub struct Servers {
    /// Every server that there has been. A request in flight may still name one that has gone.
    ever: HashMap<String, Arc<Server>>,
    by_handle: HashMap<String, Arc<Server>>,
    present: Arc<AllowedServers>,
    by_machine: HashMap<String, Arc<AllowedServers>>,
    log: Option<Arc<EngineLog>>,
}

impl Servers {
    /// With no log, nothing is recorded of the servers.
    pub fn new(log: Option<Arc<EngineLog>>) -> Self {
        Self { log, ..Self::default() }
    }

    /// Adds a server, or gives the one of that name a new definition.
    pub fn add(&mut self, definition: Definition) {
        let name = definition.snapshot.name.clone();
        Arc::make_mut(&mut self.present).entry(name.clone()).or_default();
        if let Some(known) = self.ever.get(&name) {
            return known.redefine(definition);
        }
        let place = definition.on_machine.as_ref();
        let machine = place.map(|place| place.machine().to_owned());
        let handle = self.new_handle(machine.as_deref(), place.map_or(&name, |place| place.name()));
        let events = Events::new(self.log.clone(), &name);
        let server =
            Arc::new(Server { name, machine, events, handle, definition: Arc::new(definition).into() });
        self.by_handle.insert(server.handle.clone(), server.clone());
        self.ever.insert(server.name.clone(), server);
    }

    /// A name that every client takes for a tool, and that no other server has.
    fn new_handle(&self, machine: Option<&str>, name: &str) -> String {
        let legal = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' });
        let own = legal.take(40).collect::<String>().replace("__", "-");
        let handle = machine.map_or(own.clone(), |machine| format!("{machine}__{own}"));
        let is_taken = OWN_TOOLS.contains(&own.as_str()) || self.by_handle.contains_key(handle.as_str());
        if own.is_empty() || is_taken { format!("{handle}-{}", &digest(name)[..4]) } else { handle }
    }

    /// Makes these the machine's servers, and returns the names of those that it had before.
    pub fn set_machines(&mut self, machine: &str, definitions: Vec<Definition>) -> Arc<AllowedServers> {
        let is_its = |server: &Arc<Server>| server.machine.as_deref() == Some(machine);
        let mut room = NAMES_OF_A_MACHINE.saturating_sub(self.ever.values().filter(|it| is_its(it)).count());
        let mut offered = AllowedServers::new();
        for definition in definitions {
            let name = definition.snapshot.name.clone();
            // One of the hub's own servers may have the name.
            let known = self.ever.get(name.as_str());
            if known.map_or(room > 0, is_its) {
                room -= usize::from(known.is_none());
                self.add(definition);
                offered.entry(name).or_default();
            }
        }
        let before = self.by_machine.remove(machine).unwrap_or_default();
        Arc::make_mut(&mut self.present)
            .retain(|name, _| offered.contains_key(name) || !before.contains_key(name));
        self.by_machine.insert(machine.to_owned(), Arc::new(offered));
        before
    }

    pub fn get(&self, name: &str) -> Option<Arc<Server>> {
        self.ever.get(name).cloned()
    }

    /// The server that goes by this handle for a client with this reach. It need not be within that reach.
    pub fn with_handle(&self, scope: &ServerScope, handle: &str) -> Option<Arc<Server>> {
        let machine = match scope {
            ServerScope::Machine(machine) => Some(machine),
            ServerScope::Listed(servers) => {
                servers.first().and_then(|(name, _)| self.ever.get(name)?.machine.as_ref())
            }
            ServerScope::WholeHub => None,
        };
        let whole = machine.map(|machine| format!("{machine}__{handle}"));
        self.by_handle.get(whole.as_deref().unwrap_or(handle)).cloned()
    }

    pub fn has_machine(&self, machine: &str) -> bool {
        self.by_machine.contains_key(machine)
    }

    pub fn within(&self, scope: &ServerScope) -> Arc<AllowedServers> {
        match scope {
            ServerScope::Listed(servers) => servers.clone(),
            ServerScope::WholeHub => self.present.clone(),
            ServerScope::Machine(machine) => self.by_machine.get(machine).cloned().unwrap_or_default(),
        }
    }
}
