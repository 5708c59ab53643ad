//! Working out from selectors and a [`Catalog`] which servers are meant. Nothing here touches a file or a terminal.

pub mod addons;
mod broken;
mod lookup;
mod picks;
pub mod precedence;
pub mod suffixes;
pub mod team_default;
pub mod words;

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::approvals::{GroupMeanings, Proposal};
use crate::catalog::{Catalog, Group};
use crate::clients::agent::chosen::{Chosen, Need};
use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::config::server::Kind;
use crate::config::snapshot::Groups;
use crate::config::source::Scope;
use addons::{Wish, Wishes};
pub use broken::BrokenServers;
use lookup::{Lookup, Target};
use picks::Unresolved;
pub use picks::{Pick, Picks};
use words::Keyword;

const GROUP_DEPTH_LIMIT: usize = 64;

/// The selectors that other selectors can stand for.
#[derive(Default)]
pub struct Saved {
    /// Those that apply when none is typed. Words that add nothing, such as `+-jira`, start from them.
    pub implied: Option<Vec<String>>,
    pub default: Option<Vec<String>>,
    pub last: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Selection {
    pub picks: Picks,
    /// `++own`: the agent also loads its own servers, less those in `picks.removed`.
    pub keeps_own: bool,
    /// Whether every selector is about skills or plugins, so that the servers are as they are without mcpsel.
    pub leaves_servers: bool,
    pub is_lazy: bool,
    /// `++more`: the servers to offer on demand.
    pub more: Option<Vec<Pick>>,
    /// The selectors as typed, with saved ones spelt out.
    pub words: Vec<String>,
    /// The groups of the project's `.mcpsel.json` that had a say in it, and that therefore need approval.
    pub team_groups: Vec<Proposal>,
}

impl Selection {
    /// The selectors that are not about the picked servers.
    pub fn modifiers(&self) -> Vec<String> {
        let flags = [
            (self.keeps_own && !self.leaves_servers, Keyword::Own),
            (self.is_lazy, Keyword::Lazy),
            (self.more.is_some(), Keyword::More),
        ];
        let keywords = flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, keyword)| keyword.word());
        let removals = self.picks.removed.iter().filter(|_| self.keeps_own || self.more.is_some());
        let hidings = self.picks.hiding_words().filter(|_| self.more.is_some());
        keywords.chain(removals.map(|name| format!("+-{name}"))).chain(hidings).collect()
    }
}

/// `viewer` is the launching agent's dialect, whose own files come before other clients'.
///
/// An error from a catalog that has only the master file may just mean that the sources are needed.
pub fn select(
    words: &[String],
    catalog: &Catalog,
    viewer: Option<&Dialect>,
    saved: &Saved,
) -> Result<Selection> {
    let lookup = Lookup::new(catalog, viewer);
    let mut selector = Selector::new(lookup, saved);
    let mut selection = Selection::default();
    let implied = saved.implied.as_deref().unwrap_or_default();
    let implied_addons = if selector.adds_servers(words) {
        selector.addons_in(implied)?
    } else {
        let has_no_servers = viewer.is_none() && saved.implied.is_none();
        if has_no_servers && words.iter().all(|word| word.starts_with("++")) && Keyword::Lazy.is_in(words) {
            return Err(Problem::new("`++lazy` says how servers start, but none is selected")
                .suggest(&["++all ++lazy"]));
        }
        if selector.has_only_addons(&[implied, words].concat()) {
            (selection.leaves_servers, selection.keeps_own) = (true, viewer.is_some());
        } else if !selector.adds_servers(implied) {
            selector.apply(&Keyword::Own.word(), &mut selection)?;
        }
        implied.iter().try_for_each(|word| selector.apply(word, &mut selection))?;
        std::mem::take(&mut selection.picks.addons)
    };
    for word in words {
        selector.apply(word, &mut selection)?;
    }
    selection.picks.addons.start_from(&implied_addons);
    if let Some((name, cause)) = selection.picks.first_unresolved() {
        return Err(cause
            .clone()
            .help(format!("to go on without it, add: {}", pasteable(format!("+-{name}")))));
    }
    for (name, filter) in selection.picks.hidden_elsewhere().into_iter().filter(|_| selection.keeps_own) {
        // The agent cannot filter what it loads by itself, so its own entry is launched instead.
        match lookup.own_definition(&name) {
            Ok(own) => selection.picks.add_if_enabled(Pick { tools: filter, ..Pick::of(own) }),
            Err(problem) if selection.more.is_none() || !catalog.has_sources => return Err(problem),
            Err(_) => {}
        }
    }
    if selection.keeps_own
        && !selection.leaves_servers
        && (selection.is_lazy || !catalog.server_settings.is_empty())
    {
        // Nor can it start them lazily, or apply the master file's settings to them.
        for own in lookup.own_at_user_level()?.into_iter().chain(lookup.own_to_sandbox()?) {
            let is_wanted = own.settings.is_some() || (selection.is_lazy && own.kind() == Kind::Stdio);
            let picks = &mut selection.picks;
            if is_wanted
                && !own.is_disabled()
                && !picks.contains(own.name())
                && !picks.removed.contains(own.name())
            {
                picks.add_if_enabled(Pick::of(own));
            }
        }
    }
    if selection.more.is_some() {
        let mut rest = selector.all()?;
        rest.retain(|name| !selection.picks.contains(name) && !selection.picks.removed.contains(name));
        selection.picks.hide_in(&mut rest);
        selection.more = Some(rest.iter().cloned().collect());
    }
    let used =
        catalog.groups.iter().filter(|group| group.is_teams() && selector.groups.contains_key(group.name()));
    selection.team_groups = used.map(|group| proposal(catalog, [viewer], group)).collect();
    Ok(selection)
}

/// Whether these words leave the implied ones any say. An error may just mean that the sources are needed.
pub fn draws_on_implied(
    words: &[String],
    implied: &[String],
    catalog: &Catalog,
    viewer: Option<&Dialect>,
) -> Result<bool> {
    let saved = Saved::default();
    let mut selector = Selector::new(Lookup::new(catalog, viewer), &saved);
    let mut addons = selector.addons_in(words)?;
    addons.start_from(&selector.addons_in(implied)?);
    Ok(addons.iter().any(|wish| wish.is_implied) || !selector.adds_servers(words))
}

/// A team's group as it has to be approved: with what its words name for each of these agents.
pub fn proposal<'a>(
    catalog: &'a Catalog,
    viewers: impl IntoIterator<Item = Option<&'a Dialect>>,
    group: &'a Group,
) -> Proposal {
    let members = group.members().unwrap_or_default();
    let mut readings: Vec<GroupMeanings> = Vec::new();
    for lookup in viewers.into_iter().map(|viewer| Lookup::new(catalog, viewer).inside(group)) {
        let reading = members.iter().map(|(word, _)| lookup.meaning(word.trim_start_matches('+'))).collect();
        if !readings.contains(&reading) {
            readings.push(reading);
        }
    }
    Proposal::Group(Box::new(group.clone()), readings)
}

/// The servers that a group stands for.
pub fn group_members(
    catalog: &Catalog,
    viewer: Option<&Dialect>,
    groups: &[Group],
) -> Vec<Result<Rc<Picks>>> {
    let saved = Saved::default();
    let mut selector = Selector::new(Lookup::new(catalog, viewer), &saved);
    groups.iter().map(|group| selector.whole_group(group)).collect()
}

struct Selector<'a> {
    lookup: Lookup<'a>,
    saved: &'a Saved,
    /// Each group is worked out once, however many others hold it.
    groups: HashMap<&'a str, Rc<Picks>>,
    open_groups: Vec<&'a str>,
}

impl<'a> Selector<'a> {
    fn new(lookup: Lookup<'a>, saved: &'a Saved) -> Self {
        Self { lookup, saved, groups: HashMap::new(), open_groups: Vec::new() }
    }

    fn adds_servers(&mut self, words: &[String]) -> bool {
        words.iter().any(|word| self.lookup.adds(word) && !self.has_only_addons(std::slice::from_ref(word)))
    }

    /// Whether there are words, and all are about skills and plugins, themselves or in what they stand for.
    fn has_only_addons(&mut self, words: &[String]) -> bool {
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
    fn addons_in(&mut self, words: &[String]) -> Result<Wishes> {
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

    fn apply(&mut self, word: &str, selection: &mut Selection) -> Result<()> {
        match Keyword::parse(word)? {
            None => {
                self.name(word.strip_prefix('+').unwrap_or(word), &mut selection.picks)?;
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

    fn all(&self) -> Result<Picks> {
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
    fn whole_group(&mut self, group: &'a Group) -> Result<Rc<Picks>> {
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
            // Until the sources are read, the fault may just be that they are needed.
            match self
                .lookup
                .server_added_by(body)
                .filter(|_| self.lookup.catalog.has_sources && !member.starts_with("++"))
            {
                Some(name) => {
                    picks.add_unresolved(name, Unresolved { cause: problem, is_optional: false, word: None })
                }
                None => return Err(problem),
            }
        }
        Ok(picks)
    }
}

/// The selector, less its `+`, that is sure to mean this definition.
pub fn unambiguous_name(catalog: &Catalog, entry: &Entry) -> String {
    if entry.source.scope == Scope::Master
        || catalog.named(entry.name()).iter().all(|other| other.is_same_as(entry))
    {
        return entry.name().to_owned();
    }
    format!("{}@{}", entry.name(), entry.source.label())
}

/// The server or group that a group's member is about, when it is one of this catalog's.
pub fn name_in<'a>(catalog: &'a Catalog, member: &str) -> Option<&'a str> {
    let found = Lookup::new(catalog, None).find(member.trim_start_matches('+')).ok()?;
    Some(match found.target {
        Target::Server(name) => name,
        Target::Group(group) => group.name(),
    })
}

/// The selector, if it is about a skill or a plugin.
pub fn wish_in(catalog: &Catalog, selector: &str) -> Option<Wish> {
    Lookup::new(catalog, None).wish(selector.trim_start_matches('+'), false)
}

/// The catalog's groups, as far as they hold these servers.
pub fn groups_within(catalog: &Catalog, chosen: &[Chosen]) -> Groups {
    let is_chosen = |pick: &&Pick| chosen.iter().any(|chosen| chosen.entry.is(&pick.entry));
    let groups = catalog.groups.iter().zip(group_members(catalog, None, &catalog.groups)).filter_map(
        |(group, picks)| {
            let members = picks
                .ok()?
                .iter()
                .filter(is_chosen)
                .map(|pick| (pick.entry.name().to_owned(), pick.tools.clone()))
                .collect();
            Some((group.name().to_owned(), members))
        },
    );
    groups.collect()
}
