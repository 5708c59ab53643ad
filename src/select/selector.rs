//! Applying selectors one by one, and working out the groups among them.

use std::collections::HashMap;
use std::rc::Rc;

use super::addons::Wishes;
use super::lookup::{Lookup, Target};
use super::picks::{Pick, Picks, Unresolved};
use super::selection::{Saved, Selection};
use super::words::Keyword;
use crate::base::problem::{Problem, Result};
use crate::catalog::Group;
use crate::clients::agent::chosen::Need;
use crate::config::filter::ToolFilter;
use crate::config::source::Scope;

const GROUP_DEPTH_LIMIT: usize = 64;

pub struct Selector<'a> {
    lookup: Lookup<'a>,
    saved: &'a Saved,
    /// Each group is worked out once, however many others hold it.
    pub groups: HashMap<&'a str, Rc<Picks>>,
    open_groups: Vec<&'a str>,
}

impl<'a> Selector<'a> {
    pub fn new(lookup: Lookup<'a>, saved: &'a Saved) -> Self {
        Self { lookup, saved, groups: HashMap::new(), open_groups: Vec::new() }
    }

    pub fn adds_servers(&mut self, words: &[String]) -> bool {
        words.iter().any(|word| self.lookup.adds(word) && !self.has_only_addons(std::slice::from_ref(word)))
    }

    /// Whether there are words, and all are about skills and plugins, themselves or in what they stand for.
    pub fn has_only_addons(&mut self, words: &[String]) -> bool {
        let (lookup, saved) = (self.lookup, self.saved);
        let is_addons = |word: &String| match Keyword::parse(word) {
            Ok(Some(keyword @ (Keyword::Last | Keyword::Default))) => {
                let words = if keyword == Keyword::Last { &saved.last } else { &saved.default };
                Selector::new(lookup, &Saved::default()).has_only_addons(words.as_deref().unwrap_or_default())
            }
            Ok(None) if lookup.wish(&word[1..], false).is_some() => true,
            Ok(None) => match lookup.find(&word[1..]).map(|found| found.target) {
                Ok(Target::Group(group)) => self.group(group).is_ok_and(|picks| picks.has_only_addons()),
                _ => false,
            },
            _ => false,
        };
        lookup.catalog.has_sources && !words.is_empty() && words.iter().all(is_addons)
    }

    /// What the words say of skills and plugins. What they say of servers does not apply, and need not be right.
    pub fn addons_in(&mut self, words: &[String]) -> Result<Wishes> {
        let mut picks = Picks::default();
        for body in
            words.iter().filter(|word| !word.starts_with("++")).filter_map(|word| word.strip_prefix('+'))
        {
            let has_addons = match self.lookup.find(body).map(|found| found.target) {
                // A team's group needs approval only if it has a say.
                Ok(Target::Group(group)) => {
                    !Self::new(self.lookup, self.saved).group(group)?.addons.is_empty()
                }
                Err(problem) if !self.lookup.catalog.has_sources => return Err(problem),
                _ => self.lookup.wish(body, false).is_some(),
            };
            if has_addons {
                self.name(body, &mut picks)?;
            }
        }
        Ok(picks.addons)
    }

    pub fn apply(&mut self, word: &str, selection: &mut Selection) -> Result<()> {
        match Keyword::parse(word)? {
            None => {
                let body = word.strip_prefix('+').unwrap_or(word);
                match self.name(body, &mut selection.picks) {
                    Err(cause) if self.saved.implied.iter().flatten().any(|implied| implied == word) => {
                        self.put_off(body, cause, &mut selection.picks)?;
                    }
                    applied => applied?,
                }
            }
            Some(Keyword::All) => selection.picks.add_all(&self.all()?),
            Some(Keyword::Project) => selection.picks.add_all(&self.project()?),
            Some(Keyword::None) => {
                let before = std::mem::take(&mut selection.picks);
                selection.picks.addons = before.addons;
                selection.keeps_own = false;
                selection.more = None;
            }
            Some(Keyword::Own) => selection.keeps_own = true,
            Some(Keyword::Lazy) => selection.is_lazy = true,
            Some(Keyword::More) => selection.more = Some(Vec::new()),
            Some(saved @ (Keyword::Last | Keyword::Default)) => return self.saved_words(saved, selection),
            Some(Keyword::Dry | Keyword::List | Keyword::Pick) => return Ok(()),
        }
        selection.words.push(word.to_owned());
        Ok(())
    }

    fn saved_words(&mut self, keyword: Keyword, selection: &mut Selection) -> Result<()> {
        let (words, what, fix) = match keyword {
            Keyword::Last => (&self.saved.last, "last selection", "name the servers; `mcpsel ++` lists them"),
            _ => (&self.saved.default, "saved default", "save one with `mcpsel use +name …`"),
        };
        let words =
            words.as_ref().ok_or_else(|| Problem::new(format!("this project has no {what}")).help(fix))?;
        let is_saved =
            |word: &&String| matches!(Keyword::parse(word), Ok(Some(Keyword::Last | Keyword::Default)));
        for word in words.iter().filter(|word| !is_saved(word)) {
            // Saved words add to what was typed before them, so an empty selection clears nothing.
            if *word != Keyword::None.word() || selection.words.is_empty() {
                self.apply(word, selection).map_err(|problem| match keyword {
                    Keyword::Last => problem.help(format!("`{word}` is from this project's {what}")),
                    _ => problem
                        .help(format!("`{word}` is from the {what}; `mcpsel use` shows and changes it")),
                })?;
            }
        }
        Ok(())
    }

    pub fn all(&self) -> Result<Picks> {
        let catalog = self.lookup.catalog;
        let mut entries: Vec<_> = catalog.in_scope(Scope::Master).collect();
        if catalog.includes_clients()? {
            entries.extend(self.lookup.user_level()?);
        }
        let mut picks = Picks::default();
        for entry in entries {
            picks.add_if_enabled(Pick::of(entry));
        }
        Ok(picks)
    }

    fn project(&self) -> Result<Picks> {
        let catalog = self.lookup.catalog;
        if let Some(broken) = catalog.broken.iter().find(|broken| broken.scope == Scope::Project) {
            return Err(broken.problem.clone());
        }
        let mut picks = Picks::default();
        for entry in catalog.in_scope(Scope::Project) {
            picks.add_if_enabled(Pick::of(self.lookup.definition(entry.name(), Some("project"))?));
        }
        if picks.is_empty() && picks.disabled.is_empty() {
            return Err(
                Problem::new("this project's files define no server").help("`mcpsel ++` lists what there is")
            );
        }
        Ok(picks)
    }

    /// Applies one selector, less its `+`. An optional one that names no server is only noted.
    fn name(&mut self, body: &str, picks: &mut Picks) -> Result<()> {
        if let Some(wish) = self.lookup.wish(body, !self.open_groups.is_empty()) {
            return picks.addons.add(wish);
        }
        let Err(cause) = self.known_name(body, picks) else { return Ok(()) };
        // Until the sources are read, the fault may just be that they are needed.
        let is_excused = self.lookup.catalog.has_sources && self.lookup.is_optional(body);
        match self.lookup.server_added_by(body) {
            Some(name) if is_excused => {
                // Outside another program's group, its word could name one of the user's own servers.
                let word = self.lookup.within.is_none().then(|| format!("+{body}"));
                picks.add_unresolved(name, Unresolved { cause, is_optional: true, word });
                Ok(())
            }
            _ => Err(cause),
        }
    }

    fn known_name(&mut self, body: &str, picks: &mut Picks) -> Result<()> {
        let found = match self.lookup.find(body) {
            Err(_) if body.strip_prefix('-').is_some_and(|name| picks.remove_unresolved(name)) => {
                return Ok(());
            }
            found => found?,
        };
        let is_named = self.open_groups.is_empty() && !found.is_optional;
        match (found.target, found.removes) {
            (Target::Group(group), _) if self.lookup.within.is_some_and(|file| !file.is(&group.source)) => {
                return Err(Problem::new(format!("this file has no server or group `{}`", group.name())).help("a group in another program's file can name only what that file defines; define the group in the master file"));
            }
            (Target::Group(group), false) if found.is_optional => {
                picks.add_all(&self.group(group)?.all_optional())
            }
            (Target::Group(group), false) => picks.add_all(&*self.group(group)?),
            (Target::Group(group), true) => picks.remove_all(&*self.whole_group(group)?),
            (Target::Server(name), false) => {
                let entry = self.lookup.definition(name, found.source)?;
                let need = if found.is_optional { Need::Optional } else { Need::Required };
                let pick = Pick { is_named, need, ..Pick::with_tools(entry, found.tools)? };
                if is_named { picks.add_named(pick)? } else { picks.add_if_enabled(pick) }
            }
            (Target::Server(name), true) => {
                let is_other =
                    |pick: &Pick| found.source.is_some_and(|label| !pick.entry.source.answers_to(label));
                if picks.get(name).is_some_and(is_other) {
                    return Ok(());
                }
                let Some(tools) = found.tools else {
                    picks.remove(name);
                    return Ok(());
                };
                picks.hide(name, &ToolFilter { include: None, exclude: tools });
            }
        }
        Ok(())
    }

    /// The group, if every member names a server.
    pub fn whole_group(&mut self, group: &'a Group) -> Result<Rc<Picks>> {
        let picks = self.group(group)?;
        picks.first_unresolved().map_or(Ok(()), |(_, cause)| Err(cause.clone()))?;
        Ok(picks)
    }

    fn group(&mut self, group: &'a Group) -> Result<Rc<Picks>> {
        if let Some(known) = self.groups.get(group.name()) {
            return Ok(known.clone());
        }
        if let Some(start) = self.open_groups.iter().position(|open| *open == group.name()) {
            let cycle = [&self.open_groups[start..], &[group.name()]].concat().join(" → ");
            return Err(Problem::new(format!("groups hold each other in a cycle: {cycle}"))
                .at(group.member.place())
                .help("take one of them out of the other"));
        }
        if self.open_groups.len() == GROUP_DEPTH_LIMIT {
            return Err(Problem::new(format!("groups are nested more than {GROUP_DEPTH_LIMIT} deep"))
                .at(group.member.place())
                .help("name the innermost groups' servers directly"));
        }
        let inner = self.lookup.inside(group);
        let outer = std::mem::replace(&mut self.lookup, inner);
        self.open_groups.push(group.name());
        let picks = self.members(group).map(Rc::new);
        self.open_groups.pop();
        self.lookup = outer;
        picks.inspect(|picks| drop(self.groups.insert(group.name(), picks.clone())))
    }

    fn members(&mut self, group: &'a Group) -> Result<Picks> {
        let mut picks = Picks::default();
        for (member, place) in group.members()? {
            let body = member.trim_start_matches('+');
            let applied = match body {
                "all" if member != "all" && self.lookup.within.is_none() => {
                    self.all().map(|all| picks.add_all(&all))
                }
                "project" if member != "project" => self.project().map(|all| picks.add_all(&all)),
                body => self.name(body, &mut picks),
            };
            let Err(problem) = applied else { continue };
            let problem = match problem.place() {
                Some(_) => problem,
                None => problem.about(format_args!("group `{}`", group.name())).at(place),
            };
            if member.starts_with("++") {
                return Err(problem);
            }
            self.put_off(body, problem, &mut picks)?;
        }
        Ok(picks)
    }

    /// Holds back the fault in a server's name that the user did not type, since a later `+-name` may take it out.
    fn put_off(&self, body: &str, cause: Problem, picks: &mut Picks) -> Result<()> {
        // Until the sources are read, the fault may just be that they are needed.
        let Some(name) = self.lookup.server_added_by(body).filter(|_| self.lookup.catalog.has_sources) else {
            return Err(cause);
        };
        picks.add_unresolved(name, Unresolved { cause, is_optional: false, word: None });
        Ok(())
    }
}
