//! Applying the selectors for skills, or those for plugins, to what an agent has.

use std::cell::LazyCell;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::addons::{Installed, items_of, named, unknown};
use crate::clients::agent::Owner;
use crate::clients::agent::addons::{Addon, Availability, Change, Kind, no_exact_way};
use crate::launch::command_line::CommandLine;
use crate::select::addons::{Naming, Wish};

#[derive(Default)]
pub struct Outcome {
    pub change: Change,
    /// The agent's own that were named, with all that they depend on.
    pub named: Vec<Addon>,
    pub notes: Vec<String>,
    /// Selectors that would give the same again.
    pub words: IndexSet<String>,
}

/// A default is saved for all agents, and must not keep one that cannot follow it from starting.
pub fn is_for_any_agent(command: &CommandLine, wish: &Wish) -> bool {
    wish.is_implied && command.is_implied_for_any_agent
}

/// An item is known by its position among the agent's own.
pub struct OneKind<'a> {
    command: &'a CommandLine,
    kind: Kind,
    own: &'a Installed,
    /// Whether all that are not named are to be off.
    is_exact: bool,
    named: IndexMap<usize, &'a Wish>,
    removed: IndexMap<usize, &'a Wish>,
    /// The names that the agent does not have.
    foreign: IndexMap<&'a str, &'a Wish>,
    outcome: Outcome,
}

impl<'a> OneKind<'a> {
    pub fn new(command: &'a CommandLine, kind: Kind, own: &'a Installed) -> Self {
        Self {
            command,
            kind,
            own,
            is_exact: false,
            named: IndexMap::new(),
            removed: IndexMap::new(),
            foreign: IndexMap::new(),
            outcome: Outcome::default(),
        }
    }

    pub fn choose(mut self, wishes: &[&'a Wish]) -> Result<Outcome> {
        for wish in wishes {
            self.apply(wish)?;
        }
        let mut wanted = Vec::new();
        for (at, wish) in std::mem::take(&mut self.named) {
            let checked = self.check_with_dependencies(at);
            wanted.extend(self.unless_left_out(wish, checked)?.into_iter().flatten());
        }
        self.borrow()?;
        if self.is_exact && self.outcome.words.is_empty() {
            self.outcome.words.insert(format!("+-{}", self.kind.word("")));
        }
        self.outcome.words.extend(self.removed.values().map(|wish| wish.word()));
        let staying = self.staying_unnamed(&wanted)?;
        self.switch(&wanted, &staying)?;
        Ok(self.outcome)
    }

    fn apply(&mut self, wish: &'a Wish) -> Result<()> {
        self.is_exact |= wish.is_exact();
        if wish.name.is_empty() {
            self.named.clear();
            self.foreign.retain(|_, wish| wish.removes);
            return Ok(());
        }
        let found = self.find(&wish.name, wish.removes)?;
        if found.is_empty() {
            // Taking out what an earlier word named is the way past one that is missing.
            let is_undone = self.foreign.shift_remove(wish.name.as_str()).is_some() && wish.removes;
            self.foreign.extend((!is_undone).then_some((wish.name.as_str(), wish)));
        }
        let (into, from) = if wish.removes {
            (&mut self.removed, &mut self.named)
        } else {
            (&mut self.named, &mut self.removed)
        };
        for at in found {
            from.shift_remove(&at);
            into.insert(at, wish);
        }
        Ok(())
    }

    /// The items of this name. Of plugins from several marketplaces, adding means the one that is on.
    fn find(&self, name: &str, removes: bool) -> Result<Vec<usize>> {
        let mut found = named(&self.own.items.iter(), name);
        if self.kind == Kind::Plugin && !removes && found.len() > 1 {
            if found.iter().any(|plugin| self.is_on(plugin)) {
                found.retain(|plugin| self.is_on(plugin));
            } else if found.iter().any(|plugin| plugin.id != found[0].id) {
                return Err(Problem::new(format!("several plugins are named `{name}`"))
                    .suggest_names(found.iter().map(|plugin| format!("+{}", self.kind.word(&plugin.id)))));
            }
        }
        let is_found =
            |item: &Addon| found.iter().any(|addon| std::ptr::eq(*addon, item) || addon.is_alias_of(item));
        Ok((0..self.own.items.len()).filter(|at| is_found(&self.own.items[*at])).collect())
    }

    fn is_on(&self, addon: &Addon) -> bool {
        matches!(self.own.finder.state(addon), Availability::On | Availability::Forced(_))
    }

    /// Whether the agent would load it once it is switched on.
    fn check(&self, addon: &Addon) -> Result<()> {
        if let Availability::Barred(exclusion) = self.own.finder.state(addon) {
            return Err(exclusion.problem().agents_limit());
        }
        self.own.finder.check(addon)
    }

    /// Passes on a wish's problem, unless the launch may go on without what it names.
    fn unless_left_out<T>(&mut self, wish: &Wish, result: Result<T>) -> Result<Option<T>> {
        let word = self.kind.word(&wish.name);
        let is_in_passing = wish.naming == Naming::InGroup || is_for_any_agent(self.command, wish);
        match result {
            Ok(value) => {
                self.outcome.words.insert(wish.word());
                Ok(Some(value))
            }
            Err(problem)
                if wish.naming == Naming::Optional || (is_in_passing && problem.is_agents_limit()) =>
            {
                self.outcome.words.insert(Wish { naming: Naming::Optional, ..wish.clone() }.word());
                self.outcome.notes.push(format!("`{word}` is left out: {}", problem.message()));
                Ok(None)
            }
            Err(problem) => {
                let names_it =
                    [&wish.name, &word].iter().any(|name| problem.message().contains(&format!("`{name}`")));
                let problem = if names_it { problem } else { problem.about(format_args!("`{word}`")) };
                let skip = format!("to go on without it, add: {}", pasteable(format!("+-{word}")));
                Err(problem.help_lines((wish.naming != Naming::Typed || wish.is_implied).then_some(skip)))
            }
        }
    }

    /// The item and all that it needs, as far as that is installed. The agent would drop a plugin in silence if one
    /// of those were off.
    fn with_dependencies(&self, first: usize) -> Vec<usize> {
        let mut all = IndexSet::from([first]);
        let mut next = 0;
        while let Some(&at) = all.get_index(next) {
            all.extend(self.dependencies(at).into_iter().filter_map(|(_, found)| found));
            next += 1;
        }
        all.into_iter().collect()
    }

    /// The names that a plugin needs, each with its position if it is installed.
    fn dependencies(&self, at: usize) -> Vec<(String, Option<usize>)> {
        let names = if self.kind == Kind::Plugin {
            self.own.finder.dependencies(&self.own.items[at])
        } else {
            Vec::new()
        };
        let position = |name: &str| self.find(name, false).ok()?.first().copied();
        names.into_iter().map(|name| (name.clone(), position(&name))).collect()
    }

    /// Fails if a selector takes out what the first of these needs, which is the rest of them.
    fn check_none_is_removed(&self, all: &[usize]) -> Result<()> {
        let Some(removal) = all[1..].iter().find_map(|at| self.removed.get(at)) else { return Ok(()) };
        let word = self.own.items[all[0]].word();
        Err(Problem::new(format!("`{word}` needs what `{}` takes out", removal.word()))
            .help(format!("keep that, or take out both by adding `{}`", pasteable(format!("+-{word}")))))
    }

    /// The item and all that it needs, if the agent would load them all once they are switched on.
    fn check_with_dependencies(&self, first: usize) -> Result<Vec<usize>> {
        self.check(&self.own.items[first])?;
        let all = self.with_dependencies(first);
        self.check_none_is_removed(&all)?;
        for &at in &all {
            for (name, found) in self.dependencies(at) {
                let needs = format!("`{}` needs `{name}`", self.own.items[at].word());
                let missing =
                    || Problem::new(format!("{needs}, which is not installed")).help("install that one too");
                self.check(&self.own.items[found.ok_or_else(missing)?])
                    .map_err(|problem| problem.about(&needs))?;
            }
        }
        Ok(all)
    }

    /// Looks in the other agents' folders for the names that this one does not have.
    fn borrow(&mut self) -> Result<()> {
        let (kind, context, own) = (self.kind, &self.command.context, self.own);
        let others = LazyCell::new(|| Installed::of_all(kind, context, Some(own.agent)));
        for (name, wish) in std::mem::take(&mut self.foreign) {
            if wish.removes && (wish.naming == Naming::Optional || is_for_any_agent(self.command, wish)) {
                continue;
            }
            // A cloned repository's skill never takes the place of the user's.
            let found = named(&items_of(&others), name).into_iter();
            let found = found.min_by_key(|addon| (addon.path.is_file(), addon.owner == Owner::Project));
            let known = || own.items.iter().chain(items_of(&others).filter(|_| kind == Kind::Skill));
            let borrowed = match found {
                Some(_) if wish.removes => continue,
                None if wish.removes => return Err(unknown(kind, name, "+-", known(), context)),
                None => Err(unknown(kind, name, "+", known(), context)),
                Some(addon) if kind == Kind::Plugin || addon.path.is_file() => {
                    let has_it = |other: &&Installed| other.items.iter().any(|item| item.path == addon.path);
                    let owner = others.iter().find(has_it).map_or("another agent", |other| other.agent.name);
                    Err(Problem::new(format!(
                        "the {} `{name}` is {owner}'s, and this agent does not have it",
                        kind.name()
                    ))
                    .help("install it for this agent too, or leave it out")
                    .agents_limit())
                }
                Some(skill) => {
                    own.finder.check_can_borrow(skill).and_then(|()| self.check(skill)).map(|()| skill)
                }
            };
            if let Some(skill) = self.unless_left_out(wish, borrowed)?
                && self.outcome.change.borrowed.iter().all(|before| before.name != skill.name)
            {
                self.outcome.change.lifted.extend((!self.is_on(skill)).then(|| skill.clone()));
                self.outcome.change.borrowed.push(skill.clone());
            }
        }
        Ok(())
    }

    /// The items that stay on although no selector names them.
    fn staying_unnamed(&mut self, wanted: &[usize]) -> Result<Vec<usize>> {
        let finder = &self.own.finder;
        let mut staying = Vec::new();
        for (at, addon) in self.own.items.iter().enumerate().filter(|(at, _)| !wanted.contains(at)) {
            let word = addon.word();
            let note = match (finder.state(addon), self.removed.get(&at)) {
                (Availability::Forced(place), removal) => {
                    let is_administrators = place.is_some() || addon.owner == Owner::Administrator;
                    let keeper =
                        if is_administrators { "an administrator" } else { "a flag on this command line" };
                    if let Some(wish) =
                        removal.filter(|wish| wish.naming == Naming::Typed && !wish.is_implied)
                    {
                        return Err(Problem::new(format!("{keeper} keeps `{word}` switched on"))
                            .at(place)
                            .help(format!("launch without `{}`", pasteable(wish.word()))));
                    }
                    (removal.is_some() || (self.is_exact && is_administrators))
                        .then(|| format!("`{word}` stays on, since {keeper} keeps it so"))
                }
                (Availability::On, None) if !self.is_exact => None,
                (Availability::On, None) if self.kind == Kind::Plugin && finder.can_block_tools(addon) => {
                    Some(format!(
                        "`{word}` stays on, since it can block a tool call; `{}` takes it out",
                        pasteable(format!("+-{word}"))
                    ))
                }
                _ => continue,
            };
            self.outcome.notes.extend(note);
            let all = self.with_dependencies(at);
            // If one of them is off already, the agent would not load it without mcpsel either.
            if all[1..].iter().all(|at| self.is_on(&self.own.items[*at])) {
                self.check_none_is_removed(&all)?;
            }
            staying.extend(all);
        }
        Ok(staying)
    }

    /// Sorts the agent's items into the change.
    fn switch(&mut self, wanted: &[usize], staying: &[usize]) -> Result<()> {
        let (finder, items) = (&self.own.finder, &self.own.items);
        let change = &mut self.outcome.change;
        let keys = Vec::from_iter(items.iter().map(|addon| finder.key(addon)));
        let stays = |at: &&usize| !self.removed.contains_key(*at);
        let own = wanted.iter().chain(staying.iter().filter(stays)).map(|&at| (keys[at].clone(), &items[at]));
        let on: HashMap<_, _> = own.chain(change.borrowed.iter().map(|it| (finder.key(it), it))).collect();
        for (at, addon) in items.iter().enumerate() {
            let list = match (finder.state(addon), on.get(&keys[at])) {
                (Availability::Off, _) if wanted.contains(&at) => &mut change.lifted,
                (Availability::Off | Availability::Barred(_), _) => continue,
                (Availability::On, None) => &mut change.dropped,
                // The agent has one switch for both, and may well load the wrong one.
                (Availability::On, Some(twin))
                    if twin.name != addon.name && !wanted.contains(&at) && !staying.contains(&at) =>
                {
                    return Err(no_exact_way(&format!(
                        "switch off `{}` but keep `{}`",
                        addon.word(),
                        twin.word()
                    ))
                    .help(format!("it knows both as `{}`, so give one another `name:`", keys[at])));
                }
                (Availability::On | Availability::Forced(_), _) => &mut change.kept,
            };
            list.push(addon.clone());
            self.outcome.named.extend(wanted.contains(&at).then(|| addon.clone()));
        }
        Ok(())
    }
}
