//! From the words on a command line to `exec`. Start at [`steps`]. Nothing here starts an async runtime.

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
pub mod visit;
