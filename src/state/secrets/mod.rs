//! The secrets that mcpsel has written to the disk.

pub mod file;
pub mod old_copies;
