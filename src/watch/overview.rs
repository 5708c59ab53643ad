//! What is running, at one moment. Its JSON form is what `ps --json` prints.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::engine::control::sockets::Socket;
use crate::state::sessions::{Route, Session};
use crate::wire::control::ProcessState;

#[derive(Clone, Default, Serialize)]
pub struct Overview {
    pub sessions: Vec<SessionView>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub id: String,
    pub agent: String,
    pub pid: u32,
    pub project: Option<String>,
    pub selectors: Vec<String>,
    pub age_seconds: Option<u64>,
    pub servers: Vec<ServerView>,
    /// `None` for a relay that something other than a launch has started.
    #[serde(skip)]
    pub record: Option<Session>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerView {
    pub name: String,
    pub route: Route,
    pub state: ProcessState,
    /// Whether the state is a guess from the agent's processes, since mcpsel does not run the server.
    pub inferred: bool,
    /// Whether its process also serves other sessions, or may.
    pub shared: bool,
    /// Whether it runs in a sandbox.
    pub sandboxed: bool,
    pub pid: Option<u32>,
    /// Bytes, for its whole process tree. Memory that processes share is split between them where the system tells.
    pub memory: Option<u64>,
    pub calls: Option<u64>,
    pub age_seconds: Option<u64>,
    /// Masked.
    pub last_error: Option<String>,
    /// The engine that runs it.
    #[serde(skip)]
    pub socket: Option<Socket>,
    /// That engine's pid.
    #[serde(skip)]
    pub engine: Option<u32>,
    /// Names the definition by which that engine runs it.
    #[serde(skip)]
    pub key: String,
    /// The process that runs it for several sessions.
    #[serde(skip)]
    pub host: Option<u32>,
    /// Equal for servers that run the same command.
    #[serde(skip)]
    pub marks: Vec<String>,
}

impl ServerView {
    /// A server of which only the name and the route are known so far.
    pub fn new(name: &str, route: Route) -> Self {
        Self { name: name.to_owned(), route, ..Self::default() }
    }
}

/// A server that has several processes, where one could do.
pub struct Duplicate<'a> {
    pub name: &'a str,
    /// The memory of all but the largest.
    pub saving: u64,
}

impl Overview {
    pub fn servers(&self) -> impl Iterator<Item = (&SessionView, &ServerView)> {
        self.sessions.iter().flat_map(|session| session.servers.iter().map(move |server| (session, server)))
    }

    /// A process that serves several sessions counts once.
    pub fn memory(&self) -> u64 {
        let by_pid: HashMap<_, _> =
            self.servers().filter_map(|(_, server)| server.pid.zip(server.memory)).collect();
        by_pid.values().sum()
    }

    pub fn duplicates(&self) -> Vec<Duplicate<'_>> {
        let mut alike: IndexMap<_, HashMap<_, _>> = IndexMap::new();
        for (_, server) in self.servers().filter(|(_, server)| !server.shared) {
            alike.entry((&server.name, &server.marks)).or_default().extend(server.pid.zip(server.memory));
        }
        let several = alike.into_iter().filter(|(_, copies)| copies.len() > 1);
        let duplicates = several.map(|((name, _), copies)| Duplicate {
            name,
            saving: copies.values().sum::<u64>() - copies.values().max().unwrap_or(&0),
        });
        duplicates.collect()
    }
}
