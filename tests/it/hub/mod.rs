//! The hub, and machines that join it.

mod access;
mod links;
#[cfg(target_os = "linux")]
mod namespaces;
mod relaunch;
pub mod rig;
mod using;
