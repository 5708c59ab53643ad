//! Files → [`Catalog`](catalog::Catalog): the master file, the other clients' files, and references.

mod amendment;
pub mod approvals;
pub mod catalog;
pub mod cli_tool;
mod convert;
pub mod credential;
pub mod dialect;
pub mod discovery;
pub mod document;
pub mod edit;
pub mod entry;
mod env_file;
pub mod filter;
mod glob;
pub mod machine;
pub mod master;
pub mod pin;
mod read;
pub mod resolve;
pub mod server;
pub mod slips;
pub mod snapshot;
pub mod source;
pub mod supplied;
mod supply;
pub mod syntax;
pub mod template;
pub mod through_shell;
pub mod variables;
pub mod write;

pub use read::misspelt;
