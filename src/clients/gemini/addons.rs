//! Gemini's skills and extensions. `--extensions` takes an exact list. The placeholders that the set-up puts in
//! `skills.disabled` switch skills off.

use std::path::PathBuf;

use super::extensions::{self, Extensions};
use super::files;
use super::placeholders::{self, is_placeholder};
use super::trust::Trust;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::addons::xml_listing::size_with_path;
use crate::clients::agent::addons::{Addon, Addons, Availability, Yaml, skill_at, skills_in};
use crate::clients::agent::{Exclusion, Layers, Line, Owner};
use crate::config::document::Node;

struct Installed {
    context: Context,
    settings: Layers,
    extensions: Extensions,
}

pub fn read(context: &Context, line: &Line) -> Result<Box<dyn Addons>> {
    let settings = files::settings(context);
    settings.check()?;
    let extensions = Extensions::new(files::NAME, extensions::folder(context), context, line);
    Ok(Box::new(Installed { context: context.clone(), settings, extensions }))
}

pub fn skills(context: &Context) -> Vec<Addon> {
    let home = files::home(context);
    let users = [home.with_file_name(".agents"), home];
    let projects = [".agents", ".gemini"].map(|name| context.cwd.join(name));
    let projects =
        projects.iter().filter(|folder| !users.contains(folder)).map(|folder| (folder, Owner::Project));
    let folders = projects.chain(users.iter().map(|folder| (folder, Owner::User)));
    let search = |(folder, owner): (&PathBuf, Owner)| {
        skills_in(&folder.join("skills"), owner).into_iter().chain(skill_at(folder.join("skills"), owner))
    };
    folders.flat_map(search).collect()
}

/// A skill's name as `skills.disabled` has it.
pub fn skill_key(skill: &Addon) -> String {
    skill.declared_name().replace([':', '\\', '/', '<', '>', '*', '?', '"', '|'], "-").to_lowercase()
}

impl Installed {
    /// Where the strongest file with this switch has it off.
    fn switched_off(&self, path: &[&str]) -> Option<Exclusion> {
        let (layer, switch) =
            self.settings.iter().rev().find_map(|layer| Some((layer, layer.root.at(path)?)))?;
        (switch.as_bool() == Some(false)).then(|| Exclusion::by(layer, switch))
    }

    /// The files' lists add up, and nothing takes a name out of them for one run.
    fn disabling(&self, skill: &Addon) -> Option<Exclusion> {
        self.settings.iter().rev().find_map(|layer| {
            let list = layer.root.at(placeholders::SKILLS.path)?;
            let spent = placeholders::spent(list.items().map(Node::as_str));
            let mut items =
                list.items().enumerate().filter(|(at, _)| !spent.contains(at)).map(|(_, item)| item);
            let names_it = |name: &str| !is_placeholder(name) && name.to_lowercase() == skill_key(skill);
            Some(Exclusion::by(layer, items.find(|item| item.as_str().is_some_and(names_it))?))
        })
    }
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        skills(&self.context)
    }

    fn plugins(&self) -> Vec<Addon> {
        self.extensions.all()
    }

    fn skill_key(&self, skill: &Addon) -> String {
        skill_key(skill)
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        self.switched_off(&["skills", "enabled"])
            .or_else(|| self.disabling(skill))
            .map_or(Availability::On, Availability::Barred)
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        self.extensions.state(plugin)
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        skill.front_matter()?.check(Yaml::Loose, &["name", "description"])?;
        if skill.owner == Owner::Project
            && let Trust::Distrusted(rule) = files::trust(&self.context, &self.settings, true)
        {
            return Err(Problem::new("Gemini loads no skill of a folder that you do not trust")
                .at(rule)
                .help("`/permissions` in Gemini changes that"));
        }
        Ok(())
    }

    fn check_plugin(&self, plugin: &Addon) -> Result<()> {
        self.extensions.check(plugin)
    }

    fn can_block_tools(&self, plugin: &Addon) -> bool {
        self.extensions.can_block_tools(plugin)
    }

    fn server_names(&self, plugin: &Addon) -> Vec<String> {
        self.extensions.server_names(plugin)
    }

    /// The name is in the tool's schema too.
    fn listing_size(&self, skill: &Addon, description: &str) -> usize {
        size_with_path(skill, description) + 2 * skill.name.len()
    }
}
