//! Claude's skills and plugins, and the settings that switch them for one run.

pub mod nested_skills;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::plugins::{ENABLED, Plugin, folders_among_skills, has_manifest};
use super::state_file::switched_off;
use super::{DIALECT, files, sources};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::clients::agent::addons::search::SEARCH_LIMIT;
use crate::clients::agent::addons::{Addon, Addons, Availability, Switches, hooks, skills_in};
use crate::clients::agent::{Exclusion, Layer, Layers, Line, Owner};
use crate::config::document::Node;
use crate::config::source::{Scope, SourceOrBroken};

const OVERRIDES: &str = "skillOverrides";
const OVERRIDE_VALUES: [&str; 4] = ["on", "off", "name-only", "user-invocable-only"];

struct Claude {
    context: Context,
    settings: Layers,
    among_skills: Vec<(PathBuf, Scope)>,
    plugins: OnceCell<Vec<Plugin>>,
    /// The servers that `/mcp disable` has switched off.
    switched_off: OnceCell<Vec<String>>,
}

#[expect(clippy::unnecessary_wraps, reason = "another agent's settings can fail to be read")]
pub fn read(context: &Context, _: &Line) -> Result<Box<dyn Addons>> {
    let settings = files::settings(context, context.launch_of(DIALECT.name), true);
    Ok(Box::new(Claude {
        context: context.clone(),
        settings,
        among_skills: folders_among_skills(context),
        plugins: OnceCell::new(),
        switched_off: OnceCell::new(),
    }))
}

impl Claude {
    fn all_plugins(&self) -> &[Plugin] {
        self.plugins.get_or_init(|| Plugin::all(&self.context, &self.settings, &self.among_skills))
    }

    fn plugin(&self, addon: &Addon) -> Option<&Plugin> {
        self.all_plugins().iter().find(|plugin| plugin.id == addon.id)
    }

    fn reads(&self, source: &str) -> bool {
        files::reads_source(self.context.launch_of(DIALECT.name), source)
    }

    /// The folders named `inner`, which is `skills` or `commands`.
    fn folders(&self, inner: &str) -> Vec<(PathBuf, Owner)> {
        let context = &self.context;
        let users = files::config_folder(context).join(inner);
        let within = |folder: &Path| folder.join(".claude").join(inner);
        let mut folders = vec![(within(&files::managed_folder(context)), Owner::Administrator)];
        folders.extend(self.reads("user").then(|| (users.clone(), Owner::User)));
        if self.reads("project") {
            let is_repository = context.project.join(".git").exists();
            let above = context.cwd.ancestors().take_while(|folder| {
                *folder != context.home && (!is_repository || folder.starts_with(&context.project))
            });
            let added = context.flag_values(DIALECT.name, &["--add-dir"]).map(|folder| context.path(folder));
            // A worktree that has no such folder gets that of its main checkout.
            let main = Some(context.main_work_tree())
                .filter(|main| *main != context.project && !within(&context.project).exists());
            let projects = above.map(Path::to_owned).chain(main).chain(added).map(|folder| within(&folder));
            folders.extend(projects.filter(|folder| *folder != users).map(|folder| (folder, Owner::Project)));
        }
        folders
    }

    /// Under an editor or an SDK, `--settings` are the host's, and so not the user's to override.
    fn is_hosts(&self, file: &Layer) -> bool {
        self.context.flag_values(DIALECT.name, &["--input-format"]).any(|format| format == "stream-json")
            && file.owner == Owner::User
            && file.path() != files::config_folder(&self.context).join("settings.json")
    }

    /// `rule` is an administrator's that may bar it.
    fn state_of(&self, addon: &Addon, plugin: Option<&Plugin>, rule: Option<&Node>) -> Availability {
        let path = [if plugin.is_some() { ENABLED } else { OVERRIDES }, &addon.id];
        let switch = self.settings.iter().rev().find_map(|file| Some((file, file.root.at(&path)?)));
        let is_off = |node: &Node| node.as_bool() == Some(false) || node.as_str() == Some("off");
        match (switch, rule) {
            // mcpsel cannot always tell whether a list of marketplaces bars a plugin, so one that is on may load.
            (_, Some(rule)) if !plugin.is_some_and(|plugin| plugin.is_enabled) => {
                Availability::Barred(Exclusion { owner: Owner::Administrator, place: Some(rule.place()) })
            }
            (Some((file, node)), _) if is_off(node) && self.is_hosts(file) => {
                Availability::Barred(Exclusion::BY_FLAG)
            }
            // `/plugin` and `/skills` write the user's own choices for a project into its local file.
            (Some((file, node)), _) if is_off(node) => {
                let is_users = file.owner == Owner::User || file.path().ends_with("settings.local.json");
                if is_users { Availability::Off } else { Availability::Barred(Exclusion::by(file, node)) }
            }
            (Some((file, node)), _) if file.is_administrators() => Availability::Forced(Some(node.place())),
            _ if addon.owner == Owner::Administrator || self.is_on_command_line(addon) => {
                Availability::Forced(None)
            }
            _ if plugin.is_some_and(|plugin| !plugin.is_enabled) => Availability::Off,
            _ => Availability::On,
        }
    }

    fn is_on_command_line(&self, addon: &Addon) -> bool {
        let mut given = self.context.flag_values(DIALECT.name, &["--plugin-dir"]);
        given.any(|folder| self.context.path(folder) == addon.path)
    }
}

/// Claude treats a command as a skill. That of `commands/a/b.md` is named `a:b`.
fn commands_in(folder: &Path, owner: Owner) -> impl Iterator<Item = Addon> {
    let files = walkdir::WalkDir::new(folder).follow_links(true).max_depth(8).sort_by_file_name();
    files.into_iter().take(SEARCH_LIMIT).flatten().filter(|file| file.file_type().is_file()).filter_map(
        move |file| {
            let name = file.path().strip_prefix(folder).ok()?.to_str()?.strip_suffix(".md")?;
            let name = name.strip_suffix("/SKILL").unwrap_or(name).replace('/', ":");
            Some(Addon::skill(name, file.into_path(), owner))
        },
    )
}

impl Addons for Claude {
    fn skills(&self) -> Vec<Addon> {
        let skills = self.folders("skills").into_iter().flat_map(|(folder, owner)| skills_in(&folder, owner));
        // The `SKILL.md` in a plugin's own folder goes with that plugin.
        let is_plugin = |skill: &Addon| self.among_skills.iter().any(|(folder, _)| *folder == skill.path);
        let mut skills = Vec::from_iter(skills.filter(|skill| !is_plugin(skill)));
        self.folders("commands")
            .iter()
            .for_each(|(folder, owner)| skills.extend(commands_in(folder, *owner)));
        skills
            .extend(self.reads("project").then(|| nested_skills::find(&self.context)).into_iter().flatten());
        skills
    }

    fn plugins(&self) -> Vec<Addon> {
        let addon = |plugin: &Plugin| Addon::plugin(plugin.id.clone(), plugin.root.clone(), plugin.owner());
        self.all_plugins().iter().map(addon).collect()
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        let rule =
            files::plugins_only(&self.settings, "skills").filter(|_| skill.owner != Owner::Administrator);
        self.state_of(skill, None, rule)
    }

    fn plugin_state(&self, addon: &Addon) -> Availability {
        let plugin = self.plugin(addon);
        self.state_of(addon, plugin, plugin.and_then(|plugin| plugin.barred_by.as_ref()))
    }

    fn check_can_borrow(&self, skill: &Addon) -> Result<()> {
        if has_manifest(&skill.path) {
            return Err(Problem::new("Claude takes that folder for a plugin, since it has a manifest")
                .help(format!(
                    "if it is installed, select it with `{}`",
                    pasteable(format!("+plugin/{}", skill.name))
                ))
                .agents_limit());
        }
        if self.reads("project") {
            return Ok(());
        }
        Err(Problem::new(
            "Claude takes no skill from another folder while `--setting-sources` leaves out `project`",
        )
        .help("add `project` to that flag, or leave the skill out")
        .agents_limit())
    }

    /// A bare name means the plugin of the same marketplace, if that has one.
    fn dependencies(&self, addon: &Addon) -> Vec<String> {
        let declared = self.plugin(addon).into_iter().flat_map(|plugin| plugin.declared("dependencies"));
        let own_market = addon.id.rsplit('@').next().unwrap_or_default();
        let ids = declared.flat_map(Node::items).filter_map(|needed| {
            let name = needed.get("name").unwrap_or(needed).as_str()?;
            // A version may follow, as in `kit@market@^1`.
            let name = name.split("@^").next().unwrap_or(name);
            let market = needed.get("marketplace").and_then(Node::as_str);
            let id = format!("{name}@{}", market.unwrap_or(own_market));
            let is_meant = market.is_some() || self.all_plugins().iter().any(|plugin| plugin.id == id);
            Some(if is_meant { id } else { name.to_owned() })
        });
        ids.filter(|id| !id.ends_with("@builtin")).collect()
    }

    /// A marketplace's listing may declare hooks too.
    fn can_block_tools(&self, addon: &Addon) -> bool {
        let declared = self.plugin(addon).into_iter().flat_map(|plugin| plugin.declared("hooks"));
        hooks::any_can_block(&addon.path, declared)
    }

    /// Its strict mode spares none by name.
    fn server_names(&self, _: &Addon) -> Vec<String> {
        Vec::new()
    }

    fn server_sources(&self, addon: &Addon) -> Vec<SourceOrBroken> {
        let of_plugin = |plugin: &Plugin| {
            sources::of_plugin(
                &plugin.clone().into(),
                self.switched_off.get_or_init(|| switched_off(&self.context)),
            )
        };
        self.plugin(addon).map(of_plugin).unwrap_or_default()
    }
}

/// Adds the switches to the settings that go into `--settings`. `given` are the user's, which those started from.
pub fn add_switches(settings: &mut Value, given: Option<&Node>, switches: &Switches) -> Result<()> {
    // Claude passes over the whole of `--settings` for one wrong value, and would then load everything.
    let is_override = |value: &Node| value.as_str().is_some_and(|text| OVERRIDE_VALUES.contains(&text));
    let is_switch = |value: &Node| value.as_bool().is_some() || value.is_array();
    for (key, is_right, what) in [
        (OVERRIDES, is_override as fn(&Node) -> bool, r#""on", "off", "name-only" or "user-invocable-only""#),
        (ENABLED, is_switch, "true or false"),
    ] {
        for member in
            given.and_then(|given| given.get(key)).map(|map| map.map(key)).transpose()?.unwrap_or_default()
        {
            if !is_right(&member.value) {
                return Err(member.value.expected(&format!("{key}.{}", member.name()), what));
            }
        }
    }
    for (skill, is_on) in switches.skills.switched() {
        settings[OVERRIDES][&skill.id] = json!(if is_on { "on" } else { "off" });
    }
    for (plugin, is_on) in switches.plugins.switched() {
        settings[ENABLED][&plugin.id] = json!(is_on);
    }
    Ok(())
}
