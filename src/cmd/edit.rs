//! `edit`: the master file in the user's editor.

pub use crate::editing::draft::edit as run;
