//! Starting, watching and stopping one server.

pub mod cli_tools;
mod group;
mod mask;
mod prepared;
mod running;
pub mod start;

pub use mask::Mask;
pub use prepared::{Address, Prepared};
pub use running::{Pipes, Running};
