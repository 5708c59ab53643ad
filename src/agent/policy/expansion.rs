//! Variables in a rule.

use crate::config::template::{Part, Template};

/// The text with its variables filled in, or `None` if one has neither a value nor a default.
pub fn expand(template: &Template, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let parts = template.parts().iter().map(|part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::Var { name, default } => variable(name).or_else(|| expand(default.as_ref()?, variable)),
        _ => None,
    });
    parts.collect()
}
