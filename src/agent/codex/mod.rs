//! Codex.

mod adapter;
mod requirements;
mod settings;

pub use adapter::AGENT;
