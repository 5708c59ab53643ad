//! Pins: an `npx` or `uvx` entry's package, installed once. This folder reads such a command and keeps the
//! records; `launch::pinning` installs and starts the copies.

pub mod form;
pub mod npx;
pub mod record;
pub mod runner;
pub mod store;
pub mod uvx;
