//! Gathering the overview from the sessions' records, the engines' sockets and the system's processes.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use super::overview::{Overview, ServerView, SessionView};
use super::recognise::{self, Recognised};
use crate::base::os::processes::{self, Tree};
use crate::base::paths::Context;
use crate::base::text::pasteable;
use crate::engine::control::sockets::{self, Socket};
use crate::state::log::{Event, Follower, Record, Stream};
use crate::state::sessions::{self, Route, Session};
use crate::wire::control::{ProcessState, Role, ServerStatus, Status};

/// Measuring a process's memory makes the system walk its pages, so a live view does it less often.
const MEMORY_KEPT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Surveyor {
    /// By the pid of a server.
    memory: HashMap<u32, (Instant, u64)>,
    /// The log of starts and exits, once it has been needed.
    log: Option<Follower>,
    /// The latest of those records for each session and server.
    latest: HashMap<(String, String), Record>,
}

impl Surveyor {
    pub async fn look(&mut self, context: &Context) -> Overview {
        let records = sessions::live(context);
        let mut engines = sockets::statuses(context, None).await;
        if records.is_empty() && engines.is_empty() {
            return Overview::default();
        }
        let tree = Tree::read();
        let others = records
            .iter()
            .map(|record| record.process.pid)
            .chain(engines.iter().map(|(_, engine)| engine.pid));
        let others: HashSet<_> = others.collect();
        let hosts = engines.extract_if(.., |(_, engine)| engine.role == Role::Host);
        let hosts: HashMap<_, _> = hosts.map(|(_, host)| (host.pid, host)).collect();
        engines.retain(|(_, engine)| matches!(engine.role, Role::Relay | Role::Serve));
        engines.sort_by_key(|(_, engine)| engine.pid);

        let mut sessions: Vec<_> =
            records.into_iter().map(|record| recorded(record, &tree, &others)).collect();
        for (socket, engine) in engines {
            let at = sessions.iter().position(|session| session.id == engine.session).unwrap_or_else(|| {
                sessions.push(unrecorded(&engine));
                sessions.len() - 1
            });
            let route = if engine.role == Role::Serve { Route::Serve } else { Route::Relay };
            for status in &engine.servers {
                add_status(&mut sessions[at].servers, status, route, (&socket, engine.pid), &hosts);
            }
        }
        self.explain_missing_relays(context, &mut sessions);
        self.measure(&tree, &mut sessions);
        Overview { sessions }
    }

    /// An agent drops a server that fails to open, and its relay with it. Only the log still has the cause.
    fn explain_missing_relays(&mut self, context: &Context, sessions: &mut [SessionView]) {
        let is_missing = |server: &ServerView| {
            server.socket.is_none() && matches!(server.route, Route::Relay | Route::OnDemand)
        };
        if !sessions.iter().flat_map(|session| &session.servers).any(is_missing) {
            return;
        }
        self.log.get_or_insert_with(|| Follower::new(context, Stream::Lifecycle)).read(|record| {
            self.latest.insert((record.session.clone().unwrap_or_default(), record.server.clone()), record);
        });
        for session in sessions {
            let Some(started) = session.record.as_ref().map(|record| record.started) else { continue };
            for server in session.servers.iter_mut().filter(|server| is_missing(server)) {
                // An earlier session may have had the same pid.
                let is_its = |record: &&Record| {
                    humantime::parse_rfc3339(&record.time).is_ok_and(|time| time >= started)
                };
                let latest = self.latest.get(&(session.id.clone(), server.name.clone())).filter(is_its);
                if let Some(Record { event: Event::Exit { cause, failed: true }, .. }) = latest {
                    let name = pasteable(&server.name);
                    let error = format!("{cause}; `mcpsel log {name} --stderr` shows its output");
                    server.state = ProcessState::Failed;
                    server.last_error = Some(error);
                }
            }
        }
    }

    fn measure(&mut self, tree: &Tree, sessions: &mut [SessionView]) {
        self.memory.retain(|_, (measured, _)| measured.elapsed() < MEMORY_KEPT);
        for server in sessions.iter_mut().flat_map(|session| &mut session.servers) {
            server.memory = server.pid.map(|pid| {
                let measure =
                    || (Instant::now(), tree.family(pid).into_iter().filter_map(processes::memory).sum());
                self.memory.entry(pid).or_insert_with(measure).1
            });
        }
    }
}

fn seconds_since(time: SystemTime) -> Option<u64> {
    time.elapsed().ok().map(|age| age.as_secs())
}

fn recorded(record: Session, tree: &Tree, others: &HashSet<u32>) -> SessionView {
    let is_agents = |route| matches!(route, Route::Direct | Route::Shim);
    let local: Vec<_> =
        record.servers.iter().filter(|server| is_agents(server.route) && !server.marks.is_empty()).collect();
    let Recognised { found, has_stranger } = recognise::direct_servers(tree, &record, &local, others);
    let servers = record.servers.iter().map(|server| {
        let view = ServerView {
            marks: server.marks.clone(),
            sandboxed: server.sandboxed,
            ..ServerView::new(&server.name, server.route)
        };
        match found.get(server.name.as_str()) {
            Some(process) => ServerView {
                state: ProcessState::Running,
                inferred: true,
                pid: Some(process.pid),
                age_seconds: process.age().map(|age| age.as_secs()),
                ..view
            },
            None if is_agents(server.route) && !server.marks.is_empty() && !has_stranger => {
                ServerView { state: ProcessState::Off, inferred: true, ..view }
            }
            None => view,
        }
    });
    SessionView {
        id: record.id(),
        agent: record.agent.clone(),
        pid: record.process.pid,
        project: Some(record.project.to_string_lossy().into_owned()),
        selectors: record.selectors.clone(),
        age_seconds: seconds_since(record.started),
        servers: servers.collect(),
        record: Some(record),
    }
}

/// An agent that has moved to another process, as into the background, still runs its relays.
fn unrecorded(engine: &Status) -> SessionView {
    SessionView {
        id: engine.session.clone(),
        agent: "unknown".to_owned(),
        pid: engine.session.parse().unwrap_or(engine.pid),
        ..SessionView::default()
    }
}

/// An agent may run one entry several times, as for its subagents, and each then has a row.
fn add_status(
    servers: &mut Vec<ServerView>,
    status: &ServerStatus,
    route: Route,
    (socket, engine): (&Socket, u32),
    hosts: &HashMap<u32, Status>,
) {
    let known = servers.iter().rposition(|server| server.name == status.name);
    let base = known.map_or_else(|| ServerView::new(&status.name, route), |at| servers[at].clone());
    let busiest = status.processes.iter().max_by_key(|process| (process.state, process.started));
    // A relay knows only that a host runs its server, and the host knows the process.
    let host = busiest.and_then(|process| process.host);
    let hosted = host.and_then(|host| {
        hosts.get(&host)?.servers.first()?.processes.iter().max_by_key(|process| process.state)
    });
    let busiest = hosted.or(busiest);
    let state = busiest.map_or(ProcessState::Off, |process| process.state);
    let is_up = matches!(state, ProcessState::Running | ProcessState::Starting);
    let view = ServerView {
        state,
        inferred: false,
        shared: status.is_shared,
        sandboxed: status.is_sandboxed,
        host,
        pid: busiest.and_then(|process| process.pid).filter(|_| is_up),
        calls: Some(status.processes.iter().map(|process| process.calls).sum()),
        age_seconds: busiest.and_then(|process| seconds_since(process.started?)).filter(|_| is_up),
        last_error: hosted
            .into_iter()
            .chain(&status.processes)
            .find_map(|process| process.last_error.clone()),
        socket: Some(socket.clone()),
        engine: Some(engine),
        key: status.key.clone(),
        ..base
    };
    match known {
        Some(at) if servers[at].socket.is_none() => servers[at] = view,
        Some(at) => servers.insert(at + 1, view),
        None => servers.push(view),
    }
}
