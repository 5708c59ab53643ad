//! Everything that speaks HTTP.

pub mod bridge;
mod calls;
mod http;
pub mod oauth;
mod sse;
mod verbatim;
