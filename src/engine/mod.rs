//! The one piece of code that runs every server that goes through mcpsel.
//!
//! An [`instance::Engine`] has a [`pool::Pool`] of servers. Each client gets a [`session::Session`], whose view
//! turns its requests into those of an [`upstream::Upstream`]. An upstream is one server over any number of
//! processes. A [`run::Run`] is the life of one process, and a [`link::Link`] is the conversation with it.

mod activity;
mod audience;
pub mod cache;
pub mod cause;
pub mod cli_tools;
pub mod client;
pub mod connection;
mod control;
pub mod core;
mod ends;
mod events;
mod group;
pub mod instance;
pub mod known_tools;
mod link;
pub mod lists;
mod memory;
mod opened;
mod paths;
pub mod pool;
mod process;
mod recorder;
mod run;
pub mod servers;
pub mod session;
pub mod shared;
pub mod sockets;
pub mod start;
mod survey;
pub mod suspension;
pub mod tunnel;
mod upstream;
pub mod view;
pub mod visit;
