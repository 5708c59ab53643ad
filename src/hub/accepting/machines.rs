//! The machines of a running hub: who may join, what each offers, and telling the engine and launches of it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;

use super::machine::{Machine, MachineLink};
use super::roster::{Invited, Roster};
use super::server::OfferedServer;
use crate::base::files::random_key;
use crate::base::note::note;
use crate::base::problem::Result;
use crate::base::sync::lock;
use crate::base::text::{counted, one_line};
use crate::engine::instance::Engine;
use crate::hub::link::{Link, send_heartbeats};
use crate::hub::messages::{Control, Dismissal, OFFER_LIMIT, Offered, can_be_offered};
use crate::state::machines::MachineFile;
use crate::wire::control;
use crate::wire::transport::{Reader, Writer};

const TIME_TO_OFFER: Duration = Duration::from_secs(10);
/// How long a dismissed machine's link stays open, so that the reason reaches it.
const TIME_TO_SEND_REASON: Duration = Duration::from_secs(1);
/// `invite` and `revoke` tell a running hub at once. This is for a change that was made in another way.
const RELOAD_EVERY: Duration = Duration::from_secs(5);
/// After the hub's start, a machine that is not online yet is waited for this long.
const TIME_TO_REJOIN: Duration = Duration::from_secs(8);

pub struct Machines {
    engine: Arc<Engine>,
    /// Where a launch on this machine reaches the hub.
    socket: PathBuf,
    instance: String,
    started: Instant,
    known: Mutex<BTreeMap<String, KnownMachine>>,
}

#[derive(Default)]
struct KnownMachine {
    machine: Arc<Machine>,
    /// It is `None` once the machine is revoked.
    invited: Option<Invited>,
    /// The process that made the offer.
    instance: String,
    servers: Vec<Offered>,
}

/// A machine that has shown this invite's token.
pub struct Admitted(Arc<Machine>, Invited);

impl Machines {
    /// A machine's last offer stands until it joins again, so its clients are told that it is offline.
    pub fn new(engine: Arc<Engine>, socket: PathBuf) -> Result<Arc<Self>> {
        let instance = random_key()?;
        let machines = Self { engine, socket, instance, started: Instant::now(), known: Mutex::default() };
        machines.reload()?;
        for (name, known) in lock(&machines.known).iter_mut() {
            let last =
                MachineFile::read(&machines.engine.context, name).into_iter().flat_map(|file| file.servers);
            known.servers = usable(last.map(|(name, description)| Offered { name, description }));
            machines.publish(known, true);
        }
        Ok(Arc::new(machines))
    }

    /// Reads the roster anew, and cuts off each machine whose token is no longer in it.
    pub fn reload(&self) -> Result<()> {
        let roster = Roster::read(&self.engine.context)?;
        let mut all = lock(&self.known);
        for name in roster.machines.keys() {
            let new = || KnownMachine { machine: Machine::new(name), ..KnownMachine::default() };
            all.entry(name.clone()).or_insert_with(new);
        }
        for (name, known) in all.iter_mut() {
            let invited = roster.machines.get(name).cloned();
            if std::mem::replace(&mut known.invited, invited.clone()).is_some_and(|old| Some(old) != invited)
            {
                known.machine.dismiss(Dismissal::Revoked);
                known.servers.clear();
                self.publish(known, true);
                note(format_args!("the earlier invite of `{name}` no longer works"));
            }
        }
        Ok(())
    }

    /// It never returns. A roster that cannot be read changes nothing.
    pub async fn follow_roster(&self) {
        loop {
            tokio::time::sleep(RELOAD_EVERY).await;
            let _ = self.reload();
        }
    }

    /// Whether the machine is online, once it has had its time to join a hub that has just started.
    pub async fn has_joined(&self, name: &str) -> bool {
        let Some(machine) = lock(&self.known).get(name).map(|known| known.machine.clone()) else {
            return false;
        };
        timeout_at(self.started + TIME_TO_REJOIN, machine.online()).await.is_ok()
    }

    pub fn admit(&self, name: &str, token: &str) -> Option<Admitted> {
        let all = lock(&self.known);
        let KnownMachine { machine, invited, .. } = all.get(name)?;
        invited.clone().filter(|it| it.has_token(token)).map(|invited| Admitted(machine.clone(), invited))
    }

    /// Serves one link until it ends.
    pub async fn serve(
        self: Arc<Self>,
        admitted: Admitted,
        socket: WebSocketStream<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>,
    ) {
        // Only the hub opens streams, so those of the machine are dropped.
        let (link, _) = Link::start(socket, yamux::Mode::Server, admitted.0.traffic.clone());
        let _closes = link.ended.clone().drop_guard();
        let online = Arc::new(MachineLink { link, dismissal: SetOnce::new() });
        let Ok(Some((mut reader, mut writer))) = timeout(TIME_TO_OFFER, self.greet(&admitted, &online)).await
        else {
            return self.note_leaving(&admitted.0, &online);
        };
        let listening = async { while reader.record::<Control>().await.is_some() {} };
        tokio::select! {
            () = listening => {}
            () = send_heartbeats(&mut writer) => {}
            () = online.link.ended.cancelled() => {}
            _ = online.dismissal.wait() => {}
        }
        self.note_leaving(&admitted.0, &online);
        if let Some(why) = online.dismissal.get() {
            let parting = async {
                let _ = writer.record(&Control::Dismissed(*why)).await;
                online.link.ended.cancelled().await;
            };
            let _ = timeout(TIME_TO_SEND_REASON, parting).await;
        }
    }

    /// Takes the machine's offer, and returns the control stream.
    async fn greet(
        &self,
        Admitted(machine, invited): &Admitted,
        online: &Arc<MachineLink>,
    ) -> Option<(Reader, Writer)> {
        let (mut reader, mut writer) = online.link.open().await.ok()?;
        writer.record(&Control::Welcome { instance: self.instance.clone() }).await.ok()?;
        let Control::Offer { instance, servers } = reader.record().await? else { return None };
        {
            let mut all = lock(&self.known);
            // It may have been revoked since it showed its token.
            let known = all.get_mut(&machine.name).filter(|known| known.invited.as_ref() == Some(invited))?;
            machine.dismiss(Dismissal::Replaced);
            machine.current.send_replace(Some(online.clone()));
            let is_new = std::mem::replace(&mut known.instance, instance) != known.instance;
            known.servers = usable(servers);
            self.publish(known, is_new);
            let count = counted(known.servers.len(), "server");
            note(format_args!("`{}` has joined with {count}", machine.name));
        }
        writer.record(&Control::Joined).await.ok()?;
        Some((reader, writer))
    }

    fn note_leaving(&self, machine: &Machine, online: &Arc<MachineLink>) {
        if machine.current.send_if_modified(|current| current.take_if(|it| Arc::ptr_eq(it, online)).is_some())
        {
            lock(&self.known).get(&machine.name).inspect(|known| self.write_file(known));
            note(format_args!("`{}` is offline", machine.name));
        }
    }

    /// `may_have_changed` says that what the engine remembers of the servers' lists is not to be trusted.
    fn publish(&self, known: &KnownMachine, may_have_changed: bool) {
        let servers = known
            .servers
            .iter()
            .map(|it| OfferedServer::definition(&known.machine, it, &self.engine.context));
        self.engine.set_machines_servers(&known.machine.name, servers.collect(), may_have_changed);
        self.write_file(known);
    }

    /// The file makes the machine a source for launches here.
    fn write_file(&self, KnownMachine { machine, servers, .. }: &KnownMachine) {
        let servers = servers.iter().map(|offered| (offered.name.clone(), offered.description.clone()));
        let file = MachineFile { is_online: machine.is_online(), servers: servers.collect() };
        if let Err(problem) = file.write(&self.engine.context, &machine.name, &self.socket) {
            note(problem);
        }
    }

    pub fn statuses(&self) -> Vec<control::Machine> {
        let status = |KnownMachine { machine, servers, .. }: &KnownMachine| control::Machine {
            name: machine.name.clone(),
            is_online: machine.is_online(),
            servers: servers.iter().map(|offered| offered.name.clone()).collect(),
            bytes_received: machine.traffic.received.load(Ordering::Relaxed),
            bytes_sent: machine.traffic.sent.load(Ordering::Relaxed),
        };
        lock(&self.known).values().filter(|known| known.invited.is_some()).map(status).collect()
    }
}

/// The hub does not rely on the machine to have kept to the limits.
fn usable(offer: impl IntoIterator<Item = Offered>) -> Vec<Offered> {
    let mut seen = HashSet::new();
    let plain = offer.into_iter().filter(|it| can_be_offered(&it.name) && seen.insert(it.name.clone()));
    let shortened = |Offered { name, description }| Offered {
        name,
        description: description.map(|text: String| one_line(&text).chars().take(300).collect()),
    };
    plain.take(OFFER_LIMIT).map(shortened).collect()
}
