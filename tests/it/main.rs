//! The real program, run in a scratch home.

mod agents;
mod cli_tools;
mod differential;
mod doctor;
mod edit;
mod errors;
mod export;
mod harness;
mod launch;
mod listen;
mod listing;
mod picker;
mod real_agents;
mod real_claude;
mod real_servers;
mod relay;
mod remote;
mod schema;
mod secret_commands;
mod secrets;
mod selectors;
mod shells;
mod sources;
mod switchboard;
mod trust;
mod visit;
