//! What travels between programs: frames, the protocol's revisions, and the control socket's messages.

pub mod control;
pub mod frame;
mod heap;
pub mod json;
pub mod list;
pub mod queue;
pub mod revision;
pub mod transport;
