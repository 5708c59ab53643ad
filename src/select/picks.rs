//! A set of servers, each with the tools that were asked for.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::addons::Wishes;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, pasteable};
use crate::clients::agent::chosen::{Chosen, Need};
use crate::config::entry::Entry;
use crate::config::filter::{ToolFilter, is_glob};
use crate::config::source::Scope;

#[derive(Clone)]
pub struct Pick {
    pub entry: Arc<Entry>,
    /// The selector's tools, on top of the entry's own filter.
    pub tools: ToolFilter,
    /// Whether it was asked for by its own name, rather than through a group.
    pub is_named: bool,
    pub need: Need,
}

impl Pick {
    pub fn of(entry: &Arc<Entry>) -> Self {
        Self { entry: entry.clone(), tools: ToolFilter::default(), is_named: false, need: Need::Implied }
    }

    pub fn with_tools(entry: &Arc<Entry>, tools: Option<BTreeSet<String>>) -> Result<Self> {
        let own = &entry.options().filter;
        for tool in tools.iter().flatten() {
            // No one list says what two different patterns have in common.
            let has_other_pattern = |include: &BTreeSet<String>| {
                !include.contains(tool) && include.iter().any(|pattern| is_glob(pattern))
            };
            if is_glob(tool) && own.include.as_ref().is_some_and(has_other_pattern) {
                return Err(entry
                    .problem(format!("the pattern `{tool}` cannot narrow the patterns in its `includeTools`"))
                    .help("give the tools' whole names"));
            }
            if !is_glob(tool) && !own.allows(tool) {
                return Err(entry
                    .problem(format!("its own filter hides the tool `{tool}`"))
                    .help("to use that tool, change the entry's `includeTools` or `excludeTools`"));
            }
        }
        Ok(Self { tools: ToolFilter { include: tools, exclude: BTreeSet::new() }, ..Self::of(entry) })
    }

    pub fn chosen(&self, context: &Context, lazy_by_default: bool) -> Result<Chosen> {
        Chosen::new(self.entry.clone(), &self.tools, self.is_named, self.need, context, lazy_by_default)
    }

    /// Adds the tools of another pick of the same server.
    fn widen(&mut self, other: &Self) {
        let ours = &self.tools;
        let theirs = &other.tools;
        let is_offered = |tool: &&String| ours.allows(tool) || theirs.allows(tool);
        // A pattern stands for many tools, of which the other pick may hide some too.
        let stays_hidden = |tool: &&String| {
            if is_glob(tool) { !ours.is_open() && !theirs.is_open() } else { !is_offered(tool) }
        };
        let include = ours.include.as_ref().zip(theirs.include.as_ref());
        self.tools = ToolFilter {
            include: include.map(|(a, b)| a.union(b).filter(is_offered).cloned().collect()),
            exclude: ours.exclude.union(&theirs.exclude).filter(stays_hidden).cloned().collect(),
        };
        self.is_named |= other.is_named;
        self.need = self.need.max(other.need);
    }

    /// The selectors for this pick, given the name that means its server.
    pub fn words(&self, name: &str) -> Vec<String> {
        let list = |tools: &BTreeSet<String>| tools.iter().cloned().collect::<Vec<_>>().join(",");
        let only = self.tools.include.as_ref().map(|tools| format!(":{}", list(tools))).unwrap_or_default();
        let less =
            (!self.tools.exclude.is_empty()).then(|| format!("+-{name}:{}", list(&self.tools.exclude)));
        let mark = if self.need == Need::Optional { "?" } else { "" };
        [format!("+{name}{mark}{only}")].into_iter().chain(less).collect()
    }
}

/// A member of a group, or an optional selector, that names no one server.
#[derive(Clone)]
pub struct Unresolved {
    pub cause: Problem,
    pub is_optional: bool,
    /// The selector that asks for it again as an optional one, if that would mean the same outside its group.
    pub word: Option<String>,
}

#[derive(Clone, Default)]
pub struct Picks {
    picks: IndexMap<String, Pick>,
    /// Servers that a group or `++all` would have brought, but that are marked disabled.
    pub disabled: IndexSet<String>,
    /// Servers taken out, which matters where others come in unnamed: `++own` and `++more`.
    pub removed: IndexSet<String>,
    /// Tools taken from servers that are not picked.
    hidden: Vec<(String, ToolFilter)>,
    /// By their names. A later `+-name` may still take one out.
    unresolved: IndexMap<String, Unresolved>,
    /// What the same words say of skills and plugins.
    pub addons: Wishes,
}

impl Picks {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Pick> {
        self.picks.values()
    }

    pub fn get(&self, name: &str) -> Option<&Pick> {
        self.picks.get(name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.picks.contains_key(name)
    }

    /// Whether it has a server or a tool that the other lacks.
    pub fn exceeds(&self, other: &Self) -> bool {
        self.iter().any(|pick| {
            other.get(pick.entry.name()).is_none_or(|before| {
                let mut within = pick.tools.clone();
                within.narrow(&before.tools);
                within != pick.tools
            })
        })
    }

    pub fn is_empty(&self) -> bool {
        self.picks.is_empty()
    }

    /// Whether its words were all about skills and plugins.
    pub fn has_only_addons(&self) -> bool {
        let Self { picks, disabled, removed, hidden, unresolved, addons } = self;
        let servers = picks.len() + disabled.len() + removed.len() + hidden.len() + unresolved.len();
        servers == 0 && !addons.is_empty()
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.picks.retain(|name, _| keep(name));
    }

    fn add(&mut self, pick: Pick) {
        let name = pick.entry.name();
        self.removed.shift_remove(name);
        self.disabled.shift_remove(name);
        match self.picks.get_mut(name) {
            Some(before) if before.entry.is_same_as(&pick.entry) => before.widen(&pick),
            // One name is one server, and the definition that was asked for by name stays.
            Some(before) if before.is_named => {}
            before => {
                let need = before.map_or(pick.need, |before| before.need.max(pick.need));
                self.picks.insert(name.to_owned(), Pick { need, ..pick });
            }
        }
    }

    pub fn add_named(&mut self, pick: Pick) -> Result<()> {
        let entry = &pick.entry;
        if let Some(before) =
            self.get(entry.name()).filter(|before| before.is_named && !before.entry.is_same_as(entry))
        {
            let first = before.entry.qualified();
            let second = entry.qualified();
            let on_machine =
                [entry, &before.entry].into_iter().find(|entry| entry.source.scope == Scope::Machine);
            let example = on_machine.map(|entry| {
                let selector = entry.qualified();
                let [name, selector] = [selector.replace('@', "-"), format!("+{selector}")].map(pasteable);
                format!("as in: mcpsel add {name} -- mcpsel serve --flat {selector}")
            });
            return Err(Problem::new(format!(
                "`+{first}` and `+{second}` differ, but would have the same name"
            ))
            .help("select one, or add the other to the master file under a new name")
            .help_lines(example));
        }
        self.add(pick);
        Ok(())
    }

    pub fn add_if_enabled(&mut self, pick: Pick) {
        if !pick.entry.is_disabled() {
            self.add(pick);
        } else if !self.contains(pick.entry.name()) {
            self.disabled.insert(pick.entry.name().to_owned());
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|pick| self.add(pick.clone()));
        self.removed.extend(other.removed.iter().filter(|name| !self.picks.contains_key(*name)).cloned());
        self.hidden.extend(other.hidden_elsewhere());
        self.addons.add_all(&other.addons);
        other.unresolved.iter().for_each(|(name, member)| self.add_unresolved(name, member.clone()));
        self.disabled.extend(other.disabled.iter().filter(|name| !self.picks.contains_key(*name)).cloned());
    }

    /// The same servers, for a group whose own name has a `?`.
    pub fn all_optional(&self) -> Self {
        let mut all = self.clone();
        all.picks.values_mut().for_each(|pick| pick.need = Need::Optional);
        all.unresolved.values_mut().for_each(|member| member.is_optional = true);
        all.addons = self.addons.all_optional();
        all
    }

    pub fn add_unresolved(&mut self, name: &str, member: Unresolved) {
        let name = name_as_word(name);
        if self.unresolved.get(&name).is_none_or(|before| before.is_optional) {
            self.unresolved.insert(name, member);
        }
    }

    /// Returns whether there was such a member.
    pub fn remove_unresolved(&mut self, name: &str) -> bool {
        self.unresolved.shift_remove(&name_as_word(name)).is_some()
    }

    /// The first that is not optional.
    pub fn first_unresolved(&self) -> Option<(&String, &Problem)> {
        self.unresolved
            .iter()
            .find(|(_, member)| !member.is_optional)
            .map(|(name, member)| (name, &member.cause))
    }

    /// The optional members that name no server, each with the reason in one line.
    pub fn missing(&self) -> impl Iterator<Item = (&str, String)> {
        self.optional_unresolved().map(|(name, member)| (name.as_str(), one_line(&member.cause)))
    }

    /// The selectors that would load them, once they are there.
    pub fn missing_words(&self) -> impl Iterator<Item = String> {
        self.optional_unresolved().filter_map(|(_, member)| member.word.clone())
    }

    fn optional_unresolved(&self) -> impl Iterator<Item = (&String, &Unresolved)> {
        self.unresolved.iter().filter(|(name, member)| member.is_optional && !self.contains(name))
    }

    pub fn remove(&mut self, name: &str) {
        self.remove_unresolved(name);
        self.picks.shift_remove(name);
        self.disabled.shift_remove(name);
        self.removed.insert(name.to_owned());
    }

    /// Takes out a group's servers, or just the tools that it has of them.
    pub fn remove_all(&mut self, group: &Self) {
        let is_whole = |name: &str| {
            group.disabled.contains(name) || group.get(name).is_some_and(|p| p.tools.include.is_none())
        };
        self.addons.remove_all(&group.addons);
        self.picks.retain(|name, _| !is_whole(name));
        self.unresolved.retain(|name, _| !group.unresolved.contains_key(name));
        self.disabled.retain(|name| !is_whole(name));
        self.removed.extend(group.picks.keys().chain(&group.disabled).filter(|name| is_whole(name)).cloned());
        for (name, pick) in &group.picks {
            if let Some(tools) = &pick.tools.include {
                self.hide(name, &ToolFilter { include: None, exclude: tools.clone() });
            }
        }
    }

    pub fn hide(&mut self, name: &str, filter: &ToolFilter) {
        match self.picks.get_mut(name) {
            Some(pick) => pick.tools.narrow(filter),
            None => self.hidden.push((name.to_owned(), filter.clone())),
        }
    }

    /// The servers that are neither picked nor taken out, but have had tools taken from them.
    pub fn hidden_elsewhere(&self) -> IndexMap<String, ToolFilter> {
        let mut filters: IndexMap<_, ToolFilter> = IndexMap::new();
        for (name, filter) in
            self.hidden.iter().filter(|(name, _)| !self.contains(name) && !self.removed.contains(name))
        {
            filters.entry(name.clone()).or_default().narrow(filter);
        }
        filters
    }

    /// Takes the same tools from servers that were picked elsewhere.
    pub fn hide_in(&self, others: &mut Self) {
        self.hidden.iter().for_each(|(name, filter)| others.hide(name, filter));
    }

    /// The selectors that take tools from servers that are not picked.
    pub fn hiding_words(&self) -> impl Iterator<Item = String> {
        self.hidden
            .iter()
            .flat_map(|(name, filter)| filter.exclude.iter().map(move |tool| format!("+-{name}:{tool}")))
    }
}

/// Why a server is left out, to follow its name.
pub fn one_line(problem: &Problem) -> String {
    problem.clone().without_server().message().lines().next().unwrap_or_default().to_owned()
}
