//! Claude Code.

mod adapter;
mod checks;
mod settings;

pub use adapter::{AGENT, spell};
pub use settings::managed_servers_file;
