//! The permission rules of `OpenCode` that decide whether the model is shown a skill.

use indexmap::IndexMap;

use crate::clients::agent::{Exclusion, Layer};
use crate::config::document::Node;
use crate::config::filter::matches;

/// A pattern for the `skill` tool that is not its name. Rules under a new key come after all others and replace none.
/// Under `skill` they would replace the user's `"skill": "deny"`, or lose to a later `"*": "allow"`.
pub const OUR_KEY: &str = "skil?";

/// For each pattern of tools, the action for each pattern of skills. A key keeps the place where it first stood.
pub struct SkillRules(IndexMap<String, IndexMap<String, (Layer, Node)>>);

impl SkillRules {
    /// Lays the files over each other as the agent does. The old `tools` switches go before every `permission`.
    pub fn of(layers: &[Layer]) -> Self {
        let mut tools: IndexMap<_, IndexMap<_, _>> = IndexMap::new();
        for key in ["tools", "permission"] {
            let active = layers.iter().filter(|layer| layer.is_active);
            for (layer, rules) in active.filter_map(|layer| Some((layer, layer.root.get(key)?))) {
                for (tool, actions) in by_pattern(rules).filter(|(tool, _)| matches(tool, "skill")) {
                    let known = tools.entry(tool.to_owned()).or_default();
                    if !actions.is_object() {
                        known.clear();
                    }
                    known.extend(
                        by_pattern(actions)
                            .map(|(skill, action)| (skill.to_owned(), (layer.clone(), action.clone()))),
                    );
                }
            }
        }
        Self(tools)
    }

    /// The last rule that fits the skill, if it denies it. `name` is asked only if there are rules.
    pub fn denial(&self, name: impl FnOnce() -> String) -> Option<Exclusion> {
        let name = (!self.0.is_empty()).then(name)?;
        let (_, (layer, action)) = self.0.values().flatten().rfind(|(pattern, _)| matches(pattern, &name))?;
        is_denial(action).then(|| Exclusion::by(layer, action))
    }
}

/// A map's pairs. Any other value stands for every pattern.
fn by_pattern(rules: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let members = rules.members().map(|rule| (rule.name(), &rule.value));
    members.chain((!rules.is_object()).then_some(("*", rules)))
}

fn is_denial(action: &Node) -> bool {
    matches!(action.as_text(), Some("deny" | "false"))
}

/// Whether the definition of one of `OpenCode`'s agents has a rule that allows a skill. It would beat ours.
pub fn allows_a_skill(agent: &Node) -> bool {
    let rules = ["tools", "permission"].into_iter().filter_map(|key| agent.get(key)).flat_map(by_pattern);
    let mut actions =
        rules.filter(|(tool, _)| matches(tool, "skill")).flat_map(|(_, actions)| by_pattern(actions));
    actions.any(|(_, action)| !is_denial(action))
}
