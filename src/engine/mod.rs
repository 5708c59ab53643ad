//! The one piece of code that runs every server that goes through mcpsel.
//!
//! An [`instance::Engine`] has a [`pool::Pool`] of servers. Each client gets a [`session::Session`], whose view
//! turns its requests into those of an [`server::upstream::Upstream`]. An upstream is one server over any number of
//! processes. A [`server::run::Run`] is the life of one process, and a [`server::link::Link`] is the conversation with it.

pub mod cache;
pub mod cause;
pub mod control;
pub mod definition;
pub mod events;
pub mod instance;
pub mod local_client;
pub mod mode;
pub mod pool;
pub mod probe;
pub mod process;
pub mod recorder;
pub mod server;
pub mod servers;
pub mod session;
pub mod shared;
