//! Starting a server to look at it or to call it once, as `test`, `tools` and `call` do.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::broadcast;
use tokio::time::timeout;

use super::cache::Cache;
use super::cache::lists::Tools;
use super::cause::{Cause, Failure, StopReason};
use super::definition::Definition;
use super::local_client::LocalClient;
use super::mode::RunMode;
use super::pool::{Pool, Setup};
use super::server::initialized::Initialized;
use super::server::link::Roots;
use super::server::upstream::{OTHER_LISTS_TIMEOUT, Upstream};
use super::session::{Request, Session, View};
use crate::config::snapshot::Groups;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::{Handshake, OpeningRequest};

pub struct Probe {
    pub opened: Arc<Initialized>,
    pub tools: Arc<Tools>,
    upstream: Arc<Upstream>,
    client: LocalClient,
}

impl Probe {
    /// `capabilities` are those that mcpsel claims as a client.  
    pub async fn open(definition: &Definition, capabilities: Value) -> Result<Self, Failure> {
        Self::open_as(definition, OpeningRequest::own(capabilities)).await
    }

    async fn open_as(definition: &Definition, opening: OpeningRequest) -> Result<Self, Failure> {
        let (client, upstream) = connect(definition, RunMode::Probe, &opening, None);
        let listed = async {
            let opened = upstream.open().await?;
            opened.tools().await.map(|tools| (opened, tools))
        };
        match listed.await {
            Ok((opened, tools)) => Ok(Self { opened, tools, upstream, client }),
            Err(failure) => Err(upstream.abandon(failure).await),
        }
    }

    /// How many items another list has. One that fails or is slow has none.
    pub async fn count(&self, list: List) -> usize {
        if !list.is_offered_by(&self.opened.introduction) {
            return 0;
        }
        let pages = tokio::time::timeout(OTHER_LISTS_TIMEOUT, self.opened.walk(list)).await;
        pages.into_iter().flatten().flatten().map(|(_, page)| list.items(&page).len()).sum()
    }

    /// Sends one request. The server's error is a failure, less the configured values that it repeats.
    pub async fn request(&self, request: Frame) -> Result<Frame, Failure> {
        let Request { frame, caller, .. } = self.client.request_of(request);
        match self.upstream.call(frame, &caller).await? {
            error if error.is_error() => Err(self.opened.masked_error(&error).into()),
            result => Ok(result),
        }
    }

    pub fn pid(&self) -> Option<u32> {
        self.upstream.status().pid
    }

    /// The server's notifications from now on.
    pub fn notifications(&self) -> broadcast::Receiver<Frame> {
        self.client.notifications()
    }

    pub fn was_asked_for_roots(&self) -> bool {
        *self.opened.link.roots.borrow() != Roots::NotAsked
    }

    /// Why the server has ended by itself, if it has.
    pub fn crash(&self) -> Option<Failure> {
        self.upstream.last_fault()
    }

    /// Returns when the server's whole group has ended.
    pub async fn close(&self) {
        self.upstream.stop(StopReason::OnlyListed).await;
    }

    /// Lists the server anew for each client whose cached tools are not those of this probe, which is closed.
    pub async fn correct_cache(&self) {
        let definition = self.upstream.state.definition();
        let Some(cache) = Cache::of(&definition.context, &definition.snapshot) else { return };
        for client in cache.remove_differing(&self.tools).into_iter().filter(|_| !self.tools.is_empty_list())
        {
            let mut definition = (*definition).clone();
            definition.snapshot.agent = client.agent;
            if let Ok(probe) = Self::open_as(&definition, client.opening).await {
                probe.upstream.learn_lists(client.other_lists).await;
                probe.close().await;
            }
        }
    }
}

fn connect(
    definition: &Definition,
    mode: RunMode,
    opening: &OpeningRequest,
    root: Option<&Path>,
) -> (LocalClient, Arc<Upstream>) {
    let setup =
        Setup { session: String::new(), servers: vec![definition.clone()], groups: Groups::new(), mode };
    let pool = Pool::new(setup, None);
    let client = LocalClient::new(Session::new(pool.clone(), pool.whole_scope(), View::Flat, false), root);
    let upstream = client.session.upstream(&definition.snapshot.name, opening);
    (client, upstream)
}

/// Opens and lists the server just as an agent's relay would, which leaves its answers in the cache. The agent
/// tries its `openings` in turn, and waits for each but the last only as long as `patience`.
pub async fn fill_cache(
    definition: &Definition,
    openings: &[OpeningRequest],
    patience: Duration,
) -> Result<(), Failure> {
    let (Some(first), snapshot) = (openings.first(), &definition.snapshot) else { return Ok(()) };
    let is_shared = snapshot.server.options.share.is_some();
    let mode = if is_shared { RunMode::Probe } else { RunMode::Passthrough { is_lazy: false } };
    let (_client, upstream) = connect(definition, mode, first, Some(&snapshot.project));
    let listed = async {
        for (at, opening) in openings.iter().enumerate() {
            upstream.introduce(opening.clone());
            let has_next = at + 1 < openings.len();
            let may_be_ignored = has_next && opening.handshake == Handshake::Stateless;
            match timeout(if may_be_ignored { patience } else { Duration::MAX }, upstream.introduction())
                .await
            {
                Ok(Ok(answer)) if !answer.is_error() => break,
                // To go on would take the refusal for a sign that other agents' lists are out of date.
                Ok(Ok(_)) if !has_next => {
                    return Err(
                        Cause::RefusedToOpen("it does not take this agent's handshake".to_owned()).into()
                    );
                }
                Ok(Err(failure)) if !has_next => return Err(failure),
                _ => {}
            }
        }
        let opened = upstream.open().await?;
        opened.tools().await?;
        upstream
            .learn_lists(
                List::ALL[1..].iter().copied().filter(|list| list.is_offered_by(&opened.introduction)),
            )
            .await;
        Ok(())
    };
    let listed = listed.await;
    upstream.stop(StopReason::OnlyListed).await;
    listed
}
