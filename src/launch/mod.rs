//! From the words on a command line to `exec`. Start at [`steps`]. A launch starts no async runtime, except to
//! list a server for the first time in [`tool_names`].

pub mod approval;
pub mod choose;
mod command_line;
mod dry;
pub mod pinning;
mod planning;
pub mod prepare;
pub mod record;
pub mod reread;
pub mod routes;
mod secrets;
pub mod serving;
pub mod steps;
mod tool_names;
mod trial;
pub mod visit;
