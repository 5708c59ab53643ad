//! A machine's side of the hub: it offers its engine's servers, and keeps a link up.

pub mod dial;
pub mod session;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::invite::Invite;
use super::link::{Link, SESSION_LIMIT, send_heartbeats};
use super::messages::{Control, Dismissal, Offered, Open, OpenOutcome};
pub use super::messages::{OFFER_LIMIT, can_be_offered};
use crate::base::files::random_key;
use crate::base::note::note;
use crate::base::problem::{Problem, Result};
use crate::base::text::counted;
use crate::config::server::origin;
use crate::engine::instance::Engine;
use crate::engine::session::View;
use crate::engine::session::client::NamedSession;
use crate::wire::control::HubLink;
use crate::wire::transport::{Reader, Writer};
use dial::{DialError, Dialler};
use session::{ClosingSessions, Session, Stream};

/// The pause before another try doubles between these. Jitter makes each up to twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long a named session waits for its client to come back through a new hub.
const TIME_TO_TAKE_UP: Duration = Duration::from_secs(15);
const WRONG_CERTIFICATE: &str = "its certificate is neither the invite's nor one that this machine trusts";
const ASK_FOR_AN_INVITE: &str = "if you have no newer invite, run `mcpsel hub invite` on the hub; then add `--invite -` here, and paste it";

pub struct JoinedMachine<'a> {
    engine: &'a Engine,
    invite: &'a Invite,
    instance: String,
    /// The hub process that the sessions belong to.
    hub: String,
    /// Where each session takes its next stream, by its number and its server.
    sessions: HashMap<(u64, String), mpsc::Sender<Stream>>,
    /// The named sessions of an earlier hub, which their clients may yet take up.
    left_over: HashMap<(u64, String), mpsc::Sender<Stream>>,
    closing: ClosingSessions,
    /// Whether the invite has worked. Until then it is not remembered, and a wrong certificate is the end.
    is_proven: bool,
}

impl<'a> JoinedMachine<'a> {
    pub fn new(engine: &'a Engine, invite: &'a Invite, is_proven: bool) -> Result<Self> {
        Ok(Self {
            engine,
            invite,
            instance: random_key()?,
            hub: String::new(),
            sessions: HashMap::new(),
            left_over: HashMap::new(),
            closing: Arc::default(),
            is_proven,
        })
    }

    /// Returns only when trying again cannot help.
    pub async fn stay_joined(mut self) -> Result<()> {
        let dialler = Dialler::new(&self.engine.context, self.invite)?;
        let hub = origin(&self.invite.url);
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
        let backoff = backoff.with_jitter().without_max_times();
        let mut pauses = backoff.build();
        let mut last_cause = String::new();
        self.set_status(HubLink { is_up: false, news: format!("joining the hub at {hub}") });
        loop {
            let cause = match dialler.dial().await {
                Ok(socket) => {
                    let began = Instant::now();
                    let (link, streams) = Link::start(socket, yamux::Mode::Client, Arc::default());
                    let _closes = link.ended.clone().drop_guard();
                    link.ended.run_until_cancelled(self.serve(&link, streams)).await.transpose()?;
                    if began.elapsed() > LONGEST_PAUSE {
                        pauses = backoff.build();
                    }
                    last_cause.clear();
                    format!("the link to the hub at {hub} was lost")
                }
                Err(DialError::Refused) => {
                    let why =
                        format!("the hub at {hub} refused the invite: it is revoked, or is not this hub's");
                    return Err(Problem::new(why).help(ASK_FOR_AN_INVITE));
                }
                Err(DialError::OtherProtocol) => {
                    let why = format!("the hub at {hub} speaks another version of the tunnel");
                    return Err(Problem::new(why).help("install the same release of mcpsel on both"));
                }
                Err(DialError::WrongCertificate) if !self.is_proven => {
                    return Err(Problem::new(format!("{hub} is not the invite's hub: {WRONG_CERTIFICATE}"))
                        .help(ASK_FOR_AN_INVITE));
                }
                // A hotel's network shows its own certificate until somebody has signed in.
                Err(DialError::WrongCertificate) => {
                    format!("cannot reach the hub at {hub}: {WRONG_CERTIFICATE}")
                }
                Err(DialError::Unreachable(cause)) => format!("cannot reach the hub at {hub}: {cause}"),
            };
            if std::mem::replace(&mut last_cause, cause.clone()) != cause {
                self.tell(false, &format!("{cause}; trying again"));
            }
            tokio::time::sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
        }
    }

    /// Serves one link until it ends.
    async fn serve(&mut self, link: &Link, mut streams: mpsc::Receiver<(Reader, Writer)>) -> Result<()> {
        let Some((mut control, mut writer)) = streams.recv().await else { return Ok(()) };
        let Some(Control::Welcome { instance }) = control.record().await else { return Ok(()) };
        if std::mem::replace(&mut self.hub, instance) != self.hub {
            let named = self.sessions.drain().filter(|((number, _), _)| *number >= NamedSession::LOWEST);
            self.left_over.extend(named);
        }
        let mut end_of_left_over = std::pin::pin!(tokio::time::sleep(TIME_TO_TAKE_UP));
        let servers = self.offer();
        let count = counted(servers.len(), "server");
        let _ = writer.record(&Control::Offer { instance: self.instance.clone(), servers }).await;
        let mut beating = std::pin::pin!(send_heartbeats(&mut writer));
        let mut opening = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                message = control.record() => match message {
                    Some(Control::Joined) => self.note_joined(&count)?,
                    Some(Control::Dismissed(why)) => return Err(self.dismissed(why)),
                    Some(_) => {}
                    None => return Ok(()),
                },
                () = &mut beating => return Ok(()),
                () = &mut end_of_left_over, if !self.left_over.is_empty() => self.left_over.clear(),
                Some((mut reader, writer)) = streams.recv() => {
                    let link_ended = link.ended.clone();
                    opening.spawn(async move { Some((reader.record().await?, Stream { reader, writer, link_ended })) });
                }
                Some(opened) = opening.join_next() => if let Ok(Some((open, stream))) = opened {
                    self.attach(open, stream);
                },
            }
        }
    }

    fn offer(&self) -> Vec<Offered> {
        let offered = |name: &String| {
            let description = self.engine.pool.server(name).definition().options().description.clone();
            Offered { name: name.clone(), description }
        };
        self.engine.pool.everyone().keys().map(offered).collect()
    }

    fn note_joined(&mut self, count: &str) -> Result<()> {
        if !std::mem::replace(&mut self.is_proven, true) {
            self.invite.remember(&self.engine.context)?;
        }
        let hub = origin(&self.invite.url);
        let machine = &self.invite.machine;
        self.tell(true, &format!("joined the hub at {hub} as `{machine}`, with {count}"));
        Ok(())
    }

    fn tell(&self, is_up: bool, news: &str) {
        self.set_status(HubLink { is_up, news: news.to_owned() });
        note(news);
    }

    fn set_status(&self, link: HubLink) {
        self.engine.report_hub(move |status| status.hub_link = Some(link.clone()));
    }

    fn dismissed(&self, why: Dismissal) -> Problem {
        match why {
            Dismissal::Revoked => Problem::new("the hub has revoked this machine's invite, or replaced it")
                .help(ASK_FOR_AN_INVITE),
            Dismissal::Replaced => {
                Problem::new(format!("another process has joined as `{}`", self.invite.machine))
                    .help("give each machine an invite of its own, and run one `hub join` on it")
            }
        }
    }

    /// Gives the stream to its session, or refuses it.
    fn attach(&mut self, Open { server, session, resumes }: Open, mut stream: Stream) {
        let key = (session, server.clone());
        let pool = &self.engine.pool;
        self.sessions.extend(self.left_over.remove_entry(&key));
        self.sessions.retain(|_, session| !session.is_closed());
        let is_offered = pool.everyone().contains_key(&server);
        let refusal = match (self.sessions.get(&key), pool.scope(Some(&server)).filter(|_| is_offered)) {
            (_, None) => OpenOutcome::NotOffered,
            (Some(known), _) => return drop(known.try_send(stream)),
            (None, _) if resumes => OpenOutcome::UnknownSession,
            (None, _) if self.sessions.len() >= SESSION_LIMIT => OpenOutcome::TooManySessions,
            (None, Some(scope)) => {
                let (sender, streams) = mpsc::channel(1);
                let _ = sender.try_send(stream);
                let connected = self.engine.connect(scope, View::Flat, true);
                tokio::spawn(Session::run(connected, streams, self.closing.clone()));
                return drop(self.sessions.insert(key, sender));
            }
        };
        tokio::spawn(async move { stream.writer.record(&refusal).await });
    }
}
