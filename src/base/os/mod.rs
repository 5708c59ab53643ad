//! All that differs between Linux and macOS.

pub mod processes;
