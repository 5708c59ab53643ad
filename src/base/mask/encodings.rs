//! How a secret looks once a program has encoded it for a log, an address or a header.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::ordinary::looks_random;

/// The base64 or hex of a shorter text would match by chance.
const SHORTEST: usize = 6;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const BY_JAVASCRIPT: &AsciiSet =
    &UNRESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
const BY_PYTHON: &AsciiSet = &UNRESERVED.remove(b'/');

/// The secret as it stands inside a JSON string.
pub fn in_json(secret: &str) -> String {
    let quoted = serde_json::Value::from(secret).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub fn usual(secret: &str) -> Vec<String> {
    let json = in_json(secret);
    let mut forms = vec![
        in_json(&json),
        json.replace('/', "\\/"),
        only_ascii(&json),
        // As Python and JavaScript print a string in single quotes.
        json.replace("\\\"", "\"").replace('\'', "\\'"),
        json.replace("\\\"", "\""),
        // As Python prints bytes.
        secret.as_bytes().escape_ascii().to_string(),
        secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
    ];
    let sets = [NON_ALPHANUMERIC, UNRESERVED, BY_JAVASCRIPT, BY_PYTHON];
    for set in sets {
        let in_lower_case = utf8_percent_encode(secret, set)
            .map(|piece| if piece.starts_with('%') { piece.to_lowercase() } else { piece.to_owned() });
        forms.extend([utf8_percent_encode(secret, set).to_string(), in_lower_case.collect()]);
    }
    if secret.len() >= SHORTEST {
        let hex = secret.bytes().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        });
        forms.extend([hex.to_uppercase(), hex]);
        for form in in_base64(secret) {
            forms.extend([form.replace('+', "-").replace('/', "_"), form]);
        }
    }
    forms.extend(cut_short(secret).map(str::to_owned));
    forms
}

/// Each stretch of a random token, as a server logs it in `token[:16] + "…"`. A shorter one is mostly its brand.
fn cut_short(secret: &str) -> impl Iterator<Item = &str> {
    let is_token = secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+=".contains(&byte));
    (12..if is_token && looks_random(secret) { secret.len() + 1 } else { 0 })
        .map(|end| &secret[end - 12..end])
}

fn only_ascii(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut text, unit| {
        let _ = match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => write!(text, "{}", char::from(byte)),
            _ => write!(text, "\\u{unit:04x}"),
        };
        text
    })
}

/// The secret by itself, and at each of the three offsets that it can have in a longer encoded text. There,
/// the characters at its edges also depend on its neighbours, and are left off.
fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    let within = (0..3).map(|offset: usize| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
    });
    within.chain([STANDARD_NO_PAD.encode(secret)])
}
