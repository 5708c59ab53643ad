//! `optimize`: finding out what each server can do without, making those changes, and taking them back.
//!
//! The steps are [`proposal`], which starts the servers and changes nothing, [`apply`] and [`undo`]. [`report`] has
//! their words, and [`advice`] those with which other verbs point here.

pub mod advice;
mod agents;
pub mod apply;
mod examine;
mod master_edit;
mod master_text;
pub mod proposal;
pub mod report;
mod sharing;
pub mod undo;
mod warm;
