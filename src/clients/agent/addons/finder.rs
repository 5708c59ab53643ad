//! What an agent's folder says of its skills and plugins.

use super::front_matter::Yaml;
use super::hooks;
use super::item::{Addon, Kind};
use super::switches::no_exact_way;
use crate::base::problem::{Place, Result};
use crate::clients::agent::own::Exclusion;
use crate::clients::agent::own::plugins::{check_manifests, plugin_servers};
use crate::config::source::SourceOrBroken;

/// What the agent would do with a skill or plugin if mcpsel said nothing.
pub enum Availability {
    On,
    /// The user has switched it off, and naming it switches it on for one run.
    Off,
    /// A deny rule, or somebody else's setting, keeps it off whatever is selected.
    Barred(Exclusion),
    /// An administrator keeps it on, at this place or by having it in their own folder. Else a flag of the agent's does.
    Forced(Option<Place>),
}

/// An agent's skills and plugins, as they are for one launch. Only a command that is about them asks.
pub trait Addons {
    /// The user's and the project's skills, on or off. A plugin's skills and the built-in ones are not among them.
    fn skills(&self) -> Vec<Addon>;

    /// The same for a launch, which must also switch those that are too slow to find for a listing.
    fn skills_to_switch(&self) -> Vec<Addon> {
        self.skills()
    }

    /// The installed plugins, on or off. One that is not installed must not be here.
    fn plugins(&self) -> Vec<Addon>;

    /// What the agent's switch calls the skill. All that share a key are switched together.
    fn skill_key(&self, skill: &Addon) -> String {
        skill.name.clone()
    }

    /// It is also asked about a skill from another agent's folder, since the agent's rules hold for that too.
    fn skill_state(&self, skill: &Addon) -> Availability;

    fn plugin_state(&self, plugin: &Addon) -> Availability;

    /// Refuses a skill from another agent's folder, unless the agent can be given it. A project's skill is
    /// refused where the agent would not load this project's own.
    fn check_can_borrow(&self, skill: &Addon) -> Result<()> {
        Err(no_exact_way("load a skill from another agent's folder")
            .help(format!("link or copy {} into one of its own folders of skills", skill.path.display())))
    }

    /// Refuses a named skill that the agent would pass over, which it does in silence.
    fn check_skill(&self, skill: &Addon) -> Result<()> {
        skill.front_matter()?.check(Yaml::Loose, &[]).map(drop)
    }

    /// The same for a plugin.
    fn check_plugin(&self, plugin: &Addon) -> Result<()> {
        check_manifests(&plugin.path)
    }

    /// The plugins without which the agent would not load this one, each by its `id` or its name.
    fn dependencies(&self, _plugin: &Addon) -> Vec<String> {
        Vec::new()
    }

    /// Whether the plugin has a hook or a rule that can block a tool call.
    fn can_block_tools(&self, plugin: &Addon) -> bool {
        hooks::can_block_tools(&plugin.path)
    }

    /// The names of the plugin's servers. If the plugin is named, `Launch::drops_own` spares them.
    fn server_names(&self, plugin: &Addon) -> Vec<String> {
        plugin_servers(&plugin.path)
    }

    /// Their definitions, for an agent that can only drop all of its own servers and has to be given these again.
    fn server_sources(&self, _plugin: &Addon) -> Vec<SourceOrBroken> {
        Vec::new()
    }

    /// How many bytes a skill adds to each request. `description` is the one in its front matter.
    fn listing_size(&self, skill: &Addon, description: &str) -> usize {
        skill.name.len() + description.len() + "- : \n".len()
    }
}

impl dyn Addons + '_ {
    pub fn key(&self, addon: &Addon) -> String {
        if addon.kind == Kind::Skill { self.skill_key(addon) } else { addon.id.clone() }
    }

    pub fn state(&self, addon: &Addon) -> Availability {
        if addon.kind == Kind::Skill { self.skill_state(addon) } else { self.plugin_state(addon) }
    }

    pub fn check(&self, addon: &Addon) -> Result<()> {
        if addon.kind == Kind::Skill { self.check_skill(addon) } else { self.check_plugin(addon) }
    }
}

/// For a program that has neither skills nor plugins.
pub struct NoAddons;

impl Addons for NoAddons {
    fn skills(&self) -> Vec<Addon> {
        Vec::new()
    }

    fn plugins(&self) -> Vec<Addon> {
        Vec::new()
    }

    fn skill_state(&self, _: &Addon) -> Availability {
        Availability::On
    }

    fn plugin_state(&self, _: &Addon) -> Availability {
        Availability::On
    }
}
