//! One client of the switchboard: what it is shown, and where its requests go.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::forward::{self, Caller, error_data};
use super::upstream::{Offer, Upstream};
use super::{Board, Member, Seats};
use crate::base::store::call_log::Ending;
use crate::base::sync::lock;
use crate::client::{Connection, Failure};
use crate::wire::{Era, Hello, LOG_LEVEL_KEY, List, PROMPTS, RESOURCES, TEMPLATES, TOOLS, name_of};

/// Some clients never ask for a second page, so a page is large.
const PAGE_SIZE: usize = 1000;

pub type Answer = Result<Value, ErrorData>;

#[derive(Default)]
struct Wishes {
    loaded: Seats,
    log_level: Option<Value>,
    subscribed: BTreeSet<String>,
}

pub struct Session {
    pub board: Arc<Board>,
    pub seats: Seats,
    pub id: u64,
    /// The client, if it opened with `initialize`.
    pub opened: OnceLock<(Hello, Peer<RoleServer>)>,
    pub has_listed_tools: Notify,
    /// Cancelled when the handshake is over. rmcp loses a request that is sent to the client before that.
    pub is_ready: CancellationToken,
    wishes: Mutex<Wishes>,
}

impl Session {
    pub fn new(board: &Arc<Board>, seats: Seats) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let id = COUNT.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self {
            board: board.clone(),
            seats,
            id,
            opened: OnceLock::new(),
            has_listed_tools: Notify::new(),
            is_ready: CancellationToken::new(),
            wishes: Mutex::default(),
        })
    }

    pub fn member(&self, at: usize) -> &Member {
        &self.board.members[at]
    }

    /// With `--flat` and one server, the switchboard passes for that server.
    pub fn only(&self) -> Option<usize> {
        self.seats.keys().next().copied().filter(|_| self.board.is_flat && self.seats.len() == 1)
    }

    /// The servers whose own tools, prompts and resources are in the lists.
    pub fn shown(&self) -> Seats {
        if self.board.is_flat { self.seats.clone() } else { lock(&self.wishes).loaded.clone() }
    }

    pub fn change_loaded(&self, change: impl FnOnce(&mut Seats)) {
        let loaded = &mut lock(&self.wishes).loaded;
        change(loaded);
        // The lists, and who gets an address that two servers have, must not depend on which was ready first.
        loaded.sort_by_key(|at, _| self.seats.get_index_of(at));
    }

    pub fn upstream(self: &Arc<Self>, at: usize, hello: &Hello) -> Arc<Upstream> {
        let upstream = self.board.upstream(at, hello, self.id);
        upstream.used_by(self);
        upstream
    }

    pub fn allows(&self, at: usize, tool: &str) -> bool {
        self.member(at).snapshot.server.options.filter.allows(tool)
            && self.seats.get(&at).is_some_and(|seat| seat.allows(tool))
    }

    pub fn tools_of<'o>(&self, at: usize, offer: &'o Offer) -> Vec<&'o Value> {
        offer.items(TOOLS).iter().filter(|tool| self.allows(at, name_of(tool))).collect()
    }

    pub fn peer(&self) -> Option<Peer<RoleServer>> {
        self.opened.get().map(|(_, peer)| peer.clone())
    }

    pub async fn notify(&self, method: &str, params: Value) {
        if let Some(peer) = self.peer() {
            forward::notify(&peer, method, params).await;
        }
    }

    pub async fn announce(&self, lists: &[List]) {
        for method in lists.iter().map(|list| list.changed()).collect::<BTreeSet<_>>() {
            self.notify(&method, Value::Null).await;
        }
    }

    /// Whether a notification that belongs to no request is for this client.
    pub fn wants(&self, method: &str, params: &Value) -> bool {
        match method {
            "notifications/resources/updated" => lock(&self.wishes)
                .subscribed
                .iter()
                .any(|uri| params["uri"].as_str().is_some_and(|updated| updated.starts_with(uri))),
            _ => !method.starts_with("notifications/subscriptions/"),
        }
    }

    /// Tells a new process what this client has asked of the one before.
    pub async fn restore(&self, connection: &Connection) {
        let (level, subscribed) = {
            let wishes = lock(&self.wishes);
            (wishes.log_level.clone(), wishes.subscribed.clone())
        };
        let level = level.filter(|_| !connection.opening["capabilities"]["logging"].is_null());
        let level = level.map(|level| ("logging/setLevel", json!({ "level": level })));
        let subscriptions = subscribed.iter().map(|uri| ("resources/subscribe", json!({ "uri": uri })));
        for (method, params) in
            level.into_iter().chain(subscriptions).filter(|_| connection.hello.era == Era::Handshake)
        {
            let _ = connection.request(method, params, None).await;
        }
    }

    /// The connections that are open for clients like this one.
    pub fn running(&self, hello: &Hello) -> Vec<Arc<Connection>> {
        self.seats.keys().filter_map(|&at| self.board.upstream(at, hello, self.id).running()).collect()
    }

    pub async fn request(self: &Arc<Self>, method: &str, params: Value, mut caller: Caller) -> Answer {
        self.is_ready.cancel();
        if let Some(level) = lock(&self.wishes).log_level.clone() {
            caller.meta[LOG_LEVEL_KEY] = level;
        }
        if let Some(list) = List::of_method(method) {
            return self.list(list, &params, &caller).await;
        }
        let text =
            |pointer: &str| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        match (method, self.only()) {
            ("logging/setLevel" | "resources/subscribe" | "resources/unsubscribe", _)
                if caller.hello.era == Era::Stateless =>
            {
                Err(forward::not_found())
            }
            ("tools/call", _) => self.call(&text("/name"), params, &caller).await,
            ("logging/setLevel", _) => {
                lock(&self.wishes).log_level = Some(params["level"].clone());
                // Not awaited, since a hung server must delay only its own calls.
                for (session, connection) in
                    self.running(&caller.hello).into_iter().map(|connection| (self.clone(), connection))
                {
                    tokio::spawn(async move { session.restore(&connection).await });
                }
                Ok(json!({}))
            }
            ("resources/subscribe" | "resources/unsubscribe", Some(at)) => {
                self.subscription(at, method, text("/uri"), &caller).await
            }
            (_, Some(at)) => self.send(at, method, params, &caller).await,
            ("resources/read", None) => {
                self.send(self.holder_of(&text("/uri"), &caller).await?, method, params, &caller).await
            }
            ("completion/complete", None) if params["ref"]["name"].is_null() => {
                self.send(self.holder_of(&text("/ref/uri"), &caller).await?, method, params, &caller).await
            }
            ("prompts/get" | "completion/complete", None) => {
                let pointer = if method == "prompts/get" { "/name" } else { "/ref/name" };
                let (full, mut params) = (text(pointer), params.clone());
                let (at, name) = self
                    .split(&full)
                    .ok_or_else(|| ErrorData::invalid_params(format!("Unknown prompt: {full}"), None))?;
                params.pointer_mut(pointer).into_iter().for_each(|slot| *slot = name.into());
                self.send(at, method, params, &caller).await
            }
            _ => Err(forward::not_found()),
        }
    }

    async fn subscription(self: &Arc<Self>, at: usize, method: &str, uri: String, caller: &Caller) -> Answer {
        let params = json!({ "uri": uri });
        if method == "resources/subscribe" {
            let answer = self.send(at, method, params, caller).await?;
            lock(&self.wishes).subscribed.insert(uri);
            return Ok(answer);
        }
        lock(&self.wishes).subscribed.remove(&uri);
        let is_shared = self
            .upstream(at, &caller.hello)
            .users()
            .iter()
            .any(|user| lock(&user.wishes).subscribed.contains(&uri));
        if is_shared { Ok(json!({})) } else { self.send(at, method, params, caller).await }
    }

    /// The shown server and its own name for `server__name`.
    fn split<'n>(&self, full: &'n str) -> Option<(usize, &'n str)> {
        if let Some(at) = self.only() {
            return Some((at, full));
        }
        let splits = self
            .shown()
            .into_keys()
            .filter_map(|at| Some((at, full.strip_prefix(&self.member(at).handle)?.strip_prefix("__")?)));
        splits.min_by_key(|(_, name)| name.len())
    }

    /// Addresses are not renamed, since results link to them. The first server that has one gets it.
    async fn holder_of(self: &Arc<Self>, uri: &str, caller: &Caller) -> Result<usize, ErrorData> {
        let mut offers: Vec<_> = self
            .offers(&self.shown(), caller)
            .await
            .into_iter()
            .filter_map(|(at, offer)| Some((at, offer.ok()?)))
            .collect();
        offers.extend(
            self.seats
                .keys()
                .filter_map(|&at| Some((at, self.board.upstream(at, &caller.hello, self.id).known_offer()?))),
        );
        let scheme = |uri: &str| uri.split(':').next().unwrap_or_default().to_owned();
        let fit = |offer: &Offer| {
            let listed = offer.items(RESOURCES).iter().filter_map(|resource| resource["uri"].as_str());
            let templates =
                offer.items(TEMPLATES).iter().filter_map(|template| template["uriTemplate"].as_str());
            let fits = listed.chain(templates).map(|known| match known.split_once('{') {
                _ if known == uri => usize::MAX,
                Some((fixed, _)) if uri.starts_with(fixed) => 2 + fixed.len(),
                _ => usize::from(scheme(known) == scheme(uri)),
            });
            fits.max().unwrap_or(0)
        };
        let best = offers
            .iter()
            .rev()
            .map(|(at, offer)| (fit(offer), *at))
            .filter(|(fit, _)| *fit > 0)
            .max_by_key(|(fit, _)| *fit);
        best.map(|(_, at)| at)
            .ok_or_else(|| ErrorData::resource_not_found("Resource not found", Some(json!({ "uri": uri }))))
    }

    pub async fn offers(
        self: &Arc<Self>,
        seats: &Seats,
        caller: &Caller,
    ) -> Vec<(usize, Result<Arc<Offer>, Failure>)> {
        let each = seats.keys().map(|&at| async move {
            let upstream = self.upstream(at, &caller.hello);
            (at, if self.only().is_some() { upstream.offer().await } else { upstream.offer_soon().await })
        });
        futures::future::join_all(each).await
    }

    async fn list(self: &Arc<Self>, list: List, params: &Value, caller: &Caller) -> Answer {
        let mut items = if list == TOOLS && !self.board.is_flat { self.own_tools() } else { Vec::new() };
        let shown = self.shown();
        for (at, offer) in self.offers(&shown, caller).await {
            let offer = match offer {
                Ok(offer) => offer,
                Err(failure) if self.only().is_some() => {
                    return Err(error_data(&self.member(at).snapshot.name, failure));
                }
                Err(_) => continue,
            };
            let is_offered = |item: &&Value| {
                list != TOOLS || (self.allows(at, name_of(item)) && shown[&at].allows(name_of(item)))
            };
            items.extend(offer.items(list).iter().filter(is_offered).cloned().map(|mut item| {
                if self.only().is_none() && [TOOLS, PROMPTS].contains(&list) {
                    item["name"] = format!("{}__{}", self.member(at).handle, name_of(&item)).into();
                }
                item
            }));
        }
        let start = params["cursor"]
            .as_str()
            .map_or(Some(0), |cursor| cursor.parse().ok().filter(|start| *start <= items.len()));
        let start = start.ok_or_else(|| ErrorData::invalid_params("Invalid cursor", None))?;
        let end = items.len().min(start + PAGE_SIZE);
        let mut page = json!({ list.items: items[start..end] });
        if end < items.len() {
            page["nextCursor"] = end.to_string().into();
        } else if list == TOOLS {
            self.has_listed_tools.notify_waiters();
        }
        Ok(page)
    }

    async fn call(self: &Arc<Self>, full: &str, mut params: Value, caller: &Caller) -> Answer {
        if !self.board.is_flat && self.is_own_tool(full) {
            return self.call_own(full, params, caller).await;
        }
        let is_offered = |&(at, tool): &(usize, &str)| {
            !tool.is_empty()
                && self.allows(at, tool)
                && self.shown().get(&at).is_some_and(|seat| seat.allows(tool))
        };
        let Some((at, tool)) = self.split(full).filter(is_offered) else {
            let hint = if self.board.is_flat {
                ""
            } else {
                ". `find_tools` finds a tool, and each server's own tool calls it"
            };
            return Err(ErrorData::invalid_params(format!("Unknown tool: {full}{hint}"), None));
        };
        params["name"] = tool.into();
        self.send(at, "tools/call", params, caller).await
    }

    /// Sends a request to a server, starting it if need be. A tool call goes into the log however it ends.
    pub async fn send(self: &Arc<Self>, at: usize, method: &str, params: Value, caller: &Caller) -> Answer {
        struct Logged<'a>(&'a Session, usize, Option<String>, Instant, (usize, Ending));
        impl Drop for Logged<'_> {
            fn drop(&mut self) {
                let Self(session, at, tool, started, (bytes, ending)) = self;
                tool.iter().for_each(|tool| {
                    session.board.log.record(
                        &session.member(*at).snapshot.name,
                        tool,
                        *started,
                        *bytes,
                        *ending,
                    )
                });
            }
        }
        let tool = (method == "tools/call").then(|| name_of(&params).to_owned());
        let mut logged = Logged(self, at, tool, Instant::now(), (0, Ending::Cancelled));
        let upstream = self.upstream(at, &caller.hello);
        let _busy = upstream.busy();
        let outcome = async { caller.forward(&*upstream.connection().await?, method, params).await }.await;
        logged.4 = match &outcome {
            Ok((result, size)) => {
                (*size, if result["isError"] == true { Ending::ToolError } else { Ending::Ok })
            }
            Err(Failure::Rpc(_)) => (0, Ending::Error),
            Err(Failure::Down(_)) => (0, Ending::Failed),
        };
        outcome
            .map(|(result, _)| result)
            .map_err(|failure| error_data(&self.member(at).snapshot.name, failure))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.is_ready.cancel();
        if self.opened.get().is_some() {
            self.board.clone().tidy_later();
        }
    }
}
