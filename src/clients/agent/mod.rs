//! What the agents that mcpsel can launch have in common. What an agent's own folder needs is exported here.

pub mod adapter;
pub mod addons;
pub mod chosen;
pub mod client_env;
pub mod conversations;
pub mod grammar;
pub mod launch;
pub mod name_rules;
pub mod names;
pub mod one_shot;
pub mod own;
pub mod plan;
pub mod policy;
pub mod route;
pub mod sending;

pub use adapter::{Adapter, Agent, Entry, SameName};
pub use chosen::Chosen;
pub use grammar::{Grammar, Line};
pub use launch::Launch;
pub use name_rules::Renaming;
pub use names::normalised;
pub use one_shot::OneShot;
pub use own::{Exclusion, Layer, Layers, OwnServers, Owner};
pub use plan::{Plan, Route};
pub use policy::verdict::Policy;
pub use route::inheritance::Inheritance;
pub use route::spelling::{spell_in_public, spell_with};
