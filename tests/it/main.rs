//! The real program, run in a scratch home.

mod doctor;
mod edit;
mod errors;
mod export;
mod harness;
mod launch;
mod listing;
mod picker;
mod real_claude;
mod schema;
mod secrets;
mod selectors;
mod shells;
mod sources;
mod trust;
