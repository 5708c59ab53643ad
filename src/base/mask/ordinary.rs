//! Which stretches of a configured value are secret: all but those that are plainly ordinary.

use std::ops::Range;

use crate::base::text::{names_a_secret, url_credentials};

/// Whether any value under this variable, key or flag is a secret. It errs towards yes.
pub fn marks_a_credential(name: &str) -> bool {
    let is_telling = |word: &str| {
        ["pass", "pw", "pwd"].iter().any(|end| word.ends_with(end))
            || ["pin", "otp", "psk", "creds", "salt"].contains(&word)
    };
    !["PWD", "OLDPWD"].contains(&name)
        && (names_a_secret(name)
            || name.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_telling))
}

/// Whether the argument before this one makes a secret of it. After `-p`, a word is more likely a password than not.
pub fn follows_flag_for_credential(before: &str, argument: &str) -> bool {
    (before.starts_with('-')
        && !before.contains('=')
        && !before.starts_with("--no-")
        && marks_a_credential(before)
        && !argument.starts_with("--"))
        || (["-p", "-P", "-a", "-k"].contains(&before) && is_word(argument))
}

/// Where the secrets are in a value, in order.
pub fn secret_spans(value: &str, is_credential: bool) -> Vec<Range<usize>> {
    let secrets = if is_credential { vec![value] } else { secrets_in(value, 4) };
    let span = |secret: &str| {
        let start = secret.as_ptr().addr() - value.as_ptr().addr();
        start..start + secret.len()
    };
    secrets.into_iter().filter(|secret| !secret.is_empty()).map(span).collect()
}

/// `depth` is how often a setting or an address may still hold another.
fn secrets_in(value: &str, depth: usize) -> Vec<&str> {
    let Some(depth) = depth.checked_sub(1) else { return vec![value] };
    let is_name =
        |name: &str| name.split(['-', '_', '.']).all(|piece| is_piece_of_name(&piece.to_lowercase()));
    let is_one_word = !value.contains(char::is_whitespace);
    match (value.split_once('='), value.split_once("://")) {
        _ if is_ordinary(value) => Vec::new(),
        // Base64's padding looks like an assignment.
        (Some((name, given)), _)
            if is_name(name) && !looks_random(name) && !given.trim_matches('=').is_empty() =>
        {
            if marks_a_credential(name) {
                vec![given]
            } else {
                secrets_in(given, depth)
            }
        }
        (_, Some((scheme, rest))) if is_one_word && scheme.split(['+', ':']).all(is_name) => {
            secrets_in_address(rest, depth)
        }
        _ if is_path(value) => value.split('/').filter(|step| looks_random(step)).collect(),
        _ => vec![value],
    }
}

/// `address` is what follows the scheme.
fn secrets_in_address(address: &str, depth: usize) -> Vec<&str> {
    let host_end = |text: &str| text.find(['/', '?', '#']).unwrap_or(text.len());
    // An `@` further on may end a password that has a slash in it.
    let authority = &address[..host_end(address)];
    let login_end = if authority.contains(':') { address.rfind('@') } else { authority.rfind('@') };
    let (login, rest) = login_end.map_or((&address[..0], address), |at| (&address[..at], &address[at + 1..]));
    let (host, rest) = rest.split_at(host_end(rest));
    let (path, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
    let is_host = is_number(port) && name.chars().all(|c| c.is_alphanumeric() || "-_.[:]".contains(c));
    let mut secrets = vec![login];
    secrets.extend((!is_host).then_some(host));
    let mut before = "";
    for step in path.split('/') {
        let is_plain = step.len() <= 3 || (is_ordinary(step) && !names_a_secret(before));
        secrets.extend((!is_plain).then_some(step));
        before = step;
    }
    secrets.extend(query.split(['?', '#', '&']).flat_map(|pair| secrets_in(pair, depth)));
    secrets
}

fn is_ordinary(value: &str) -> bool {
    let is_flag = match value.strip_prefix("--") {
        Some(name) => {
            name.split('-').all(|word| word.len() <= 14 && word.bytes().all(|c| c.is_ascii_lowercase()))
        }
        // A longer one may have its value attached, as in `-pPASSWORD`.
        None => value.len() <= 4 && value.starts_with('-'),
    };
    is_flag || is_number(value) || is_word(value) || is_package_or_file(value)
}

/// Whether the text could be a word in a sentence, or a level such as `DEBUG`. `mysecret` is taken at its word.
pub fn is_word(text: &str) -> bool {
    (1..=14).contains(&text.len())
        && text.bytes().all(|letter| letter.is_ascii_alphabetic())
        && (text[1..].bytes().all(|letter| letter.is_ascii_lowercase()) || text == text.to_ascii_uppercase())
        && !["secret", "passw"].iter().any(|word| text.to_ascii_lowercase().contains(word))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && text.replace('.', "").len() <= 5
}

/// As in `context7`, `k8s` or `modelcontextprotocol`.
fn is_piece_of_name(piece: &str) -> bool {
    let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_long_word = letters.len() <= 20 && letters.bytes().all(|letter| letter.is_ascii_lowercase());
    (piece.len() <= 3 && piece.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        || is_number(piece)
        || (piece.len() - letters.len() <= 2 && (is_word(letters) || is_long_word))
}

/// A package, an image, a host or a relative path. Words with dashes alone could be a passphrase.
fn is_package_or_file(value: &str) -> bool {
    let value = value.strip_prefix('@').unwrap_or(value);
    let (name, version) = value.split_once("==").or(value.split_once(['@', ':'])).unwrap_or((value, ""));
    let is_release = version == "latest"
        || (version.contains('.') && version.trim_start_matches(['v', '^', '~']).split('.').all(is_number));
    let has_ending = name.rsplit_once('.').is_some_and(|(_, ending)| {
        ending.len() <= 8 && ending.bytes().all(|letter| letter.is_ascii_lowercase())
    });
    let is_plain = is_release
        || has_ending
        || name.contains('/')
        || name.split(['-', '_']).any(|word| ["mcp", "server", "localhost"].contains(&word))
        || name.parse::<std::net::Ipv4Addr>().is_ok();
    is_plain
        && (is_release || is_number(version))
        && name
            .split(['/', '.', '-', '_', '[', ']'])
            .all(|it| is_piece_of_name(it) && !["secret", "password"].contains(&it))
}

/// A path, or a list of them. One with spaces may be a command line, so it has to be made of words.
fn is_path(value: &str) -> bool {
    let after_space = value.split_once(' ').map_or("", |(_, rest)| rest);
    // One key in 64 starts with a slash. No path has so many capitals.
    let is_base64 = value.len() >= 20
        && !value.contains(['.', ' ', '-', '_'])
        && value.bytes().filter(u8::is_ascii_uppercase).count() > value.len() / 5;
    (value == "~" || ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)))
        && value.chars().all(|c| c.is_alphanumeric() || " /.-_~@:".contains(c))
        && after_space.split([' ', '/', '.']).all(|word| is_word(word) || is_number(word))
        && !is_base64
        && url_credentials(value).next().is_none()
}

/// Whether the text has a long run of letters that is no word.
pub fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let count = |is_kind: fn(&u8) -> bool| run.bytes().filter(is_kind).count();
        run.len() >= 12 && (count(u8::is_ascii_digit) > 0 || count(u8::is_ascii_uppercase) > run.len() / 4)
    })
}
