//! Logging in to a remote server, and keeping the login. rmcp speaks the OAuth protocol itself.

mod callback;
pub mod login;
mod provider;
#[allow(dead_code, reason = "the launch is about to show it")]
pub mod reminder;
pub mod stored;
pub mod token;
