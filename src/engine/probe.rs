//! Starting a server to look at it or to call it once, as `test`, `tools` and `call` do.

use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::cache::Cache;
use super::cache::lists::Tools;
use super::cause::{Failure, StopReason};
use super::definition::Definition;
use super::events::Events;
use super::server::initialized::Initialized;
use super::server::listing_queue::OTHER_LISTS_TIMEOUT;
use super::server::state::{ServerState, Terms};
use super::server::upstream::Upstream;
use super::session::client::{Caller, Client};
use crate::wire::frame::{Frame, Id, Kind};
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;

pub struct Probe {
    pub opened: Arc<Initialized>,
    pub tools: Arc<Tools>,
    upstream: Arc<Upstream>,
    client: Arc<Client>,
    _answering: AbortOnDropHandle<()>,
}

impl Probe {
    /// `capabilities` are those that mcpsel claims as a client. It has no roots, and refuses other requests.
    pub async fn open(definition: &Definition, capabilities: Value) -> Result<Self, Failure> {
        Self::open_as(definition, OpeningRequest::own(capabilities)).await
    }

    async fn open_as(definition: &Definition, opening: OpeningRequest) -> Result<Self, Failure> {
        let terms = Terms { is_exclusive: true, translates: true, is_visit: true, ..Terms::default() };
        let (events, definition) =
            (Events::new(None, "", ""), Arc::new(Mutex::new(Arc::new(definition.clone()))));
        let (upstream, (client, mut output)) =
            (Upstream::new(ServerState::new(terms, definition, opening, events)), Client::new());
        client.note_handshake();
        client.ready.cancel();
        upstream.state.audience.member(&client, |_| ());
        let answerer = client.clone();
        let answering = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(asked) = output.recv().await.map(|outgoing| outgoing.frame) {
                let answer = if asked.method() == "roots/list" {
                    Frame::result(&json!({ "roots": [] }))
                } else {
                    Frame::method_not_found()
                };
                if asked.kind() == Kind::Request {
                    answerer.answered(answer.with_id(asked.id()));
                }
            }
        }));
        let listed = async {
            let opened = upstream.open().await?;
            opened.tools().await.map(|tools| (opened, tools))
        };
        match listed.await {
            Ok((opened, tools)) => Ok(Self { opened, tools, upstream, client, _answering: answering }),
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
        let handshake = crate::wire::revision::Handshake::Initialize;
        let caller = Caller {
            client: self.client.clone(),
            id: Id::from(1),
            handshake,
            wants_logs: false,
            cancellation: OnceLock::new(),
        };
        match self.upstream.call(request, &Arc::new(caller)).await? {
            error if error.is_error() => Err(self.opened.masked_error(&error).into()),
            result => Ok(result),
        }
    }

    /// Returns when the server's whole group has ended.
    pub async fn close(&self) {
        self.upstream.stop(StopReason::OnlyListed).await;
    }

    /// Lists the server anew for each client whose cached tools are not those of this visit, which is closed.
    pub async fn correct_cache(&self) {
        let definition = self.upstream.state.definition();
        let Some(cache) = Cache::of(&definition.context, &definition.snapshot) else { return };
        for client in cache.remove_differing(&self.tools).into_iter().filter(|_| !self.tools.is_empty_list())
        {
            let mut definition = (*definition).clone();
            definition.snapshot.agent = client.agent;
            if let Ok(probe) = Self::open_as(&definition, client.opening).await {
                let pages = client.other_lists.into_iter().map(|list| probe.upstream.page(list, None));
                let _ = tokio::time::timeout(OTHER_LISTS_TIMEOUT, futures::future::join_all(pages)).await;
                probe.close().await;
            }
        }
    }
}
