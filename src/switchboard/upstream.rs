//! One server behind the switchboard: started at first use, and again after it has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use serde_json::{Map, Value, json};
use tokio::sync::{OnceCell, mpsc};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::session::Session;
use super::{Board, INSIDE, forward};
use crate::base::store::seen::SeenStore;
use crate::base::sync::lock;
use crate::client::{Connection, Event, Failure};
use crate::config::snapshot::Snapshot;
use crate::engine::Prepared;
use crate::wire::answers::{Answers, Slot};
use crate::wire::{Era, Hello, LISTS, List};

/// How long a list of several servers waits for one of them.
const LIST_PATIENCE: Duration = Duration::from_secs(10);

type Starting = Shared<BoxFuture<'static, Result<Arc<Connection>, Failure>>>;

/// What the server offers, from the cache or from itself.
pub struct Offer {
    pub opening: Value,
    items: BTreeMap<List, Vec<Value>>,
    answers: Answers,
}

impl Offer {
    fn of(answers: Answers) -> Arc<Self> {
        Arc::new(Self {
            opening: answers.opening.value(),
            items: LISTS.map(|list| (list, answers.items(list))).into(),
            answers,
        })
    }

    pub fn items(&self, list: List) -> &[Value] {
        &self.items[&list]
    }

    pub fn era(&self) -> Era {
        if self.opening["supportedVersions"].is_null() { Era::Handshake } else { Era::Stateless }
    }
}

#[derive(Default)]
struct State {
    starting: Option<(Starting, AbortHandle)>,
    offer: Option<Arc<Offer>>,
    /// The sessions that have used it, the latest last.
    users: Vec<Weak<Session>>,
    calls: usize,
    last_call: Option<Instant>,
}

pub struct Upstream {
    board: Arc<Board>,
    at: usize,
    hello: Hello,
    state: Mutex<State>,
    cache_was_read: OnceCell<()>,
    first_asked: OnceLock<Instant>,
}

/// While one of these lives, the server is not idle.
pub struct Busy<'a>(&'a Upstream);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        (state.calls, state.last_call) = (state.calls - 1, Some(Instant::now()));
    }
}

impl Upstream {
    pub fn new(board: Arc<Board>, at: usize, hello: Hello) -> Arc<Self> {
        Arc::new(Self {
            board,
            at,
            hello,
            state: Mutex::default(),
            cache_was_read: OnceCell::new(),
            first_asked: OnceLock::new(),
        })
    }

    fn snapshot(&self) -> &Snapshot {
        &self.board.members[self.at].snapshot
    }

    pub fn used_by(&self, session: &Arc<Session>) {
        let users = &mut lock(&self.state).users;
        users.retain(|user| user.strong_count() > 0 && user.as_ptr() != Arc::as_ptr(session));
        users.push(Arc::downgrade(session));
    }

    pub fn users(&self) -> Vec<Arc<Session>> {
        lock(&self.state).users.iter().filter_map(Weak::upgrade).collect()
    }

    pub fn busy(&self) -> Busy<'_> {
        lock(&self.state).calls += 1;
        Busy(self)
    }

    pub fn is_busy(&self) -> bool {
        lock(&self.state).calls > 0
    }

    pub fn known_offer(&self) -> Option<Arc<Offer>> {
        lock(&self.state).offer.clone()
    }

    pub fn running(&self) -> Option<Arc<Connection>> {
        let starting = lock(&self.state).starting.as_ref()?.0.clone();
        starting.now_or_never()?.ok().filter(|connection| connection.is_open())
    }

    pub fn status(&self) -> &'static str {
        let starting = lock(&self.state).starting.as_ref().map(|(starting, _)| starting.clone());
        match starting.map(FutureExt::now_or_never) {
            Some(None) => "starting",
            Some(Some(Ok(connection))) if connection.is_open() => "running",
            Some(Some(Err(_))) => "failed to start",
            _ => "not running",
        }
    }

    /// What it offers. It is started only if the cache does not say.
    pub async fn offer(self: &Arc<Self>) -> Result<Arc<Offer>, Failure> {
        let read_cache = async || {
            if lock(&self.state).starting.is_none() {
                let prepared = Connection::prepare(self.snapshot(), &self.board.context).await?;
                match Slot::of(&self.board.context, &prepared.fingerprint, &self.hello).read() {
                    Some(answers) => drop(lock(&self.state).offer.get_or_insert(Offer::of(answers))),
                    None => drop(self.start(Some(prepared))),
                }
            }
            Ok::<_, Failure>(())
        };
        self.cache_was_read.get_or_try_init(read_cache).await?;
        if self.known_offer().is_none() {
            self.connection().await?;
        }
        self.known_offer().ok_or_else(|| Failure::Down("it was stopped".to_owned()))
    }

    /// The same, for a list that must not wait for one slow server. The clients hear when that has come.
    pub async fn offer_soon(self: &Arc<Self>) -> Result<Arc<Offer>, Failure> {
        let is_first = self.first_asked.get().is_none();
        let deadline = *self.first_asked.get_or_init(Instant::now) + LIST_PATIENCE;
        if let Ok(offer) = tokio::time::timeout_at(deadline, self.offer()).await {
            return offer;
        }
        let upstream = self.clone();
        tokio::spawn(async move {
            if is_first && upstream.offer().await.is_ok() {
                upstream.announce(&LISTS).await;
            }
        });
        Err(Failure::Down("it is still starting".to_owned()))
    }

    pub async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Failure> {
        self.start(None).await
    }

    /// All who wait share one start, which goes on if they give up.
    fn start(self: &Arc<Self>, prepared: Option<Prepared>) -> Starting {
        let mut state = lock(&self.state);
        let before =
            match state.starting.as_ref().map(|(starting, _)| (starting, starting.clone().now_or_never())) {
                Some((starting, None)) => return starting.clone(),
                Some((starting, Some(Ok(connection)))) if connection.is_open() => return starting.clone(),
                before => before.and_then(|(_, ended)| ended?.ok()),
            };
        let task = tokio::spawn(self.clone().open(before, prepared));
        let abort = task.abort_handle();
        let starting = task
            .map(|opened| opened.unwrap_or_else(|_| Err(Failure::Down("it was stopped".to_owned()))))
            .boxed()
            .shared();
        state.starting = Some((starting.clone(), abort));
        starting
    }

    async fn open(
        self: Arc<Self>,
        before: Option<Arc<Connection>>,
        prepared: Option<Prepared>,
    ) -> Result<Arc<Connection>, Failure> {
        if let Some(before) = before {
            // The new process may need the old one's port or lock.
            before.close("").await;
        }
        let (context, options) = (&self.board.context, &self.snapshot().server.options);
        let prepared = match prepared {
            Some(prepared) => prepared,
            None => Connection::prepare(self.snapshot(), context).await?,
        };
        let slot = Slot::of(context, &prepared.fingerprint, &self.hello);
        let (events, mut incoming) = mpsc::unbounded_channel();
        let connection = Connection::open(
            prepared.with_variable(INSIDE),
            &self.hello,
            options.start_limit(),
            true,
            events,
        )
        .await?;
        let connection = Arc::new(connection);
        // A server may ask its client something before it will list.
        let (changes, changed) = mpsc::unbounded_channel();
        let (upstream, late) = (self.clone(), changes.clone());
        tokio::spawn(async move {
            while let Some(event) = incoming.recv().await {
                upstream.on_event(event, &changes).await;
            }
        });
        let surveyed = tokio::time::timeout(options.start_limit(), async {
            futures::future::join_all(self.users().iter().map(|user| user.restore(&connection))).await;
            connection.survey().await
        });
        match surveyed.await.unwrap_or_else(|_| Err(Failure::Down("it did not list in time".to_owned()))) {
            Ok(answers) => {
                let missing = LISTS
                    .into_iter()
                    .filter(|list| answers.offers(*list) && !answers.lists.contains_key(list.method));
                missing.for_each(|list| _ = late.send(list));
                self.learn(answers, &connection, &slot).await;
            }
            Err(failure) => return Err(Failure::Down(connection.close(&failure.to_string()).await)),
        }
        lock(&self.state).last_call = Some(Instant::now());
        tokio::spawn(self.watch(connection.clone(), slot, changed));
        Ok(connection)
    }

    /// Takes in the live lists, and says whether they are news.
    async fn learn(&self, answers: Answers, connection: &Connection, slot: &Slot) -> bool {
        slot.write(&answers);
        SeenStore::of(&self.board.context).set(&self.snapshot().key, &connection.seen(&answers));
        let offer = Offer::of(answers);
        let before = lock(&self.state).offer.replace(offer.clone());
        let differs =
            |list: &List| before.as_ref().is_some_and(|before| before.items(*list) != offer.items(*list));
        let changed: Vec<_> = LISTS.into_iter().filter(differs).collect();
        self.announce(&changed).await;
        !changed.is_empty()
    }

    async fn announce(&self, lists: &[List]) {
        for list in lists {
            let _ = self.board.changes.send((self.at, *list));
        }
        for user in self.users().iter().filter(|user| user.shown().contains_key(&self.at)) {
            user.announce(lists).await;
        }
    }

    async fn on_event(&self, event: Event, changes: &mpsc::UnboundedSender<List>) {
        match event {
            Event::Notification { method, .. } if List::changed_by(&method).next().is_some() => {
                List::changed_by(&method).for_each(|list| _ = changes.send(list));
            }
            Event::Notification { method, params } => {
                for user in self.users().iter().filter(|user| user.wants(&method, &params)) {
                    user.notify(&method, params.clone()).await;
                }
            }
            request @ Event::Request { .. } => {
                let client = self.users().last().and_then(|user| Some((user.peer()?, user.is_ready.clone())));
                if let Some((peer, is_ready)) = client {
                    is_ready.cancelled().await;
                    forward::to_client(request, &peer).await;
                }
            }
        }
    }

    /// Follows changes to the lists and stops the server when idle, until it has ended.
    async fn watch(
        self: Arc<Self>,
        connection: Arc<Connection>,
        slot: Slot,
        mut changed: mpsc::UnboundedReceiver<List>,
    ) {
        let follow = async {
            let (mut pause, mut batch) = (Duration::ZERO, Vec::new());
            while changed.recv_many(&mut batch, 1024).await > 0 {
                let mut is_news = false;
                for list in batch.drain(..).collect::<BTreeSet<_>>() {
                    let pages = tokio::time::timeout(
                        self.snapshot().server.options.start_limit(),
                        connection.list(list),
                    )
                    .await;
                    if let (Ok(Ok(pages)), Some(offer)) = (pages, self.known_offer()) {
                        let mut answers = offer.answers.clone();
                        answers.lists.insert(list.method.to_owned(), pages);
                        is_news |= self.learn(answers, &connection, &slot).await;
                    }
                }
                // Some servers announce a change whenever they are asked to list.
                pause = if is_news {
                    Duration::ZERO
                } else {
                    (pause * 2).clamp(Duration::from_millis(20), LIST_PATIENCE)
                };
                tokio::time::sleep(pause).await;
            }
        };
        let listen = async {
            let changing = LISTS
                .iter()
                .filter(|list| connection.opening["capabilities"][list.capability]["listChanged"] == true);
            let wanted: Map<_, _> = changing.map(|list| (list.subscription(), true.into())).collect();
            if connection.hello.era == Era::Stateless && !wanted.is_empty() {
                let _ = connection
                    .request("subscriptions/listen", json!({ "notifications": wanted }), None)
                    .await;
            }
            std::future::pending().await
        };
        let idle = async {
            let Some(limit) = self.snapshot().server.options.idle_limit() else {
                return std::future::pending().await;
            };
            let idle_since =
                || Some(lock(&self.state)).filter(|state| state.calls == 0).and_then(|state| state.last_call);
            while idle_since().is_none_or(|since| since.elapsed() < limit) {
                tokio::time::sleep_until(idle_since().unwrap_or_else(Instant::now) + limit).await;
            }
            connection.close("it was idle").await;
        };
        tokio::select! { () = follow => {}, () = listen => {}, () = idle => {} }
    }

    pub async fn stop(&self, reason: &str) {
        let Some((starting, abort)) = lock(&self.state).starting.clone() else { return };
        abort.abort();
        if let Ok(connection) = starting.await {
            connection.close(reason).await;
        }
    }
}
