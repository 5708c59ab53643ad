//! The agents that mcpsel knows.

use super::adapter::Agent;
use super::{claude, codex, copilot, gemini, kilo, opencode, pi, qwen};

/// The first is the default agent.
pub static AGENTS: [&Agent; 8] = [
    &claude::AGENT,
    &codex::AGENT,
    &copilot::AGENT,
    &opencode::AGENT,
    &gemini::AGENT,
    &qwen::AGENT,
    &kilo::AGENT,
    &pi::AGENT,
];

impl Agent {
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.into_iter().find(|agent| agent.name == name)
    }
}
