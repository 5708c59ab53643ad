//! What a server costs, for a table.

use std::iter::Sum;

use super::table::Column;
use crate::config::filter::ToolFilter;
use crate::state::seen::{Seen, SeenTool};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub tools: usize,
    pub start_ms: u64,
    pub tokens: usize,
}

impl Cost {
    pub fn of(seen: &Seen, filter: &ToolFilter) -> Self {
        let offered = || seen.tools.iter().filter(|tool| filter.allows(&tool.name));
        Self {
            tools: offered().count(),
            start_ms: seen.start_ms,
            tokens: offered().map(SeenTool::tokens).sum(),
        }
    }

    pub fn summary(self) -> String {
        let tools = crate::base::text::counted(self.tools, "tool");
        format!("{tools}, {} to start, {} tokens", time(self.start_ms), tokens(self.tokens))
    }

    pub fn columns() -> [Column; 4] {
        [
            Column::number("TOOLS").yielding(5, usize::MAX),
            Column::number("START").yielding(7, usize::MAX),
            Column::number(TOKENS_TITLE).yielding(4, usize::MAX),
            Column::new("").styled(console::Style::new().yellow()).yielding(8, usize::MAX),
        ]
    }

    /// `most` is the token count that fills the bar.
    pub fn cells(cost: Option<Self>, most: usize) -> [String; 4] {
        let cells = |cost: Self| {
            [cost.tools.to_string(), time(cost.start_ms), tokens(cost.tokens), bar(cost.tokens, most)]
        };
        cost.map(cells).unwrap_or_default()
    }
}

pub const TOKENS_TITLE: &str = "EST. TOKENS";

/// Servers start side by side, so together they take as long as the slowest.
impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            tools: sum.tools + cost.tools,
            start_ms: sum.start_ms.max(cost.start_ms),
            tokens: sum.tokens + cost.tokens,
        })
    }
}

pub fn time(millis: u64) -> String {
    if millis < 1000 {
        format!("{millis}ms")
    } else {
        format!("{}.{}s", (millis + 50) / 1000, (millis + 50) % 1000 / 100)
    }
}

pub fn tokens(count: usize) -> String {
    if count < 1000 {
        format!("~{count}")
    } else {
        format!("~{}.{}k", (count + 50) / 1000, (count + 50) % 1000 / 100)
    }
}

pub fn bar(value: usize, most: usize) -> String {
    const CELLS: usize = 5;
    let eighths = (value * CELLS * 8).div_ceil(most.max(1)).min(CELLS * 8);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
