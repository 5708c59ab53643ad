//! Selection → [`Plan`](plan::Plan). [`driver`] does what all agents share. Each agent's own file says only
//! what differs: its grammar, where its settings are, and how a plan is spelt for it.

mod adapter;
mod claude;
mod codex;
mod copilot;
mod driver;
pub mod gemini;
mod generic;
pub mod grammar;
mod guard;
mod inheritance;
pub mod invocation;
mod kilo;
mod known;
mod launch;
mod name_rules;
mod names;
mod opencode;
mod opencode_family;
mod own;
mod pi;
pub mod plan;
mod plugins;
mod policy;
mod qwen;
mod route;
mod spelling;

pub use adapter::Agent;
pub use claude::managed_servers_file;
pub use driver::plan;
pub use known::AGENTS;
pub use launch::Launch;
pub use name_rules::Renaming;
pub use route::OWN_SERVER as SWITCHBOARD;
