//! What `OpenCode` and its fork Kilo share.

mod adapter;
mod variant;

pub use adapter::{BASE, read};
pub use variant::Variant;
