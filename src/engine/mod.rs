//! Starting, watching and stopping one server.

pub mod cli_tools;
mod group;
mod prepared;
mod running;
pub mod start;

pub use prepared::{Address, Prepared};
pub use running::{Pipes, Running};
