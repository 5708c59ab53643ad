//! The requests that wait for the server's answer, and the bridge's stdout.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::SetOnce;

use super::remote::RemoteServer;
use crate::base::problem::Problem;
use crate::base::sync::lock;
use crate::net::fault::Fault;
use crate::net::oauth::stored::Access;
use crate::wire::frame::{Frame, INTERNAL_ERROR, Id, Kind};

const REQUEST_LIMIT: usize = 1024;
const TOO_MANY: Fault = Fault::Lasting("1024 requests are already waiting for an answer");
/// After its answer, a response gets this long to end, so that its connection can be used again.
const TIME_TO_END: Duration = Duration::from_secs(1);

pub struct Pending {
    pub server: Arc<RemoteServer>,
    requests: Mutex<HashMap<Id, WaitingRequest>>,
    end: SetOnce<String>,
}

struct WaitingRequest {
    /// It does a user's work, as opposed to opening, listing or listening.
    is_call: bool,
    outcome: Arc<SetOnce<Outcome>>,
}

#[derive(PartialEq)]
enum Outcome {
    Answered,
    Cancelled,
}

fn is_call(request: &Frame) -> bool {
    ["tools/call", "prompts/get", "resources/read"].contains(&request.method())
}

impl Pending {
    pub fn new(server: RemoteServer) -> Self {
        Self { server: Arc::new(server), requests: Mutex::default(), end: SetOnce::new() }
    }

    /// Runs a request's exchange with the server in a task, until it is answered or cancelled.
    pub fn spawn(
        self: &Arc<Self>,
        request: Frame,
        exchange: impl Future<Output = Result<(), Fault>> + Send + 'static,
    ) {
        // To wait for room instead would also hold up the cancellations and answers that make room.
        if lock(&self.requests).len() >= REQUEST_LIMIT {
            return self.refuse(&request, &TOO_MANY);
        }
        let pending = self.clone();
        let outcome = Arc::new(SetOnce::new());
        let waiting = WaitingRequest { is_call: is_call(&request), outcome: outcome.clone() };
        lock(&self.requests).insert(request.id().clone(), waiting);
        tokio::spawn(async move {
            let is_over = async {
                if *outcome.wait().await == Outcome::Answered {
                    tokio::time::sleep(TIME_TO_END).await;
                }
            };
            tokio::select! {
                () = is_over => {}
                exchanged = exchange => match exchanged {
                    Err(fault) if !outcome.initialized() => pending.refuse(&request, &fault),
                    _ => {}
                }
            }
        });
    }

    pub fn is_waiting(&self, id: &Id) -> bool {
        lock(&self.requests).contains_key(id)
    }

    /// Stops waiting for the request that a client's message cancels, if it is such a message.
    pub fn note_cancellation(&self, message: &Frame) -> bool {
        message.cancelled_id().map(|id| self.finish(&id, Outcome::Cancelled)).is_some()
    }

    fn finish(&self, id: &Id, outcome: Outcome) {
        if let Some(request) = lock(&self.requests).remove(id) {
            let _ = request.outcome.set(outcome);
        }
    }

    /// Passes a message on to the client. The write blocks the whole bridge while the client does not
    /// read, so nothing piles up here, and TCP slows the server down.
    pub fn deliver(&self, message: Frame) {
        if message.is_answer() {
            self.finish(message.id(), Outcome::Answered);
        }
        if message.kind() == Kind::Result {
            self.server.tokens.files.note_access(Access::Granted);
        }
        if let Err(error) = std::io::stdout().write_all(&message.into_line()) {
            let _ = self.end.set(format!("cannot write: {error}"));
        }
    }

    /// Answers a request that failed, or ends the bridge if only a new one can do better.
    pub fn refuse(&self, request: &Frame, fault: &Fault) {
        if matches!(fault, Fault::Unauthorized) {
            self.server.tokens.files.note_access(Access::Refused);
        }
        let is_only_call = || {
            let requests = lock(&self.requests);
            is_call(request) && requests.iter().all(|(id, other)| !other.is_call || id == request.id())
        };
        let error = match fault {
            Fault::SessionExpired => return self.end_bridge(fault),
            // A new bridge gets the entry's secrets anew, but must not cost another call its answer.
            Fault::Unauthorized if is_only_call() => return self.end_bridge(fault),
            _ => match fault.json_rpc_error() {
                Some(error) => error,
                // Servers of the handshake era refuse it in many ways. This one makes a client try `initialize`.
                None if request.method() == "server/discover" && fault.may_mean_unknown_method() => {
                    Frame::method_not_found()
                }
                None => Frame::error(INTERNAL_ERROR, &fault.explain(&self.server.address)),
            },
        };
        self.deliver(error.with_id(request.id()));
    }

    /// The engine then fails the requests in flight with this cause.
    pub fn end_bridge(&self, fault: &Fault) {
        let _ = self.end.set(fault.explain(&self.server.address));
    }

    pub async fn bridge_ended(&self) -> Problem {
        Problem::new(self.end.wait().await)
    }
}
