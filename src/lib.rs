//! The launcher's half of mcpsel: configs, selection and planning, with nothing that speaks MCP. As a crate
//! of its own, its code lies together in the binary, and a launch touches fewer pages. It is no public API.

pub mod agent;
pub mod config;
pub mod mask;
pub mod paths;
pub mod problem;
pub mod select;
pub mod shell;
pub mod store;
pub mod text;
pub mod ui;
