//! Watching and steering engines from outside, through the control socket that each has.

pub mod actions;
pub mod endpoints;
pub mod overseer;
pub mod sockets;
pub mod suspension;
