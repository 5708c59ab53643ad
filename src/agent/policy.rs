//! `deniedMcpServers` and `allowedMcpServers`, as Claude Code and Copilot have them. They match on a
//! server's command or address, which a shim or a relay would hide, so they are applied here.

use super::SWITCHBOARD;
use super::route::Routed;
use crate::base::paths::Context;
use crate::base::problem::{Place, Problem, Result};
use crate::config::document::Node;
use crate::config::filter::matches;
use crate::config::resolve::Resolver;
use crate::config::server::{Field, Server, Transport};
use crate::select::Chosen;

pub struct Policy {
    context: Context,
    denied: Vec<Node>,
    allow_lists: Vec<Node>,
}

/// What a rule can match besides the name. `None` where it is not known before the server starts.
enum Identity {
    Command(Option<Vec<String>>),
    Url(Option<String>),
}

impl Policy {
    pub fn of(context: &Context, denying: &[Node], allowing: &[Node]) -> Self {
        Self {
            context: context.clone(),
            denied: denying
                .iter()
                .filter_map(|file| file.get("deniedMcpServers"))
                .flat_map(Node::items)
                .collect(),
            allow_lists: allowing.iter().filter_map(|file| file.get("allowedMcpServers")).collect(),
        }
    }

    fn identity(&self, server: &Server) -> Identity {
        let text = |(field, value): (Field, &crate::config::template::Template)| {
            let resolved = Resolver::checking(&self.context).value(field, value).ok();
            resolved.filter(|_| !value.is_deferred())?.into_string().ok()
        };
        let mut values = server.values().into_iter();
        match server.transport {
            Transport::Remote(_) => Identity::Url(values.next().and_then(text)),
            _ => Identity::Command(
                values.filter(|(f, _)| matches!(f, Field::Command | Field::Arg(_))).map(text).collect(),
            ),
        }
    }

    /// The rule or list that keeps the server from loading.
    pub fn obstacle(&self, name: &str, server: &Server) -> Option<Place> {
        if self.denied.is_empty() && self.allow_lists.is_empty() {
            return None;
        }
        let identity = self.identity(server);
        let key = if let Identity::Url(_) = identity { "serverUrl" } else { "serverCommand" };
        let by_name = |rule: &Node| rule.get("serverName").and_then(Node::as_str) == Some(name);
        let by_identity = |rule: &Node, if_unknown: bool| match (rule.get(key), &identity) {
            (None, _) => false,
            (Some(_), Identity::Command(Some(words))) => {
                rule.strings_at(&[key]).eq(words.iter().map(String::as_str))
            }
            (Some(pattern), Identity::Url(Some(url))) => {
                pattern.as_str().is_some_and(|pattern| url_matches(pattern, url))
            }
            (Some(_), _) => if_unknown,
        };
        if let Some(rule) = self.denied.iter().find(|rule| by_name(rule) || by_identity(rule, true)) {
            return Some(rule.place());
        }
        let allowed: Vec<_> = self.allow_lists.iter().flat_map(|list| list.items()).collect();
        // Once a list has any rule on commands or addresses, a name alone no longer lets one in.
        let is_strict = allowed.iter().any(|rule| rule.get(key).is_some());
        let is_allowed =
            allowed.iter().any(|rule| if is_strict { by_identity(rule, false) } else { by_name(rule) });
        self.allow_lists.first().filter(|_| !is_allowed).map(|list| list.place())
    }

    /// Checks the server both as it is defined and as the agent will see it.
    pub fn check(&self, chosen: &Chosen, as_launched: &str, routed: &Routed) -> Result<()> {
        if let Some(rule) = self.obstacle(chosen.name(), &chosen.server) {
            let problem =
                Problem::new("the agent's policy does not allow it").about_server(chosen.name()).at(rule);
            return Err(problem
                .help(format!("leave it out with `+-{}`, or have that rule changed", chosen.entry.word())));
        }
        self.obstacle(as_launched, &routed.server).map_or(Ok(()), |rule| {
            Err(Problem::new(format!(
                "it has to go {}, which the agent's policy does not allow",
                routed.route.name()
            ))
            .about_server(chosen.name())
            .at(rule)
            .help(
                "define it with only what the agent can express by itself; `++dry` shows each server's route",
            ))
        })
    }

    pub fn check_switchboard(&self, routed: &Routed) -> Result<()> {
        let refusal = |rule| {
            Problem::new("the agent's policy does not allow the switchboard").at(rule).help("drop `++more`")
        };
        self.obstacle(SWITCHBOARD, &routed.server).map_or(Ok(()), |rule| Err(refusal(rule)))
    }
}

/// Hosts compare in any letter case, and a pattern with no path takes in every path.
fn url_matches(pattern: &str, url: &str) -> bool {
    let (pattern, url) = (pattern.to_lowercase(), url.to_lowercase());
    let has_path = pattern.split_once("://").is_none_or(|(_, rest)| rest.contains('/'));
    matches(&pattern, &url)
        || matches(&pattern, &format!("{url}/"))
        || (!has_path && matches(&format!("{pattern}/*"), &url))
}
