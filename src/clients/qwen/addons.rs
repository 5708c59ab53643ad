//! Qwen's skills and extensions. `--extensions` takes an exact list. Skills are switched in a file of system
//! defaults, whose lists Qwen joins with the user's.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::files;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::addons::{Addon, Addons, Availability, Yaml, skills_in};
use crate::clients::agent::{Exclusion, Launch, Layer, Layers, Line, Owner, Plan};
use crate::clients::gemini::extensions::{self, Extensions};
use crate::clients::gemini::settings::sandbox_kind;
use crate::clients::gemini::trust::Trust;
use crate::config::document::Node;

/// The layout of settings that Qwen has now. It rewrites a file that does not say.
const SETTINGS_VERSION: u8 = 4;

struct Installed {
    context: Context,
    settings: Layers,
    extensions: Extensions,
}

pub fn read(context: &Context, line: &Line) -> Result<Box<dyn Addons>> {
    let settings = files::settings(context);
    settings.check()?;
    Ok(Box::new(Installed { context: context.clone(), settings, extensions: extensions(context, line) }))
}

fn extensions(context: &Context, line: &Line) -> Extensions {
    Extensions::new(files::NAME, files::home(context).join("extensions"), context, line)
}

/// A skill's name as Qwen's lists match it.
fn skill_key(skill: &Addon) -> String {
    skill.declared_name().to_lowercase()
}

impl Installed {
    /// The items of one of the lists under `skills` in every file, the strongest file first.
    fn listed(&self, key: &'static str) -> impl Iterator<Item = (&Layer, &Node)> {
        self.settings.iter().rev().flat_map(move |layer| {
            layer.root.at(&["skills", key]).into_iter().flat_map(Node::items).map(move |item| (layer, item))
        })
    }

    /// Where such a list has this name. `name` is asked only if the list has items.
    fn listing(&self, key: &'static str, name: impl Fn() -> String) -> Option<Exclusion> {
        let is_it = |item: &Node| item.as_str().is_some_and(|text| text.trim().to_lowercase() == name());
        self.listed(key).find(|(_, item)| is_it(item)).map(|(layer, item)| Exclusion::by(layer, item))
    }

    fn project_folders(&self) -> Vec<PathBuf> {
        let names =
            [".qwen/skills", ".agents/skills"].iter().filter(|_| self.context.cwd != self.context.home);
        names.map(|name| self.context.cwd.join(name)).collect()
    }
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        let context = &self.context;
        let projects = self.project_folders().into_iter().map(|folder| (folder, Owner::Project));
        let users = [files::home(context).join("skills"), context.home.join(".agents/skills")];
        let listed = self
            .listed("directories")
            .filter_map(|(layer, item)| Some((context.path(item.as_str()?.trim()), layer.owner)));
        let folders = projects.chain(users.map(|folder| (folder, Owner::User))).chain(listed);
        folders.flat_map(|(folder, owner)| skills_in(&folder, owner)).collect()
    }

    fn plugins(&self) -> Vec<Addon> {
        self.extensions.all()
    }

    fn skill_key(&self, skill: &Addon) -> String {
        skill_key(skill)
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        if files::ignores_settings(&self.context) {
            return Availability::Barred(Exclusion::BY_FLAG);
        }
        let name = || skill_key(skill);
        let is_in_project = self.project_folders().iter().any(|folder| skill.path.parent() == Some(folder));
        let level = || if is_in_project { "project" } else { "user" }.to_owned();
        if let Some(exclusion) =
            self.listing("disabled", name).or_else(|| self.listing("disabledLevels", level))
        {
            return Availability::Barred(exclusion);
        }
        match self.listing("defaultDisabled", name).filter(|_| self.listing("enabled", name).is_none()) {
            None => Availability::On,
            Some(Exclusion { owner: Owner::User, .. }) => Availability::Off,
            Some(exclusion) => Availability::Barred(exclusion),
        }
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        if files::ignores_settings(&self.context) {
            Availability::Barred(Exclusion::BY_FLAG)
        } else {
            self.extensions.state(plugin)
        }
    }

    /// Qwen takes a borrowed skill for one of the user's, and so would run its hooks in any folder.
    fn check_can_borrow(&self, skill: &Addon) -> Result<()> {
        let is_unsure = skill.owner == Owner::Project
            && files::checks_trust(&self.settings)
            && !matches!(files::trust(&self.context), Trust::Trusted);
        if is_unsure {
            return Err(Problem::new("it is this project's, and you have not told Qwen to trust the folder")
                .help("`/trust` in Qwen changes that"));
        }
        Ok(())
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        let file = skill.front_matter()?;
        file.check(Yaml::Loose, &["name", "description"])?;
        if skill.declared_name().chars().all(|c| c.is_alphanumeric() || "_.:-".contains(c)) {
            return Ok(());
        }
        Err(file.passed_over("it cannot take that `name`", "use only letters, digits and `-`"))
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

    fn listing_size(&self, skill: &Addon, description: &str) -> usize {
        let frame = "<skill>\n<name>\n\n</name>\n<description>\n (user)\n</description>\n<location>\nuser\n</location>\n</skill>\n";
        skill.name.len() + description.len() + frame.len()
    }
}

pub fn switch(settings: &Layers, launch: &Launch, plan: &mut Plan) -> Result<()> {
    let Launch { context, line, addons, .. } = *launch;
    if !addons.plugins.is_empty() {
        plan.flags.extend(extensions::flags(addons.plugins.loaded().map(|plugin| plugin.id.as_str())));
    }
    let skills = &addons.skills;
    if skills.is_empty() {
        return Ok(());
    }
    extensions(context, line).check_skills_are_spared(addons, skill_key)?;
    let sandbox = sandbox_kind(launch, settings, "QWEN_SANDBOX");
    let is_container = |kind: &String| match kind.as_str() {
        "1" | "true" => !context.os.has_seatbelt,
        kind => ["docker", "podman"].contains(&kind),
    };
    if sandbox.as_ref().is_some_and(is_container) && !context.is_set("SANDBOX") {
        return Err(Problem::new("a choice of skills cannot reach Qwen inside its sandbox container")
            .help("launch without the sandbox, or name no skill")
            .agents_limit());
    }
    // Ours takes the place of an administrator's file, so it starts as a copy of that.
    let administrators = files::system_defaults(context);
    let administrators = settings.roots().find(|root| root.is_object() && root.source.path == administrators);
    let mut defaults = administrators.map_or_else(|| json!({ "$version": SETTINGS_VERSION }), Node::to_json);
    let mut lists = defaults["skills"].as_object().cloned().unwrap_or_default();
    let folder = (!skills.borrowed.is_empty()).then(|| plan.add_skill_links(context, "", &skills.borrowed));
    for (key, ours) in [
        ("disabled", Vec::from_iter(skills.dropped.iter().map(skill_key))),
        ("enabled", Vec::from_iter(skills.lifted.iter().map(skill_key))),
        ("directories", Vec::from_iter(folder.transpose()?)),
    ] {
        let theirs = lists.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        lists.insert(key.to_owned(), theirs.into_iter().chain(ours.into_iter().map(Value::from)).collect());
    }
    defaults["skills"] = lists.into();
    let path = plan.add_file(context, &defaults)?;
    plan.env.push((files::DEFAULTS_VARIABLE.to_owned(), path.into()));
    Ok(())
}
