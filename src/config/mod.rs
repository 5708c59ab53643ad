//! The model of a server, its references, and reading and writing it in any client's dialect.

mod amendment;
pub mod cli_tool;
pub mod credential;
pub mod dialect;
pub mod document;
pub mod entry;
pub mod filter;
pub mod references;
pub mod runner_grammar;
pub mod server;
pub mod server_settings;
pub mod snapshot;
pub mod source;
