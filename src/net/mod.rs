//! Everything that speaks HTTP.

pub mod bridge;
mod client;
mod fault;
mod headers;
pub mod hub;
pub mod listen;
pub mod oauth;
pub mod registry;
