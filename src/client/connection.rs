//! An open connection to a server of either era.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::exchange::{Event, Exchange, Failure, Listener};
use crate::base::paths::Context;
use crate::base::problem::Problem;
use crate::base::store::seen::Seen;
use crate::config::snapshot::Snapshot;
use crate::engine::{Prepared, Running};
use crate::wire::answers::{Answers, Page};
use crate::wire::message::Reply;
use crate::wire::{
    Era, HANDSHAKE_REVISION, Hello, INITIALIZED, LISTS, List, METHOD_NOT_FOUND, PAGE_LIMIT,
    STATELESS_REVISION, TOOLS,
};

/// An old server may leave `server/discover` unanswered, so `initialize` follows it after this long.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);

const LIST_PATIENCE: Duration = Duration::from_secs(3);

pub struct Connection {
    exchange: Arc<Exchange>,
    /// How mcpsel introduced itself, in the era that the server took.
    pub hello: Hello,
    pub opening: Value,
    start_time: Duration,
}

/// The same client in the other era. A stateless client cannot be asked anything, so toward a server
/// that would ask, it claims no capability.
fn in_other_era(hello: &Hello) -> Hello {
    match hello.era {
        Era::Handshake => Hello { era: Era::Stateless, version: STATELESS_REVISION.into(), ..hello.clone() },
        Era::Stateless => Hello { version: HANDSHAKE_REVISION.into(), ..Hello::own(json!({})) },
    }
}

impl Connection {
    /// Reads the entry's files and runs its commands, off the runtime's thread.
    pub async fn prepare(snapshot: &Snapshot, context: &Context) -> Result<Prepared, Failure> {
        let (snapshot, context) = (snapshot.clone(), context.clone());
        Ok(tokio::task::spawn_blocking(move || Prepared::of(&snapshot, &context))
            .await
            .map_err(Problem::new)??)
    }

    /// Starts the server, and opens it in the client's own era if it can.
    pub async fn open(
        prepared: Prepared,
        hello: &Hello,
        limit: Duration,
        shows_stderr: bool,
        events: mpsc::UnboundedSender<Event>,
    ) -> Result<Self, Failure> {
        let (running, pipes) = Running::start(prepared, shows_stderr)?;
        let exchange = Exchange::over(running, pipes, events)?;
        // From here on, dropping the connection stops the server.
        let mut connection =
            Self { exchange, hello: hello.clone(), opening: Value::Null, start_time: Duration::ZERO };
        let greeted = tokio::time::timeout(limit, connection.greet()).await;
        let cause = match greeted {
            Ok(Ok(opened)) => {
                (connection.hello, connection.opening) = opened;
                connection.start_time = connection.exchange.running.started.elapsed();
                if connection.hello.era == Era::Handshake {
                    connection.exchange.notify(INITIALIZED, &Value::Null);
                }
                return Ok(connection);
            }
            Ok(Err(failure)) => failure.to_string(),
            Err(_) => format!("it did not answer within {}", humantime::format_duration(limit)),
        };
        Err(Failure::Down(connection.exchange.close(&cause).await))
    }

    async fn greet(&self) -> Result<(Hello, Value), Failure> {
        let attempt = async |hello: Hello| {
            let (method, params) = hello.opening();
            self.exchange.request(method, params, None).await.map(|(opening, _)| (hello, opening))
        };
        let first = attempt(self.hello.clone());
        let second = attempt(in_other_era(&self.hello));
        tokio::pin!(first, second);
        let patience = if self.hello.era == Era::Stateless { PROBE_PATIENCE } else { Duration::MAX };
        match tokio::time::timeout(patience, &mut first).await {
            Ok(Err(Failure::Rpc(refusal))) if self.hello.era == Era::Handshake => {
                second.await.map_err(|_| Failure::Rpc(refusal))
            }
            Ok(Err(Failure::Rpc(_))) => second.await,
            Ok(outcome) => outcome,
            Err(_) => tokio::select! {
                biased;
                outcome = &mut first => if outcome.is_ok() { outcome } else { second.await },
                outcome = &mut second => if outcome.is_ok() { outcome } else { first.await },
            },
        }
    }

    pub fn is_open(&self) -> bool {
        self.exchange.is_open()
    }

    /// Returns when the server's whole group has ended, with the reason and the last of its stderr.
    pub async fn close(&self, reason: &str) -> String {
        self.exchange.close(reason).await
    }

    pub fn notify(&self, method: &str, params: &Value) {
        self.exchange.notify(method, params);
    }

    /// The result and its size. Dropping the future cancels the request.
    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        listener: Option<Listener>,
    ) -> Result<(Value, usize), Failure> {
        if !params.is_object() {
            params = json!({});
        }
        let mut meta =
            params.as_object_mut().and_then(|params| params.shift_remove("_meta")).unwrap_or_default();
        match (self.hello.era, &mut meta, self.hello.meta()) {
            (Era::Handshake, Value::Object(meta), Value::Object(own)) => {
                meta.retain(|key, _| !own.contains_key(key) && key != crate::wire::LOG_LEVEL_KEY);
            }
            (Era::Stateless, Value::Object(meta), Value::Object(own)) => {
                own.into_iter().for_each(|(key, value)| _ = meta.entry(key).or_insert(value));
            }
            (Era::Stateless, _, own) => meta = own,
            _ => {}
        }
        if meta.as_object().is_some_and(|meta| !meta.is_empty()) {
            params["_meta"] = meta;
        }
        self.exchange.request(method, params, listener).await
    }

    pub async fn list(&self, list: List) -> Result<Vec<Page>, Failure> {
        let (mut pages, mut cursor) = (Vec::new(), Value::Null);
        while pages.len() < PAGE_LIMIT {
            let params = if cursor.is_null() { json!({}) } else { json!({ "cursor": cursor }) };
            let page = match self.request(list.method, params, None).await {
                Ok((page, _)) => page,
                // A fault in the other lists must not cost the tools.
                Err(Failure::Rpc(error)) if error["code"] == METHOD_NOT_FOUND || list != TOOLS => {
                    return Ok(pages);
                }
                Err(failure) => return Err(failure),
            };
            pages.push(Page { cursor, reply: Reply::of(&page) });
            let Some(next) = pages.last().and_then(Page::next_cursor) else { return Ok(pages) };
            cursor = next;
        }
        Err(Failure::Down(format!("its {} go on for over {PAGE_LIMIT} pages", list.items)))
    }

    /// Everything that the server lists. A slow list of prompts or resources is missing from it, so that
    /// it does not cost the tools.
    pub async fn survey(&self) -> Result<Answers, Failure> {
        let mut answers = Answers::opened_with(Reply::of(&self.opening));
        let offered = LISTS.into_iter().filter(|list| answers.offers(*list));
        let lists = offered.map(|list| async move {
            let patience = if list == TOOLS { Duration::MAX } else { LIST_PATIENCE };
            let pages = tokio::time::timeout(patience, self.list(list)).await.ok().transpose()?;
            Ok::<_, Failure>(pages.map(|pages| (list.method.to_owned(), pages)))
        });
        answers.lists = futures::future::try_join_all(lists).await?.into_iter().flatten().collect();
        Ok(answers)
    }

    /// The server's error, less the configured values that it repeats.
    pub fn masked(&self, failure: &Failure) -> Failure {
        Failure::Down(self.exchange.running.mask().apply(&failure.to_string()))
    }

    pub fn seen(&self, answers: &Answers) -> Seen {
        answers.seen(self.start_time, self.exchange.running.mask())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.exchange.abandon("it was stopped");
    }
}
