//! The hub: servers on machines that accept no connection, for clients elsewhere.
//!
//! A machine dials the hub. Their link is one WebSocket with many streams. Each end
//! runs an ordinary engine. To the hub's, a stream takes the place of a server's process; to the machine's, it
//! is a client.

pub mod accepting;
pub mod client;
pub mod invite;
pub mod joining;
pub mod link;
pub mod messages;
pub mod tls;
