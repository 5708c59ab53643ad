//! Filling in a resource's URI template (RFC 6570), for values that are text.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ONLY_ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

pub fn expand(template: &str, values: &HashMap<String, String>) -> String {
    let mut stretches = template.split('{');
    let mut uri = stretches.next().unwrap_or_default().to_owned();
    for (expression, after) in stretches.filter_map(|stretch| stretch.split_once('}')) {
        uri.extend([&expand_one(expression, values), after]);
    }
    uri
}

fn expand_one(expression: &str, values: &HashMap<String, String>) -> String {
    let names = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
    let operator = &expression[..expression.len() - names.len()];
    let (first, between) = match operator {
        "" | "+" => ("", ","),
        "#" => ("#", ","),
        "?" => ("?", "&"),
        other => (other, other),
    };
    let encoded = if ["+", "#"].contains(&operator) { ONLY_ILLEGAL } else { ALL_BUT_UNRESERVED };
    let parts = names.split(',').filter_map(|variable| {
        let (name, length) = variable.split_once([':', '*']).unwrap_or((variable, ""));
        let value: String = values.get(name)?.chars().take(length.parse().unwrap_or(usize::MAX)).collect();
        let value = utf8_percent_encode(&value, encoded);
        Some(if [";", "?", "&"].contains(&operator) { format!("{name}={value}") } else { value.to_string() })
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { String::new() } else { format!("{first}{}", parts.join(between)) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_operator_expands_as_the_rfc_says() {
        let values =
            [("x", "a b/c"), ("y", "2")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        for (template, uri) in [
            ("s://{x}/{y}", "s://a%20b%2Fc/2"),
            ("s://{+x}{#y}", "s://a%20b/c#2"),
            ("s:{/y,none,x:1}{.y*}", "s:/2/a.2"),
            ("s:{?none}{?y,x}{&y}", "s:?y=2&x=a%20b%2Fc&y=2"),
        ] {
            assert_eq!(super::expand(template, &values), uri);
        }
    }
}
