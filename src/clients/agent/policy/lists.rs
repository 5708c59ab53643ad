//! `deniedMcpServers` and `allowedMcpServers`, as Claude Code and Copilot have them.

use std::path::PathBuf;

use super::expansion::expand;
use super::profile::Profile;
use super::url_pattern::{Likeness, compare};
use super::verdict::{Identity, Match, Policy, Verdict};
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Problem;
use crate::config::document::Node;
use crate::config::prepared::PreparedServer;
use crate::config::references::syntax::Syntax;

const DENIED: &str = "deniedMcpServers";
const ALLOWED: &str = "allowedMcpServers";
const NAME: &str = "serverName";
const COMMAND: &str = "serverCommand";
const URL: &str = "serverUrl";

/// Where the agents differ in reading a rule.
#[derive(Clone, Copy)]
pub struct Reading {
    /// How variables are written in a rule.
    pub syntax: Syntax,
    /// Whether a deny rule matches an address that has a query or a final slash besides.
    pub denies_similar_urls: bool,
    /// The domain of the agent's managed preferences on macOS.
    pub preferences: &'static str,
}

pub struct ServerLists {
    context: Context,
    reading: Reading,
    /// The files whose deny lists count. Their `env` may fill a deny rule's variables.
    denying: Vec<Node>,
    allow_lists: Vec<Node>,
    /// A device profile with lists of its own, which mcpsel does not read.
    profile: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum List {
    Deny,
    Allow,
}

impl ServerLists {
    pub fn new(context: &Context, reading: Reading, denying: &[Node], allowing: &[Node]) -> Self {
        Self {
            context: context.clone(),
            reading,
            denying: denying.to_vec(),
            allow_lists: allowing.iter().filter_map(|file| file.get(ALLOWED)).cloned().collect(),
            profile: profile_with_lists(context, reading.preferences),
        }
    }

    /// Each text that a rule's value may stand for. It is empty if a variable's value is not known.
    fn expansions(&self, text: &str, list: List) -> Vec<String> {
        let Ok(template) = self.reading.syntax.parse(text, false) else { return Vec::new() };
        let at_launch = |name: &str| self.context.var(name)?.into_string().ok();
        let mut texts = Vec::from_iter(expand(&template, &at_launch));
        for file in self.denying.iter().filter(|_| list == List::Deny) {
            let in_file = |name: &str| file.at(&["env", name])?.as_text().map(str::to_owned);
            texts.extend(expand(&template, &|name| in_file(name).or_else(|| at_launch(name))));
        }
        texts
    }

    fn value_matches(&self, rule: &Node, list: List, matches: impl Fn(&str) -> Match) -> Match {
        let texts = rule.as_str().map(|text| self.expansions(text, list)).unwrap_or_default();
        texts.iter().map(|text| matches(text)).max().unwrap_or(Match::Unknown)
    }

    fn url_matches(&self, rule: &Node, list: List, url: &str) -> Match {
        let written = rule.as_str().unwrap_or_default();
        let marks = |text: &str| text.matches(['/', '*', '@', '?', '#']).count();
        self.value_matches(rule, list, |pattern| match compare(pattern, url) {
            // Claude ignores an allow rule if a variable supplies some of its structure.
            Likeness::Same if list == List::Allow && marks(pattern) != marks(written) => Match::Unknown,
            Likeness::Same => Match::Yes,
            Likeness::Similar if list == List::Allow => Match::No,
            Likeness::Similar if self.reading.denies_similar_urls => Match::Yes,
            Likeness::Similar | Likeness::Unknown => Match::Unknown,
            Likeness::Different => Match::No,
        })
    }

    /// A rule has exactly one of the three keys. The agents pass over any other key beside it.
    fn rule_matches(&self, rule: &Node, list: List, name: &str, identity: &Identity) -> Match {
        let mut keys = rule.members().filter(|key| [NAME, COMMAND, URL].contains(&key.name()));
        let (Some(key), None) = (keys.next(), keys.next()) else { return Match::Unknown };
        match (key.name(), identity) {
            (NAME, _) => key.value.as_str().map_or(Match::Unknown, |listed| (listed == name).into()),
            (URL, Identity::Url(Some(url))) => self.url_matches(&key.value, list, url),
            (URL, Identity::Url(None)) => Match::Unknown,
            (COMMAND, Identity::Command(_)) if !key.value.is_array() => Match::Unknown,
            (COMMAND, Identity::Command(words)) if words.len() == key.value.items().count() => {
                let each = key.value.items().zip(words).map(|(listed, word)| match word {
                    Some(word) => self.value_matches(listed, list, |listed| (listed == word).into()),
                    None => Match::Unknown,
                });
                each.min().unwrap_or(Match::No)
            }
            _ => Match::No,
        }
    }
}

impl Policy for ServerLists {
    fn verdict(&self, name: &str, server: &PreparedServer) -> Verdict {
        let deny_lists: Vec<_> = self.denying.iter().filter_map(|file| file.get(DENIED)).collect();
        if deny_lists.is_empty() && self.allow_lists.is_empty() && self.profile.is_none() {
            return Verdict::Allowed;
        }
        let identity = Identity::of(server, &self.context);
        let best = |rules: Vec<&Node>, list| {
            let judged =
                rules.into_iter().map(|rule| (self.rule_matches(rule, list, name, &identity), rule.clone()));
            judged.max_by_key(|(matched, _)| *matched).filter(|(matched, _)| *matched != Match::No)
        };
        let denial = best(deny_lists.iter().flat_map(|list| list.items()).collect(), List::Deny);
        if let Some((Match::Yes, rule)) = denial {
            return Verdict::Blocked(rule.place());
        }
        // Once there is an allow rule on commands, or on addresses, a name no longer lets in a server of that kind.
        let key = if let Identity::Url(_) = identity { URL } else { COMMAND };
        let mut allowing: Vec<_> = self.allow_lists.iter().flat_map(|list| list.items()).collect();
        if allowing.iter().any(|rule| rule.get(key).is_some()) {
            allowing.retain(|rule| rule.get(NAME).is_none());
        }
        let admission = best(allowing, List::Allow);
        if let (Some(list), None) = (self.allow_lists.first(), &admission) {
            return Verdict::Blocked(list.place());
        }
        let unknown = denial.into_iter().chain(admission).filter(|(matched, _)| *matched == Match::Unknown);
        let malformed = deny_lists.into_iter().filter(|list| !list.is_array());
        match (unknown.map(|(_, rule)| rule).chain(malformed.cloned()).next(), &self.profile) {
            (Some(rule), _) => Verdict::unsure_of(rule.place()),
            (None, Some(profile)) => Verdict::Unsure(Problem::new(format!(
                "the agent's policy has rules in {}, which mcpsel cannot read",
                abbreviated(profile)
            ))),
            (None, None) => Verdict::Allowed,
        }
    }
}

/// A property list has its keys in plain text in both its forms, so no parser is needed to notice them.
fn profile_with_lists(context: &Context, domain: &str) -> Option<PathBuf> {
    Profile::paths(context, domain).into_iter().find(|path| {
        let bytes = std::fs::read(path).unwrap_or_default();
        [DENIED, ALLOWED].iter().any(|key| memchr::memmem::find(&bytes, key.as_bytes()).is_some())
    })
}
