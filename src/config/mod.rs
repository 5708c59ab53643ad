//! The model of a server, its references, and reading and writing it in any client's dialect.
//!
//! A server has one type for each stage on its way from a file to a process:
//! - [`entry::Entry`] is a name in a file, and [`server::Server`] is what is written there.
//! - [`prepared::PreparedServer`] is that definition made ready for this folder, with its client's variables.
//! - [`snapshot::Snapshot`] is what the process that runs it is given. Only that process fills in the references.

mod amendment;
pub mod cli_tool;
pub mod credential;
pub mod dialect;
pub mod document;
pub mod entry;
pub mod filter;
pub mod prepared;
pub mod references;
pub mod runner_grammar;
pub mod sandbox;
pub mod server;
pub mod server_settings;
pub mod snapshot;
pub mod source;
