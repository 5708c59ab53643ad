//! A server's name under an agent: its form in tools' names, a substitute for one that is refused, and clashes.

use std::collections::HashMap;

use super::chosen::Chosen;
use crate::base::files::digest;
use crate::base::problem::Result;
use crate::config::filter::matches;

/// The name as it stands in a tool's name: anything but `[A-Za-z0-9_-]` becomes `_`.
pub fn normalised(name: &str) -> String {
    let replaced = name.encode_utf16().map(|unit| u8::try_from(unit).map_or('_', char::from));
    replaced.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// Notices when two servers would end up under one name, since the agent would silently drop one.
pub struct TakenNames {
    in_tools: fn(&str) -> String,
    /// Each name as it stands in tools' names, with the server that has it.
    owners: HashMap<String, String>,
}

impl TakenNames {
    /// `kept` are the agent's own servers that stay.
    pub fn new(in_tools: fn(&str) -> String, kept: &[String]) -> Self {
        Self { in_tools, owners: kept.iter().map(|name| (in_tools(name), name.clone())).collect() }
    }

    pub fn claim(&mut self, chosen: &Chosen, as_launched: &str) -> Result<()> {
        let in_tools = (self.in_tools)(as_launched);
        let owner = self.owners.entry(in_tools.clone()).or_insert_with(|| chosen.name().to_owned());
        if owner == chosen.name() {
            return Ok(());
        }
        let message = format!("the agent would take it and `{owner}` for one server, `{in_tools}`");
        Err(chosen.entry.problem(message).help("rename one of them"))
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

/// What a rule over whole tool names says about the tools whose names start with `prefix`.
pub fn rest_of_rule(rule: &str, prefix: &str) -> Vec<String> {
    let ends =
        rule.char_indices().map(|(at, c)| at + c.len_utf8()).filter(|&end| matches(&rule[..end], prefix));
    let rests = ends.map(|end| if rule[..end].ends_with('*') { &rule[end - 1..] } else { &rule[end..] });
    rests.filter(|rest| !rest.is_empty()).map(str::to_owned).collect()
}
