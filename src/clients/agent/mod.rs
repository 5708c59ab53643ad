//! What all agents' adapters share: the [`adapter`] trait, the plan that they fill in, and common rules.

pub mod adapter;
pub mod chosen;
pub mod client_env;
pub mod grammar;
pub mod inheritance;
pub mod launch;
pub mod name_rules;
pub mod names;
pub mod own;
pub mod plan;
pub mod plugins;
pub mod policy;
pub mod route;
pub mod spelling;
