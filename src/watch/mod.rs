//! Seeing and controlling what is running: the data and the actions behind `ps`, `top` and `restart`.

pub mod control;
pub mod dashboard;
pub mod overview;
mod recognise;
pub mod survey;
pub mod text;
