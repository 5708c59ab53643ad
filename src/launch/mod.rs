//! From the words on a command line to `exec`. Nothing here starts an async runtime.

pub mod approval;
pub mod choose;
pub mod dry;
pub mod prepare;
