//! What selectors start from, and what they come to.

use super::picks::{Pick, Picks};
use super::words::Keyword;
use crate::catalog::approvals::Proposal;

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
