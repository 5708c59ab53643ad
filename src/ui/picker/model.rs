//! What is ticked and typed, and what each key does to it.

use std::collections::{BTreeMap, BTreeSet};

use console::Key;
use indexmap::IndexMap;

use super::items::{self, Item, Match};
use crate::base::problem::{Problem, Result};
use crate::base::text::is_unprintable;
use crate::select::Pick;
use crate::ui::inventory::Inventory;
use crate::ui::listing::addons::AddonRow;

/// By the row of the inventory.
pub type Ticks = BTreeMap<usize, Tick>;

pub struct Tick {
    /// The server, with the tools that it will have.
    pub pick: Pick,
    /// The position of the group through which it was ticked.
    pub group: Option<usize>,
}

/// The ticked selectors for skills and plugins, each with the position of the group through which it was ticked.
pub type AddonTicks = IndexMap<String, Option<usize>>;

/// How the picker opens.
pub struct Opening {
    pub ticks: Ticks,
    pub addons: Vec<AddonRow>,
    pub addon_ticks: AddonTicks,
    /// Whether the ticks are those of the last launch.
    pub is_last: bool,
    /// What loads whatever is ticked, as words that follow the count. Empty if nothing does.
    pub besides: String,
    /// Which servers load if only skills and plugins are ticked, in words.
    pub with_no_server: &'static str,
}

pub struct Model<'a> {
    pub inventory: &'a Inventory<'a>,
    pub items: Vec<Item>,
    pub ticked: Ticks,
    pub ticked_addons: AddonTicks,
    /// What loads whatever is ticked, as words that follow the count. Empty if nothing does.
    pub besides: String,
    /// Which servers load if only skills and plugins are ticked, in words.
    pub with_no_server: &'static str,
    /// Whether the ticks are still those of the last launch.
    pub is_last: bool,
    pub filter: String,
    pub matches: Vec<Match>,
    /// A position in `matches`.
    pub cursor: usize,
    /// Whether the last key was Enter with nothing to launch.
    pub refused_enter: bool,
}

impl<'a> Model<'a> {
    pub fn new(
        inventory: &'a Inventory<'a>,
        Opening { ticks, addons, addon_ticks, is_last, besides, with_no_server }: Opening,
    ) -> Self {
        let items = items::all(inventory, &addons);
        Self {
            inventory,
            matches: items::matching(&items, ""),
            items,
            ticked: ticks,
            ticked_addons: addon_ticks,
            besides,
            with_no_server,
            is_last,
            filter: String::new(),
            cursor: 0,
            refused_enter: false,
        }
    }

    /// How many of the item's rows are ticked as it would tick them.
    pub fn ticks_of(&self, item: &Item) -> usize {
        let is_ticked = |row: &&usize| {
            self.ticked.get(row).is_some_and(|tick| tick.group == item.group || !item.narrowed.contains(row))
        };
        item.rows.iter().filter(is_ticked).count()
            + item
                .words
                .iter()
                .filter(|word| self.ticked_addons.keys().any(|ticked| is_same(ticked, word)))
                .count()
    }

    /// Acts on a key, and returns the outcome if that closes the picker. `page` is how many items are on the screen.
    pub fn press(&mut self, key: &Key, page: usize) -> Option<Result<()>> {
        let last = self.matches.len().saturating_sub(1);
        self.refused_enter = false;
        match key {
            Key::Enter => return self.enter(),
            Key::CtrlC | Key::Escape | Key::Char('\x04') => return Some(Err(Problem::cancelled())),
            Key::Char(' ') | Key::Tab => self.toggle(),
            Key::ArrowDown | Key::Char('\x0e') => {
                self.cursor = if self.cursor == last { 0 } else { self.cursor + 1 }
            }
            Key::ArrowUp | Key::Char('\x10' | '\x0b') => {
                self.cursor = self.cursor.checked_sub(1).unwrap_or(last)
            }
            Key::PageDown => self.cursor = (self.cursor + page).min(last),
            Key::PageUp => self.cursor = self.cursor.saturating_sub(page),
            Key::Home => self.cursor = 0,
            Key::End => self.cursor = last,
            Key::Backspace => self.edit_filter(|filter| _ = filter.pop()),
            Key::Char('\x15' | '\x17') => self.edit_filter(String::clear),
            Key::Char(c) if !is_unprintable(*c) => self.edit_filter(|filter| filter.push(*c)),
            _ => {}
        }
        None
    }

    fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.filter);
        self.matches = items::matching(&self.items, &self.filter);
        self.cursor = 0;
    }

    fn enter(&mut self) -> Option<Result<()>> {
        // Typing a name and pressing Enter means that server.
        if !self.filter.is_empty() {
            let item = &self.items[self.matches.get(self.cursor)?.item];
            if self.ticks_of(item) < item.size() {
                self.toggle();
            }
        }
        self.refused_enter =
            self.ticked.is_empty() && self.ticked_addons.is_empty() && self.besides.is_empty();
        (!self.refused_enter).then_some(Ok(()))
    }

    fn toggle(&mut self) {
        let Some(at) = self.matches.get(self.cursor).map(|found| found.item) else { return };
        let item = &self.items[at];
        let was_ticked = self.ticks_of(item) == item.size();
        // One name is one server, so a definition takes the place of another of its name.
        let name = |row: usize| self.inventory.rows[row].entry.name();
        let names: BTreeSet<_> = item.rows.iter().map(|row| name(*row)).collect();
        self.ticked.retain(|row, _| !names.contains(name(*row)));
        self.ticked_addons.retain(|ticked, _| !item.words.iter().any(|word| is_same(ticked, word)));
        if !was_ticked {
            self.ticked_addons.extend(item.words.iter().map(|word| (word.clone(), item.group)));
            let in_group = |row| self.inventory.groups[item.group?].1.as_ref().ok()?.get(name(row)).cloned();
            let pick = |row| in_group(row).unwrap_or_else(|| Pick::of(&self.inventory.rows[row].entry));
            self.ticked
                .extend(item.rows.iter().map(|row| (*row, Tick { pick: pick(*row), group: item.group })));
        }
        self.is_last = false;
        // The filter has done its job, and the next name can be typed straight away.
        self.edit_filter(String::clear);
        self.cursor = at;
    }
}

/// Whether two selectors differ at most in being optional.
fn is_same(a: &str, b: &str) -> bool {
    a.trim_end_matches('?') == b.trim_end_matches('?')
}
