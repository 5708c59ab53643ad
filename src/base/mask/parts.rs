//! The parts of a secret that a server may print by themselves.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;

use super::ordinary::{is_word, secret_spans};
use super::tokens::{Role, tokens};
use crate::base::text::{names_a_secret, url_credentials};

/// A shorter value, such as `1` or `-y`, is no secret, unless it stands where a password does.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_PIECE: usize = 8;

/// Adds the value's secrets and their parts: the token of `Bearer TOKEN`, a URL's password, a string inside
/// JSON. `depth` is how often they may still be wrapped in JSON or an encoding.
pub fn collect(value: &str, is_credential: bool, depth: usize, parts: &mut Vec<String>) {
    let is_switch = |text: &str| ["true", "false", "null"].contains(&text);
    let is_telling = |text: &&str| text.trim().len() >= SHORTEST_VALUE && !is_switch(text);
    for given in named_values(value).filter(|text| !is_switch(text)) {
        parts.extend([given.to_owned(), percent_decode_str(given).decode_utf8_lossy().into()]);
    }
    for (user, password) in url_credentials(value) {
        let [user, decoded] = [user, password].map(|text| percent_decode_str(text).decode_utf8_lossy());
        // The last is what a `Basic` header encodes.
        parts.extend([password.to_owned(), decoded.to_string(), format!("{user}:{decoded}")]);
    }
    for secret in secret_spans(value, is_credential).into_iter().map(|span| &value[span]) {
        let whole = [secret.trim()].into_iter().chain(secret.lines()).filter(is_telling);
        parts.extend(whole.chain(pieces(secret)).map(str::to_owned));
        let mut inner = Vec::new();
        let basic = secret.split_once("Basic ").and_then(|(_, encoded)| STANDARD.decode(encoded.trim()).ok());
        if let Some(pair) = basic.and_then(|bytes| String::from_utf8(bytes).ok()) {
            parts.extend(pair.split_once(':').map(|(_, password)| password.to_owned()));
            inner.push((pair, true));
        }
        let json = secret.find(['{', '[']).map_or("", |at| &secret[at..]);
        for token in tokens(json).filter(|token| token.role == Role::Value) {
            parts.extend((token.is_string() && names_a_secret(token.name)).then(|| token.decoded().into()));
            inner.push((token.decoded().into(), token.is_credential));
        }
        let decoded = percent_decode_str(secret).decode_utf8().ok().filter(|text| text != secret);
        inner.extend(decoded.map(|text| (text.into(), true)));
        for (value, is_credential) in inner.iter().filter(|_| depth > 0) {
            collect(value, *is_credential, depth - 1, parts);
        }
    }
}

/// The values in `password=X`. In a connection string, one runs up to the semicolon and may have spaces.
fn named_values(value: &str) -> impl Iterator<Item = &str> {
    let words = value.split(|c: char| c.is_whitespace() || "?&;".contains(c));
    let pairs =
        words.chain(value.split(';').filter(|_| value.contains(';'))).filter_map(|it| it.split_once('='));
    let passwords = pairs.filter(|(name, _)| names_a_secret(name));
    passwords.map(|(_, given)| given.trim_matches([' ', '"', '\'', '{', '}']))
}

/// The stretches between separators that could be a secret. An ordinary word in a path or a script is
/// not one, and neither is a flag's or a setting's name.
fn pieces(value: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || "=:@&?#/,;\"'{}[]()".contains(c);
    let words = value.split(|c: char| c.is_whitespace() || "?&;".contains(c));
    let given = words.filter_map(|word| Some(word.split_once('=')?.1.trim_matches(['"', '\''])));
    let mut found: Vec<_> = given.filter(|given| given.len() >= SHORTEST_PIECE).collect();
    // As in `curl -u me:PASSWORD`.
    let after_user = value.split_once(':').filter(|_| !value.contains(['/', ' ', '@']));
    found.extend(after_user.map(|(_, password)| password).filter(|text| text.len() >= 6 && !is_word(text)));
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
        if piece.len() >= SHORTEST_PIECE && !is_name && (at > in_address || !is_word(piece)) {
            found.push(piece);
        }
        at += stretch.len();
    }
    found
}
