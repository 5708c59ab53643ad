//! Keeping configured values out of what a server prints.

mod encodings;
mod escapes;
mod parts;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use escapes::Visible;

/// Encodings are worked out for this many bytes of secrets, the shortest first. That covers any token or
/// key, and keeps a value of a megabyte from taking much memory.
const ENCODED_BYTES: usize = 32 << 10;

/// What encloses a secret's number in concealed text. No JSON text has control characters.
const OPEN: &str = "\x03";
const CLOSE: &str = "\x04";

/// Finds a server's values, their parts and their usual encodings. Clones are cheap.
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
    pub fn of(values: impl IntoIterator<Item = String>) -> Self {
        let mut secrets = Vec::new();
        values.into_iter().for_each(|value| parts::collect(&value, &mut secrets));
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

    /// Leaves the host of an address readable, as it is in a listing.
    pub fn sparing_host_of(self, origin: &str) -> Self {
        let is_host =
            |secret: &str| secret == origin || origin.split([':', '/']).any(|piece| piece == secret);
        let secrets = self.secrets.iter().filter(|secret| !is_host(secret)).cloned().collect();
        Self { secrets, finder: Arc::default() }
    }

    /// The text with `***` in the place of each secret.
    pub fn apply(&self, text: &str) -> String {
        let mut spans = self.spans_to_hide(text);
        if let Some(visible) = Visible::of(text) {
            spans.extend(self.spans_to_hide(&visible.text).iter().map(|span| visible.in_original(span)));
        }
        spans.sort_by_key(|span| span.start);
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for span in spans {
            if span.start >= copied {
                masked.extend([&text[copied..span.start], "***"]);
            }
            copied = copied.max(span.end);
        }
        masked + &text[copied..]
    }

    /// JSON with the secrets taken out, so that only the same mask can put them back.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "the caller must not keep the text that has the secrets"
    )]
    pub fn conceal(&self, json: String) -> String {
        let mut found = self.find(&json);
        found.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        let (mut concealed, mut copied) = (String::with_capacity(json.len()), 0);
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
        spans.filter(|span| !is_inside_other_word(text, span)).collect()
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
            let (mut patterns, mut bytes) = (Vec::new(), 0);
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
    let (before, found, after) = (&text.as_bytes()[..span.start], &text[span.clone()], &text[span.end..]);
    let is_common = found.len() < 4
        || parts::is_ordinary_word(found)
        || (found.len() < 8 && found.bytes().all(|byte| byte.is_ascii_digit()));
    // The last letter of `\n` or `%3A` starts no word.
    let follows_word = !matches!(before, [.., b'\\', _] | [.., b'%', _, _])
        && before.last().is_some_and(u8::is_ascii_alphanumeric);
    is_common && (follows_word || after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use proptest::prelude::*;

    use super::Mask;

    #[track_caller]
    fn assert_masks(value: &str, text: &str, masked: &str) {
        assert_eq!(Mask::of([value.to_owned()]).apply(text), masked, "with the value {value}");
    }

    #[test]
    fn a_part_of_a_value_is_masked() {
        for (value, part) in [
            ("Bearer abc/def+ghi==", "abc/def+ghi=="),
            ("Authorization:Bearer swordfish", "swordfish"),
            ("--api-key=swordfish", "swordfish"),
            ("host=db user=me password=x9 sslmode=on", "x9"),
            (r#"{"Authorization": "Bearer ntn_1234", "Version": "1"}"#, "ntn_1234"),
            (r#"--config={"db": [{"password": "a\"b"}]}"#, "a\"b"),
            (r#"{"key": "-----BEGIN\nMIIEvQIBADANBg\n-----END"}"#, "MIIEvQIBADANBg"),
            ("postgres://me:pw@db/app", "pw"),
            ("postgres://me:p%40ss%2Fw@db/app", "p@ss/w"),
            ("redis://:a@b@db", "a@b"),
            ("me:hush@tcp(db)/app", "hush"),
            ("https://host/mcp?token=a%2Bb&x=1", "a+b"),
            ("https://host/secretpath/mcp", "secretpath"),
            ("Basic bWU6aHVzaA==", "hush"),
        ] {
            assert_masks(value, &format!("cannot use '{part}'."), "cannot use '***'.");
        }
    }

    #[test]
    fn an_encoded_value_is_masked() {
        for encoded in [
            r#"s3\"cr/é t!"#,
            r#"s3\"cr\/é t!"#,
            r#"s3\"cr/\u00e9 t!"#,
            r#"s3\\\"cr/é t!"#,
            "s3%22cr%2F%C3%A9%20t!",
            "s3%22cr/%C3%A9%20t%21",
            "s3%22cr%2F%C3%A9+t%21",
            "s3&quot;cr/é t!",
            "czMiY3Ivw6kgdCE",
            "73332263722fc3a9207421",
        ] {
            assert_masks("s3\"cr/é t!", &format!("got {encoded}."), "got ***.");
        }
        assert_masks("https://me:pw1@host", "Basic bWU6cHcx", "Basic ***");
    }

    #[test]
    fn a_secret_is_masked_at_any_offset_in_base64() {
        for user in ["a:", "ab:", "abc:"] {
            let masked =
                Mask::of(["token-12345678".into()]).apply(&STANDARD.encode(format!("{user}token-12345678")));
            assert!(masked.contains("***") && masked.len() <= 12, "{masked}");
        }
    }

    #[test]
    fn an_escape_sequence_inside_a_secret_does_not_save_it() {
        for escape in ["\x1b[1;31m", "\x1b(B\x1b[m", "\x1b]8;;http://x\x1b\\", "\x1b]0;t\x07", "\\u001b[0m"] {
            assert_masks("tok-123é", &format!("\x1b[2mé tok{escape}-123é\x1b[0m."), "\x1b[2mé ***\x1b[0m.");
        }
        assert_masks("swordfish", "\x1b[31mswordfish\\nswordfish", "\x1b[31m***\\n***");
    }

    #[test]
    fn ordinary_words_stay() {
        let values = [
            "test",
            "true",
            "8080",
            "/home/me/documents/projects",
            "--transport=stdio",
            "postgres://me:or@db",
            r#"{"description": "database", "token": "t0k3n"}"#,
        ];
        let text = "It is true: the latest transport for postgres documents 180801 projects in a database description.";
        assert_eq!(Mask::of(values.map(String::from)).apply(text), text);
    }

    #[test]
    fn overlapping_secrets_are_both_masked() {
        assert_eq!(Mask::of(["abc-123".into(), "123-xyz".into()]).apply("<abc-123-xyz>"), "<***>");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 100,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_secret_is_hidden_and_can_be_put_back(
            secret in "Z9[a-c\"\\\\é:/@%={} \x1b]{2,12}",
            around in "[a-c\"\\\\é\x1b\\[\\]m ]{0,8}",
        ) {
            let secret = format!("{secret}Z9");
            let (mask, text) = (Mask::of([secret.clone()]), format!("{around}{secret}{around}"));
            prop_assert!(!mask.apply(&text).contains("Z9"));
            let json = serde_json::Value::from(text).to_string();
            let concealed = mask.conceal(json.clone());
            prop_assert!(!concealed.contains("Z9"));
            prop_assert_eq!(mask.reveal(&concealed), json);
        }
    }
}
