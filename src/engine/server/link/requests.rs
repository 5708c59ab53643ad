//! The requests that one server process has been sent and has not answered. Each of the server's messages is
//! looked up here, and thousands of calls may be in flight, so no lookup goes through them all.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::engine::cause::Failure;
use crate::engine::session::client::Caller;
use crate::wire::frame::{Frame, Id};
use crate::wire::revision::LISTEN;

/// A server may go on with a cancelled request, and need not say when it has stopped. Unless it answers, it is
/// taken to be at work on it for this long.
const WORK_AFTER_CANCELLING: Duration = Duration::from_secs(30);

/// A request that awaits its answer.
pub struct Pending {
    pub answer: oneshot::Sender<Result<Frame, Failure>>,
    /// It is `None` for a request of mcpsel's own.
    pub caller: Option<Arc<Caller>>,
    /// The progress token as the server has it, and as the caller does.
    pub progress: Option<(Id, Id)>,
    pub method: String,
    pub order: u64,
}

impl Pending {
    /// Its caller, if it is a client's call. A subscription is not one, since it never ends.
    fn call(&self) -> Option<&Arc<Caller>> {
        self.caller.as_ref().filter(|_| self.method != LISTEN)
    }
}

/// What a server's own message comes from.
pub enum Origin {
    Call(Arc<Caller>),
    NoCall,
    Unclear,
}

#[derive(Default)]
pub struct Requests {
    pending: HashMap<Id, Pending>,
    /// The pending calls, by their order.
    calls: BTreeMap<u64, Arc<Caller>>,
    /// The pending requests' ids, by the progress token that the server has.
    by_token: HashMap<Id, Id>,
    /// The clients of the calls that were cancelled or left behind.
    abandoned: HashMap<Id, u64>,
    /// When each of those was abandoned, the oldest first.
    abandoned_at: VecDeque<(Instant, Id)>,
    /// How many pending and abandoned calls each client has, if it has any.
    at_work_for: HashMap<u64, usize>,
}

impl Requests {
    pub fn get(&self, id: &Id) -> Option<&Pending> {
        self.pending.get(id)
    }

    /// Whether any request is due to be answered, which a subscription never is.
    pub fn awaits_an_answer(&self) -> bool {
        self.pending.values().any(|pending| pending.method != LISTEN)
    }

    pub fn insert(&mut self, id: Id, pending: Pending) {
        self.remove(&id);
        if let Some(caller) = pending.call() {
            self.calls.insert(pending.order, caller.clone());
            *self.at_work_for.entry(caller.client.number).or_default() += 1;
        }
        self.by_token.extend(pending.progress.as_ref().map(|(sent, _)| (sent.clone(), id.clone())));
        self.pending.insert(id, pending);
    }

    /// The server is done with this request, whether it was pending or abandoned.
    pub fn remove(&mut self, id: &Id) -> Option<Pending> {
        self.forget_abandoned(id);
        let pending = self.pending.remove(id)?;
        if let Some(caller) = self.calls.remove(&pending.order) {
            self.count_down(caller.client.number);
        }
        if let Some((sent, _)) = pending.progress.as_ref().filter(|(it, _)| self.by_token.get(it) == Some(id))
        {
            self.by_token.remove(sent);
        }
        Some(pending)
    }

    pub fn remove_all(&mut self, is_to_go: impl Fn(&Pending) -> bool) -> Vec<Pending> {
        let going = self.pending.iter().filter(|(_, pending)| is_to_go(pending));
        let ids: Vec<_> = going.map(|(id, _)| id.clone()).collect();
        ids.iter().filter_map(|id| self.remove(id)).collect()
    }

    /// Notes that the server may go on with a request that was removed.
    pub fn abandon(&mut self, id: &Id, request: &Pending) {
        self.expire();
        if let Some(caller) = request.call() {
            self.abandoned.insert(id.clone(), caller.client.number);
            self.abandoned_at.push_back((Instant::now(), id.clone()));
            *self.at_work_for.entry(caller.client.number).or_default() += 1;
        }
    }

    fn expire(&mut self) {
        while let Some((_, id)) =
            self.abandoned_at.pop_front_if(|(at, _)| at.elapsed() > WORK_AFTER_CANCELLING)
        {
            self.forget_abandoned(&id);
        }
    }

    fn forget_abandoned(&mut self, id: &Id) {
        if let Some(client) = self.abandoned.remove(id) {
            self.count_down(client);
        }
    }

    fn count_down(&mut self, client: u64) {
        if let Some(count @ 2..) = self.at_work_for.remove(&client) {
            self.at_work_for.insert(client, count - 1);
        }
    }

    /// The pending calls, the latest last.
    pub fn callers(&self) -> Vec<Arc<Caller>> {
        self.calls.values().cloned().collect()
    }

    /// The request with this progress token, and the token as its caller has it.
    pub fn awaiting_progress(&self, token: &Id) -> Option<(Arc<Caller>, Id)> {
        let pending = self.pending.get(self.by_token.get(token)?)?;
        Some((pending.caller.clone()?, pending.progress.as_ref()?.1.clone()))
    }

    /// Nothing in a server's own message says which call caused it. So it is taken to be the latest, if all
    /// calls that the server may be working on are one client's.
    pub fn cause_of_message(&mut self, only_client: Option<u64>) -> Origin {
        self.expire();
        match (self.at_work_for.len(), self.calls.last_key_value()) {
            (0, _) => Origin::NoCall,
            (1, Some((_, latest))) => Origin::Call(latest.clone()),
            (1, None) if only_client.is_some_and(|only| self.at_work_for.contains_key(&only)) => {
                Origin::NoCall
            }
            _ => Origin::Unclear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::session::client::Client;
    use crate::wire::revision::Handshake;

    fn call(client: &Arc<Client>, order: u64) -> Pending {
        let id = Id::from(order);
        let cancellation = std::sync::OnceLock::new();
        let progress = Some((id.clone(), Id::from(order + 1)));
        let client = client.clone();
        let caller = Caller { client, id, handshake: Handshake::Initialize, wants_logs: true, cancellation };
        let answer = oneshot::channel().0;
        let method = "tools/call".to_owned();
        Pending { answer, caller: Some(Arc::new(caller)), progress, method, order }
    }

    fn cause(requests: &mut Requests) -> Result<Id, &'static str> {
        match requests.cause_of_message(None) {
            Origin::Call(caller) => Ok(caller.id.clone()),
            Origin::NoCall => Err("no call"),
            Origin::Unclear => Err("unclear"),
        }
    }

    /// With a lookup that went through all calls, this would take 40 billion steps.
    #[test]
    fn each_of_200_000_calls_in_flight_gets_its_own_messages_and_leaves_nothing() {
        let mut requests = Requests::default();
        let (client, _) = Client::new();
        (0..200_000).for_each(|order| requests.insert(Id::from(order), call(&client, order)));
        for order in (0..200_000).rev() {
            assert_eq!(cause(&mut requests), Ok(Id::from(order)));
            assert_eq!(requests.awaiting_progress(&Id::from(order)).unwrap().1, Id::from(order + 1));
            requests.remove(&Id::from(order));
        }
        assert_eq!((cause(&mut requests), requests.by_token.len()), (Err("no call"), 0));
    }

    #[test]
    fn another_clients_call_makes_the_cause_unclear_until_the_server_has_answered_it() {
        let (mut requests, [(one, _), (other, _)]) = (Requests::default(), [(); 2].map(|()| Client::new()));
        requests.insert(Id::from(1), call(&one, 1));
        requests.insert(Id::from(2), call(&other, 2));
        assert_eq!(cause(&mut requests), Err("unclear"));
        let cancelled = requests.remove(&Id::from(2)).unwrap();
        requests.abandon(&Id::from(2), &cancelled);
        assert_eq!(cause(&mut requests), Err("unclear"));
        requests.remove(&Id::from(2));
        assert_eq!(cause(&mut requests), Ok(Id::from(1)));
    }
}
