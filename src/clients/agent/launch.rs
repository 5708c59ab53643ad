//! Everything that a launch's plan is made from: the agent's arguments and surroundings, and the selection.

use std::ffi::OsString;
use std::sync::LazyLock;

use super::addons::Switches;
use super::chosen::Chosen;
use super::grammar::Line;
use crate::base::paths::{Context, LaunchingAgent};
use crate::config::snapshot::Groups;

pub struct Launch<'a> {
    pub context: &'a Context,
    /// The agent's arguments, less the selectors.
    pub line: &'a Line,
    pub chosen: &'a [Chosen],
    /// With `++own`, the agent keeps its own servers, except for these.
    pub own_servers_except: Option<&'a [&'a str]>,
    /// `++more`: the servers to offer on demand.
    pub more: Option<&'a [Chosen]>,
    /// The groups among the on-demand servers.
    pub groups: &'a Groups,
    /// What changes about the agent's skills and plugins.
    pub addons: &'a Switches,
}

impl<'a> Launch<'a> {
    pub fn without_servers(context: &'a Context, line: &'a Line) -> Self {
        static NO_GROUPS: LazyLock<Groups> = LazyLock::new(Groups::new);
        static NO_SWITCHES: LazyLock<Switches> = LazyLock::new(Switches::default);
        Self {
            context,
            line,
            chosen: &[],
            own_servers_except: None,
            more: None,
            groups: &NO_GROUPS,
            addons: &NO_SWITCHES,
        }
    }

    /// The selected servers, and then those on demand.
    pub fn servers(&self) -> impl Iterator<Item = &Chosen> {
        self.chosen.iter().chain(self.more.into_iter().flatten())
    }

    pub fn keeps_own(&self) -> bool {
        self.own_servers_except.is_some()
    }

    /// The names that `+-NAME` takes out of the agent's own servers.
    pub fn removed_from_own(&self) -> &[&str] {
        self.own_servers_except.unwrap_or_default()
    }

    /// Whether one of the agent's own servers is to stay off.
    pub fn drops_own(&self, name: &str) -> bool {
        let is_of_named_plugin = self.addons.plugin_servers.iter().any(|server| server == name);
        !(self.keeps_own() || is_of_named_plugin) || self.removed_from_own().contains(&name)
    }

    /// The same, or a selected server has its name and runs under another.
    pub fn displaces_own(&self, name: &str) -> bool {
        self.drops_own(name) || self.chosen.iter().any(|chosen| chosen.name() == name)
    }
}

impl Context {
    /// The launch, if it is this client that is about to start.
    pub fn launch_of(&self, client: &str) -> Option<&LaunchingAgent> {
        self.agent.as_ref().filter(|launch| launch.client == client)
    }

    /// The values that the client gets for these flags, if it is about to start.
    pub fn flag_values(&self, client: &str, names: &[&str]) -> impl DoubleEndedIterator<Item = &OsString> {
        let flags = self.launch_of(client).into_iter().flat_map(|launch| &launch.flags);
        flags.filter(|(name, _)| names.contains(&name.as_str())).flat_map(|(_, values)| values)
    }

    pub fn has_flag(&self, client: &str, name: &str) -> bool {
        self.launch_of(client).is_some_and(|launch| launch.flag(name).is_some())
    }

    /// Whether a variable that works as a switch is on.
    pub fn is_on(&self, variable: &str) -> bool {
        self.var(variable).is_some_and(|value| is_truthy(&value.to_string_lossy()))
    }

    pub fn is_set(&self, variable: &str) -> bool {
        self.var(variable).is_some_and(|value| !value.is_empty())
    }
}

pub fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}
