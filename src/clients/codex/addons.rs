//! Codex's skills and plugins. `-c skills=…` and `-c plugins=…` switch them, over the user's files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::files;
use crate::base::files::paths_in;
use crate::base::glob;
use crate::base::paths::{Context, real_path, utf8};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::addons::{Addon, Addons, Availability, Reach, Yaml, skills_below};
use crate::clients::agent::grammar::Flag;
use crate::clients::agent::{Exclusion, Launch, Layer, Layers, Line, Owner, Plan};
use crate::config::document::Node;

const SETTING: &str = "-c --config";

struct Installed {
    context: Context,
    settings: Layers,
    disables_plugins: bool,
}

pub fn read(context: &Context, line: &Line) -> Result<Box<dyn Addons>> {
    let settings = files::settings(context);
    settings.check()?;
    let disables_plugins = line.values("--disable").any(|feature| feature == "plugins");
    Ok(Box::new(Installed { context: context.clone(), settings, disables_plugins }))
}

impl Installed {
    /// The files that Codex loads, the strongest first.
    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.settings.iter().rev().filter(|layer| layer.is_active)
    }

    /// Codex loads a project's skills whether or not it trusts the folder.
    fn search(&self, reach: Reach) -> Vec<Addon> {
        let context = &self.context;
        let users = [files::home(context), context.home.join(".agents")];
        let projects = files::project_folders(context).into_iter();
        let projects = projects.flat_map(|folder| [folder.join(".codex"), folder.join(".agents")]);
        let projects =
            projects.filter(|folder| !users.contains(folder)).map(|folder| (folder, Owner::Project));
        let folders = projects.chain(users.iter().map(|folder| (folder.clone(), Owner::User)));
        folders.flat_map(|(folder, owner)| skills_below(&folder.join("skills"), owner, reach)).collect()
    }
}

/// What an `enabled` key means in this file.
fn switched(layer: &Layer, switch: &Node) -> Availability {
    match switch.as_bool() != Some(false) {
        true if files::is_on_the_line(layer) => Availability::Forced(None),
        true if files::beats_the_line(layer) => Availability::Forced(Some(switch.place())),
        true => Availability::On,
        false if layer.owner == Owner::User => Availability::Off,
        false => Availability::Barred(Exclusion::by(layer, switch)),
    }
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        self.search(Reach::OutsidePackages)
    }

    fn skills_to_switch(&self) -> Vec<Addon> {
        self.search(Reach::Everywhere)
    }

    fn plugins(&self) -> Vec<Addon> {
        let cached = glob::expand(&files::home(&self.context), "plugins/cache/*/*");
        let plugin = |folder: &PathBuf| {
            let id = format!("{}@{}", folder.file_name()?.to_str()?, folder.parent()?.file_name()?.to_str()?);
            Some(Addon::plugin(id, version_in_use(folder)?, Owner::User))
        };
        cached.iter().filter_map(plugin).collect()
    }

    /// The last rule on the skill decides. Codex takes these from the user's files and the command line alone.
    fn skill_state(&self, skill: &Addon) -> Availability {
        let is_about = |rule: &&Node| match rule.get("path").and_then(Node::as_str) {
            Some(path) => real_path(&self.context.path(path)) == real_path(&skill.skill_file()),
            None => rule.get("name").and_then(Node::as_str) == Some(&skill.declared_name()),
        };
        let mut layers =
            self.layers().filter(|layer| layer.owner == Owner::User || files::is_on_the_line(layer));
        let rule = layers
            .find_map(|layer| Some((layer, layer.root.at(&["skills", "config"])?.items().rfind(is_about)?)));
        rule.and_then(|(layer, rule)| Some(switched(layer, rule.get("enabled")?))).unwrap_or(Availability::On)
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        let setting = |path: &[&str]| self.layers().find_map(|layer| Some((layer, layer.root.at(path)?)));
        if self.disables_plugins {
            return Availability::Barred(Exclusion::BY_FLAG);
        }
        if let Some((layer, off)) =
            setting(&["features", "plugins"]).filter(|(_, on)| on.as_bool() == Some(false))
        {
            return Availability::Barred(Exclusion::by(layer, off));
        }
        match setting(&["plugins", &plugin.id, "enabled"]) {
            Some((layer, switch)) => switched(layer, switch),
            None if setting(&["plugins", &plugin.id]).is_some() => Availability::On,
            None => Availability::Off,
        }
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        let file = skill.front_matter()?;
        file.check(Yaml::Loose, &["description"])?;
        if !file.is_plain_text {
            return Err(
                file.passed_over("it is not plain UTF-8", "save it as UTF-8, with no byte order mark")
            );
        }
        if skill.skill_file().is_symlink() {
            return Err(file.passed_over("it is a link", "link the skill's whole folder instead"));
        }
        Ok(())
    }

    /// It lists a name and a short path, and no description.
    fn listing_size(&self, skill: &Addon, _: &str) -> usize {
        2 * skill.name.len() + "- : (file: r0//SKILL.md)\n".len()
    }
}

/// The version that is called `local`, else the highest.
fn version_in_use(plugin: &Path) -> Option<PathBuf> {
    paths_in(plugin).filter(|version| version.is_dir()).max_by_key(|version| {
        let name = version.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (name == "local", Vec::from_iter(name.split('.').map(|number| number.parse::<u64>().ok())), name)
    })
}

/// The `-c` settings that make the launch's changes. One of the user's own on the same table would replace ours, so
/// it moves into ours.
pub fn settings(launch: &Launch, plan: &mut Plan) -> Result<Vec<String>> {
    let (skills, plugins) = (&launch.addons.skills, &launch.addons.plugins);
    let mut tables = Vec::new();
    if !skills.is_empty() {
        let mut table = files::table_on_the_line(launch.context, "skills")?;
        let mut rules = table["config"].as_array().cloned().unwrap_or_default();
        for (skill, is_on) in skills.switched() {
            rules.push(json!({ "path": utf8(&skill.skill_file())?, "enabled": is_on }));
        }
        *files::value_at(&mut table, ["config"]) = rules.into();
        tables.push(("skills", table));
    }
    if !plugins.is_empty() {
        let mut table = files::table_on_the_line(launch.context, "plugins")?;
        for (plugin, is_on) in plugins.switched() {
            *files::value_at(&mut table, [&plugin.id, "enabled"]) = is_on.into();
        }
        tables.push(("plugins", table));
    }
    let is_moved = |setting: &str| tables.iter().any(|(name, _)| files::table_of(setting) == *name);
    let given = launch.line.named(SETTING);
    let moved = given.filter(|flag| flag.values.iter().filter_map(|value| value.to_str()).any(is_moved));
    let moved =
        moved.map(|flag| Flag { name: flag.name.clone(), values: Vec::new(), span: flag.span.clone() });
    plan.drop_flags(&Line { flags: moved.collect(), ..Line::default() }, SETTING);
    let inline = |(name, table): &(&str, Value)| {
        Ok(format!("{name}={}", toml::Value::try_from(table).map_err(Problem::new)?))
    };
    tables.iter().map(inline).collect()
}
