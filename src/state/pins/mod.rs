//! Pins: an `npx` or `uvx` entry's package, installed once and then started directly.

pub mod form;
pub mod install;
pub mod npx;
pub mod record;
pub mod runner;
pub mod sandboxed;
pub mod start;
pub mod store;
pub mod uvx;
