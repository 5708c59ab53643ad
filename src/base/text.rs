//! Making other people's text safe and useful in a message.

use std::borrow::Cow;

/// A server's or a group's name as it is typed in a selector, with dashes for its spaces.
pub fn name_as_word(name: &str) -> String {
    name.replace(char::is_whitespace, "-")
}

/// A server's or a group's name, or a selector that holds one, as a word that advice can offer for pasting.
pub fn pasteable(name: impl AsRef<str>) -> String {
    let word = name_as_word(name.as_ref());
    // Every command takes a name with a `+` in front, which keeps this one from being read as a flag.
    let sign = if word.starts_with('-') { "+" } else { "" };
    shell_word(&format!("{sign}{word}")).into_owned()
}

/// Whether a terminal would act on this character instead of showing it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with each such character spelt out, as in `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The text on one printable line.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// The word as a shell needs it typed.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "+-_=@%:,./".contains(c);
    // At the start of a word, zsh expands `=`, and fish expands `%`.
    if !word.is_empty() && !word.starts_with(['=', '%']) && word.chars().all(is_plain) {
        return Cow::Borrowed(word);
    }
    // Only a NUL byte is refused, and no argument can hold one.
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}

/// The words as one command line.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
}

/// Up to three candidates that `typed` may have meant, the likeliest first.
pub fn similar<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).clamp(1, 3);
    let mut scored: Vec<_> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = (lower.len().abs_diff(typed.len()) <= 4 * allowed && typed.len() < 200)
                .then(|| strsim::osa_distance(&typed, &lower))
                .filter(|distance| *distance <= allowed);
            let is_part = lower.starts_with(&typed) || (typed.len() > 2 && lower.contains(&typed));
            distance.or(is_part.then_some(allowed + 1)).map(|score| (score, candidate))
        })
        .collect();
    scored.sort_unstable();
    scored.dedup();
    let best = scored.first().map(|(score, _)| *score);
    scored.into_iter().filter(|(score, _)| Some(*score) == best).map(|(_, name)| name).take(3).collect()
}

/// Whether the text has the word by itself. Letters, digits and `joiners` beside it would make it part of another.
pub fn has_word(text: &str, word: &str, joiners: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || joiners.contains(c);
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(continues) && !text[at + word.len()..].starts_with(continues))
}

/// A sentence for a model, to follow another; empty if no name is similar.
pub fn guess<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    similar(typed, candidates).first().map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

/// `1 server`, `2 servers`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether a variable, header, flag or key of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    const ANYWHERE: [&str; 9] = [
        "secret",
        "passw",
        "passphrase",
        "credential",
        "cookie",
        "authorization",
        "bearer",
        "apikey",
        "privatekey",
    ];
    const LAST_WORDS: [&str; 10] =
        ["key", "keys", "auth", "pat", "pw", "pwd", "pass", "passcode", "sig", "jwt"];
    let lower = name.to_ascii_lowercase();
    let last_word =
        lower.rsplit(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    // These say where a credential is, or what kind it is.
    let is_about_one = ["file", "path", "dir", "url", "uri", "id", "name", "type", "endpoint", "mode"];
    !is_about_one.contains(&last_word)
        && (ANYWHERE.iter().any(|word| lower.contains(word))
            || LAST_WORDS.contains(&last_word)
            || lower.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word.ends_with("token"))
            || name.ends_with("Key"))
}

/// Each `user:password@` in the text, as in a URL. A password may have a bare `@`, so each `@` may be its end.
pub fn url_credentials(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = text.split(|c: char| c.is_whitespace() || c == '"');
    words.flat_map(|word| {
        let rest = word.split_once("://").map_or(word, |(_, rest)| rest);
        // Without a scheme it may be a package and its version, as in `npm:server@1.2` or `image:1@sha256:…`.
        let is_host = move |after: &str| {
            rest.len() < word.len() || (after.contains(['/', '(', ':']) && !after.starts_with("sha256:"))
        };
        let ends = rest.match_indices('@').take(4).filter(move |(at, _)| is_host(&rest[at + 1..]));
        let pairs = ends.filter_map(|(at, _)| rest[..at].split_once(':'));
        // In `npm:@scope/name` and `host/a:b@c`, the `@` ends no password.
        pairs.filter(|(user, password)| !user.contains('/') && !password.is_empty())
    })
}

/// A program or path from a config, cut off where it turns out to be something else. People put a
/// database's address or `TOKEN=…` into such fields by mistake.
pub fn without_secret(path: &str) -> Cow<'_, str> {
    match path.find([':', '=', '?']) {
        Some(at) => format!("{}…", &path[..=at]).into(),
        None => path.into(),
    }
}
