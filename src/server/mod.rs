//! Starting one server: its command, its headers, and the shim.

pub mod start;
