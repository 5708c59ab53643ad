//! Following a server's start in a one-shot run. The agent waits for its answers before it asks the model, so an
//! answer that says it failed is held back until the overseer knows.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use humantime::format_duration;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::{Request, Session, view};
use crate::config::snapshot::{Snapshot, StartWatch};
use crate::engine::cause::Failure;
use crate::engine::control::overseer::{self, Report};
use crate::engine::server::upstream::Upstream;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::is_opening;

/// A server has started when it has opened and, if it offers tools, listed them. A lazy one has when it has opened
/// for a call, and is not required before that.
pub struct StartReport {
    agent: u32,
    server: String,
    is_lazy: bool,
    watch: StartWatch,
    began: Instant,
    is_sent: AtomicBool,
    /// Other answers wait for this while a report is on its way.
    sending: Mutex<()>,
}

impl StartReport {
    pub fn new(agent: u32, snapshot: &Snapshot, watch: StartWatch) -> Self {
        Self {
            agent,
            server: snapshot.name.clone(),
            is_lazy: snapshot.server.options.lazy.is_some(),
            watch,
            began: Instant::now(),
            is_sent: AtomicBool::new(false),
            sending: Mutex::default(),
        }
    }

    pub fn is_sent(&self) -> bool {
        self.is_sent.load(Relaxed)
    }

    /// Answers a request of the agent's, and first reports what the answer shows.
    pub async fn answer(&self, session: &Session, request: &Request) -> Frame {
        let (method, answer) = (request.frame.method(), view::answer(session, request));
        let upstream = || session.upstream(&self.server, &request.opening);
        if is_opening(method) || method == List::Tools.method() {
            self.follow_start(&upstream(), method, answer).await
        } else if self.is_lazy && method == "tools/call" {
            let opening = async {
                let failure = upstream().open().await.err().filter(Failure::is_fault);
                self.send(failure.map(|it| it.to_string()), self.watch.is_required).await;
            };
            tokio::join!(biased; answer, opening).0
        } else {
            answer.await
        }
    }

    async fn follow_start(
        &self,
        upstream: &Upstream,
        method: &str,
        answer: impl Future<Output = Frame>,
    ) -> Frame {
        // After the limit, the agent has gone on with what it had.
        let Some(time_left) = self.watch.limit.checked_sub(self.began.elapsed()) else { return answer.await };
        let (is_listing, is_required) = (!is_opening(method), self.watch.is_required && !self.is_lazy);
        let mut answer = pin!(answer);
        let Ok(answer) = timeout(time_left, &mut answer).await else {
            // An agent may have given up on this way of opening, and got on with the other.
            if !self.is_lazy && (is_listing || upstream.opened().is_none()) {
                self.send(Some(self.too_slow()), is_required).await;
            }
            return answer.await;
        };
        if !answer.is_error() {
            let has_tools = || !answer.value(&["capabilities", List::Tools.capability()]).is_null();
            if !self.is_lazy && (is_listing || !has_tools()) {
                self.send(None, is_required).await;
            }
        } else if method != "server/discover" {
            self.send(Some(cause_of(upstream, &answer).await), is_required).await;
        } else if answer.get(&["data", "supported"]).is_none() {
            // Some sound servers refuse this request, or end on it. This answer makes an agent try `initialize`.
            return Frame::method_not_found();
        }
        answer
    }

    fn too_slow(&self) -> String {
        let (limit, setting) = (format_duration(self.watch.limit), &self.watch.wait_setting);
        let advice = setting.iter().map(|it| format!("; if it is just slow, raise {it}"));
        format!(
            "it did not start within {limit}, which is as long as the agent waits{}",
            String::from_iter(advice)
        )
    }

    async fn send(&self, failure: Option<String>, is_required: bool) {
        let _sending = self.sending.lock().await;
        if !self.is_sent() {
            overseer::tell(self.agent, &Report { server: self.server.clone(), is_required, failure }).await;
            self.is_sent.store(true, Relaxed);
        }
    }
}

/// Why the answer is an error, masked. A server that has refused to open is stopped, for its last output.
async fn cause_of(upstream: &Upstream, error: &Frame) -> String {
    if let Some(fault) = upstream.last_fault().filter(|_| upstream.is_off()) {
        return fault.to_string();
    }
    match upstream.open().await {
        Ok(opened) => format!("it did not list its tools: {}", opened.masked_error(error)),
        Err(failure) => failure.to_string(),
    }
}
