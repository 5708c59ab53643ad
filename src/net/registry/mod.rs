//! The MCP registry, which only `search` and `add --from` contact.
//!
//! Anyone can publish there, so its text is never parsed for references and never shown unescaped.

pub mod api;
mod command;
pub mod definition;
pub mod inputs;
pub mod listing;
pub mod search;
mod target;
