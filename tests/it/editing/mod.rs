//! The verbs that change the master file.

mod edit;
mod editor;
mod imported;
