//! Each client's way of writing servers, as data. One table serves for reading and for writing.

mod amazonq;
mod amp;
pub mod claude;
mod claude_desktop;
pub mod claude_plugins;
mod claude_state;
mod cline;
pub mod codex;
pub mod copilot;
mod cursor;
pub mod gemini;
mod goose;
mod hermes;
pub mod kilo;
mod kiro;
pub mod master;
mod mcp_switch;
mod openclaw;
pub mod opencode;
pub mod pi;
pub mod qwen;
mod roo;
mod spec;
mod switchboard;
pub mod team;
pub mod vscode;
mod windsurf;
mod zed;

pub use spec::{Dialect, Key, Keys, Unit, has_command_or_url};

/// The clients whose files are read, in the order of a listing.
pub static CLIENTS: [&Dialect; 23] = [
    &claude::DIALECT,
    &codex::DIALECT,
    &copilot::DIALECT,
    &opencode::DIALECT,
    &gemini::DIALECT,
    &qwen::DIALECT,
    &kilo::DIALECT,
    &pi::DIALECT,
    &claude_desktop::DIALECT,
    &cursor::DIALECT,
    &vscode::DIALECT,
    &windsurf::DIALECT,
    &cline::DIALECT,
    &roo::DIALECT,
    &zed::DIALECT,
    &kiro::DIALECT,
    &amazonq::DIALECT,
    &amp::DIALECT,
    &goose::DIALECT,
    &hermes::DIALECT,
    &openclaw::DIALECT,
    &mcp_switch::DIALECT,
    &switchboard::DIALECT,
];

impl Dialect {
    pub fn named(name: &str) -> Option<&'static Self> {
        CLIENTS.into_iter().chain([&master::DIALECT]).find(|dialect| dialect.name.eq_ignore_ascii_case(name))
    }
}
