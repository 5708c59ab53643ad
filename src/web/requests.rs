//! The page's calls to servers. A browser has only six connections to the console, and drops them on a reload, so
//! a slow call holds none. It gets an id, by which the page follows or cancels it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::select_all;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::config::in_words;
use crate::base::files::random_key;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;

/// How long one of the browser's connections waits for a call to end.
const LONGEST_WAIT: Duration = Duration::from_millis(300);
/// How long a slow call's answer waits for a page that has lost its connection.
const KEPT_FOR: Duration = Duration::from_mins(10);

#[derive(Clone)]
enum RequestState {
    /// With the server's latest word on its progress, or null.
    Pending(Value),
    /// The answer is JSON with a `result` or an `error`.
    Ended(Result<String>),
    Cancelled,
}

impl RequestState {
    fn has_ended(&self) -> bool {
        !matches!(self, Self::Pending(_))
    }

    fn to_json(&self, id: &str) -> String {
        match self {
            Self::Pending(progress) => json!({ "pending": id, "progress": progress }).to_string(),
            Self::Ended(Ok(answer)) => answer.clone(),
            Self::Ended(Err(problem)) => json!({ "failure": in_words(problem) }).to_string(),
            Self::Cancelled => json!({ "cancelled": true }).to_string(),
        }
    }
}

/// Where a call reports its progress.
pub struct Progress(watch::Sender<RequestState>);

impl Progress {
    pub fn report(&self, progress: Value) {
        self.0.send_replace(RequestState::Pending(progress));
    }
}

struct Request {
    state: watch::Receiver<RequestState>,
    cancellation: CancellationToken,
}

#[derive(Default)]
pub struct Requests(Arc<Mutex<HashMap<String, Request>>>);

impl Requests {
    /// Returns the call's answer if that comes at once, and otherwise its id.
    pub async fn start<Call>(&self, call: impl FnOnce(Progress) -> Call) -> Result<String>
    where
        Call: Future<Output = Result<String>> + Send + 'static,
    {
        let id = random_key()?;
        let cancellation = CancellationToken::new();
        let (sender, mut state) = watch::channel(RequestState::Pending(Value::Null));
        let request = Request { state: state.clone(), cancellation: cancellation.clone() };
        lock(&self.0).insert(id.clone(), request);
        let call = call(Progress(sender.clone()));
        let all = self.0.clone();
        let own_id = id.clone();
        tokio::spawn(async move {
            let outcome = cancellation.run_until_cancelled_owned(call).await;
            sender.send_replace(outcome.map_or(RequestState::Cancelled, RequestState::Ended));
            let _ = timeout(KEPT_FOR, sender.closed()).await;
            lock(&all).remove(&own_id);
        });
        let _ = timeout(LONGEST_WAIT, state.wait_for(RequestState::has_ended)).await;
        match state.borrow().clone() {
            RequestState::Ended(outcome) => {
                lock(&self.0).remove(&id);
                outcome
            }
            other => Ok(other.to_json(&id)),
        }
    }

    /// Each call's state by its id, as JSON. It waits a moment for one of them to end.
    pub async fn follow(&self, ids: &[String]) -> String {
        let unknown =
            || RequestState::Ended(Err(Problem::new("the console no longer has this call's answer")));
        let state_of = |id| {
            let known = lock(&self.0).get(id).map(|request| request.state.clone());
            known.unwrap_or_else(|| watch::channel(unknown()).1)
        };
        let mut states: Vec<_> = ids.iter().map(state_of).collect();
        if !states.is_empty() {
            let ends = states
                .iter_mut()
                .map(|state| Box::pin(async { drop(state.wait_for(RequestState::has_ended).await) }));
            let _ = timeout(LONGEST_WAIT, select_all(ends)).await;
        }
        let member = |(id, state): (&String, &watch::Receiver<RequestState>)| {
            format!("{}:{}", json!(id), state.borrow().to_json(id))
        };
        format!("{{{}}}", Vec::from_iter(ids.iter().zip(&states).map(member)).join(","))
    }

    /// The server is told. A call that has ended keeps its answer.
    pub fn cancel(&self, id: &str) {
        if let Some(request) = lock(&self.0).get(id) {
            request.cancellation.cancel();
        }
    }
}
