//! The picker's lines, and which of them fit what has been typed.

use std::cmp::Reverse;
use std::collections::HashMap;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Matcher, Utf32Str};

use crate::base::text::one_line;
use crate::select::addons::Wish;
use crate::ui::cost::Cost;
use crate::ui::inventory::{Inventory, members_line};
use crate::ui::listing::addons::AddonRow;

/// A group, a server, a skill or a plugin.
#[derive(Default)]
pub struct Item {
    pub name: String,
    pub kind: &'static str,
    pub about: String,
    pub cost: Option<Cost>,
    /// The rows of the inventory that it stands for.
    pub rows: Vec<usize>,
    /// Its position among the inventory's groups, if it is one.
    pub group: Option<usize>,
    /// The rows of which the group has only some tools.
    pub narrowed: Vec<usize>,
    /// The selectors for skills and plugins that it stands for.
    pub words: Vec<String>,
    /// What it adds to a request, if it is a skill or a plugin.
    pub addon_tokens: Option<usize>,
}

impl Item {
    /// How many ticks it makes.
    pub fn size(&self) -> usize {
        self.rows.len() + self.words.len()
    }
}

/// The groups, the servers, the skills and the plugins, in that order.
pub fn all(inventory: &Inventory, addons: &[AddonRow]) -> Vec<Item> {
    let mut rows_of: HashMap<_, Vec<_>> = HashMap::new();
    for (at, row) in inventory.rows.iter().enumerate() {
        row.groups.iter().for_each(|group| rows_of.entry(group.as_str()).or_default().push(at));
    }
    let groups = inventory.groups.iter().enumerate().filter_map(|(index, (group, picks))| {
        let picks = picks.as_ref().ok()?;
        let rows = rows_of.remove(group.name()).or_else(|| picks.has_only_addons().then(Vec::new))?;
        let is_narrowed = |at: &usize| {
            picks.get(inventory.rows[*at].entry.name()).is_some_and(|pick| !pick.tools.is_open())
        };
        Some(Item {
            name: one_line(group.name()),
            kind: "group",
            about: members_line(picks),
            cost: rows
                .iter()
                .map(|at| &inventory.rows[*at])
                .map(|row| row.cost_with(&picks.get(row.entry.name())?.tools))
                .sum::<Option<Cost>>()
                .filter(|_| !rows.is_empty()),
            words: picks.addons.iter().map(Wish::word).collect(),
            addon_tokens: None,
            narrowed: rows.iter().copied().filter(is_narrowed).collect(),
            rows,
            group: Some(index),
        })
    });
    let servers = inventory.rows.iter().enumerate().map(|(at, row)| Item {
        name: one_line(&row.word()),
        kind: row.entry.kind().name(),
        about: row.about(),
        cost: row.cost,
        rows: vec![at],
        ..Item::default()
    });
    let addons = addons.iter().map(|row| Item {
        name: one_line(&row.word()),
        kind: row.addon.kind.name(),
        about: row.about(),
        words: vec![format!("+{}", row.word())],
        addon_tokens: Some(row.tokens),
        ..Item::default()
    });
    groups.chain(servers).chain(addons).collect()
}

/// An item that fits the filter.
pub struct Match {
    pub item: usize,
    /// The positions of the name's characters that matched.
    pub letters: Vec<u32>,
}

/// Names match fuzzily, the best first. After them come descriptions that have the very text, since nearly
/// any long one would match fuzzily.
pub fn matching(items: &[Item], filter: &str) -> Vec<Match> {
    // People type the `+` out of habit.
    let filter = filter.trim_start_matches('+');
    let pattern = Atom::new(filter, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    let mut matcher = Matcher::default();
    let mut buffer = Vec::new();
    let lower = filter.to_lowercase();
    let ranked = items.iter().enumerate().filter_map(|(at, item)| {
        let mut letters = Vec::new();
        let score = pattern.indices(Utf32Str::new(&item.name, &mut buffer), &mut matcher, &mut letters);
        let rank = (item.name != filter, Reverse(score), score.map(|_| item.name.len()));
        (score.is_some() || item.about.to_lowercase().contains(&lower))
            .then_some((rank, Match { item: at, letters }))
    });
    let mut ranked: Vec<_> = ranked.collect();
    if !filter.is_empty() {
        ranked.sort_by_key(|(rank, _)| *rank);
    }
    ranked.into_iter().map(|(_, found)| found).collect()
}
