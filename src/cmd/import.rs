//! `import`: copy other clients' servers into the master file.

pub use crate::editing::import::Import as Args;
