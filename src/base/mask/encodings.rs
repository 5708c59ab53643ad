//! How a secret looks once a program has encoded it for a log, an address or a header.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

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

/// The starts of a random token, as a server logs it in `token[:16] + "…"`. A shorter one is mostly its brand.
fn cut_short(secret: &str) -> impl Iterator<Item = &str> {
    let is_random = |run: &str| {
        run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic)
    };
    let is_token = secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+=".contains(&byte))
        && secret.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
    (12..if is_token { secret.len().min(65) } else { 0 }).map(|end| &secret[..end])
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

#[cfg(test)]
mod tests {
    fn is_form_of(secret: &str, form: &str) -> bool {
        super::usual(secret).iter().any(|usual| usual == form)
    }

    #[test]
    fn bytes_and_lower_case_escapes_are_forms_of_a_secret() {
        for form in [r"P\xc3\xa4$s", "P%c3%a4%24s"] {
            assert!(is_form_of("Pä$s", form), "{form}");
        }
    }

    #[test]
    fn the_start_of_a_token_is_a_form_of_it_and_that_of_a_name_is_not() {
        assert!(is_form_of("ghp_ABCDEFGHIJ1234567890", "ghp_ABCDEFGHIJ12"));
        assert!(!is_form_of("server-sequential-thinking-2", "server-sequential"));
    }
}
