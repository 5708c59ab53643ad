//! What a server costs, for a table.

use std::iter::Sum;

use super::table::Column;
use crate::base::paths::Context;
use crate::base::text::counted;
use crate::catalog::Catalog;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::sending::Sending;
use crate::clients::known::AGENTS;
use crate::config::filter::ToolFilter;
use crate::state::seen::Seen;

pub const TOKENS_TITLE: &str = "EST. TOKENS";
pub const LOADED_TITLE: &str = "IF LOADED";

/// The agent that a cost is worked out for.
#[derive(Clone, Copy)]
pub struct Payer {
    pub name: &'static str,
    pub sending: Sending,
}

impl Payer {
    /// The agent of this name, else the master file's default one.
    pub fn of(context: &Context, catalog: &Catalog, name: Option<&str>) -> Self {
        let name = name.or_else(|| catalog.settings.default_agent().ok()?).unwrap_or(AGENTS[0].name);
        let like = || Agent::named(&catalog.settings.profile(name).ok()??.like?);
        match Agent::named(name).or_else(like) {
            Some(agent) => Self { name: agent.name, sending: (agent.sending)(context) },
            None => Self { name: "the agent", sending: Sending::EVERYTHING },
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub tools: usize,
    pub start_ms: u64,
    /// What the server adds to the agent's first request.
    pub start_tokens: usize,
    /// What its tools' full schemas take.
    pub tokens: usize,
    /// Whether the agent sends a schema only once the model has searched for it.
    is_deferred: bool,
    /// What the agent adds to its first request for having any server.
    once_tokens: usize,
}

impl Cost {
    pub fn of(server: &str, seen: &Seen, filter: &ToolFilter, Payer { sending, .. }: Payer) -> Self {
        let offered = || seen.tools.iter().filter(|tool| filter.allows(&tool.name));
        let for_tools: usize = offered().map(|tool| sending.tool_bytes(server, tool)).sum();
        Self {
            tools: offered().count(),
            start_ms: seen.start_ms,
            start_tokens: as_tokens(for_tools + sending.server_bytes(server, seen.instructions)),
            tokens: offered().map(|tool| as_tokens(tool.bytes)).sum(),
            is_deferred: sending.defers_schemas(),
            once_tokens: as_tokens(sending.once),
        }
    }

    /// How much larger the first request is than with no server.
    pub fn growth(self) -> usize {
        self.start_tokens + self.once_tokens
    }

    pub fn summary(self) -> String {
        format!("{}, {} to start, {}", counted(self.tools, "tool"), time(self.start_ms), self.in_tokens())
    }

    pub fn in_tokens(self) -> String {
        let loaded = self.is_deferred.then(|| format!(", {} if loaded", tokens(self.tokens)));
        format!("{} tokens{}", tokens(self.growth()), loaded.unwrap_or_default())
    }

    /// The end of a report, which names the agent.
    pub fn estimate(self, payer: Payer) -> String {
        format!("{}, {} (estimate for {})", counted(self.tools, "tool"), self.in_tokens(), payer.name)
    }

    pub fn columns() -> [Column; 5] {
        [
            Column::number("TOOLS").yielding(5, usize::MAX),
            Column::number("START").yielding(7, usize::MAX),
            Column::number(TOKENS_TITLE).yielding(4, usize::MAX),
            Column::new("").styled(console::Style::new().yellow()).yielding(8, usize::MAX),
            Column::number(LOADED_TITLE).yielding(6, usize::MAX),
        ]
    }

    /// `most` is the token count that fills the bar.
    pub fn cells(cost: Option<Self>, most: usize) -> [String; 5] {
        let cells = |cost: Self| {
            let loaded = if cost.is_deferred { tokens(cost.tokens) } else { String::new() };
            [
                cost.tools.to_string(),
                time(cost.start_ms),
                tokens(cost.start_tokens),
                bar(cost.start_tokens, most),
                loaded,
            ]
        };
        cost.map(cells).unwrap_or_default()
    }

    /// The same cells for a skill or a plugin, which has only tokens.
    pub fn cells_of_tokens(count: usize) -> [String; 5] {
        [String::new(), String::new(), tokens(count), String::new(), String::new()]
    }
}

/// Servers start side by side, so together they take as long as the slowest.
impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            tools: sum.tools + cost.tools,
            start_ms: sum.start_ms.max(cost.start_ms),
            start_tokens: sum.start_tokens + cost.start_tokens,
            tokens: sum.tokens + cost.tokens,
            ..cost
        })
    }
}

/// An estimate, at four bytes to a token.
pub fn as_tokens(bytes: usize) -> usize {
    bytes.div_ceil(4)
}

pub fn time(millis: u64) -> String {
    if millis < 1000 { format!("{millis}ms") } else { format!("{}s", thousands(millis)) }
}

pub fn tokens(count: usize) -> String {
    if count < 1000 { format!("~{count}") } else { format!("~{}k", thousands(count as u64)) }
}

/// Rounded to one decimal.
fn thousands(count: u64) -> String {
    format!("{}.{}", (count + 50) / 1000, (count + 50) % 1000 / 100)
}

pub fn bar(value: usize, most: usize) -> String {
    const CELLS: usize = 5;
    let eighths = (value * CELLS * 8).div_ceil(most.max(1)).min(CELLS * 8);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
