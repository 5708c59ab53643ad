//! Talking to servers: a connection to a process, and the bridge that makes a remote server one.

pub mod bridge;
mod calls;
mod connection;
mod exchange;
mod http;
pub mod oauth;
mod sse;
mod verbatim;

pub use connection::Connection;
pub use exchange::{Event, Failure, Listener};
