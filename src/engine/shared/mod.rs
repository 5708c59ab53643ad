//! Servers that several sessions share. A detached engine, the host, runs the one process, and each session's
//! relay is a client of it over a Unix socket.

pub mod host;
pub mod host_config;
pub mod join;
mod key;
mod locks;
