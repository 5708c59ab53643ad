//! Gemini CLI, which has no flag for a config file.
//!
//! `mcpsel setup gemini` links an extension, switched off, and adds placeholders to `mcp.excluded`. The
//! extension has a slot for each server name, made only of variables, and Gemini skips a slot that is empty. A
//! launch switches the extension on, fills the slots that it needs, and puts the names of Gemini's own servers
//! in the placeholders. Tools keep their names, so Gemini's approvals and policies keep holding.

mod adapter;
mod extensions;
pub mod installation;
mod name_rules;
pub mod placeholders;
mod settings;
pub mod slot;

pub use adapter::AGENT;
