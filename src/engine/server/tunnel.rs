//! A server on another machine, which a hub reaches through that machine's tunnel.
//!
//! A session on the machine takes the place of a process. It outlives a lost link: the calls in flight fail,
//! and the session goes on over a new stream once the machine is back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::coop::unconstrained;
use tokio::time::{sleep, timeout};

use super::link::Link;
use crate::engine::cause::{Cause, TunnelFault};
use crate::engine::session::client::NamedSession;
use crate::wire::frame::{Frame, Kind};
use crate::wire::queue;
use crate::wire::revision::LISTEN;
use crate::wire::transport::{Reader, Writer};

/// How long a machine may be away before its sessions are given up.
pub const SESSION_OUTLASTS_LINK: Duration = Duration::from_mins(2);
/// The pause after a stream could not be opened on a link that seemed to be there.
const PAUSE: Duration = Duration::from_millis(100);

pub trait Tunnel: Send + Sync {
    fn machine(&self) -> &str;

    /// A stream that carries MCP for the session.
    fn open(&self, stream: Stream) -> BoxFuture<'_, Result<(Reader, Writer), TunnelFault>>;

    /// Returns when the machine has a link.
    fn online(&self) -> BoxFuture<'_, ()>;
}

pub struct Stream {
    pub server: String,
    pub session: u64,
    /// Whether the session has had a stream before.
    pub resumes: bool,
}

/// Where a server is, and what it is called there.
#[derive(Clone)]
pub struct OnMachine {
    pub tunnel: Arc<dyn Tunnel>,
    pub server: String,
    /// The number that the client has chosen for its session, and whether the machine must have it already.
    named: Option<(u64, Arc<AtomicBool>)>,
}

impl OnMachine {
    pub fn new(tunnel: Arc<dyn Tunnel>, server: String) -> Self {
        Self { tunnel, server, named: None }
    }

    pub fn in_session(self, NamedSession { number, resumes }: NamedSession) -> Self {
        Self { named: Some((number, Arc::new(resumes.into()))), ..self }
    }
}

#[derive(Clone)]
pub struct MachineSession {
    place: OnMachine,
    number: u64,
}

impl MachineSession {
    pub async fn open(place: OnMachine) -> Result<(Self, Reader, Writer), Cause> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (number, resumes) = match &place.named {
            Some((number, resumes)) => (*number, resumes.swap(false, Ordering::Relaxed)),
            None => (COUNT.fetch_add(1, Ordering::Relaxed), false),
        };
        let session = Self { place, number };
        let (reader, writer) = session.stream(resumes).await.map_err(|fault| session.cause(fault))?;
        Ok((session, reader, writer))
    }

    async fn stream(&self, resumes: bool) -> Result<(Reader, Writer), TunnelFault> {
        self.place
            .tunnel
            .open(Stream { server: self.place.server.clone(), session: self.number, resumes })
            .await
    }

    fn cause(&self, fault: TunnelFault) -> Cause {
        Cause::Tunnel { machine: self.place.tunnel.machine().to_owned(), fault }
    }

    /// Carries the conversation over one stream after another, until the session is lost.
    pub async fn carry(
        self,
        link: Arc<Link>,
        mut input: queue::Receiver<Frame>,
        first: (Reader, Writer),
    ) -> Cause {
        let ((mut reader, mut writer), mut subscriptions) = (first, Vec::new());
        loop {
            tokio::select! {
                cause = link.read(reader) => if !matches!(cause, Cause::Exited(_)) {
                    return cause;
                },
                _ = write(&link, std::mem::take(&mut subscriptions), &mut input, writer) => {}
            }
            link.fail_requests(&self.cause(TunnelFault::LinkLost).into());
            let resumed =
                timeout(SESSION_OUTLASTS_LINK, self.resume(&link, &mut input, &mut subscriptions)).await;
            (reader, writer) = match resumed.unwrap_or(Err(TunnelFault::Offline)) {
                Ok(stream) => stream,
                Err(fault) => return self.cause(fault),
            };
        }
    }

    /// While the machine is offline, a request fails at once. A subscription waits, since it is meant to last.
    async fn refuse_requests(
        &self,
        link: &Link,
        input: &mut queue::Receiver<Frame>,
        subscriptions: &mut Vec<Frame>,
    ) {
        // It must not yield with failed requests still in the queue.
        while let Some(frame) = unconstrained(input.recv()).await {
            link.fail_requests(&self.cause(TunnelFault::Offline).into());
            subscriptions.retain(|subscription| link.awaits(subscription.id()));
            subscriptions.extend(Some(frame).filter(|frame| frame.method() == LISTEN));
        }
    }

    /// A request that comes once the machine is back waits for the new stream.
    async fn resume(
        &self,
        link: &Link,
        input: &mut queue::Receiver<Frame>,
        subscriptions: &mut Vec<Frame>,
    ) -> Result<(Reader, Writer), TunnelFault> {
        // This empties the queue, so no request that has failed is sent afterwards.
        self.refuse_requests(link, input, subscriptions).now_or_never();
        loop {
            tokio::select! {
                biased;
                () = self.place.tunnel.online() => {}
                () = self.refuse_requests(link, input, subscriptions) => return Err(TunnelFault::Offline),
            }
            match self.stream(true).await {
                Err(TunnelFault::Offline) => sleep(PAUSE).await,
                settled => return settled,
            }
        }
    }
}

/// Returns when the stream is broken.
async fn write(
    link: &Link,
    held: Vec<Frame>,
    input: &mut queue::Receiver<Frame>,
    mut writer: Writer,
) -> Option<()> {
    let mut held = held.into_iter();
    loop {
        let frame = match held.next() {
            Some(frame) => frame,
            None => input.recv().await?,
        };
        if frame.kind() != Kind::Request || link.awaits(frame.id()) {
            writer.frame(frame).await.ok()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::engine::server::audience::Audience;
    use crate::wire::transport;

    /// A machine that never comes back.
    struct Gone;

    impl Tunnel for Gone {
        fn machine(&self) -> &'static str {
            "laptop"
        }

        fn open(&self, _: Stream) -> BoxFuture<'_, Result<(Reader, Writer), TunnelFault>> {
            std::future::ready(Err(TunnelFault::Offline)).boxed()
        }

        fn online(&self) -> BoxFuture<'_, ()> {
            std::future::pending().boxed()
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_session_is_given_up_when_its_machine_has_been_away_for_two_minutes() {
        let place = OnMachine::new(Arc::new(Gone), "git".to_owned());
        let (link, input) = Link::new(Arc::new(Audience::new(true)), true, None);
        let (_, unused) = transport::socket(tokio::net::UnixStream::pair().unwrap().0);
        let (lost_stream, began) = ((Reader::new(tokio::io::empty()), unused), Instant::now());
        let cause = MachineSession { place, number: 0 }.carry(link, input, lost_stream).await;
        assert_eq!(cause.to_string(), "the machine `laptop` is offline");
        assert_eq!(began.elapsed(), Duration::from_mins(2));
    }
}
