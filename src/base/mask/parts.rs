//! The parts of a configured value that a server may print by themselves.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::base::text::{names_a_secret, url_credentials};

/// A shorter value, such as `1` or `-y`, is no secret, unless it stands where a password does.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_PIECE: usize = 8;

/// How often a value may be wrapped in JSON or an encoding.
const DEEPEST: usize = 4;

/// Adds the value and its parts: the token of `Bearer TOKEN` or of `--key=TOKEN`, a URL's password, a
/// string inside JSON.
pub fn collect(value: &str, parts: &mut Vec<String>) {
    collect_within(value, DEEPEST, parts);
}

fn collect_within(value: &str, depth: usize, parts: &mut Vec<String>) {
    let is_telling =
        |text: &&str| text.trim().len() >= SHORTEST_VALUE && !["true", "false", "null"].contains(text);
    parts.extend([value.trim()].into_iter().chain(value.lines()).filter(is_telling).map(str::to_owned));
    parts.extend(pieces(value).into_iter().map(str::to_owned));
    let mut inner = Vec::new();
    for (user, password) in url_credentials(value) {
        let [user, decoded] = [user, password].map(|text| percent_decode_str(text).decode_utf8_lossy());
        // The last is what a `Basic` header encodes.
        parts.extend([password.to_owned(), decoded.to_string(), format!("{user}:{decoded}")]);
    }
    if let Some((_, encoded)) = value.split_once("Basic ")
        && let Some(pair) =
            STANDARD.decode(encoded.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok())
    {
        parts.extend(pair.split_once(':').map(|(_, password)| password.to_owned()));
        inner.push(pair);
    }
    if let Some(json) = value.find(['{', '[']).and_then(|at| serde_json::from_str(&value[at..]).ok()) {
        json_strings("", json, parts, &mut inner);
    }
    inner.extend(percent_decode_str(value).decode_utf8().ok().filter(|text| text != value).map(String::from));
    for value in inner.iter().filter(|_| depth > 0) {
        collect_within(value, depth - 1, parts);
    }
}

/// The stretches between separators that could be a secret. An ordinary word in a path or a script is
/// not one, and neither is a flag's or a setting's name.
fn pieces(value: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || "=:@&?#/,;\"'{}[]()".contains(c);
    let mut found = Vec::new();
    for word in value.split(|c: char| c.is_whitespace() || "&;".contains(c)) {
        let Some((name, given)) = word.rsplit_once('?').map_or(word, |(_, query)| query).split_once('=')
        else {
            continue;
        };
        let given = given.trim_matches(['"', '\'']);
        found.extend((names_a_secret(name) || given.len() >= SHORTEST_PIECE).then_some(given));
    }
    // In a connection string, a password runs up to the semicolon and may have spaces.
    let settings = value.split(';').filter(|_| value.contains(';')).filter_map(|pair| pair.split_once('='));
    let passwords = settings.filter(|(name, _)| names_a_secret(name));
    found.extend(passwords.map(|(_, given)| given.trim_matches([' ', '"', '\'', '{', '}'])));
    // As in `curl -u me:PASSWORD`.
    let after_user = value.split_once(':').filter(|_| !value.contains(['/', ' ', '@']));
    let could_be_password = |text: &&str| text.len() >= 6 && !is_ordinary_word(text);
    found.extend(after_user.map(|(_, password)| password).filter(could_be_password));
    // As in `Bearer TOKEN`. The token may have separators of its own.
    let after_name = value.rsplit_once([' ', ':']).filter(|(name, _)| names_a_secret(name));
    found.extend(after_name.map(|(_, token)| token).filter(|token| token.len() >= SHORTEST_VALUE));
    let in_address = value.split_once("://").map_or(value.len(), |(scheme, _)| scheme.len());
    let mut at = 0;
    for stretch in value.split_inclusive(is_separator) {
        let piece = stretch.trim_end_matches(is_separator);
        let after = value[at + piece.len()..].trim_start_matches('"');
        let is_key = after.starts_with('=') || (after.starts_with(':') && value[..at].ends_with('"'));
        // Padding looks like an assignment, as in `dG9rZW4=`.
        let is_name = piece.starts_with("--")
            || (is_key && piece.chars().all(|c| !c.is_ascii_digit()) && after.len() > 2);
        if piece.len() >= SHORTEST_PIECE && !is_name && (at > in_address || !is_ordinary_word(piece)) {
            found.push(piece);
        }
        at += stretch.len();
    }
    found
}

fn json_strings(key: &str, json: Value, parts: &mut Vec<String>, inner: &mut Vec<String>) {
    match json {
        Value::Object(map) => map.into_iter().for_each(|(key, json)| json_strings(&key, json, parts, inner)),
        Value::Array(items) => items.into_iter().for_each(|json| json_strings(key, json, parts, inner)),
        Value::String(text) if names_a_secret(key) => {
            parts.push(text.clone());
            inner.push(text);
        }
        Value::String(text) if !is_ordinary_word(&text) => inner.push(text),
        Value::Number(number) if names_a_secret(key) => inner.push(number.to_string()),
        _ => {}
    }
}

/// Whether the text could be a word in a sentence.
pub fn is_ordinary_word(text: &str) -> bool {
    let mut letters = text.bytes();
    text.len() <= 14
        && letters.next().is_some_and(|first| first.is_ascii_alphabetic())
        && letters.all(|letter| letter.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_password_is_a_part_of_its_pair_or_connection_string() {
        for (value, password) in [("me:hunter2", "hunter2"), ("User Id=sa;Password=My Pass1;", "My Pass1")] {
            assert!(super::pieces(value).contains(&password), "{value}");
        }
    }
}
