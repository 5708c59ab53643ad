//! One machine as the hub's engine reaches it, over whichever link it has at the moment.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{SetOnce, watch};

use crate::engine::cause::TunnelFault;
use crate::hub::link::{Link, Traffic};
use crate::hub::messages::{Dismissal, Open, OpenOutcome};
use crate::wire::transport::{Reader, Writer};

/// A machine answers a new stream before it starts anything, so only a faulty one takes this long.
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Machine {
    pub name: String,
    pub traffic: Arc<Traffic>,
    pub current: watch::Sender<Option<Arc<MachineLink>>>,
}

/// A machine's present link.
pub struct MachineLink {
    pub link: Link,
    /// Setting it tells the machine, and ends the link.
    pub dismissal: SetOnce<Dismissal>,
}

impl Machine {
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), ..Self::default() })
    }

    pub fn is_online(&self) -> bool {
        self.current.borrow().is_some()
    }

    /// Nothing more is sent to the link that the machine has.
    pub fn dismiss(&self, why: Dismissal) {
        if let Some(online) = self.current.send_replace(None) {
            let _ = online.dismissal.set(why);
        }
    }

    /// Returns when the machine has a link.
    pub async fn online(&self) {
        let _ = self.current.subscribe().wait_for(Option::is_some).await;
    }

    /// A stream that carries MCP for one session.
    pub async fn open_stream(&self, open: &Open) -> Result<(Reader, Writer), TunnelFault> {
        let online = self.current.borrow().clone().ok_or(TunnelFault::Offline)?;
        let (mut reader, mut writer) = online.link.open().await?;
        writer.record(open).await.map_err(|_| TunnelFault::Offline)?;
        let answer = tokio::time::timeout(TIME_TO_ANSWER, reader.record()).await;
        match answer.ok().flatten().ok_or(TunnelFault::Offline)? {
            OpenOutcome::Ready => Ok((reader, writer)),
            OpenOutcome::NotOffered => Err(TunnelFault::NotOffered),
            OpenOutcome::UnknownSession => Err(TunnelFault::SessionLost),
            OpenOutcome::TooManySessions => Err(TunnelFault::TooManySessions),
        }
    }
}
