//! Columns of text that fit the terminal, and are plain and whole when piped.

use console::{Style, measure_text_width, truncate_str};

use crate::base::text::one_line;

const GAP: &str = "  ";

#[derive(Clone)]
pub struct Column {
    pub title: &'static str,
    pub style: Style,
    pub right_aligned: bool,
    /// How narrow it may get when the terminal is too small.
    pub least: usize,
    /// If narrowing is not enough, columns go altogether, the highest number first. Zero always stays.
    pub yields: u8,
}

impl Column {
    pub fn new(title: &'static str) -> Self {
        Self { title, style: Style::new(), right_aligned: false, least: usize::MAX, yields: 0 }
    }

    pub fn number(title: &'static str) -> Self {
        Self { right_aligned: true, ..Self::new(title) }
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub fn yielding(self, yields: u8, least: usize) -> Self {
        Self { least, yields, ..self }
    }
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<(Vec<String>, bool)>,
}

pub fn terminal_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns))
}

fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { measure_text_width(text) }
}

impl Table {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>, is_dim: bool) {
        self.rows.push((cells.into_iter().map(|cell| one_line(cell.as_ref())).collect(), is_dim));
    }

    /// Each column's width; zero for one that is empty or has had to go.
    fn widths(&self, limit: Option<usize>) -> Vec<usize> {
        let natural = self.columns.iter().enumerate().map(|(at, column)| {
            let widest = self.rows.iter().map(|(cells, _)| width_of(&cells[at])).max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(width_of(column.title)) }
        });
        let natural: Vec<_> = natural.collect();
        let Some(limit) = limit else { return natural };
        let excess = |widths: &[usize]| {
            widths
                .iter()
                .filter(|width| **width > 0)
                .map(|width| width + GAP.len())
                .sum::<usize>()
                .saturating_sub(limit + GAP.len())
        };
        let mut order: Vec<_> = (0..natural.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(self.columns[at].yields));
        let mut by_slack = order.clone();
        by_slack.sort_by_key(|&at| std::cmp::Reverse(natural[at].saturating_sub(self.columns[at].least)));
        let mut kept = natural;
        let mut droppable = order.iter().filter(|&&at| self.columns[at].yields > 0);
        loop {
            let mut widths = kept.clone();
            for &at in &by_slack {
                widths[at] =
                    widths[at].saturating_sub(excess(&widths)).max(self.columns[at].least.min(widths[at]));
            }
            match droppable.next() {
                Some(&at) if excess(&widths) > 0 => kept[at] = 0,
                _ => return widths,
            }
        }
    }

    /// The titles' line, then one line for each row.
    pub fn lines(&self, limit: Option<usize>, colours: bool) -> Vec<String> {
        let widths = self.widths(limit);
        let line = |cells: &mut dyn Iterator<Item = &str>, is_dim: bool| {
            // Padding is written only once something follows it, since a last column may be very wide.
            let mut line = String::new();
            let mut padding = 0;
            for ((cell, column), &width) in
                cells.zip(&self.columns).zip(&widths).filter(|(_, width)| **width > 0)
            {
                let cell =
                    if width_of(cell) > width { truncate_str(cell, width, "…") } else { cell.into() };
                let spare = width.saturating_sub(width_of(&cell));
                let style = if is_dim { Style::new().dim() } else { column.style.clone() };
                let cell = if colours && !cell.is_empty() {
                    style.force_styling(true).apply_to(cell).to_string().into()
                } else {
                    cell
                };
                let (before, after) = if column.right_aligned { (spare, 0) } else { (0, spare) };
                padding += before;
                if !cell.is_empty() {
                    line.extend([&" ".repeat(std::mem::take(&mut padding)), &*cell]);
                }
                padding += after + GAP.len();
            }
            limit.map_or(line.clone(), |limit| truncate_str(&line, limit, "…").into_owned())
        };
        let titles = line(&mut self.columns.iter().map(|column| column.title), true);
        let rows =
            self.rows.iter().map(|(cells, is_dim)| line(&mut cells.iter().map(String::as_str), *is_dim));
        [titles].into_iter().chain(rows).collect()
    }

    /// The table for stdout.
    pub fn render(&self) -> String {
        self.lines(terminal_width(), console::colors_enabled()).join("\n") + "\n"
    }
}
