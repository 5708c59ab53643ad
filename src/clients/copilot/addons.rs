//! Copilot's skills and plugins. It takes an exact list of plugins' folders, and more folders of skills. Nothing
//! switches one skill off for a run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{files, home};
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::{counted, shell_word};
use crate::clients::agent::addons::{
    Addon, Addons, Availability, Change, Reach, Yaml, no_exact_way, skills_below,
};
use crate::clients::agent::{Exclusion, Launch, Layer, Layers, Line, Owner, Plan};
use crate::config::document::Node;

/// More folders of skills, with commas between them.
const SKILL_FOLDERS: &str = "COPILOT_SKILLS_DIRS";

/// If it is exactly `true`, only the plugins of `--plugin-dir` load.
const ONLY_GIVEN_PLUGINS: &str = "COPILOT_PLUGIN_DIR_ONLY";

struct Installed {
    context: Context,
    /// The weakest first. A project's are here only if Copilot trusts it, since a plugin that they name would
    /// otherwise run unasked.
    settings: Vec<Layer>,
    added_folders: Vec<PathBuf>,
}

pub fn read(context: &Context, line: &Line) -> Box<dyn Addons> {
    let all = files::settings_for_addons(context);
    let settings = all.iter().filter(|layer| layer.owner != Owner::Project || is_trusted(context, &all));
    Box::new(Installed {
        context: context.clone(),
        settings: settings.cloned().collect(),
        added_folders: line.values("--add-dir").map(|folder| context.path(folder)).collect(),
    })
}

fn is_trusted(context: &Context, settings: &Layers) -> bool {
    let mut folders = settings.roots_of(Owner::User).flat_map(|root| root.strings_at(&["trustedFolders"]));
    context.var("COPILOT_ALLOW_ALL").is_some_and(|value| value == "true")
        || folders.any(|folder| context.cwd.starts_with(folder))
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        let context = &self.context;
        let projects = context.project_folders().filter(|folder| *folder != context.home).map(Path::to_owned);
        let projects = projects.chain(self.added_folders.iter().cloned());
        let projects = projects.flat_map(|folder| {
            [".github", ".agents", ".claude"].map(|name| folder.join(name).join("skills"))
        });
        let shared = (!context.is_set("COPILOT_HOME")).then(|| context.home.join(".agents/skills"));
        let in_variable = context.var(SKILL_FOLDERS).unwrap_or_default();
        let in_variable = in_variable.to_string_lossy();
        let listed = self.settings.iter().flat_map(|layer| layer.root.strings_at(&["skillDirectories"]));
        let listed = listed.chain(in_variable.split(',').map(str::trim)).filter(|folder| !folder.is_empty());
        let users =
            [home(context).join("skills")].into_iter().chain(shared).chain(listed.map(|at| context.path(at)));
        let folders =
            projects.map(|folder| (folder, Owner::Project)).chain(users.map(|folder| (folder, Owner::User)));
        folders.flat_map(|(folder, owner)| skills_below(&folder, owner, Reach::OutsideSkills)).collect()
    }

    fn plugins(&self) -> Vec<Addon> {
        let mut plugins: Vec<Addon> = Vec::new();
        for layer in &self.settings {
            for (id, folder) in files::plugins(&layer.root, &self.context) {
                if plugins.iter().all(|known| known.id != id) {
                    plugins.push(Addon::plugin(id, folder, layer.owner));
                }
            }
        }
        plugins
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        let disabling = self.settings.iter().rev().find_map(|layer| {
            let [mut disabled, mut ignored] = ["disabledSkills", "ignoredSkillsLocations"]
                .map(|key| layer.root.get(key).into_iter().flat_map(Node::items));
            let item = disabled.find(|item| item.as_str() == Some(&skill.declared_name())).or_else(|| {
                ignored.find(|item| {
                    item.as_str().is_some_and(|at| skill.path.starts_with(self.context.path(at)))
                })
            });
            Some(Exclusion::by(layer, item?))
        });
        disabling.map_or(Availability::On, Availability::Barred)
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        let mut layers = self.settings.iter().rev();
        let switch = layers.find_map(|layer| Some((layer, layer.root.at(&["enabledPlugins", &plugin.id])?)));
        let mut records = self.settings.iter().flat_map(|layer| files::installed_plugins(&layer.root));
        let recorded = || records.find(|(id, _)| *id == plugin.id)?.1.get("enabled")?.as_bool();
        match (switch, switch.and_then(|(_, switch)| switch.as_bool()).or_else(recorded) == Some(true)) {
            (Some((layer, switch)), true) if layer.is_administrators() => {
                Availability::Forced(Some(switch.place()))
            }
            (Some((layer, switch)), false) if layer.owner != Owner::User => {
                Availability::Barred(Exclusion::by(layer, switch))
            }
            (_, true) if self.context.var(ONLY_GIVEN_PLUGINS).is_none_or(|value| value != "true") => {
                Availability::On
            }
            _ => Availability::Off,
        }
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        let file = skill.front_matter()?;
        let Some(keys) = file.check(Yaml::Strict, &[])? else {
            return Err(file.passed_over("it has no front matter", "give it a `name` and a `description`"));
        };
        let name = skill.declared_name();
        if name.len() > 64 || !name.chars().all(|c| c.is_ascii_alphanumeric() || " _.:-".contains(c)) {
            return Err(
                file.passed_over("it cannot take that `name`", "use up to 64 ASCII letters, digits and `-`")
            );
        }
        if keys.get("description").and_then(Node::as_str).is_some_and(|text| text.chars().count() > 1024) {
            return Err(file.passed_over("its `description` is too long", "shorten it to 1,024 characters"));
        }
        if keys.get("argument-hint").is_some_and(Node::is_array) {
            return Err(file.passed_over("its `argument-hint` has no quotes", "put quotes around it"));
        }
        Ok(())
    }

    fn check_can_borrow(&self, _: &Addon) -> Result<()> {
        Ok(())
    }
}

pub fn switch(Launch { context, addons, .. }: &Launch, plan: &mut Plan) -> Result<()> {
    refuse_to_drop(&addons.skills)?;
    if !addons.skills.borrowed.is_empty() {
        let mut folders = context.var(SKILL_FOLDERS).unwrap_or_default();
        folders.push(if folders.is_empty() { "" } else { "," });
        folders.push(plan.add_skill_links(context, "", &addons.skills.borrowed)?);
        plan.env.push((SKILL_FOLDERS.to_owned(), folders));
    }
    if !addons.plugins.is_empty() {
        plan.env.push((ONLY_GIVEN_PLUGINS.to_owned(), "true".into()));
        let flag = |plugin: &Addon| OsString::from_iter(["--plugin-dir=".as_ref(), plugin.path.as_os_str()]);
        plan.flags.extend(addons.plugins.loaded().map(flag));
    }
    Ok(())
}

fn refuse_to_drop(skills: &Change) -> Result<()> {
    let Some(first) = skills.dropped.first() else { return Ok(()) };
    let others = Some(skills.dropped.len() - 1).filter(|count| *count > 0);
    let others = others.map(|count| format!(" and {}", counted(count, "other"))).unwrap_or_default();
    Err(no_exact_way(&format!("switch off `{}`{others}", first.word()))
        .help(format!(
            "`copilot skill disable {}` switches it off for every run",
            shell_word(&first.declared_name())
        ))
        .help("`--excluded-tools=skill` hides all skills for one run, those of plugins too"))
}
