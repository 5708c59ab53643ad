//! Installing a pin with the user's own npm or uv, and starting the installed copy.

pub mod install;
mod installer;
mod like_npx;
mod npm;
pub mod start;
mod uv;
mod variables;
