//! Filling in a listing's inputs. The publisher's text becomes plain text, and only the user's answers
//! can hold references.

use super::listing::Input;
use crate::base::problem::Result;
use crate::config::references::template::{Part, Template};

/// An input that the publisher has left to the user.
pub struct Question<'a> {
    /// What the user calls it in `-e NAME=VALUE`.
    pub name: &'a str,
    pub input: &'a Input,
    pub is_required: bool,
    pub is_secret: bool,
    /// It is a whole variable of a local server's environment, under this name.
    pub is_variable: bool,
    /// It stands in the host of an address, whose scheme the publisher has written.
    pub is_in_host: bool,
}

pub trait Answers {
    /// The value, or `None` to leave an optional input out.
    fn answer(&mut self, question: &Question) -> Result<Option<Template>>;
}

/// The input's value, or `None` if it is left out.
pub fn fill(input: &Input, is_variable: bool, answers: &mut dyn Answers) -> Result<Option<Template>> {
    let labels = [input.name.trim_start_matches('-'), &input.value_hint];
    let name = labels.into_iter().find(|label| !label.is_empty()).unwrap_or("argument");
    let Input { is_required, is_secret, .. } = *input;
    match &input.value {
        Some(value) => fill_placeholders(value, input, answers),
        None => {
            answers.answer(&Question { name, input, is_required, is_secret, is_variable, is_in_host: false })
        }
    }
}

/// `whole` is the input that the text belongs to. It is left out if one of its placeholders is.
fn fill_placeholders(mut text: &str, whole: &Input, answers: &mut dyn Answers) -> Result<Option<Template>> {
    let mut parts = Vec::new();
    let written = text;
    let undeclared = Input { description: whole.description.clone(), ..Input::default() };
    while let Some((before, after)) = text.split_once('{') {
        let name = after.split_once('}').map_or("", |(name, _)| name);
        // Nobody publishes a secret's value, so `Bearer {token}` has a placeholder even if none is declared.
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let implied = (whole.is_secret && is_word && !before.ends_with('$')).then_some(&undeclared);
        let Some(input) = whole.variables.get(name).filter(|_| !name.is_empty()).or(implied) else {
            parts.push(Part::Text(format!("{before}{{")));
            text = after;
            continue;
        };
        let question = Question {
            name,
            input,
            is_required: input.is_required || whole.is_required,
            is_secret: input.is_secret || whole.is_secret,
            is_variable: false,
            is_in_host: written[..written.len() - after.len()]
                .split_once("://")
                .is_some_and(|(_, host)| !host.contains(['/', '?', '#'])),
        };
        let value = match &input.value {
            Some(fixed) => Some(Template::text(fixed)),
            None => answers.answer(&question)?,
        };
        let Some(value) = value else { return Ok(None) };
        parts.push(Part::Text(before.to_owned()));
        parts.extend_from_slice(value.parts());
        text = &after[name.len() + 1..];
    }
    Ok(Some(parts.into_iter().chain([Part::Text(text.to_owned())]).collect()))
}
