//! Starting a server to look at it or to call it once, as `test`, `tools` and `call` do.

use std::sync::Arc;

use serde_json::Value;

use super::cache::Cache;
use super::cache::lists::Tools;
use super::cause::{Failure, StopReason};
use super::definition::Definition;
use super::local_client::LocalClient;
use super::mode::RunMode;
use super::pool::{Pool, Setup};
use super::server::initialized::Initialized;
use super::server::upstream::{OTHER_LISTS_TIMEOUT, Upstream};
use super::session::{Request, Session, View};
use crate::config::snapshot::Groups;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;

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
        let servers = vec![definition.clone()];
        let pool = Pool::new(
            Setup { session: String::new(), servers, groups: Groups::new(), mode: RunMode::Probe },
            None,
        );
        let client = LocalClient::new(Session::new(pool.clone(), pool.whole_scope(), View::Flat, false));
        let upstream = client.session.upstream(&definition.snapshot.name, &opening);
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
