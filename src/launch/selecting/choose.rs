//! From selectors to a selection: reading what is saved, the sources if they are needed, and the picker.

use std::collections::BTreeSet;

use super::{approval, implied, prepare};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{pasteable, shell_line};
use crate::catalog::Catalog;
use crate::catalog::addons::selectors_named;
use crate::catalog::approvals::Proposal;
use crate::catalog::master::no_config;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::addons::Kind;
use crate::clients::agent::grammar::Line;
use crate::config::dialect::Dialect;
use crate::select::addons::Wish;
use crate::select::words::{self, Keyword};
use crate::select::{self, Saved, Selection};
use crate::state::last::Launcher;
use crate::state::project::ProjectStore;
use crate::ui;
use crate::ui::inventory::Inventory;
use crate::ui::listing::addons;
use crate::ui::picker::{self, AddonTicks, Opening, Tick, Ticks};

pub struct Chooser<'a> {
    pub context: &'a Context,
    pub catalog: Catalog,
    viewer: Option<&'static Dialect>,
    /// Whose selection `++last` means.
    pub launcher: Launcher,
    /// The selectors that would apply with none typed.
    pub implied: Option<Vec<String>>,
    /// The launching agent and its arguments, for finding the servers that it has outside every source.
    pub agent: Option<(&'static Agent, &'a Line)>,
}

impl<'a> Chooser<'a> {
    pub fn new(context: &'a Context, catalog: Catalog, viewer: Option<&'static Dialect>) -> Self {
        Self {
            context,
            catalog,
            viewer,
            launcher: Launcher::current("".as_ref()),
            implied: None,
            agent: None,
        }
    }

    /// For a verb that launches no agent.
    pub fn open(context: &'a Context) -> Result<Self> {
        Ok(Self::new(context, Catalog::of_master(context)?, None))
    }

    /// The selection, once the user has approved the team's groups in it. Its servers are in the same question.
    pub fn choose(&mut self, words: &[String]) -> Result<Selection> {
        let selection = self.choose_unapproved(words)?;
        self.approve_groups(&selection)?;
        Ok(selection)
    }

    /// For a caller that starts nothing.
    pub fn choose_unapproved(&mut self, words: &[String]) -> Result<Selection> {
        if Keyword::Last.is_in(words)
            && let Some(last) = ProjectStore::of(self.context).last(&self.launcher)?
            && let Some(whose) = last.borrowed_from
        {
            ui::note(format_args!("`++last` is {}, which was {whose}", shell_line(&last.selectors)));
        }
        if Keyword::Pick.is_in(words) {
            let picked = self.pick(words)?;
            return self.select(&picked);
        }
        self.select(words).map_err(|problem| {
            let names =
                words.iter().filter(|_| self.agent.is_some()).filter_map(|word| word.strip_prefix('+'));
            let unknown = names.filter(|name| select::name_in(&self.catalog, name).is_none());
            let meant = unknown.flat_map(|name| selectors_named(name, self.context));
            problem
                .help_lines(meant.map(|word| format!("for the skill or plugin of that name, type `{word}`")))
        })
    }

    fn approve_groups(&self, selection: &Selection) -> Result<()> {
        if selection.team_groups.is_empty() {
            return Ok(());
        }
        let servers =
            selection.picks.iter().map(|pick| pick.entry.clone()).filter(|entry| entry.server().is_ok());
        let groups = selection.team_groups.iter().cloned();
        approval::require_all(self.context, groups.chain(servers.map(Proposal::Server)))
    }

    /// The selection for a verb that has no agent: `++all` unless the words add something.
    pub fn for_verb(&mut self, typed: &[String]) -> Result<Selection> {
        let mut words = words::of_verb(typed);
        if words.iter().all(|word| word.starts_with("+-") || *word == Keyword::Lazy.word()) {
            words.insert(0, Keyword::All.word());
        }
        let selection = self.choose(&words)?;
        if let Some(wish) = selection.picks.addons.iter().find(|wish| words.contains(&wish.word())) {
            let word = pasteable(wish.word());
            return Err(Problem::new(format!("`{word}` applies only to a launch"))
                .help(format!("leave it out here, or launch with it, as in `claude {word}`")));
        }
        let launch_only = [Keyword::Dry, Keyword::List, Keyword::Own, Keyword::More];
        match launch_only.into_iter().find(|keyword| keyword.is_in(&words)) {
            Some(keyword) => Err(Problem::new(format!("`{}` applies only to a launch", keyword.word()))
                .help(format!("leave it out here, or launch with it, as in `claude {}`", keyword.word()))),
            None => Ok(selection),
        }
    }

    /// The same, once the user has approved the project's servers in it.
    pub fn approved_for_verb(&mut self, typed: &[String]) -> Result<Selection> {
        let selection = self.for_verb(typed)?;
        approval::require(self.context, selection.picks.iter().map(|pick| &pick.entry))?;
        Ok(selection)
    }

    fn select(&mut self, words: &[String]) -> Result<Selection> {
        let store = ProjectStore::of(self.context);
        let default =
            if Keyword::Default.is_in(words) { implied::default(self.context, self.viewer)? } else { None };
        let saved = Saved {
            implied: self.implied.clone(),
            default: default.map(|default| default.selectors),
            last: if Keyword::Last.is_in(words) {
                store.last(&self.launcher)?.map(|last| last.selectors)
            } else {
                None
            },
        };
        // More files are read only when those so far are not enough.
        let selected = select::select(words, &self.catalog, self.viewer, &saved).or_else(|_| {
            self.catalog.read_sources(self.context);
            select::select(words, &self.catalog, self.viewer, &saved)
        });
        selected.or_else(|problem| {
            let (agent, line) = self.agent.ok_or(problem)?;
            self.catalog.agents_others = agent.own_names(self.context, line);
            select::select(words, &self.catalog, self.viewer, &saved)
        })
    }

    /// What the picker starts from: the other selectors, else as much of the last selection as still exists.
    fn starting_point(&mut self, words: &[String]) -> Result<Selection> {
        let mut start: Vec<_> = words.iter().filter(|word| **word != Keyword::Pick.word()).cloned().collect();
        if selects_nothing(words) {
            let last = ProjectStore::of(self.context).last(&self.launcher).ok().flatten();
            let mut last = last.map(|last| last.selectors).unwrap_or_default();
            last.retain(|word| {
                !word.starts_with("++") && self.select(&[Keyword::None.word(), word.clone()]).is_ok()
            });
            start.splice(..0, [Keyword::None.word()].into_iter().chain(last));
        }
        self.select(&start)
    }

    /// Runs the picker, and returns selectors that say the same.
    fn pick(&mut self, words: &[String]) -> Result<Vec<String>> {
        self.catalog.read_sources(self.context);
        let start = self.starting_point(words)?;
        self.approve_groups(&start)?;
        let inventory = Inventory::of(&self.catalog, self.viewer, self.context);
        let addons = addons::rows(self.context, &self.catalog, self.viewer);
        if inventory.rows.is_empty() && addons.is_empty() {
            return Err(no_config(&self.catalog.master_path));
        }
        let ticked = inventory.rows.iter().enumerate().filter_map(|(at, row)| {
            let pick = start.picks.get(row.entry.name()).filter(|pick| pick.entry.is_same_as(&row.entry))?;
            Some((at, Tick { pick: pick.clone(), group: None }))
        });
        let ticks: Ticks = ticked.collect();
        let besides = [
            (start.keeps_own && !start.leaves_servers, ", plus the agent's own"),
            (start.more.is_some(), ", plus the rest on demand"),
        ];
        let besides: String =
            besides.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect();
        // Of the last selection, only what still exists counts.
        let exists = |wish: &&Wish| {
            !selects_nothing(words) || wish.name.is_empty() || addons.iter().any(|row| row.is_named_by(wish))
        };
        let addon_ticks: AddonTicks =
            start.picks.addons.iter().filter(exists).map(|wish| (wish.word(), None)).collect();
        let is_last = selects_nothing(words)
            && (!ticks.is_empty() || start.picks.addons.iter().any(|wish| !wish.is_implied));
        // Servers that were ticked and no longer are must not come back with the default.
        let wants_none = Keyword::None.is_in(words) || !ticks.is_empty();
        let with_no_server = if wants_none { "no server" } else { "the usual servers" };
        let opening = Opening { ticks, addons, addon_ticks, is_last, besides, with_no_server };
        let (ticks, addon_ticks) =
            picker::pick(&inventory, opening, &|entry| prepare::check_alone(self.context, entry))?;
        let mut picked = start.modifiers();
        let mut ticked_groups = BTreeSet::from_iter(addon_ticks.values().flatten().copied());
        for (at, Tick { pick, group }) in ticks {
            ticked_groups.extend(group);
            picked.extend(pick.words(&inventory.rows[at].word()));
        }
        // The result names no group, so this is the last chance to see that a team's group chose them.
        for group in ticked_groups {
            let group = format!("+{}", inventory.groups[group].0.name());
            self.approve_groups(&select::select(&[group], &self.catalog, self.viewer, &Saved::default())?)?;
        }
        if picked.iter().all(|word| *word == Keyword::Lazy.word()) && (wants_none || addon_ticks.is_empty()) {
            picked = vec![Keyword::None.word()];
        }
        // Nor must the default's skills or plugins.
        for kind in Kind::ALL {
            let is_unticked =
                !addon_ticks.keys().any(|word| word.starts_with(&format!("+{}", kind.word(""))));
            let had_default = start.picks.addons.of(kind).any(|wish| wish.is_implied && !wish.removes);
            picked.extend((is_unticked && had_default).then(|| format!("+-{}", kind.word(""))));
        }
        picked.extend(addon_ticks.into_keys());
        Ok(picked)
    }
}

fn selects_nothing(words: &[String]) -> bool {
    words.iter().all(|word| {
        [Keyword::Pick, Keyword::Dry, Keyword::Lazy].iter().any(|keyword| keyword.word() == *word)
    })
}
