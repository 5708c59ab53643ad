//! What TAB offers for `+skill/` and `+plugin/`.

use crate::base::paths::Context;
use crate::base::text::{counted, name_as_word};
use crate::catalog::addons::{Installed, items_of};
use crate::clients::agent::addons::{Addon, Kind};
use crate::clients::agent::{Agent, Line};
use crate::clients::known::AGENTS;

/// `typed` is a selector with its `+`. A list longer than `screenful` goes without the descriptions, which take a
/// file read for each.
pub fn names(
    typed: &str,
    agent: Option<&'static Agent>,
    context: &Context,
    screenful: usize,
) -> Vec<(String, String)> {
    let (sign, body) = typed.split_at(if typed.starts_with("+-") { 2 } else { 1 });
    let mut found = Vec::new();
    for kind in Kind::ALL {
        let start = kind.word("");
        if !start.starts_with(body) && !body.starts_with(&start) {
            continue;
        }
        // A letter or none mostly leads to a server, and must not cost a look at every agent's settings.
        let is_meant = body.len() > 1;
        let agent = agent.or_else(|| (!is_meant).then_some(AGENTS[0]));
        let own = agent.and_then(|agent| Installed::read(agent, kind, context, &Line::default()).ok());
        let may_borrow = is_meant && kind == Kind::Skill && sign == "+";
        let others =
            if agent.is_none() || may_borrow { Installed::of_all(kind, context, agent) } else { Vec::new() };
        let can_have =
            |addon: &&Addon| own.as_ref().is_none_or(|own| own.finder.check_can_borrow(addon).is_ok());
        let all = items_of(own.as_slice()).chain(items_of(&others).filter(can_have));
        let mut fitting = Vec::from_iter(all.map(|addon| (name_as_word(&addon.word()), addon)));
        fitting.retain(|(word, _)| word.starts_with(body));
        fitting.sort_by(|a, b| a.0.cmp(&b.0));
        fitting.dedup_by(|a, b| a.0 == b.0);
        let is_short = fitting.len() <= screenful;
        if sign == "+-" && !fitting.is_empty() && start.starts_with(body) {
            found.push((format!("{sign}{start}"), format!("no {}", kind.name())));
        } else if body.is_empty() && !is_short {
            found.push((format!("{sign}{start}"), counted(fitting.len(), kind.name())));
        }
        let about = |addon: &Addon| {
            let skill = Some(addon).filter(|_| is_short && kind == Kind::Skill);
            let description = skill.and_then(|skill| skill.front_matter().ok()?.get("description"));
            description.unwrap_or_else(|| kind.name().to_owned())
        };
        if is_short || !body.is_empty() {
            found.extend(fitting.into_iter().map(|(word, addon)| (format!("{sign}{word}"), about(addon))));
        }
    }
    found
}
