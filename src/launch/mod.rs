//! From the words on a command line to `exec`. Start at [`steps`]. A launch starts no async runtime, except to
//! list a server for the first time in [`selecting::tool_names`].

pub mod command_line;
pub mod host_input;
pub mod invocation;
pub mod planning;
pub mod probe;
pub mod record;
pub mod reread;
pub mod resuming;
pub mod selecting;
pub mod serving;
pub mod steps;
