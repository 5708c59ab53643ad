//! The requests that the bridge has sent on, and what becomes of those that fail.

use std::collections::HashSet;
use std::io;
use std::sync::Mutex;

use serde_json::Value;
use tokio::sync::SetOnce;

use super::http::Fault;
use crate::base::problem::Problem;
use crate::base::sync::lock;
use crate::wire::lines::write_out;
use crate::wire::message::{Message, tree};

#[derive(Default)]
pub struct Calls {
    in_flight: Mutex<HashSet<Value>>,
    end: SetOnce<String>,
}

impl Calls {
    /// Takes note of a message of the client's, and returns its id if it is a request.
    pub fn sent(&self, line: &[u8]) -> Option<Value> {
        match Message::read(line)? {
            Message::Request { id, method, .. } => {
                let is_call = ["tools/call", "prompts/get", "resources/read"].contains(&method.as_str());
                lock(&self.in_flight).extend(is_call.then(|| id.clone()));
                Some(id)
            }
            Message::Notification { method } if method == "notifications/cancelled" => {
                lock(&self.in_flight).remove(&tree(line)["params"]["requestId"]);
                None
            }
            _ => None,
        }
    }

    /// Passes a message on to the client.
    pub fn deliver(&self, line: &[u8]) -> io::Result<()> {
        if let Some(Message::Response { id, .. }) = Message::read(line) {
            lock(&self.in_flight).remove(&id);
        }
        write_out(line)
    }

    /// A new bridge would read the login and run the entry's commands anew, so a call that is refused for
    /// its credentials ends this one, unless that would cost another call its answer.
    pub fn failed(&self, id: &Value, fault: Fault) {
        let is_only_call = || lock(&self.in_flight).iter().eq([id]);
        match fault {
            Fault::Unauthorized(cause) if is_only_call() => self.end(cause),
            other => drop(self.deliver(&other.reply().line(id))),
        }
    }

    /// Ends the bridge, whose parent then fails the calls in flight with this cause.
    pub fn end(&self, cause: String) {
        let _ = self.end.set(cause);
    }

    pub async fn ended(&self) -> Problem {
        Problem::new(self.end.wait().await)
    }
}
