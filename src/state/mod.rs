//! What mcpsel stores for the user: defaults, approvals, sessions, logs, secrets and pins.

pub mod defaults;
pub mod imported;
pub mod last;
pub mod launches;
pub mod log;
pub mod machines;
pub mod optimized;
pub mod pins;
pub mod project;
pub mod recordings;
pub mod run_file;
pub mod sandbox;
pub mod secrets;
pub mod seen;
pub mod sessions;
