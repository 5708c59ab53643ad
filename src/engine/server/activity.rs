//! Whether a server is in use, which decides when it may be stopped.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::base::sync::lock;
use crate::wire::frame::Frame;

/// A task that states no lifetime keeps its server running for at most this long.
const LONGEST_TASK: Duration = Duration::from_hours(24);

pub struct Activity(Mutex<Usage>);

struct Usage {
    requests: usize,
    last_used: Instant,
    /// The tasks whose results a client has not fetched yet, each with the end of its lifetime.
    tasks: HashMap<String, Instant>,
}

impl Activity {
    pub fn new() -> Self {
        Self(Mutex::new(Usage { requests: 0, last_used: Instant::now(), tasks: HashMap::new() }))
    }

    /// The server is in use until the result is dropped.
    pub fn begin(&self) -> impl Drop {
        lock(&self.0).requests += 1;
        scopeguard::guard(&self.0, |usage| {
            let mut usage = lock(usage);
            usage.requests -= 1;
            usage.last_used = Instant::now();
        })
    }

    /// When it was last used, unless it is in use now.
    pub fn idle_since(&self) -> Option<Instant> {
        let mut state = lock(&self.0);
        state.tasks.retain(|_, end| *end > Instant::now());
        (state.requests == 0 && state.tasks.is_empty()).then_some(state.last_used)
    }

    pub fn forget_tasks(&self) {
        lock(&self.0).tasks.clear();
    }

    /// Follows the work that goes on after its request has been answered. Revision 2025-11-25 puts a task
    /// under `task`, and the later extension makes it the result itself.
    pub fn note_tasks(&self, request: &Frame, answer: &Frame) {
        if request.method().starts_with("tasks/") {
            let is_over = answer.is_error()
                || ["tasks/result", "tasks/cancel"].contains(&request.method())
                || answer.get(&["result"]).is_some()
                || answer
                    .text(&["status"])
                    .is_some_and(|status| ["failed", "cancelled"].contains(&status.as_str()));
            if let Some(id) = request.text(&["taskId"]).filter(|_| is_over) {
                lock(&self.0).tasks.remove(&id);
            }
        } else if let Some(id) = answer.text(&["task", "taskId"]).or_else(|| answer.text(&["taskId"])) {
            let stated =
                answer.value(&["task", "ttl"]).as_u64().or_else(|| answer.value(&["ttlMs"]).as_u64());
            let lifetime = stated.map_or(LONGEST_TASK, Duration::from_millis).min(LONGEST_TASK);
            lock(&self.0).tasks.insert(id, Instant::now() + lifetime);
        }
    }
}
