//! One engine process: its servers, its sessions and its control socket.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;

use super::cache::known_values;
use super::control::sockets::Listener;
use super::control::{actions, endpoints};
use super::definition::Definition;
use super::events::{CallWatcher, EngineLog};
use super::pool::{Clients, Pool};
use super::recorder::Recorder;
use super::server::state::Terms;
use super::servers::ServerScope;
use super::session::client::{Client, Output};
use super::session::connection::Connection;
use super::session::{Session, View};
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::sync::lock;
use crate::config::snapshot::Groups;
use crate::state::log::Log;
use crate::state::recordings::Limits;
use crate::wire::control::{self as messages, Action, Hub, HubLink, Request, Response, Role, Status};
use crate::wire::frame::{Frame, INVALID_REQUEST, Id};
use crate::wire::json;
use crate::wire::transport::{self, OVER_THE_LIMIT, Reader, Writer};

/// How long answers are still passed on after a client has closed its side.
const LAST_ANSWERS_TIMEOUT: Duration = Duration::from_secs(5);

/// What an engine is made from.
pub struct Setup {
    pub role: Role,
    /// The id under which `ps` and the log show it.
    pub session: String,
    pub servers: Vec<Definition>,
    pub groups: Groups,
    pub clients: Clients,
    pub terms: Terms,
}

pub struct Engine {
    pub context: Context,
    pub pool: Arc<Pool>,
    role: Role,
    session: String,
    log: Arc<EngineLog>,
    sessions: Mutex<Vec<Weak<Session>>>,
    listener: OnceLock<(SocketAddr, View)>,
    hub: OnceLock<Box<dyn Fn() -> Hub + Send + Sync>>,
    hub_link: Mutex<Option<HubLink>>,
}

impl Engine {
    pub fn new(context: &Context, setup: Setup) -> Arc<Self> {
        let Setup { role, session, servers, groups, clients, terms } = setup;
        let log = EngineLog::new(Log::of(context), true);
        let pool = Pool::new(servers, groups, clients, terms, &log, &session);
        let (sessions, listener, hub, hub_link) = Default::default();
        Arc::new(Self {
            context: context.clone(),
            pool,
            role,
            session,
            log,
            sessions,
            listener,
            hub,
            hub_link,
        })
    }

    /// Keeps each call's arguments and result from now on.
    pub fn record_calls(&self, limits: Limits) -> Result<()> {
        self.pool.everyone().keys().for_each(|name| self.hide_values_of(name));
        let _ = self.log.recorder.set(Recorder::start(&self.context, limits)?);
        Ok(())
    }

    /// Masks the values that are known before the server has started. A start adds what its commands give.
    pub fn hide_values_of(&self, name: &str) {
        let Some(server) = self.pool.find(name) else { return };
        let values = known_values(&self.context, &server.definition().snapshot.server);
        server.events.hide(&Mask::of(values.unwrap_or_default()));
    }

    /// Hides the values of all its servers.
    pub fn mask(&self) -> Mask {
        self.log.mask()
    }

    pub fn watch_calls(&self, watcher: CallWatcher) {
        let _ = self.log.call_watcher.set(watcher);
    }

    /// Puts the address at which it serves HTTP into its status.
    pub fn report_listener(&self, address: SocketAddr, view: View) {
        let _ = self.listener.set((address, view));
    }

    /// Puts a hub's machines into its status. `describe` is called for each status.
    pub fn report_hub(&self, describe: impl Fn() -> Hub + Send + Sync + 'static) {
        let _ = self.hub.set(Box::new(describe));
    }

    /// Puts the state of a machine's link to its hub into its status.
    pub fn report_hub_link(&self, link: HubLink) {
        *lock(&self.hub_link) = Some(link);
    }

    pub fn sessions(&self) -> Vec<Arc<Session>> {
        lock(&self.sessions).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn status(&self) -> Status {
        let listener = self.listener.get().map(|&(address, view)| messages::Listener {
            address,
            is_flat: view == View::Flat,
            hub: self.hub.get().map(|describe| describe()),
        });
        Status {
            session: self.session.clone(),
            pid: std::process::id(),
            role: self.role,
            servers: actions::statuses(&self.pool, &self.sessions()),
            is_recording: self.log.recorder.get().is_some(),
            listener,
            hub_link: lock(&self.hub_link).clone(),
        }
    }

    /// Opens a session for a client.
    pub fn connect(&self, scope: ServerScope, view: View, answers_discover: bool) -> (Connection, Output) {
        let (client, output) = Client::new();
        let session =
            Session::new(self.pool.clone(), client, scope, view, answers_discover, self.session.clone());
        let mut sessions = lock(&self.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        (Connection::new(session), output)
    }

    /// Makes these the machine's servers, and tells the clients. `may_have_changed` says that what is
    /// remembered of their lists is not to be trusted.
    pub fn set_machines_servers(&self, machine: &str, servers: Vec<Definition>, may_have_changed: bool) {
        self.pool.set_machines_servers(machine, servers, may_have_changed);
        self.sessions().iter().for_each(|session| session.note_machines_change(machine));
    }

    pub async fn serve_stdio(&self, view: View, answers_discover: bool) -> Result<()> {
        self.serve(
            self.pool.whole_scope(),
            (transport::stdin(), transport::stdout()),
            view,
            answers_discover,
        )
        .await;
        Ok(())
    }

    /// Serves one client until it goes.
    pub async fn serve(
        &self,
        scope: ServerScope,
        pipes: (Reader, Writer),
        view: View,
        answers_discover: bool,
    ) {
        Self::carry(self.connect(scope, view, answers_discover), pipes).await;
    }

    /// Passes an open session's frames both ways until its client goes.
    pub async fn carry(
        (connection, mut output): (Connection, Output),
        (mut reader, mut writer): (Reader, Writer),
    ) {
        let reading = async move {
            while let Some(line) = reader.line().await {
                let Ok(line) = line else {
                    connection.refuse(Frame::error(INVALID_REQUEST, OVER_THE_LIMIT));
                    continue;
                };
                let frames = Frame::read_all(line.clone());
                if frames.is_empty() && !line.trim_ascii().is_empty() {
                    let id = json::get(&line, &["id"]).map_or(Id::NULL, Id::read);
                    connection.refuse(Frame::error(INVALID_REQUEST, "Invalid request").with_id(&id));
                }
                for frame in frames {
                    connection.send(frame).await;
                }
            }
            if connection.awaits_last_answers() {
                let _ = tokio::time::timeout(LAST_ANSWERS_TIMEOUT, connection.drained()).await;
            }
            drop(connection);
            // The client may have gone without reading what is left.
            tokio::time::sleep(LAST_ANSWERS_TIMEOUT).await;
        };
        let writing = async move {
            while let Some(outgoing) = output.recv().await
                && writer.frame(outgoing.frame).await.is_ok()
            {}
        };
        // As tasks, each is woken alone, and at once.
        let (reading, writing) = (tokio::spawn(reading), tokio::spawn(writing));
        futures::future::select(AbortOnDropHandle::new(reading), AbortOnDropHandle::new(writing)).await;
    }

    /// Does the work with the control socket open, and then stops every server. On a signal it returns at
    /// once, since an agent does not wait long, and the servers' groups end by themselves when we do.
    pub async fn run(self: &Arc<Self>, work: impl Future<Output = Result<()>>) -> Result<()> {
        let work = async {
            let outcome = work.await;
            self.pool.stop_all().await;
            outcome
        };
        let outcome = tokio::select! {
            biased;
            () = signalled() => Ok(()),
            outcome = work => outcome,
            () = self.answer_control_socket() => Ok(()),
        };
        self.log.flush();
        outcome
    }

    /// It never returns. Without a socket the servers work all the same, and only cannot be watched.
    async fn answer_control_socket(self: &Arc<Self>) {
        let listener = match Listener::for_control(&self.context, &self.session) {
            Ok(listener) => listener,
            Err(problem) => {
                problem.print();
                return std::future::pending().await;
            }
        };
        loop {
            let ((mut reader, mut writer), engine) = (listener.accept().await, self.clone());
            tokio::spawn(async move {
                if let Some(request) = reader.record().await {
                    let _ = writer.record(&engine.respond(request).await).await;
                }
            });
        }
    }

    /// The sentence says what was done, or why it was not.
    pub async fn act(&self, server: &str, action: Action) -> Result<String, String> {
        actions::act(&self.pool, &self.sessions(), server, action).await
    }

    async fn respond(&self, request: Request) -> Response {
        match request {
            Request::Status => Response::Status(self.status()),
            Request::Paths => {
                let served =
                    self.listener.get().map(|(_, view)| endpoints::served(&self.pool, *view == View::Flat));
                Response::Paths(served.unwrap_or_default())
            }
            Request::Act { server, action } => {
                self.act(&server, action).await.map_or_else(Response::Failed, Response::Done)
            }
        }
    }
}

async fn signalled() {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    match kinds.map(signal) {
        [Ok(mut a), Ok(mut b), Ok(mut c)] => {
            tokio::select! { _ = a.recv() => {}, _ = b.recv() => {}, _ = c.recv() => {} }
        }
        _ => std::future::pending().await,
    }
}

#[cfg(test)]
impl Engine {
    /// An engine with no servers.
    pub fn empty() -> Arc<Self> {
        let (session, groups, terms) = Default::default();
        let setup =
            Setup { role: Role::Serve, session, servers: Vec::new(), groups, clients: Clients::Many, terms };
        Self::new(&Context::new(None).unwrap(), setup)
    }

    pub fn connect_to_suite(self: &Arc<Self>) -> (Connection, Output) {
        self.connect(self.pool.whole_scope(), View::Suite, false)
    }
}
