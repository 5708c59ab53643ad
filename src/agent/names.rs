//! Server names as an agent will have them.

use std::collections::HashMap;

use super::Agent;
use super::plan::Plan;
use crate::base::problem::Result;
use crate::base::store::digest;
use crate::config::filter::{ToolFilter, matches};
use crate::select::Chosen;

/// The name as it stands in a tool's name: anything but `[A-Za-z0-9_-]` becomes `_`.
pub fn normalised(name: &str) -> String {
    let replaced = name.encode_utf16().map(|unit| u8::try_from(unit).map_or('_', char::from));
    replaced.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// Notices when two servers would end up under one name, since the agent would silently drop one.
#[derive(Default)]
pub struct Names(HashMap<String, &'static str>);

impl Names {
    /// Takes note of a name that the agent has already.
    pub fn reserve(&mut self, name: &'static str) {
        self.0.insert(normalised(name), name);
    }

    pub fn claim(&mut self, chosen: &Chosen, as_launched: &str) -> Result<()> {
        match self.0.insert(normalised(as_launched), chosen.name()) {
            Some(other) if other != chosen.name() => Err(chosen
                .entry
                .problem(format!(
                    "the agent would take it and `{other}` for one server, `{}`",
                    normalised(as_launched)
                ))
                .help("rename one of them")),
            _ => Ok(()),
        }
    }
}

/// A name that every agent takes, and that is the same at each launch.
fn legal_form(name: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let plain = plain.trim_matches('-');
    // Where letters were lost, a digest keeps two names apart.
    if name.is_ascii() && !plain.is_empty() {
        plain.to_owned()
    } else {
        format!("{plain}{}", &digest(name)[..6])
    }
}

/// For a name that an agent rejects, or keeps for itself.
pub fn other_than(name: &str) -> String {
    let legal =
        Some(legal_form(name)).filter(|legal| normalised(legal).replace('-', "_") != name && legal != name);
    legal.unwrap_or_else(|| format!("{name}-mcpsel"))
}

/// The name under which the server runs. The user is told if that is not its own.
pub fn accepted(chosen: &Chosen, agent: &Agent, plan: &mut Plan) -> String {
    let (name, legal) = (chosen.name(), agent.name_for(chosen.name()));
    if legal != name {
        plan.notes
            .push(format!("this agent does not take the name `{name}`, so that server runs as `{legal}`"));
    }
    legal
}

/// What a rule over whole tool names says about the tools whose names start with `prefix`.
pub fn rest_of_rule(rule: &str, prefix: &str) -> Vec<String> {
    let ends =
        rule.char_indices().map(|(at, c)| at + c.len_utf8()).filter(|&end| matches(&rule[..end], prefix));
    let rests = ends.map(|end| if rule[..end].ends_with('*') { &rule[end - 1..] } else { &rule[end..] });
    rests.filter(|rest| !rest.is_empty()).map(str::to_owned).collect()
}

/// What is left of a server by rules of the form `mcp__server` and `mcp__server__tool`; `None` for nothing.
pub fn left_by_rules(rules: &[String], name: &str) -> Option<ToolFilter> {
    let server = format!("mcp__{}", normalised(name));
    let mut filter = ToolFilter::default();
    for rule in rules.iter().map(|rule| rule.split('(').next().unwrap_or(rule)) {
        let tools = rest_of_rule(rule, &format!("{server}__"));
        if rule == server || tools.iter().any(|tool| tool == "*") {
            return None;
        }
        // A rule has `_` where the tool's own name may have any other mark.
        filter.exclude.extend(tools.iter().map(|tool| tool.replace('_', "?")));
    }
    Some(filter)
}
