//! What every other folder builds on: errors, masking, paths, and mcpsel's own private files.

pub mod files;
pub mod glob;
pub mod home;
pub mod mask;
pub mod note;
pub mod os;
pub mod paths;
pub mod patience;
pub mod problem;
pub mod secret_command;
pub mod spinner;
pub mod sync;
pub mod text;
