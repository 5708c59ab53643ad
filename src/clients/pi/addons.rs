//! pi's skills and plugins, which are its packages and its single extensions. pi can only stop loading a whole kind
//! of file, so everything of that kind that is to stay is given to it again by path.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::resources::{EXTENSIONS, PROMPTS, Resource, SKILLS, Scope, has_flag, trust};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::addons::scripts::scripts_mention;
use crate::clients::agent::addons::xml_listing::size_with_path;
use crate::clients::agent::addons::{Addon, Addons, Availability, Change, Kind, Yaml, no_exact_way};
use crate::clients::agent::{Exclusion, Launch, Line, Owner, Plan};
use crate::config::document::{Format, read_found, read_or_skip};

pub const NO_EXTENSIONS: [&str; 2] = ["--no-extensions", "-ne"];
const NO_SKILLS: [&str; 2] = ["--no-skills", "-ns"];
const NO_PROMPTS: [&str; 2] = ["--no-prompt-templates", "-np"];

/// `--no-extensions` switches these off as well.
const BUILT_IN: [&str; 4] = ["builtin:llama.cpp", "builtin:codemode", "builtin:tool-search", "builtin:mcp"];

struct Installed {
    /// Whether pi trusts the project, if that is decided.
    trust: Option<bool>,
    /// The strongest first, as in the lists below.
    scopes: Vec<Scope>,
    skills: IndexMap<PathBuf, Resource>,
    plugins: IndexMap<PathBuf, Resource>,
    /// The kinds that the user's own flags switch off.
    kinds_off: Vec<Kind>,
}

pub fn read(context: &Context, line: &Line) -> Box<dyn Addons> {
    Box::new(Installed::read(context, line))
}

fn undecided() -> Problem {
    Problem::new("you have not told pi whether to trust this project, which has files that it would load")
        .help("add `--approve` or `--no-approve`, or start plain `pi` here once and answer its question")
        .agents_limit()
}

/// Of several with one path, the first counts.
fn by_path(resources: impl Iterator<Item = Resource>) -> IndexMap<PathBuf, Resource> {
    let mut found = IndexMap::new();
    resources.for_each(|resource| _ = found.entry(resource.addon.path.clone()).or_insert(resource));
    found
}

impl Installed {
    fn read(context: &Context, line: &Line) -> Self {
        let trust = trust(context, line);
        let project = (trust != Some(false)).then(|| Scope::of_project(context));
        let scopes: Vec<_> = project.into_iter().chain([Scope::of_user(context)]).collect();
        let mut plugins: Vec<_> = scopes.iter().flat_map(|scope| scope.extensions(context)).collect();
        let single = plugins.len();
        for package in scopes.iter().flat_map(|scope| scope.packages(context)) {
            // A project's entry for a package takes the place of the user's.
            let is_replaced = |known: &Resource| {
                known.addon.id == package.addon.id
                    && known.addon.owner != package.addon.owner
                    && trust.is_some()
            };
            if !plugins[single..].iter().any(is_replaced) {
                plugins.push(package);
            }
        }
        let flags = [(Kind::Skill, NO_SKILLS), (Kind::Plugin, NO_EXTENSIONS)].into_iter();
        Self {
            trust,
            skills: by_path(scopes.iter().flat_map(|scope| scope.skills(context))),
            plugins: by_path(plugins.into_iter()),
            scopes,
            kinds_off: flags.filter(|(_, flag)| has_flag(line, *flag)).map(|(kind, _)| kind).collect(),
        }
    }

    fn resources(&self, kind: Kind) -> &IndexMap<PathBuf, Resource> {
        if kind == Kind::Skill { &self.skills } else { &self.plugins }
    }

    fn state_of(&self, addon: &Addon) -> Availability {
        let Some(resource) = self.resources(addon.kind).get(&addon.path) else { return Availability::On };
        // `--no-extensions` leaves a package its skills.
        let is_off_by_flag =
            self.kinds_off.contains(&addon.kind) && (addon.kind == Kind::Skill || !has_skills(resource));
        match &resource.switched_off {
            Some(rule) if addon.owner == Owner::Project => {
                Availability::Barred(Exclusion { owner: addon.owner, place: Some(rule.place()) })
            }
            None if !is_off_by_flag => Availability::On,
            _ => Availability::Off,
        }
    }

    /// The agent's own of this kind that are to load after the change, each with whether it was off before.
    fn loaded(&self, kind: Kind, change: &Change) -> Vec<(&Resource, bool)> {
        let switched: HashMap<_, _> = change.switched().map(|(addon, is_on)| (&addon.path, is_on)).collect();
        let loaded = self.resources(kind).iter().filter_map(|(path, resource)| match switched.get(path) {
            Some(is_on) => is_on.then_some((resource, true)),
            None => matches!(self.state_of(&resource.addon), Availability::On).then_some((resource, false)),
        });
        loaded.collect()
    }

    /// pi asks nothing about a path on its command line, so a project's goes there only once it is trusted.
    fn give(&self, flag: &str, path: &Path, owner: Owner, plan: &mut Plan) -> Result<()> {
        if owner == Owner::Project && self.trust != Some(true) {
            return Err(undecided());
        }
        plan.flags.extend([OsStr::new(flag), path.as_os_str()].map(Into::into));
        Ok(())
    }

    /// Given by path, a package loads whole, with its skills and prompt templates.
    fn give_plugin(&self, Resource { addon, filter, .. }: &Resource, plan: &mut Plan) -> Result<()> {
        let action = format!("keep `{}` as it is while it changes other skills or plugins", addon.word());
        if let Some(filter) = filter {
            return Err(no_exact_way(&action).at(filter.place()).help(format!(
                "only a whole package can be kept: remove its filters, or leave it out with `+-{}`",
                addon.word()
            )));
        }
        if !addon.path.exists() && addon.owner == Owner::User {
            return Err(no_exact_way(&action).help(format!(
                "it is not in {}: install it again with `pi install`, or leave it out with `+-{}`",
                addon.path.display(),
                addon.word()
            )));
        }
        self.give("--extension", &addon.path, addon.owner, plan)
    }

    /// Stops pi from finding this kind of file by itself.
    fn stop_finding(&self, kind: &str, flag: [&str; 2], plan: &mut Plan) -> Result<()> {
        if let Some(pattern) = self.scopes.iter().find_map(|scope| scope.hard_pattern(kind)) {
            return Err(Problem::new("it is not certain which files this pattern lets pi load")
                .at(pattern.place())
                .help("write it as plain paths, or as `!` patterns with only `*` and `?`")
                .agents_limit());
        }
        plan.flags.push(flag[0].into());
        Ok(())
    }

    fn is_built_in_on(&self, name: &str) -> bool {
        let mut scopes =
            self.scopes.iter().filter(|scope| scope.owner == Owner::User || self.trust == Some(true));
        scopes
            .find_map(|scope| scope.rule_on(EXTENSIONS, name.as_ref(), "".as_ref()))
            .is_none_or(|(_, loads)| loads)
    }
}

fn has_skills(Resource { addon, filter, .. }: &Resource) -> bool {
    let is_declared =
        || read_or_skip(addon.path.join("package.json")).is_some_and(|it| it.at(&["pi", SKILLS]).is_some());
    let takes_none =
        filter.as_ref().and_then(|entry| entry.get(SKILLS)).is_some_and(|list| list.items().len() == 0);
    !takes_none && (addon.path.join(SKILLS).exists() || is_declared() || !addon.path.exists())
}

impl Addons for Installed {
    fn skills(&self) -> Vec<Addon> {
        self.skills.values().map(|skill| skill.addon.clone()).collect()
    }

    fn plugins(&self) -> Vec<Addon> {
        self.plugins.values().map(|plugin| plugin.addon.clone()).collect()
    }

    fn skill_state(&self, skill: &Addon) -> Availability {
        self.state_of(skill)
    }

    fn plugin_state(&self, plugin: &Addon) -> Availability {
        self.state_of(plugin)
    }

    fn check_can_borrow(&self, skill: &Addon) -> Result<()> {
        match self.trust.filter(|_| skill.owner == Owner::Project) {
            Some(false) => Err(Problem::new("it is this project's, which you have told pi not to trust")
                .help("add `--approve` to trust the project for one run")),
            None if skill.owner == Owner::Project => Err(undecided()),
            _ => Ok(()),
        }
    }

    fn check_skill(&self, skill: &Addon) -> Result<()> {
        skill.front_matter()?.check(Yaml::Strict, &["description"]).map(drop)
    }

    fn check_plugin(&self, plugin: &Addon) -> Result<()> {
        read_found(&plugin.path.join("package.json"), Format::Jsonc).map(drop)
    }

    fn can_block_tools(&self, plugin: &Addon) -> bool {
        scripts_mention(&plugin.path, &["tool_call"])
    }

    fn listing_size(&self, skill: &Addon, description: &str) -> usize {
        size_with_path(skill, description)
    }
}

pub fn switch(launch: &Launch, plan: &mut Plan) -> Result<()> {
    let Launch { context, line, addons, .. } = *launch;
    if addons.skills.is_empty() && addons.plugins.is_empty() {
        return Ok(());
    }
    let installed = Installed::read(context, line);
    let drops_plugins = !addons.plugins.dropped.is_empty();
    let drops_skills = drops_plugins || !addons.skills.dropped.is_empty();
    if drops_plugins && !has_flag(line, NO_EXTENSIONS) {
        installed.stop_finding(EXTENSIONS, NO_EXTENSIONS, plan)?;
        let built_in = BUILT_IN.iter().filter(|name| installed.is_built_in_on(name));
        plan.flags.extend(built_in.flat_map(|name| ["--extension".into(), name.into()]));
    }
    if drops_plugins && !has_flag(line, NO_PROMPTS) {
        installed.stop_finding(PROMPTS, NO_PROMPTS, plan)?;
        for scope in &installed.scopes {
            let give = |file: &_| installed.give("--prompt-template", file, scope.owner, plan);
            scope.prompts(context).iter().map(AsRef::as_ref).try_for_each(give)?;
        }
    }
    if drops_skills {
        installed.stop_finding(SKILLS, NO_SKILLS, plan)?;
    }
    for (plugin, is_lifted) in installed.loaded(Kind::Plugin, &addons.plugins) {
        let loses_skills = drops_skills && has_skills(plugin);
        if loses_skills && !is_lifted && !installed.kinds_off.is_empty() {
            return Err(no_exact_way(&format!("keep just a part of `{}`", plugin.addon.word())).help(
                "leave out `--no-skills` and `--no-extensions`; `+-skill/` and `+-plugin/` do their work",
            ));
        }
        if drops_plugins || is_lifted || loses_skills {
            installed.give_plugin(plugin, plan)?;
        }
    }
    let own = installed.loaded(Kind::Skill, &addons.skills).into_iter();
    let own = own.filter(|(_, is_lifted)| drops_skills || *is_lifted).map(|(skill, _)| &skill.addon);
    own.chain(&addons.skills.borrowed)
        .try_for_each(|skill| installed.give("--skill", &skill.path, skill.owner, plan))
}
