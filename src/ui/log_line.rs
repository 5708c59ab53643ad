//! A record of the log in words, for `log` and `top`.

use serde_json::json;

use super::cost;
use crate::state::log::Event;

/// The text may have any character that a server wrote.
pub fn describe(event: &Event) -> String {
    match event {
        Event::Call(call) => {
            let outcome = json!(call.outcome);
            format!(
                "called {}: {}, {}, {} bytes",
                call.tool,
                outcome.as_str().unwrap_or_default(),
                cost::time(call.duration_ms),
                call.bytes
            )
        }
        Event::Start { pid } => pid.map_or_else(|| "started".to_owned(), |pid| format!("started, pid {pid}")),
        Event::Exit { cause, failed: true } => format!("failed: {cause}"),
        Event::Exit { cause, failed: false } => cause.clone(),
        Event::Stderr { line } => format!("| {line}"),
    }
}
