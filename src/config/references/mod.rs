//! References such as `${TOKEN}` in a configured value, and where their values come from.

pub mod env_file;
pub mod resolve;
pub mod sandbox_paths;
pub mod server_variables;
pub mod syntax;
pub mod template;
pub mod variables;
