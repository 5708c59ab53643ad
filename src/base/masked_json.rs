//! Masking the JSON of a call or a result, in a way that keeps its shape.

use serde_json::Value;

use super::mask::Mask;
use super::text::names_a_secret;

pub const HIDDEN: &str = "***";
/// These give a result its shape, so they stay even if some server has one as an argument, as in `--format text`.
const PROTOCOL_WORDS: &str =
    "type text image audio resource content contents data blob uri name messages role message code";

/// The value with `***` in the place of each secret, in texts, keys and numbers.
pub fn masked(mask: &Mask, value: &Value) -> Value {
    match value {
        Value::String(text) => mask.apply(text).into(),
        Value::Number(number) if mask.apply(&number.to_string()).contains(HIDDEN) => HIDDEN.into(),
        Value::Array(items) => items.iter().map(|item| masked(mask, item)).collect(),
        Value::Object(fields) => {
            let each = fields.iter().map(|(key, field)| {
                let is_spared =
                    is_media(value, key) || (key == "type" && field.as_str().is_some_and(is_protocol_word));
                let key = if is_protocol_word(key) { key.clone() } else { mask.apply(key) };
                (key, if is_spared { field.clone() } else { masked(mask, field) })
            });
            each.collect()
        }
        other => other.clone(),
    }
}

/// A short secret turns up by chance in the base64 of a picture or a sound, and masking would break it.
fn is_media(object: &Value, key: &str) -> bool {
    let is_of_media = |kind: &str| {
        ["image/png", "image/jpeg", "image/gif", "image/webp", "audio/"].iter().any(|it| kind.starts_with(it))
    };
    ["data", "blob"].contains(&key) && object["mimeType"].as_str().is_some_and(is_of_media)
}

fn is_protocol_word(text: &str) -> bool {
    PROTOCOL_WORDS.split(' ').any(|word| word == text)
}

/// Hides the text under any key such as `password` or `apiKey`, whether or not a config has it.
pub fn hide_named_secrets(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(hide_named_secrets),
        Value::Object(fields) => {
            for (key, field) in fields {
                if field.is_string() && names_a_secret(key) && !names_an_ordinary_key(key) {
                    *field = HIDDEN.into();
                }
                hide_named_secrets(field);
            }
        }
        _ => {}
    }
}

/// In a tool's arguments, `key` or `issueKey` is a ticket, a keystroke or a row far more often than a secret.
fn names_an_ordinary_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let makes_it_secret = ["api", "access", "private", "secret", "auth", "signing", "encryption", "ssh"];
    name.trim_end_matches('s').ends_with("key") && !makes_it_secret.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Mask, hide_named_secrets, masked};

    #[test]
    fn texts_keys_and_numbers_are_masked_and_pictures_are_not() {
        let mask = Mask::of(["aB3x9".into(), "48151623".into(), "image".into(), "data".into()]);
        let picture = json!({ "type": "image", "data": "QQaB3x9QQ", "mimeType": "audio/wav" });
        assert_eq!(
            masked(&mask, &json!({ "aB3x9": ["is aB3x9", 48_151_623, 7], "data": "aB3x9", "in": picture })),
            json!({ "***": ["is ***", "***", 7], "data": "***", "in": picture })
        );
    }

    #[test]
    fn a_text_under_the_name_of_a_secret_is_hidden() {
        let mut value = json!({ "login": [{ "password": "a", "apiKey": "b" }], "issueKey": "X-1", "key": "F5", "maxToken": 9 });
        hide_named_secrets(&mut value);
        assert_eq!(
            value,
            json!({ "login": [{ "password": "***", "apiKey": "***" }], "issueKey": "X-1", "key": "F5", "maxToken": 9 })
        );
    }
}
