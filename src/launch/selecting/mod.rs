//! From selectors to servers that are approved, checked and ready to start.

pub mod approval;
pub mod choose;
pub mod implied;
pub mod prepare;
mod remotes;
pub mod secrets;
pub mod tool_names;
pub mod trial;
