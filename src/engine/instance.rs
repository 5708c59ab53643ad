//! One engine process: its servers, its sessions and its control socket.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio::signal::unix::{SignalKind, signal};

use super::cache::known_values;
use super::control::sockets::Listener;
use super::control::{actions, endpoints};
use super::definition::Definition;
use super::events::EngineLog;
use super::pool::{Pool, Setup};
use super::recorder::Recorder;
use super::servers::ServerScope;
use super::session::client::Output;
use super::session::connection::Connection;
use super::session::start_report::StartReport;
use super::session::{Session, View};
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::sync::lock;
use crate::state::recordings::Limits;
use crate::wire::control::{self as messages, Action, Request, Response, Role, Status};
use crate::wire::transport;

type HubReporter = Box<dyn Fn(&mut Status) + Send>;

pub struct Engine {
    pub context: Context,
    pub pool: Arc<Pool>,
    pub log: Arc<EngineLog>,
    role: Role,
    sessions: Mutex<Vec<Weak<Session>>>,
    listener: OnceLock<(SocketAddr, View)>,
    hub_reporter: Mutex<Option<HubReporter>>,
}

impl Engine {
    pub fn new(context: &Context, role: Role, setup: Setup) -> Arc<Self> {
        let log = EngineLog::new(context, &setup.session);
        Arc::new(Self {
            context: context.clone(),
            pool: Pool::new(setup, Some(log.clone())),
            role,
            log,
            sessions: Mutex::default(),
            listener: OnceLock::new(),
            hub_reporter: Mutex::default(),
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

    /// Puts the address at which it serves HTTP into its status.
    pub fn report_listener(&self, address: SocketAddr, view: View) {
        let _ = self.listener.set((address, view));
    }

    /// Lets either end of a hub add its part to each status from now on.
    pub fn report_hub(&self, add: impl Fn(&mut Status) + Send + 'static) {
        *lock(&self.hub_reporter) = Some(Box::new(add));
    }

    pub fn sessions(&self) -> Vec<Arc<Session>> {
        lock(&self.sessions).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn status(&self) -> Status {
        let listener =
            |&(address, view)| messages::Listener { address, is_flat: view == View::Flat, hub: None };
        let mut status = Status {
            session: self.pool.session.clone(),
            pid: std::process::id(),
            role: self.role,
            servers: actions::statuses(&self.pool, &self.sessions()),
            is_recording: self.log.recorder.get().is_some(),
            listener: self.listener.get().map(listener),
            hub_link: None,
        };
        lock(&self.hub_reporter).iter().for_each(|add| add(&mut status));
        status
    }

    /// Opens a session that the control socket knows of.
    pub fn open_session(
        &self,
        scope: ServerScope,
        view: View,
        answers_discover: bool,
    ) -> (Arc<Session>, Output) {
        let (session, output) = Session::new(self.pool.clone(), scope, view, answers_discover);
        let mut sessions = lock(&self.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        (session, output)
    }

    /// The same for a client in another process.
    pub fn connect(&self, scope: ServerScope, view: View, answers_discover: bool) -> (Connection, Output) {
        let (session, output) = self.open_session(scope, view, answers_discover);
        (Connection::new(session), output)
    }

    /// Makes these the machine's servers, and tells the clients. `may_have_changed` says that what is
    /// remembered of their lists is not to be trusted.
    pub fn set_machines_servers(&self, machine: &str, servers: Vec<Definition>, may_have_changed: bool) {
        self.pool.set_machines_servers(machine, servers, may_have_changed);
        self.sessions().iter().for_each(|session| session.note_machines_change(machine));
    }

    pub async fn serve_stdio(
        &self,
        view: View,
        answers_discover: bool,
        start_report: Option<StartReport>,
    ) -> Result<()> {
        let (mut connection, output) = self.connect(self.pool.whole_scope(), view, answers_discover);
        connection.start_report = start_report.map(Arc::new);
        connection.carry(output, transport::stdin(), transport::stdout()).await;
        Ok(())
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
        let listener = match Listener::for_control(&self.context, &self.pool.session) {
            Ok(listener) => listener,
            Err(problem) => {
                problem.print();
                return std::future::pending().await;
            }
        };
        loop {
            let (mut reader, mut writer) = listener.accept().await;
            let engine = self.clone();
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
        let setup = Setup {
            session: String::new(),
            servers: Vec::new(),
            groups: crate::config::snapshot::Groups::new(),
            mode: super::mode::RunMode::ManyClients,
        };
        Self::new(&Context::new(None).unwrap(), Role::Serve, setup)
    }

    pub fn connect_to_suite(self: &Arc<Self>) -> (Connection, Output) {
        self.connect(self.pool.whole_scope(), View::Suite, false)
    }
}
