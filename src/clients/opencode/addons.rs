//! The skills and plugins of `OpenCode` and its forks. A permission rule hides a skill. Plugins are scripts, which
//! can only be switched off all together.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::skill_rules::{OUR_KEY, SkillRules, allows_a_skill};
use super::variant::{Variant, map_at};
use crate::base::glob;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::pasteable;
use crate::clients::agent::addons::scripts::scripts_mention;
use crate::clients::agent::addons::xml_listing::size_with_path;
use crate::clients::agent::addons::{
    Addon, Addons, Availability, Change, Reach, Yaml, no_exact_way, skills_below,
};
use crate::clients::agent::own::plugins::front_matters;
use crate::clients::agent::{Exclusion, Launch, Layer, Layers, Line, Owner, Plan};
use crate::config::document::{self, Format, Node};

struct Installed {
    variant: &'static Variant,
    context: Context,
    settings: Layers,
    rules: SkillRules,
    /// Whether the user has switched all plugins off.
    is_pure: bool,
}

pub fn read(variant: &'static Variant, context: &Context, line: &Line) -> Result<Box<dyn Addons>> {
    let settings = variant.settings(context);
    settings.check()?;
    let is_pure = line.has("--pure") || context.is_on(&variant.variable("PURE"));
    Ok(Box::new(Installed {
        variant,
        context: context.clone(),
        rules: SkillRules::of(&settings),
        settings,
        is_pure,
    }))
}

/// The strongest list of more folders of skills. It replaces the others.
fn listed_folders(settings: &Layers) -> Option<(&Layer, &Node)> {
    let mut active = settings.iter().rev().filter(|layer| layer.is_active);
    active.find_map(|layer| Some((layer, layer.root.at(&["skills", "paths"])?)))
}

impl Installed {
    fn search(&self, reach: Reach) -> Vec<Addon> {
        let Self { variant, context, .. } = self;
        let is_off = |endings: &[&str]| endings.iter().any(|ending| context.is_on(&variant.variable(ending)));
        let skips_claudes = is_off(&["DISABLE_CLAUDE_CODE", "DISABLE_CLAUDE_CODE_SKILLS"]);
        let shared = [".agents", ".claude"].into_iter().filter(|name| *name != ".claude" || !skips_claudes);
        let shared = Vec::from_iter(shared.filter(|_| !is_off(&["DISABLE_EXTERNAL_SKILLS"])));

        let listed = listed_folders(&self.settings).into_iter().flat_map(|(layer, list)| {
            list.items().filter_map(Node::as_str).map(|folder| (context.path(folder), layer.owner))
        });
        let own = variant.own_folders(context).into_iter();
        let own = own.flat_map(|(folder, owner)| ["skills", "skill"].map(|name| (folder.join(name), owner)));
        let shared = variant.folders_named(context, &shared).into_iter();
        let folders = listed.chain(own).chain(shared.map(|(folder, owner)| (folder.join("skills"), owner)));
        folders.flat_map(|(folder, owner)| skills_below(&folder, owner, reach)).collect()
    }

    /// A plugin in a `plugin` list: a path, or an npm package, which the agent installs in its cache.
    fn listed_plugin(&self, layer: &Layer, item: &Node) -> Option<Addon> {
        let spec = item.items().next().unwrap_or(item).as_str()?;
        let path = spec.strip_prefix("file://").unwrap_or(spec);
        if path.starts_with(['.', '/']) {
            return script(self.context.path(item.folder().join(path)), layer.owner);
        }
        let name =
            spec.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(spec);
        let folder = if name == spec { format!("{name}@latest") } else { spec.to_owned() };
        let packages = self.context.cache_dir().with_file_name(self.variant.dialect.name).join("packages");
        Some(Addon::plugin(
            name.to_owned(),
            packages.join(folder).join("node_modules").join(name),
            layer.owner,
        ))
    }
}

fn script(path: PathBuf, owner: Owner) -> Option<Addon> {
    Some(Addon::plugin(path.file_stem()?.to_str()?.to_owned(), path, owner))
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        self.search(Reach::OutsidePackages)
    }

    fn skills_to_switch(&self) -> Vec<Addon> {
        self.search(Reach::Everywhere)
    }

    fn plugins(&self) -> Vec<Addon> {
        let mut plugins = Vec::new();
        for (folder, owner) in self.variant.own_folders(&self.context) {
            let patterns = ["plugin/*.js", "plugin/*.ts", "plugins/*.js", "plugins/*.ts"];
            let files = patterns.iter().flat_map(|pattern| glob::expand(&folder, pattern));
            plugins.extend(files.filter_map(|file| script(file, owner)));
        }
        for layer in self.settings.iter().rev().filter(|layer| layer.is_active) {
            let listed = layer.root.get("plugin").into_iter().flat_map(Node::items);
            plugins.extend(listed.filter_map(|item| self.listed_plugin(layer, item)));
        }
        plugins
    }

    fn skill_key(&self, skill: &Addon) -> String {
        skill.declared_name()
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        self.rules.denial(|| skill.declared_name()).map_or(Availability::On, Availability::Barred)
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        if self.is_pure {
            Availability::Barred(Exclusion::BY_FLAG)
        } else if plugin.owner == Owner::Administrator {
            let list = self.settings.roots_of(Owner::Administrator).find_map(|root| root.get("plugin"));
            Availability::Forced(list.map(Node::place))
        } else {
            Availability::On
        }
    }

    /// Our list of folders has to repeat the one that it replaces, and the agent trusts ours more than a project's.
    fn check_can_borrow(&self, _: &Addon) -> Result<()> {
        let reaches_out = |folder: &str| folder.starts_with(['/', '~']) || folder.contains('{');
        let is_in_the_way = |(layer, list): &(&Layer, &Node)| match layer.owner {
            Owner::User => false,
            Owner::Project => list.items().filter_map(Node::as_str).any(reaches_out),
            Owner::Administrator => true,
        };
        listed_folders(&self.settings).filter(is_in_the_way).map_or(Ok(()), |(_, list)| {
            Err(no_exact_way("add a folder to this list")
                .at(list.place())
                .help("link or copy the skill into ~/.agents/skills"))
        })
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        skill.front_matter()?.check(Yaml::Colons, &["name", "description"]).map(drop)
    }

    /// A script has no manifest.
    fn check_plugin(&self, _: &Addon) -> Result<()> {
        Ok(())
    }

    fn can_block_tools(&self, plugin: &Addon) -> bool {
        scripts_mention(&plugin.path, &["tool.execute.before", "permission.ask"])
    }

    fn listing_size(&self, skill: &Addon, description: &str) -> usize {
        size_with_path(skill, description)
    }
}

/// Makes the launch's changes, some of them in the `inline` config.
pub fn switch(
    variant: &Variant,
    settings: &Layers,
    launch: &Launch,
    inline: &mut Value,
    plan: &mut Plan,
) -> Result<()> {
    let (context, skills) = (launch.context, &launch.addons.skills);
    switch_plugins(variant, &launch.addons.plugins, plan)?;
    if !skills.borrowed.is_empty() {
        let listed =
            listed_folders(settings).into_iter().flat_map(|(_, list)| list.items()).map(Node::to_json);
        let ours = plan.add_skill_links(context, "", &skills.borrowed)?;
        map_at(inline, &["skills"])["paths"] = listed.chain([ours.into()]).collect();
    }
    if skills.dropped.is_empty() {
        return Ok(());
    }
    // A name must neither be a wide pattern nor hold a reference, such as `{file:…}`.
    let names =
        Vec::from_iter(skills.dropped.iter().map(|skill| skill.declared_name().replace(['*', '{'], "?")));
    let deny = |rules: &mut Value| names.iter().for_each(|name| rules[name] = "deny".into());
    // This variable comes after every file.
    let mut permission = variant.permission(context)?.map_or_else(|| json!({}), |users| users.to_json());
    deny(map_at(&mut permission, &["permission", OUR_KEY]));
    plan.env.push((variant.variable("PERMISSION"), permission["permission"].to_string().into()));
    for (section, agent) in agents_allowing_skills(variant, settings, context) {
        deny(map_at(inline, &[section, &agent, "permission", OUR_KEY]));
    }
    Ok(())
}

fn switch_plugins(variant: &Variant, plugins: &Change, plan: &mut Plan) -> Result<()> {
    match (plugins.dropped.first(), plugins.loaded().next()) {
        (None, _) => {}
        (Some(_), None) => plan.env.push((variant.variable("PURE"), "1".into())),
        (Some(dropped), Some(kept)) => {
            let removals = plugins.dropped.iter().chain(plugins.loaded());
            let removals = Vec::from_iter(removals.map(|plugin| pasteable(format!("+-{}", plugin.word()))));
            return Err(no_exact_way(&format!("switch off `{}` but keep `{}`", dropped.word(), kept.word()))
                .help(format!("it can switch off all plugins together: {}", removals.join(" "))));
        }
    }
    Ok(())
}

/// `OpenCode`'s agents whose own rules would show a skill again, each by its section of the config and its name.
fn agents_allowing_skills(
    variant: &Variant,
    settings: &Layers,
    context: &Context,
) -> Vec<(&'static str, String)> {
    let mut agents = Vec::new();
    for section in ["agent", "mode"] {
        let active = settings.iter().filter(|layer| layer.is_active);
        let defined = active.flat_map(|layer| layer.root.members_at(&[section]));
        let allowing = defined.filter(|agent| allows_a_skill(&agent.value));
        agents.extend(allowing.map(|agent| (section, agent.name().to_owned())));
    }
    for folder in variant.agent_folders(context) {
        agents.extend(front_matters(&folder).into_iter().filter_map(|(path, head)| {
            let agent = document::parse(&path, head, Format::Yaml).ok().filter(allows_a_skill)?;
            let by_path = path.strip_prefix(&folder).ok()?.with_extension("");
            Some(("agent", agent.get("name").and_then(Node::as_str).or(by_path.to_str())?.to_owned()))
        }));
    }
    agents.retain(|(_, name)| !name.contains('{'));
    agents
}
