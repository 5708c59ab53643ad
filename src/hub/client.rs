//! The hidden verb that makes a machine's server a stdio one, by way of the hub's private socket.
//!
//! It chooses the number of its session on the machine. So after the hub's restart it can take that session up
//! again, and the server has kept its state.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep, timeout};

use super::accepting::local;
use crate::base::patience::MOMENT;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::engine::control::sockets::Connected;
use crate::engine::control::suspension::stays_suspended;
use crate::engine::session::client::NamedSession;
use crate::hub::messages::SESSION_OUTLASTS_LINK;
use crate::wire::frame::{Frame, INTERNAL_ERROR, Id, Kind};
use crate::wire::revision::{INITIALIZED, LISTEN};
use crate::wire::transport::{self, Reader, Writer};

const RETRY_EVERY: Duration = Duration::from_millis(500);
const HUB_HAS_GONE: &str = "the hub was stopped or restarted";
const MAY_HAVE_RUN: &str = "The call may have run on the machine, and is not sent again";
const HUB_IS_SUSPENDED: &str = "the hub is suspended; resume it with `fg`. The call may run then";

pub fn carry_stdio(socket: &Path, name: &str) -> Result<()> {
    transport::block_on(async {
        let stdin = transport::stdin();
        let stdout = transport::stdout();
        let said = Mutex::default();
        let mut client = Client { socket, name, session: NamedSession::new()?, stdin, stdout, said };
        let mut hub = local::connect(socket, name, client.session).await?;
        let mut first_line = Bytes::new();
        client.session.resumes = true;
        while client.carry(hub, first_line).await == ClosedBy::Hub {
            // Without a call there is no state to keep, and the relay connects anew when it needs to.
            if !lock(&client.said).has_called {
                return Err(Problem::new(HUB_HAS_GONE));
            }
            let questions = std::mem::take(&mut lock(&client.said).questions);
            for id in questions {
                let _ = client.stdout.frame(Frame::cancellation(&id)).await;
            }
            fail_requests(&client.said, &mut client.stdout, &format!("{HUB_HAS_GONE}. {MAY_HAVE_RUN}")).await;
            let Some(again) = client.reconnect().await? else { break };
            hub = again.0;
            first_line = again.1;
        }
        Ok(())
    })
}

/// What has passed between the client and the hub, as far as it matters when the hub goes.
#[derive(Default)]
struct Conversation {
    /// The client's `initialize`. A stateless client has none.
    opening: Option<Frame>,
    has_called: bool,
    requests: HashSet<Id>,
    /// These are meant to last, so they are sent again.
    subscriptions: HashMap<Id, Frame>,
    /// The server's requests that the client has not answered.
    questions: HashSet<Id>,
}

impl Conversation {
    fn note_clients(&mut self, line: &Bytes) {
        for frame in Frame::read_all(line.clone()) {
            let id = frame.id().clone();
            match (frame.kind(), frame.method()) {
                (Kind::Request, LISTEN) => drop(self.subscriptions.insert(id, frame)),
                (Kind::Request, method) => {
                    self.requests.insert(id);
                    self.has_called |= method == "tools/call";
                    if method == "initialize" {
                        self.opening = Some(frame);
                    }
                }
                (Kind::Notification, _) => frame.cancelled_id().iter().for_each(|id| self.settle(id)),
                (Kind::Result | Kind::Error, _) => _ = self.questions.remove(&id),
            }
        }
    }

    fn note_hubs(&mut self, line: &Bytes) {
        for frame in Frame::read_all(line.clone()) {
            match frame.kind() {
                Kind::Request => _ = self.questions.insert(frame.id().clone()),
                Kind::Notification => {
                    frame.cancelled_id().iter().for_each(|id| _ = self.questions.remove(id))
                }
                Kind::Result | Kind::Error => self.settle(frame.id()),
            }
        }
    }

    fn settle(&mut self, id: &Id) {
        self.requests.remove(id);
        self.subscriptions.remove(id);
    }
}

async fn fail_requests(said: &Mutex<Conversation>, stdout: &mut Writer, why: &str) {
    let requests = std::mem::take(&mut lock(said).requests);
    for id in requests {
        let _ = stdout.frame(Frame::error(INTERNAL_ERROR, why).with_id(&id)).await;
    }
}

#[derive(PartialEq)]
enum ClosedBy {
    Client,
    Hub,
}

struct Client<'a> {
    socket: &'a Path,
    name: &'a str,
    session: NamedSession,
    stdin: Reader,
    stdout: Writer,
    said: Mutex<Conversation>,
}

impl Client<'_> {
    /// Passes lines both ways until one end goes.
    async fn carry(&mut self, hub: Connected, mut line: Bytes) -> ClosedBy {
        let Connected { mut reader, mut writer, pid } = hub;
        let to_hub = async {
            loop {
                lock(&self.said).note_clients(&line);
                if writer.line(&line).await.is_err() {
                    return ClosedBy::Hub;
                }
                let Some(Ok(next)) = self.stdin.line().await else { return ClosedBy::Client };
                line = next;
            }
        };
        let from_hub = async {
            loop {
                tokio::select! {
                    line = reader.line() => {
                        let Some(Ok(line)) = line else { return ClosedBy::Hub };
                        lock(&self.said).note_hubs(&line);
                        if self.stdout.line(&line).await.is_err() {
                            return ClosedBy::Client;
                        }
                    }
                    () = stays_suspended(pid, || !lock(&self.said).requests.is_empty()) => {
                        fail_requests(&self.said, &mut self.stdout, HUB_IS_SUSPENDED).await;
                    }
                }
            }
        };
        tokio::select! { biased; gone = from_hub => gone, gone = to_hub => gone }
    }

    /// The next hub, and the client's line that has waited for it. It is `None` if the client goes first.
    async fn reconnect(&mut self) -> Result<Option<(Connected, Bytes)>> {
        let since = Instant::now();
        while since.elapsed() < SESSION_OUTLASTS_LINK {
            let line = tokio::select! {
                line = self.stdin.line() => match line { Some(Ok(line)) => line, _ => return Ok(None) },
                () = sleep(RETRY_EVERY) => Bytes::new(),
            };
            match local::connect(self.socket, self.name, self.session).await {
                Ok(mut hub) => return self.take_up_session(&mut hub).await.map(|()| Some((hub, line))),
                Err(problem) => {
                    lock(&self.said).note_clients(&line);
                    fail_requests(&self.said, &mut self.stdout, problem.message()).await;
                }
            }
        }
        Err(Problem::new(HUB_HAS_GONE))
    }

    /// Opens the new hub as the client opened the old. That fails if the machine has lost the session.
    async fn take_up_session(&mut self, hub: &mut Connected) -> Result<()> {
        let opening = lock(&self.said).opening.clone();
        let subscriptions = Vec::from_iter(lock(&self.said).subscriptions.values().cloned());
        if let Some(opening) = opening {
            let asking = async {
                hub.writer.frame(opening).await.ok()?;
                loop {
                    let frame = Frame::read(hub.reader.line().await?.ok()?)?;
                    if frame.is_answer() {
                        return Some(frame);
                    }
                    self.stdout.frame(frame).await.ok()?;
                }
            };
            let answer =
                timeout(MOMENT, asking).await.ok().flatten().ok_or_else(|| Problem::new(HUB_HAS_GONE))?;
            if answer.is_error() {
                return Err(Problem::new(answer.text(&["message"]).unwrap_or_default()));
            }
            let _ = hub.writer.frame(Frame::notification(INITIALIZED, &serde_json::Value::Null)).await;
        }
        for subscription in subscriptions {
            let _ = hub.writer.frame(subscription).await;
        }
        Ok(())
    }
}
