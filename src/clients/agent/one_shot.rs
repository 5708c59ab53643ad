//! What an agent does about its servers in a run that takes one prompt and ends, such as `claude -p`. Nobody sees
//! there that a server has failed, so the servers that were named are required.

use std::time::Duration;

use super::grammar::Line;
use crate::base::paths::Context;
use crate::config::prepared::PreparedServer;
use crate::config::snapshot::StartWatch;

pub struct OneShot {
    /// Whether these arguments ask for such a run. A host's long-lived session is none.
    pub is_asked_for: fn(&Line) -> bool,
    /// The key of an entry that makes the agent itself end the run if that server does not start.
    pub required_key: Option<&'static str>,
    /// How long it waits for a server before it asks the model without it. It gets the adapted definition.
    pub start_wait: fn(&Context, &PreparedServer) -> Duration,
    /// What the user can raise to make it wait longer.
    pub wait_setting: Option<&'static str>,
    /// Whether it may have a login of its own for the remote server of this name.
    pub may_hold_login: fn(&Context, &str) -> bool,
}

impl OneShot {
    /// The usual answers, for an agent's description to start from.
    pub const BASE: Self = Self {
        is_asked_for: |_| false,
        required_key: None,
        start_wait: |_, server| limit_or(server.options.start_timeout_ms, 30),
        wait_setting: Some("its `startTimeout`"),
        may_hold_login: |_, _| true,
    };

    pub fn watch(&self, context: &Context, server: &PreparedServer, is_required: bool) -> StartWatch {
        let wait = (self.start_wait)(context, server);
        // The run has to end before the agent loses patience.
        let limit = wait.saturating_sub(Duration::from_secs(1).min(wait / 4));
        StartWatch { is_required, limit, wait_setting: self.wait_setting.map(str::to_owned) }
    }
}

/// An entry's time limit, or the agent's usual one.
pub fn limit_or(limit_ms: Option<u64>, usual_seconds: u64) -> Duration {
    limit_ms.map_or(Duration::from_secs(usual_seconds), Duration::from_millis)
}

/// Whether a host sends it prompts on stdin, for as long as it likes.
pub fn reads_a_stream(line: &Line) -> bool {
    line.values("--input-format").next_back().is_some_and(|format| format == "stream-json")
}

/// Who finds out in a one-shot run that a server has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum StartCheck {
    Agent,
    /// The relay, which holds the agent up while it reports.
    Relay,
    /// The launch, which asks the remote server before the agent starts.
    Launch {
        limit: Duration,
        agent_may_log_in: bool,
    },
}
