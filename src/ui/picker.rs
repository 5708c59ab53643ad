//! The picker: type to filter, space to toggle.

use std::collections::{BTreeMap, BTreeSet};

use console::{Key, Style, measure_text_width, truncate_str};

use super::cost::{self, Cost};
use super::inventory::{Inventory, members_line};
use super::table::{Column, Table};
use super::terminal::Terminal;
use crate::base::problem::{Problem, Result};
use crate::base::text::counted;

const MOST_ROWS: usize = 15;

/// A group or a server, with the rows of the inventory that it stands for.
struct Item {
    cells: Vec<String>,
    searched: String,
    rows: Vec<usize>,
    group: Option<usize>,
    /// The rows of which the group has only some tools.
    narrowed: Vec<usize>,
}

struct Picker<'a> {
    inventory: &'a Inventory<'a>,
    items: Vec<Item>,
    ticked: Ticks,
    besides: &'a str,
    filter: String,
    /// The cursor, and the first item on screen, among those that pass the filter.
    cursor: usize,
    top: usize,
}

/// Rows of the inventory, each with the group that it was ticked through, which may narrow its tools.
pub type Ticks = BTreeMap<usize, Option<usize>>;

/// `besides` says what loads whatever is ticked, if anything does.
pub fn pick(inventory: &Inventory, rows: BTreeSet<usize>, besides: &str) -> Result<Ticks> {
    let ticked = rows.into_iter().map(|row| (row, None)).collect();
    let terminal = Terminal::get().ok_or_else(|| {
        Problem::new("`+` opens a picker, and there is no terminal")
            .help("name the servers; `mcpsel ++` lists them")
    })?;
    let mut picker = Picker {
        inventory,
        items: items(inventory),
        ticked,
        besides,
        filter: String::new(),
        cursor: 0,
        top: 0,
    };
    let colours = console::colors_enabled_stderr() || console::colors_enabled();
    terminal.make_raw();
    let outcome = loop {
        let (height, width) = terminal.term.size();
        let _ = terminal.term.write_str(&picker.frame(
            height.into(),
            usize::from(width).saturating_sub(1),
            colours,
        ));
        if let Some(outcome) = terminal.term.read_key_raw().map_or(Some(false), |key| picker.press(&key)) {
            break outcome;
        }
    };
    let _ = terminal.term.write_str("\r\x1b[J");
    terminal.restore();
    if outcome { Ok(picker.ticked) } else { Err(Problem::cancelled()) }
}

fn items(inventory: &Inventory) -> Vec<Item> {
    let most = inventory.most_tokens();
    let item = |name: String, kind: &str, cost, about: String, rows, group| {
        let searched = format!("{name} {about}").to_lowercase();
        let cells =
            [name, kind.to_owned()].into_iter().chain(Cost::cells(cost, most)).chain([about]).collect();
        Item { cells, searched, rows, group, narrowed: Vec::new() }
    };
    let groups = inventory.groups.iter().enumerate().filter_map(|(index, (group, picks))| {
        let picks = picks.as_ref().ok().filter(|picks| !picks.is_empty())?;
        let rows: Vec<_> =
            (0..inventory.rows.len()).filter(|&at| inventory.rows[at].groups.contains(&group.name)).collect();
        let is_narrowed =
            |at: &usize| picks.get(inventory.rows[*at].entry.name).is_some_and(|pick| !pick.tools.is_open());
        let narrowed = rows.iter().copied().filter(is_narrowed).collect();
        Some(Item {
            narrowed,
            ..item(group.name.to_owned(), "group", None, members_line(picks), rows, Some(index))
        })
    });
    let servers =
        inventory.rows.iter().enumerate().map(|(at, row)| {
            item(row.word(), row.entry.kind().name(), row.cost, row.about(), vec![at], None)
        });
    groups.chain(servers).collect()
}

impl Picker<'_> {
    /// The items that pass the filter, those that match by name first.
    fn shown(&self) -> Vec<usize> {
        let filter = self.filter.to_lowercase();
        let mut shown: Vec<_> =
            (0..self.items.len()).filter(|&at| self.items[at].searched.contains(&filter)).collect();
        shown.sort_by_cached_key(|&at| {
            let name = self.items[at].cells[0].to_lowercase();
            (name != filter, !name.starts_with(&filter), !name.contains(&filter))
        });
        shown
    }

    /// How many of the item's rows are ticked as it would tick them.
    fn ticks_of(&self, item: &Item) -> usize {
        let is_ticked = |row: &&usize| {
            self.ticked.get(row).is_some_and(|by| *by == item.group || !item.narrowed.contains(row))
        };
        item.rows.iter().filter(is_ticked).count()
    }

    fn toggle(&mut self) {
        let Some(&at) = self.shown().get(self.cursor) else { return };
        let rows = &self.items[at].rows;
        if self.ticks_of(&self.items[at]) == rows.len() {
            self.ticked.retain(|row, _| !rows.contains(row));
        } else {
            // One name is one server, so a definition takes the place of another of its name.
            let name = |row: usize| self.inventory.rows[row].entry.name;
            let names: BTreeSet<_> = rows.iter().map(|row| name(*row)).collect();
            self.ticked.retain(|row, _| !names.contains(name(*row)));
            self.ticked.extend(rows.iter().map(|row| (*row, self.items[at].group)));
        }
        // The filter has done its job, and the next name can be typed straight away.
        self.filter.clear();
        self.cursor = at;
    }

    /// Acts on a key, and says whether the user is done (`true`) or has given up (`false`).
    fn press(&mut self, key: &Key) -> Option<bool> {
        let count = self.shown().len().max(1);
        match key {
            Key::Enter => {
                let is_ticked = self
                    .shown()
                    .get(self.cursor)
                    .map(|&at| self.ticks_of(&self.items[at]) == self.items[at].rows.len());
                // Typing a name and pressing enter means that server.
                if !self.filter.is_empty() && !is_ticked? {
                    self.toggle();
                }
                return Some(true);
            }
            Key::CtrlC | Key::Escape | Key::Char('\x04') => return Some(false),
            Key::Char(' ') | Key::Tab => self.toggle(),
            Key::ArrowDown | Key::Char('\x0e') => self.cursor = (self.cursor + 1) % count,
            Key::ArrowUp | Key::Char('\x10') => self.cursor = (self.cursor + count - 1) % count,
            Key::PageDown => self.cursor = (self.cursor + MOST_ROWS).min(count - 1),
            Key::PageUp => self.cursor = self.cursor.saturating_sub(MOST_ROWS),
            Key::Backspace => (_, self.cursor) = (self.filter.pop(), 0),
            Key::Char('\x15' | '\x17') => (self.filter, self.cursor) = (String::new(), 0),
            Key::Char(c) if !crate::base::text::is_unprintable(*c) => {
                self.filter.push(*c);
                self.cursor = 0;
            }
            _ => {}
        }
        None
    }

    fn total(&self) -> String {
        let costs: Vec<_> = self.ticked.keys().filter_map(|&row| self.inventory.rows[row].cost).collect();
        let count = format!("{} selected{}", self.ticked.len(), self.besides);
        if costs.is_empty() {
            return count;
        }
        let sum: Cost = costs.iter().copied().sum();
        let unseen = Some(self.ticked.len() - costs.len()).filter(|unseen| *unseen > 0);
        let unseen = unseen.map(|unseen| format!(", {unseen} not yet seen")).unwrap_or_default();
        let (tools, tokens) = (counted(sum.tools, "tool"), cost::tokens(sum.tokens));
        format!("{count}: {tools}, {} to start, {tokens} tokens (estimate){unseen}", cost::time(sum.start_ms))
    }

    /// The whole picker, drawn downwards from the cursor's line and leaving the cursor in the filter.
    fn frame(&mut self, height: usize, width: usize, colours: bool) -> String {
        let paint = |style: Style, text: &str| {
            style.force_styling(colours).apply_to(truncate_str(text, width, "…")).to_string()
        };
        let room = height.saturating_sub(4).clamp(1, MOST_ROWS);
        let shown = self.shown();
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(room), self.cursor);
        let name = Column::new("").styled(Style::new().bold()).yielding(0, 16);
        let columns =
            [Column::new(""), name, Column::new("").styled(Style::new().dim()).yielding(9, usize::MAX)];
        let about = Column::new("").yielding(2, 20);
        let mut table = Table::new(columns.into_iter().chain(Cost::columns()).chain([about]).collect());
        // The widest names of the whole list would cost a pass over thousands of rows at every key.
        let measured =
            if shown.len() <= 200 { 0..shown.len() } else { self.top..(self.top + room).min(shown.len()) };
        for item in shown[measured.clone()].iter().map(|&at| &self.items[at]) {
            let ticked = self.ticks_of(item);
            let mark = if ticked == item.rows.len() {
                "[x]"
            } else if ticked > 0 {
                "[-]"
            } else {
                "[ ]"
            };
            table.row([mark].into_iter().chain(item.cells.iter().map(String::as_str)), false);
        }
        let mut rendered = table.lines(Some(width.saturating_sub(2)), colours).into_iter();
        let prompt = truncate_str(&format!("Servers: {}", self.filter), width, "").into_owned();
        let mut lines = vec![prompt.clone()];
        lines.extend(rendered.next().filter(|titles| !titles.is_empty()).map(|titles| format!("  {titles}")));
        for (at, line) in measured.zip(rendered).filter(|(at, _)| (self.top..self.top + room).contains(at)) {
            let pointer = if at == self.cursor { paint(Style::new().cyan(), ">") } else { " ".to_owned() };
            lines.push(format!("{pointer} {line}"));
        }
        let more = shown.len().saturating_sub(self.top + room);
        let more = if shown.is_empty() {
            "no match · ".to_owned()
        } else if more > 0 {
            format!("{more} more · ")
        } else {
            String::new()
        };
        lines.push(paint(Style::new().cyan(), &self.total()));
        lines.push(paint(
            Style::new().dim(),
            &format!("{more}type to filter · space toggles · enter starts · esc cancels"),
        ));
        format!(
            "\r\x1b[J{}\x1b[{}A\r\x1b[{}C",
            lines.join("\n"),
            lines.len() - 1,
            measure_text_width(&prompt).max(1)
        )
    }
}
