//! What every other folder builds on: errors, masking, paths, and mcpsel's own private files.

pub mod home;
pub mod mask;
pub mod paths;
pub mod patience;
pub mod problem;
pub mod processes;
pub mod secret_command;
pub mod store;
pub mod sync;
pub mod text;
