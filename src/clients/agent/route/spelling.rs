//! Ways to write a value into an agent's config, for an adapter's `spell` to build on.

use crate::config::references::template::{Part, Template};
use crate::config::server::Field;

/// Spells text and plain variables. `text` says whether the agent leaves a piece of text alone, and
/// `variable` how it is to be told a variable.
pub fn spell_with(
    value: &Template,
    text: impl Fn(&str) -> bool,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let parts = value.parts().iter().map(|part| match part {
        Part::Text(piece) => text(piece).then(|| piece.clone()),
        Part::Var { name, default: None } => variable(name),
        _ => None,
    });
    parts.collect()
}

/// Turns each `${NAME}` of a spelt value back into `${NAME:-text}`, for the variables that `may_be_unset`.
pub fn with_defaults(mut spelt: String, value: &Template, may_be_unset: impl Fn(&str) -> bool) -> String {
    for part in value.parts() {
        if let Part::Var { name, default: Some(default) } = part
            && let Some(text) =
                default.as_text().filter(|text| may_be_unset(name) && !text.contains(['$', '}']))
        {
            spelt = spelt.replacen(&format!("${{{name}}}"), &format!("${{{name}:-{text}}}"), 1);
        }
    }
    spelt
}

/// Spells only what may stand where others can see it: a program, a folder, and an address with nothing in
/// it that could be a secret.
pub fn spell_in_public(field: Field, value: &Template) -> Option<String> {
    let text = value.as_text()?;
    let is_opaque = |segment: &str| {
        segment.len() >= 20 || (segment.len() >= 12 && segment.contains(|c: char| c.is_ascii_digit()))
    };
    let is_public = match field {
        Field::Command | Field::Cwd | Field::OAuth => true,
        Field::Url => !text.contains(['?', '@', '#', ';']) && !text.split('/').skip(3).any(is_opaque),
        _ => false,
    };
    is_public.then(|| text.to_owned())
}
