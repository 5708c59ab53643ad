//! Drawing the picker.

use std::collections::HashMap;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

use super::items::{Item, Match};
use super::model::Model;
use crate::base::problem::Result;
use crate::base::text::{counted, one_line};
use crate::clients::agent::addons::Kind;
use crate::config::entry::Entry;
use crate::ui::cost::{Cost, tokens};
use crate::ui::table::{Column, Table};

/// The lines that are neither items nor ticks: the prompt, the titles, the total and the keys.
const FIXED_LINES: usize = 4;

/// The pointer, the box and the gaps around a name.
const AROUND_NAME: usize = ">  [x]  ".len() + 1;

pub struct Screen<'a> {
    /// How many items there is room for.
    pub page: usize,
    /// The first match on the screen.
    top: usize,
    has_colours: bool,
    check: &'a dyn Fn(&Entry) -> Result<()>,
    /// Why a row's server cannot start. Checking reads files, so it waits until the row shows.
    faults: HashMap<usize, Option<String>>,
}

impl<'a> Screen<'a> {
    pub fn new(has_colours: bool, check: &'a dyn Fn(&Entry) -> Result<()>) -> Self {
        Self { page: 1, top: 0, has_colours, check, faults: HashMap::new() }
    }

    /// The whole picker, drawn downwards from the cursor's line and leaving the cursor in the filter.
    pub fn draw(&mut self, model: &Model, height: usize, width: usize) -> String {
        let ticks = tick_lines(model, width, height.saturating_sub(FIXED_LINES) * 2 / 3);
        self.page = height.saturating_sub(FIXED_LINES + ticks.len()).max(1);
        self.top = self.top.min(model.matches.len().saturating_sub(self.page));
        self.top = self.top.clamp((model.cursor + 1).saturating_sub(self.page), model.cursor);

        let has_addons = model.items.last().is_some_and(|item| item.addon_tokens.is_some());
        let title = if has_addons { "Servers, skills and plugins" } else { "Servers" };
        let prompt = truncate_str(&format!("{title}: {}", model.filter), width, "").into_owned();
        let prompt_width = measure_text_width(&prompt).max(1);
        let mut lines = vec![prompt];
        lines.extend(self.item_lines(model, width));
        lines.extend(ticks.iter().map(|line| self.paint(Style::new().green(), line)));
        lines.push(self.paint(Style::new().cyan(), &total(model)));
        let pointed_at = model.matches.get(model.cursor).map(|found| &model.items[found.item]);
        lines.push(if model.refused_enter {
            self.paint(
                Style::new().yellow(),
                "nothing is ticked: space ticks a server, and `++none` starts with none",
            )
        } else if let Some(fault) = pointed_at.and_then(|item| self.fault(model, item)) {
            // The row itself seldom has room for the whole cause.
            self.paint(Style::new().red(), &fault)
        } else {
            let shown = model.matches.len();
            let all = model.items.len();
            let keys = format!("{shown}/{all} · type to filter · space toggles · enter starts · esc cancels");
            self.paint(Style::new().dim(), &keys)
        });
        let lines: Vec<_> =
            lines.iter().take(height.max(2)).map(|line| truncate_str(line, width, "…")).collect();
        format!("\r\x1b[J{}\x1b[{}A\r\x1b[{prompt_width}C", lines.join("\n"), lines.len() - 1)
    }

    fn paint(&self, style: Style, text: &str) -> String {
        style.force_styling(self.has_colours).apply_to(text).to_string()
    }

    /// The columns' titles, if there are any, and a line for each item on this page.
    fn item_lines(&mut self, model: &Model, width: usize) -> Vec<String> {
        let on_page = &model.matches[self.top..(self.top + self.page).min(model.matches.len())];
        let items = || on_page.iter().map(|found| &model.items[found.item]);
        let name_width = items().map(|item| measure_text_width(&item.name)).max().unwrap_or(0).min(width / 2);
        let kind = Column::new("").styled(Style::new().dim()).yielding(9, usize::MAX);
        let columns = [kind].into_iter().chain(Cost::columns()).chain([Column::new("").yielding(2, 20)]);
        let mut table = Table::new(columns.collect());
        let most = model.inventory.most_tokens();
        let faults: Vec<_> = items().map(|item| self.fault(model, item)).collect();
        for (item, fault) in items().zip(&faults) {
            let about =
                fault.as_ref().map_or_else(|| item.about.clone(), |fault| format!("(broken) {fault}"));
            let cost = item.addon_tokens.map_or_else(|| Cost::cells(item.cost, most), Cost::cells_of_tokens);
            table.row([item.kind.to_owned()].into_iter().chain(cost).chain([about]), false);
        }
        let indent = name_width + AROUND_NAME;
        let mut details = table.lines(Some(width.saturating_sub(indent)), self.has_colours).into_iter();
        let titles = details.next().filter(|titles| !titles.is_empty());
        let mut lines = Vec::from_iter(titles.map(|titles| format!("{:indent$}{titles}", "")));
        for (at, (found, details)) in on_page.iter().zip(details).enumerate() {
            let item = &model.items[found.item];
            let pointer = if self.top + at == model.cursor {
                self.paint(Style::new().cyan().bold(), ">")
            } else {
                " ".into()
            };
            let mark = match model.ticks_of(item) {
                0 => "[ ]".to_owned(),
                ticks => self.paint(Style::new().green(), if ticks == item.size() { "[x]" } else { "[-]" }),
            };
            let name = self.name(item, found, faults[at].is_some());
            let name = pad_str(
                &name,
                name_width,
                Alignment::Left,
                Some("…").filter(|_| measure_text_width(&name) > name_width),
            );
            lines.push(format!("{pointer} {mark}  {name}  {details}"));
        }
        if lines.is_empty() {
            lines.push("  no match".to_owned());
        }
        lines
    }

    /// The name with the letters that matched picked out.
    fn name(&self, item: &Item, found: &Match, is_broken: bool) -> String {
        let plain = if is_broken { Style::new().red() } else { Style::new().bold() };
        let letters = (0..).zip(item.name.chars()).map(|(at, letter)| {
            let style = if found.letters.contains(&at) {
                Style::new().cyan().bold().underlined()
            } else {
                plain.clone()
            };
            self.paint(style, letter.encode_utf8(&mut [0; 4]))
        });
        letters.collect()
    }

    fn fault(&mut self, model: &Model, item: &Item) -> Option<String> {
        let at = *item.rows.first().filter(|_| item.group.is_none())?;
        let entry = &model.inventory.rows[at].entry;
        let check = || Some((self.check)(entry).err()?.without_server().message().to_owned());
        self.faults.entry(at).or_insert_with(check).clone()
    }
}

/// Every ticked server by name, so that none is launched unseen while its row is off the screen.
fn tick_lines(model: &Model, width: usize, most: usize) -> Vec<String> {
    let words =
        model.ticked.iter().flat_map(|(row, tick)| tick.pick.words(&model.inventory.rows[*row].word()));
    let text = one_line(&words.chain(model.ticked_addons.keys().cloned()).collect::<Vec<_>>().join(" "));
    let options = textwrap::Options::new(width.max(1))
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    let mut lines: Vec<_> = textwrap::wrap(&text, options).into_iter().map(String::from).collect();
    lines.retain(|line| !line.is_empty());
    if lines.len() > most.max(1) {
        let hidden: usize = lines.drain(most.saturating_sub(1)..).map(|line| line.split(' ').count()).sum();
        lines.push(format!("and {hidden} more"));
    }
    lines
}

fn total(model: &Model) -> String {
    let parts = Kind::ALL.into_iter().filter_map(|kind| {
        let of_kind = model.items.iter().filter(|item| item.kind == kind.name() && model.ticks_of(item) > 0);
        let costs = Vec::from_iter(of_kind.filter_map(|item| item.addon_tokens));
        let (count, sum) = (counted(costs.len(), kind.name()), tokens(costs.iter().sum()));
        (!costs.is_empty()).then(|| format!("only {count}, {sum} tokens"))
    });
    let has_only_addons =
        model.ticked.is_empty() && model.besides.is_empty() && !model.ticked_addons.is_empty();
    let servers = if has_only_addons { model.with_no_server.to_owned() } else { total_of_servers(model) };
    Vec::from_iter([servers].into_iter().chain(parts)).join("; ")
}

fn total_of_servers(model: &Model) -> String {
    let costs: Vec<_> = model
        .ticked
        .iter()
        .filter_map(|(row, tick)| model.inventory.rows[*row].cost_with(&tick.pick.tools))
        .collect();
    let origin = if model.is_last { " as last time" } else { "" };
    let count = format!("{} selected{origin}{}", model.ticked.len(), model.besides);
    let unmeasured = model.ticked.len() - costs.len();
    if costs.is_empty() {
        return if unmeasured == 0 { count } else { format!("{count}; `mcpsel test` measures their cost") };
    }
    let sum: Cost = costs.into_iter().sum();
    let unmeasured = if unmeasured == 0 { String::new() } else { format!(", {unmeasured} not measured") };
    format!("{count}{unmeasured}: {}", sum.summary())
}
