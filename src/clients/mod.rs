//! One file or folder for each program that keeps MCP servers. [`known`] lists them all.
//!
//! The file, or the folder's `mod.rs`, has the program's dialect. An agent that mcpsel can launch also has an
//! `adapter.rs`. Where both need the same settings, `files.rs` finds and reads them.

pub mod agent;
pub mod amazonq;
pub mod amp;
pub mod claude;
pub mod claude_desktop;
pub mod cline;
pub mod codex;
pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod generic;
pub mod goose;
pub mod hermes;
pub mod hosts;
pub mod kilo;
pub mod kiro;
pub mod known;
pub mod mcp_switch;
pub mod openclaw;
pub mod opencode;
pub mod pi;
pub mod qwen;
pub mod roo;
pub mod switchboard;
pub mod vscode;
pub mod windsurf;
pub mod zed;
