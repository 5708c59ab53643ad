//! Logging in to a remote server, and keeping the login. rmcp speaks the OAuth protocol itself.

mod callback;
mod issuer;
pub mod login;
mod provider;
pub mod reminder;
pub mod stored;
pub mod token;
