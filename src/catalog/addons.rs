//! The skills and plugins that a name can mean.

use std::cell::LazyCell;
use std::rc::Rc;

use super::Group;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, pasteable, similar};
use crate::clients::agent::addons::{Addon, Addons, Kind, skills_in};
use crate::clients::agent::{Agent, Line, Owner};
use crate::clients::known::AGENTS;
use crate::config::document::Node;

/// One agent's skills, or its plugins.
pub struct Installed {
    pub agent: &'static Agent,
    pub finder: Rc<dyn Addons>,
    pub items: Vec<Addon>,
}

impl Installed {
    pub fn read(agent: &'static Agent, kind: Kind, context: &Context, line: &Line) -> Result<Self> {
        Ok(Self { agent, finder: (agent.addons)(context, line)?.into(), items: Vec::new() }.of_kind(kind))
    }

    /// The same agent's items of this kind.
    pub fn of_kind(&self, kind: Kind) -> Self {
        let items = match kind {
            Kind::Skill => self.finder.skills(),
            Kind::Plugin => self.finder.plugins(),
        };
        Self { agent: self.agent, finder: self.finder.clone(), items }
    }

    /// Those of every agent but one. An agent whose settings cannot be read has none.
    pub fn of_all(kind: Kind, context: &Context, except: Option<&Agent>) -> Vec<Self> {
        let others = AGENTS.into_iter().filter(|agent| except.is_none_or(|except| except.name != agent.name));
        others.filter_map(|agent| Self::read(agent, kind, context, &Line::default()).ok()).collect()
    }
}

/// Whether one of the group's own words looks like a skill's or a plugin's.
pub fn has_addons(group: &Group) -> bool {
    group.member.value.items().filter_map(Node::as_str).any(Kind::is_in)
}

/// The items that a selector's name means. A skill's `name:` counts only if no folder has that name.
pub fn named<'a>(items: &(impl Iterator<Item = &'a Addon> + Clone), name: &str) -> Vec<&'a Addon> {
    let lower = name_as_word(name).to_lowercase();
    let spellings: [&dyn Fn(&Addon) -> bool; 3] = [
        &|addon| addon.name == name || addon.id == name,
        &|addon| name_as_word(&addon.name).to_lowercase() == lower,
        &|addon| addon.kind == Kind::Skill && addon.declared_name() == name,
    ];
    let mut fitting = spellings.iter().map(|fits| Vec::from_iter(items.clone().filter(|addon| fits(addon))));
    fitting.find(|found| !found.is_empty()).unwrap_or_default()
}

pub fn items_of(all: &[Installed]) -> impl Iterator<Item = &Addon> + Clone {
    all.iter().flat_map(|installed| &installed.items)
}

/// Fails unless some agent has each of these. With `is_for_any_project`, this project's own do not count.
pub fn check_known(names: &[(Kind, &str)], context: &Context, is_for_any_project: bool) -> Result<()> {
    for kind in Kind::ALL {
        let all = LazyCell::new(|| Installed::of_all(kind, context, None));
        for (_, name) in names.iter().filter(|(of, _)| *of == kind) {
            let found = named(&items_of(&all), name);
            if found.is_empty() {
                return Err(unknown(kind, name, "+", items_of(&all), context));
            }
            if is_for_any_project && found.iter().all(|addon| addon.owner == Owner::Project) {
                return Err(Problem::new(format!("only this project has `{}`", kind.word(name)))
                    .help("leave out `--global`, or install it for all of your projects"));
            }
        }
    }
    Ok(())
}

/// The selectors of the skills and plugins that have this name, for a word that was typed without its kind.
pub fn selectors_named(name: &str, context: &Context) -> Vec<String> {
    let has_it = |kind: &Kind| items_of(&Installed::of_all(*kind, context, None)).any(|it| it.name == name);
    Kind::ALL.into_iter().filter(has_it).map(|kind| pasteable(format!("+{}", kind.word(name)))).collect()
}

/// The problem that none of `items` has this name. `sign` is how the selector starts.
pub fn unknown<'a>(
    kind: Kind,
    name: &str,
    sign: &str,
    items: impl Iterator<Item = &'a Addon>,
    context: &Context,
) -> Problem {
    let spelt = |kind: Kind, name: &str| pasteable(format!("{sign}{}", kind.word(name)));
    let other_kind = if kind == Kind::Skill { Kind::Plugin } else { Kind::Skill };
    let of_other_kind = Installed::of_all(other_kind, context, None);
    let bare = name.rsplit(':').next().unwrap_or(name);
    let has_it = |plugin: &&Addon| {
        plugin.kind == Kind::Plugin
            && skills_in(&plugin.path.join("skills"), plugin.owner).iter().any(|skill| skill.name == bare)
    };
    if let Some(plugin) = items_of(&of_other_kind).find(has_it) {
        return Problem::new(format!("the skill `{name}` is part of a plugin, and is chosen with that"))
            .suggest(&[spelt(Kind::Plugin, &plugin.name)]);
    }
    let like = similar(name, items.map(|addon| addon.name.as_str()));
    let mut choices = Vec::from_iter(like.into_iter().map(|like| spelt(kind, like)));
    choices.extend(items_of(&of_other_kind).find(|it| it.name == name).map(|_| spelt(other_kind, name)));
    let problem = Problem::new(format!("no {} is named `{name}`", kind.name())).suggest(&choices);
    if choices.is_empty() { problem.help("`mcpsel ++` lists them") } else { problem }
}
