//! Keeping secrets out of what is shown or kept, and leaving the rest readable.

mod encodings;
mod escapes;
pub mod ordinary;
mod parts;
#[cfg(test)]
mod tests;
pub mod tokens;
mod wrapped;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use escapes::Visible;
use serde::{Deserialize, Serialize};
use tokens::{Role, Token, tokens};
use wrapped::Wrapped;

use crate::base::text::names_a_secret;

pub const HIDDEN: &str = "***";

/// How often a secret may be wrapped in JSON or an encoding.
const DEEPEST: usize = 4;

/// These give a message its shape, so they stay as a key or a type even if some header has one as its value.
const PROTOCOL_WORDS: &str =
    "type text image audio resource content contents data blob uri name messages role message code";

/// How pictures and sounds start in base64. A short secret turns up there by chance, and masking would break them.
const MEDIA_STARTS: [&str; 9] =
    ["iVBORw0K", "/9j/", "R0lGOD", "UklGR", "SUQz", "//u", "T2dnU", "ZkxhQ", "GkXfo"];

/// Encodings are worked out for this many bytes of secrets, the shortest first. That covers any token or
/// key, and keeps a value of a megabyte from taking much memory.
const ENCODED_BYTES: usize = 32 << 10;

/// What encloses a secret's number in concealed text. No JSON text has control characters.
const OPEN: &str = "\x03";
const CLOSE: &str = "\x04";

/// A value from a server's entry, with its references filled in. A bare string is taken for a credential.
#[derive(Clone, Serialize, Deserialize)]
pub struct Configured {
    pub text: String,
    /// Whether its name or its source makes all of it a secret, however ordinary it looks.
    pub is_credential: bool,
}

impl From<String> for Configured {
    fn from(text: String) -> Self {
        Self { text, is_credential: true }
    }
}

/// What some JSON is masked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Showing,
    /// Requests are built from these definitions, so their keys, names and types stay.
    Form,
    /// Any text under a key such as `password` is hidden too, whether or not a config has it.
    Recording,
}

/// Finds a server's secrets, their parts and their usual encodings. Clones are cheap.
#[derive(Clone, Default)]
pub struct Mask {
    secrets: Arc<[String]>,
    /// Built at first use, since most servers never print anything that has to be masked.
    finder: Arc<OnceLock<Finder>>,
}

struct Finder {
    patterns: Vec<String>,
    /// `None` if the patterns are too many for an automaton, and then no text is safe to show.
    automaton: Option<AhoCorasick>,
}

impl Mask {
    pub fn of(values: impl IntoIterator<Item = impl Into<Configured>>) -> Self {
        let mut secrets = Vec::new();
        for value in values.into_iter().map(Into::into) {
            parts::collect(&value.text, value.is_credential, DEEPEST, &mut secrets);
        }
        Self::of_secrets(secrets)
    }

    /// The mask that hides what either does.
    pub fn joined(&self, other: &Self) -> Self {
        let both = Self::of_secrets([&self.secrets[..], &other.secrets].concat());
        // This one may have built its automaton already.
        if both.secrets == self.secrets { self.clone() } else { both }
    }

    fn of_secrets(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| !secret.trim().is_empty());
        secrets.sort_by(|a, b| a.len().cmp(&b.len()).then(a.cmp(b)));
        secrets.dedup();
        Self { secrets: secrets.into(), finder: Arc::default() }
    }

    /// The text with `***` in the place of each secret.
    pub fn apply(&self, text: &str) -> String {
        self.apply_from(text, 0)
    }

    /// The same for the text from `start` on. What comes before has been shown, and a secret may begin in it.
    pub fn apply_from(&self, text: &str, start: usize) -> String {
        let mut spans = self.spans_to_hide(text);
        if let Some(visible) = Visible::of(text) {
            spans.extend(self.spans_to_hide(&visible.text).iter().map(|span| visible.in_original(span)));
        }
        spans.sort_by_key(|span| span.start);
        let mut masked = String::with_capacity(text.len());
        let mut copied = start;
        for span in spans {
            if span.start >= copied {
                masked.extend([&text[copied..span.start], HIDDEN]);
            }
            copied = copied.max(span.end);
        }
        masked + &text[copied..]
    }

    pub fn wrapped_in(&self, lines: &str) -> Wrapped {
        wrapped::find(lines, &self.secrets)
    }

    /// The JSON with `***` in the place of each secret, in strings, keys and numbers. The rest keeps its text.
    pub fn json(&self, json: &str, purpose: Purpose) -> String {
        self.json_within(json, purpose, DEEPEST)
    }

    fn json_within(&self, json: &str, purpose: Purpose, depth: usize) -> String {
        let mut out = String::with_capacity(json.len());
        for token in tokens(json) {
            match self.masked_token(&token, purpose, depth) {
                Some(masked) => out.extend(["\"", &encodings::in_json(&masked), "\""]),
                None => out.push_str(token.text),
            }
        }
        out
    }

    /// The string that takes the token's place, if it has a secret.
    fn masked_token(&self, token: &Token, purpose: Purpose, depth: usize) -> Option<String> {
        let text = token.decoded();
        let is_key = token.role == Role::Key;
        let is_spared = token.role == Role::Punctuation
            || ((is_key || token.name == "type") && PROTOCOL_WORDS.split(' ').any(|word| word == text))
            || (purpose == Purpose::Form
                && (is_key || ["name", "type", "required", "$ref"].contains(&token.name)))
            || (["data", "blob"].contains(&token.name) && MEDIA_STARTS.iter().any(|it| text.starts_with(it)));
        if is_spared {
            return None;
        }
        let mut masked = self.apply(&text);
        if purpose == Purpose::Recording && token.is_string() && !is_key {
            if names_a_secret(token.name) && !names_an_ordinary_key(token.name) {
                return Some(HIDDEN.to_owned());
            }
            // A tool's text is often JSON, perhaps after a sentence.
            let opens_map = |at: &usize| masked[at + 1..].trim_start().starts_with(['"', '\'']);
            if let Some(at) =
                masked.match_indices('{').map(|(at, _)| at).find(opens_map).filter(|_| depth > 0)
            {
                let inner = Self::default().json_within(&masked[at..], purpose, depth - 1);
                masked.replace_range(at.., &inner);
            }
        }
        (masked != text).then_some(masked)
    }

    /// JSON with the secrets taken out, so that only the same mask can put them back.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "the caller must not keep the text that has the secrets"
    )]
    pub fn conceal(&self, json: String) -> String {
        let mut found = self.find(&json);
        found.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        let mut concealed = String::with_capacity(json.len());
        let mut copied = 0;
        for (span, number) in found {
            if span.start >= copied {
                concealed.extend([&json[copied..span.start], &format!("{OPEN}{number}{CLOSE}")]);
                copied = span.end;
            }
        }
        concealed + &json[copied..]
    }

    pub fn reveal(&self, concealed: &str) -> String {
        let mut stretches = concealed.split(OPEN);
        let mut json = stretches.next().unwrap_or_default().to_owned();
        for stretch in stretches {
            let known = stretch.split_once(CLOSE).and_then(|(number, rest)| {
                Some([self.finder().patterns.get(number.parse::<usize>().ok()?)?.as_str(), rest])
            });
            // What another mask concealed stays invalid JSON.
            json.extend(known.unwrap_or([OPEN, stretch]));
        }
        json
    }

    fn spans_to_hide(&self, text: &str) -> Vec<Range<usize>> {
        let spans = self.find(text).into_iter().map(|(span, _)| span);
        let mut spans: Vec<_> = spans.filter(|span| !is_inside_other_word(text, span)).collect();
        if text.contains('\n') {
            spans.extend(self.wrapped_in(text).pieces);
        }
        spans
    }

    /// Every occurrence, with its pattern's number. They may overlap.
    fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        if self.secrets.is_empty() || text.is_empty() {
            return Vec::new();
        }
        let Some(automaton) = &self.finder().automaton else { return vec![(0..text.len(), usize::MAX)] };
        automaton
            .find_overlapping_iter(text)
            .map(|found| (found.range(), found.pattern().as_usize()))
            .collect()
    }

    fn finder(&self) -> &Finder {
        self.finder.get_or_init(|| {
            let mut patterns = Vec::new();
            let mut bytes = 0;
            for secret in self.secrets.iter() {
                bytes += secret.len();
                patterns.extend([secret.clone(), encodings::in_json(secret)]);
                if bytes <= ENCODED_BYTES {
                    patterns.extend(encodings::usual(secret));
                }
            }
            patterns.sort();
            patterns.dedup();
            let automaton =
                AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&patterns).ok();
            Finder { patterns, automaton }
        })
    }
}

/// Whether a value such as `test` or `8080` merely happens to be in a longer word, such as `latest`.
fn is_inside_other_word(text: &str, span: &Range<usize>) -> bool {
    let before = &text.as_bytes()[..span.start];
    let found = &text[span.clone()];
    let after = &text[span.end..];
    let is_common = found.len() < 4
        || ordinary::is_word(found)
        || (found.len() < 8 && found.bytes().all(|byte| byte.is_ascii_digit()));
    // The last letter of `\n` or `%3A` starts no word.
    let follows_word = !matches!(before, [.., b'\\', _] | [.., b'%', _, _])
        && before.last().is_some_and(u8::is_ascii_alphanumeric);
    is_common && (follows_word || after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// In a tool's arguments, `key` or `issueKey` is a ticket, a keystroke or a row far more often than a secret.
fn names_an_ordinary_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let makes_it_secret = ["api", "access", "private", "secret", "auth", "signing", "encryption", "ssh"];
    name.trim_end_matches('s').ends_with("key") && !makes_it_secret.iter().any(|word| name.contains(word))
}
