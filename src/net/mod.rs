//! Everything that speaks HTTP.

pub mod bridge;
pub mod client;
pub mod fault;
pub mod headers;
pub mod listen;
pub mod oauth;
pub mod registry;
