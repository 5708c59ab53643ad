//! Each client's way of writing servers, as data. One table serves for reading and for writing.

pub mod master;
pub mod read;
mod sandbox;
pub mod spec;
pub mod team;
pub mod through_shell;
pub mod write;

pub use spec::{Dialect, Key, Keys, Unit, has_command_or_url};
