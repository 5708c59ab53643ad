//! An administrator's list of the servers that Codex may load, in `requirements.toml`. Codex silently drops
//! a server that is not on it by both name and identity.

use super::files;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::policy::verdict::{Identity, Match, Policy, Verdict};
use crate::config::document::Node;
use crate::config::prepared::PreparedServer;
use crate::config::server::Field;

pub struct Requirements {
    context: Context,
    /// The `mcp_servers` table. Without one, every server may load.
    list: Option<Node>,
}

impl Requirements {
    pub fn read(context: &Context) -> Result<Self> {
        let layers = files::managed(context, "requirements.toml", "requirements_toml_base64");
        layers.check()?;
        Ok(Self { context: context.clone(), list: layers.setting(&["mcp_servers"]).cloned() })
    }

    fn identity(&self, name: &str) -> Option<&Node> {
        self.list.as_ref()?.at(&[name, "identity"])
    }

    /// Whether the list itself spells out this value. Everyone can read the list, so the value is no secret
    /// and may go on the command line.
    pub fn spells_out(&self, name: &str, field: Field, text: &str) -> bool {
        let rule = self.identity(name).and_then(|identity| match field {
            Field::Url => identity.get("url"),
            Field::Arg(index) => identity.at(&["command", "args"])?.items().nth(index),
            _ => None,
        });
        rule.is_some_and(|rule| rule.get("value").unwrap_or(rule).as_str() == Some(text))
    }
}

impl Policy for Requirements {
    fn verdict(&self, name: &str, server: &PreparedServer) -> Verdict {
        let Some(list) = &self.list else { return Verdict::Allowed };
        let Some(rule) = list.get(name) else { return Verdict::Blocked(list.place()) };
        let listed = |key| self.identity(name)?.get(key);
        let matched = match (Identity::of(server, &self.context), listed("command"), listed("url")) {
            (Identity::Command(words), Some(command), _) => command_matches(command, &words),
            (Identity::Url(url), None, Some(pattern)) => value_matches(pattern, url.as_deref()),
            (_, None, None) => Match::Unknown,
            _ => Match::No,
        };
        match matched {
            Match::Yes => Verdict::Allowed,
            Match::Unknown => Verdict::unsure_of(rule.place()),
            Match::No => Verdict::Blocked(rule.place()),
        }
    }
}

/// A string names the program alone. A table names the program and has a rule for each argument.
fn command_matches(rule: &Node, words: &[Option<String>]) -> Match {
    let Some((program, args)) = words.split_first() else { return Match::No };
    match (rule.get("executable"), rule.get("args")) {
        (Some(_), Some(rules)) if rules.items().count() != args.len() => Match::No,
        (Some(executable), Some(rules)) => {
            let each = rules.items().zip(args).map(|(rule, arg)| value_matches(rule, arg.as_deref()));
            each.fold(value_matches(executable, program.as_deref()), Match::min)
        }
        _ => value_matches(rule, program.as_deref()),
    }
}

fn value_matches(rule: &Node, value: Option<&str>) -> Match {
    let text = |key| rule.get(key)?.as_str();
    let matches = |value: &str| match (rule.as_str(), text("match")) {
        (Some(exact), _) => Some(value == exact),
        (_, Some("exact")) => Some(value == text("value")?),
        (_, Some("prefix")) => Some(value.starts_with(text("value")?)),
        // The same library as Codex's, and likewise against the whole value.
        (_, Some("regex")) => {
            Some(regex_lite::Regex::new(&format!(r"\A(?:{})\z", text("expression")?)).ok()?.is_match(value))
        }
        _ => None,
    };
    value.and_then(matches).map_or(Match::Unknown, Match::from)
}
