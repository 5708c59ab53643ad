//! The server behind `mcpsel console`. Its page is in `web/` at the project's root. Start at [`api`].

pub mod access;
pub mod api;
mod assets;
mod cards;
mod config;
mod constraints;
mod endpoints;
mod history;
mod requests;
mod search;
mod uri_template;
pub mod workbench;
