//! The clients of one server, and what each has asked of it that must outlast a restart.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::json;

use crate::base::sync::lock;
use crate::engine::cause::Failure;
use crate::engine::session::client::{Client, log_rank};
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::Handshake;

/// Whose process it is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Owner {
    /// One client's. If mcpsel translates, the client has a process for each handshake that it uses.
    Client(u64, Option<Handshake>),
    /// That of all clients with this identity.
    Alike(String),
    /// A stateless client says who it is with each request, so one process serves them all.
    Everyone,
    /// The user has started it before any client came. It gives way to the first client's.
    Nobody,
}

pub struct Audience {
    pub owner: Owner,
    members: Mutex<IndexMap<u64, Member>>,
    last_left: Mutex<Instant>,
}

pub struct Member {
    client: Arc<Client>,
    /// Whether the server's lists are part of what the client lists.
    pub sees_lists: bool,
    /// The URIs of the resources that it has subscribed to.
    pub subscriptions: BTreeSet<String>,
    /// Whether it may have left state in the running process.
    pub has_called: bool,
    /// A crash that it has not been told of.
    pub unreported_crash: Option<Failure>,
}

impl Audience {
    pub fn new(owner: Owner) -> Self {
        Self { owner, members: Mutex::default(), last_left: Mutex::new(Instant::now()) }
    }

    /// Whether there can only ever be one client. Its ids then reach the server unchanged, and when it falls
    /// behind, the server is made to wait. A client among several misses notifications instead.
    pub fn is_exclusive(&self) -> bool {
        matches!(self.owner, Owner::Client(..))
    }

    /// Reads or changes what is kept for a client, which joins if it is new.
    pub fn member<T>(&self, client: &Arc<Client>, change: impl FnOnce(&mut Member) -> T) -> T {
        change(lock(&self.members).entry(client.number).or_insert_with(|| Member {
            client: client.clone(),
            sees_lists: false,
            subscriptions: BTreeSet::new(),
            has_called: false,
            unreported_crash: None,
        }))
    }

    pub fn leave(&self, client: &Client) {
        lock(&self.members).shift_remove(&client.number);
        *lock(&self.last_left) = Instant::now();
    }

    pub fn is_deserted_for(&self, time: Duration) -> bool {
        lock(&self.members).is_empty() && lock(&self.last_left).elapsed() >= time
    }

    pub fn clients(&self) -> Vec<Arc<Client>> {
        lock(&self.members).values().map(|member| member.client.clone()).collect()
    }

    /// The client, if there is just one.
    pub fn only_client(&self) -> Option<Arc<Client>> {
        let members = lock(&self.members);
        members.first().filter(|_| members.len() == 1).map(|(_, member)| member.client.clone())
    }

    pub fn subscriptions(&self) -> BTreeSet<String> {
        lock(&self.members).values().flat_map(|member| member.subscriptions.iter().cloned()).collect()
    }

    pub fn announce(&self, list: List, notice: &Frame) {
        for member in lock(&self.members).values().filter(|member| member.sees_lists) {
            member.client.announce(list, notice);
        }
    }

    /// Passes on a notification that belongs to no request.
    pub fn broadcast(&self, frame: &Frame) {
        let is_wanted = |member: &&Member| match frame.method() {
            // A stateless client gets log messages only for a request that asks for them.
            "notifications/message" if !member.client.has_handshake() => false,
            _ if self.is_exclusive() => true,
            _ if !member.client.has_handshake() => false,
            "notifications/resources/updated" => frame
                .text(&["uri"])
                .is_some_and(|updated| member.subscriptions.iter().any(|uri| updated.starts_with(uri))),
            "notifications/message" => member.client.wants_log(frame),
            _ => true,
        };
        for member in lock(&self.members).values().filter(is_wanted) {
            member.client.notify(frame.clone(), None, !self.is_exclusive());
        }
    }

    /// The request that sets the most talkative log level that any client wants.
    pub fn log_level_request(&self) -> Option<Frame> {
        let levels = self.clients().into_iter().filter_map(|client| client.log_level());
        let level = levels.min_by_key(|level| log_rank(level))?;
        Some(Frame::request("logging/setLevel", &json!({ "level": level })))
    }

    /// The process has ended. `told` are the clients whose calls failed with it.
    pub fn process_ended(&self, failure: &Failure, told: &HashSet<u64>) {
        for (number, member) in lock(&self.members).iter_mut() {
            if std::mem::take(&mut member.has_called) && failure.is_fault() && !told.contains(number) {
                member.unreported_crash = Some(failure.clone());
            }
        }
    }
}
