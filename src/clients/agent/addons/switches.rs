//! What one launch changes about the agent's skills and plugins.

use super::item::{Addon, Kind};
use crate::base::problem::Problem;

/// For a kind that no selector names, every list is empty.
#[derive(Default)]
pub struct Change {
    /// They would load anyway, and stay on.
    pub kept: Vec<Addon>,
    /// The user has switched them off, and names them for this run.
    pub lifted: Vec<Addon>,
    /// They would load, and must not.
    pub dropped: Vec<Addon>,
    /// Skills from other agents' folders. One that the agent's settings switch off by name is in `lifted` too.
    pub borrowed: Vec<Addon>,
}

impl Change {
    /// Whether the agent needs to be told nothing.
    pub fn is_empty(&self) -> bool {
        self.lifted.is_empty() && self.dropped.is_empty() && self.borrowed.is_empty()
    }

    /// The agent's own that are to load, for an agent that takes an exact list.
    pub fn loaded(&self) -> impl Iterator<Item = &Addon> {
        self.kept.iter().chain(&self.lifted)
    }

    /// Each one that has to be switched, with whether it is to be on.
    pub fn switched(&self) -> impl Iterator<Item = (&Addon, bool)> {
        self.lifted.iter().map(|addon| (addon, true)).chain(self.dropped.iter().map(|addon| (addon, false)))
    }
}

#[derive(Default)]
pub struct Switches {
    pub skills: Change,
    pub plugins: Change,
    /// The servers of the named plugins, which load even if the agent's other servers do not.
    pub plugin_servers: Vec<String>,
}

impl Switches {
    pub fn of(&self, kind: Kind) -> &Change {
        match kind {
            Kind::Skill => &self.skills,
            Kind::Plugin => &self.plugins,
        }
    }

    pub fn of_mut(&mut self, kind: Kind) -> &mut Change {
        match kind {
            Kind::Skill => &mut self.skills,
            Kind::Plugin => &mut self.plugins,
        }
    }

    pub fn all_switched(&self) -> impl Iterator<Item = (&Addon, bool)> {
        self.skills.switched().chain(self.plugins.switched())
    }

    /// Whether something is to load that otherwise would not.
    pub fn adds_any(&self) -> bool {
        !self.skills.borrowed.is_empty() || self.all_switched().any(|(_, is_on)| is_on)
    }
}

/// The problem that the agent cannot do this for one run. The caller adds what the user can do instead.
pub fn no_exact_way(action: &str) -> Problem {
    Problem::new(format!("this agent has no exact way to {action} for one run")).agents_limit()
}
