//! A connection to a server's process.

mod connection;
mod exchange;

pub use connection::Connection;
pub use exchange::{Event, Failure, Listener};
