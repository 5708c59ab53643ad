//! A machine's server, as the hub's engine uses it.
//!
//! A session on the machine takes the place of a process. It outlives a lost link: the calls in flight fail,
//! and the session goes on over a new stream once the machine is back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::coop::unconstrained;
use tokio::time::{sleep, timeout};

use super::machine::Machine;
use crate::base::files::digest;
use crate::base::paths::Context;
use crate::config::prepared::PreparedServer;
use crate::config::references::template::Template;
use crate::config::server::{Options, Process, Server, Transport};
use crate::config::snapshot::Snapshot;
use crate::engine::cause::{Cause, TunnelFault};
use crate::engine::definition::{Definition, ServerOnMachine};
use crate::engine::server::link::{Input, Link};
use crate::engine::session::client::NamedSession;
use crate::hub::messages::{Offered, Open, SESSION_OUTLASTS_LINK};
use crate::wire::frame::{Frame, Kind};
use crate::wire::revision::LISTEN;
use crate::wire::transport::{Reader, Writer};

/// The pause after a stream could not be opened on a link that seemed to be there.
const PAUSE: Duration = Duration::from_millis(100);

type Stream = (Reader, Writer);

pub struct OfferedServer {
    machine: Arc<Machine>,
    name: String,
}

impl ServerOnMachine for OfferedServer {
    fn machine(&self) -> &str {
        &self.machine.name
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn carry(
        self: Arc<Self>,
        named: Option<NamedSession>,
        link: Arc<Link>,
        input: Input,
    ) -> BoxFuture<'static, Cause> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let session = named.map_or_else(|| COUNT.fetch_add(1, Ordering::Relaxed), |named| named.number);
        let open =
            Open { server: self.name.clone(), session, resumes: named.is_some_and(|named| named.resumes) };
        Box::pin(async move {
            match self.machine.open_stream(&open).await {
                Ok(first) => self.carry_session(&Open { resumes: true, ..open }, &link, input, first).await,
                Err(fault) => self.cause(fault),
            }
        })
    }
}

impl OfferedServer {
    /// The definition under which the hub's engine has it.
    pub fn definition(machine: &Arc<Machine>, offered: &Offered, context: &Context) -> Definition {
        let name = format!("{}@{}", offered.name, machine.name);
        let transport =
            Transport::Stdio { command: Template::default(), args: Vec::new(), process: Process::default() };
        let options = Options { description: offered.description.clone(), ..Options::default() };
        let server = PreparedServer::without_variables(Server { transport, options });
        let key = digest(&name);
        let project = context.project.clone();
        let snapshot = Snapshot {
            name,
            server,
            key,
            project,
            withheld: Vec::new(),
            folded: false,
            agent: None,
            watch: None,
        };
        let place = Arc::new(Self { machine: machine.clone(), name: offered.name.clone() });
        Definition { snapshot, context: context.clone(), inherited: Vec::new(), on_machine: Some(place) }
    }

    fn cause(&self, fault: TunnelFault) -> Cause {
        Cause::Tunnel { machine: self.machine.name.clone(), fault }
    }

    /// Carries the conversation over one stream after another, until the session is lost.
    async fn carry_session(&self, open: &Open, link: &Arc<Link>, mut input: Input, first: Stream) -> Cause {
        let mut stream = first;
        let mut subscriptions = Vec::new();
        loop {
            let (reader, writer) = stream;
            tokio::select! {
                cause = link.read(reader) => if !matches!(cause, Cause::ClosedOutput) {
                    return cause;
                },
                _ = write(link, std::mem::take(&mut subscriptions), &mut input, writer) => {}
            }
            link.fail_requests(&Cause::LinkLost(self.machine.name.clone()).into());
            let resuming = self.resume(open, link, &mut input, &mut subscriptions);
            stream = match timeout(SESSION_OUTLASTS_LINK, resuming).await.unwrap_or(Err(TunnelFault::Offline))
            {
                Ok(stream) => stream,
                Err(fault) => return self.cause(fault),
            };
        }
    }

    /// While the machine is offline, a request fails at once. A subscription waits, since it is meant to last.
    async fn refuse_requests(&self, link: &Link, input: &mut Input, subscriptions: &mut Vec<Frame>) {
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
        open: &Open,
        link: &Link,
        input: &mut Input,
        subscriptions: &mut Vec<Frame>,
    ) -> Result<Stream, TunnelFault> {
        // This empties the queue, so no request that has failed is sent afterwards.
        self.refuse_requests(link, input, subscriptions).now_or_never();
        loop {
            tokio::select! {
                biased;
                () = self.machine.online() => {}
                () = self.refuse_requests(link, input, subscriptions) => return Err(TunnelFault::Offline),
            }
            match self.machine.open_stream(open).await {
                Err(TunnelFault::Offline) => sleep(PAUSE).await,
                settled => return settled,
            }
        }
    }
}

/// Returns when the stream is broken.
async fn write(link: &Link, held: Vec<Frame>, input: &mut Input, mut writer: Writer) -> Option<()> {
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
    use crate::engine::server::audience::{Audience, Owner};
    use crate::wire::transport;

    #[tokio::test(start_paused = true)]
    async fn a_session_is_given_up_when_its_machine_has_been_away_for_two_minutes() {
        let server = OfferedServer { machine: Machine::new("laptop"), name: "git".to_owned() };
        let open = Open { server: "git".to_owned(), session: 0, resumes: true };
        let (link, input) = Link::new(Arc::new(Audience::new(Owner::Client(0, None))), true, None);
        let lost_stream = transport::socket(tokio::net::UnixStream::pair().unwrap().0);
        let began = Instant::now();
        let cause = server.carry_session(&open, &link, input, lost_stream).await;
        assert_eq!(cause.to_string(), "the machine `laptop` is offline");
        assert_eq!(began.elapsed(), Duration::from_mins(2));
    }
}
