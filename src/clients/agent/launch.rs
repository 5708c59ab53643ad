//! Everything that a plan is made from.

use super::chosen::Chosen;
use super::grammar::Line;
use crate::base::paths::Context;
use crate::config::snapshot::Groups;

pub struct Launch<'a> {
    pub context: &'a Context,
    /// The agent's arguments, less the selectors.
    pub line: &'a Line,
    pub chosen: &'a [Chosen],
    /// `++own`: the agent keeps its own servers, less these.
    pub own_less: Option<&'a [&'a str]>,
    /// `++more`: the servers to offer on demand.
    pub more: Option<&'a [Chosen]>,
    /// The groups among the on-demand servers.
    pub groups: &'a Groups,
}

impl Launch<'_> {
    /// The selected servers, and then those on demand.
    pub fn servers(&self) -> impl Iterator<Item = &Chosen> {
        self.chosen.iter().chain(self.more.into_iter().flatten())
    }

    /// Whether one of the agent's own servers is to stay off.
    pub fn drops_own(&self, name: &str) -> bool {
        self.own_less.is_none_or(|less| less.contains(&name))
    }

    /// The same, or a selected server has its name and runs under another.
    pub fn displaces_own(&self, name: &str) -> bool {
        self.drops_own(name) || self.chosen.iter().any(|chosen| chosen.name() == name)
    }

    /// Whether a variable that works as a switch is on.
    pub fn is_on(&self, variable: &str) -> bool {
        self.context.var(variable).is_some_and(|value| is_truthy(&value.to_string_lossy()))
    }

    pub fn is_set(&self, variable: &str) -> bool {
        self.context.var(variable).is_some_and(|value| !value.is_empty())
    }
}

pub fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}
