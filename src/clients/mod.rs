//! One home for each program that keeps MCP servers. Its file, or its folder's `mod.rs`, has its config files and
//! their dialect. An agent that mcpsel can launch also has an `adapter.rs`. [`known`] lists them all.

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
