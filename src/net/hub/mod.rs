//! The hub: servers on machines that accept no connection, for clients elsewhere.
//!
//! A machine dials the hub. Their link is one WebSocket with many streams. Each end
//! runs an ordinary engine. To the hub's, a stream takes the place of a server's process; to the machine's, it
//! is a client.

mod accept;
pub mod client;
mod dial;
pub mod invite;
pub mod join;
mod link;
pub mod local;
mod machine;
mod machines;
mod messages;
pub mod roster;
pub mod server;
mod session;
pub mod tls;
