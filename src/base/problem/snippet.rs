//! Quoting a JSON file in an error with no value in it, but for the ordinary ones that the error is about.

use std::ops::Range;
use std::sync::Arc;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::place::Place;
use crate::base::home::abbreviated;
use crate::base::mask::ordinary::secret_spans;
use crate::base::mask::tokens::{Role, Token, tokens};
use crate::base::text::is_unprintable;

/// How much of a long line is shown on each side of a place.
const REACH: usize = 70;

#[derive(Debug)]
pub struct Snippet {
    name: String,
    masked: String,
    spans: Vec<Range<usize>>,
}

impl Snippet {
    pub fn of(places: &[Place]) -> Option<Self> {
        let source = &places.first()?.source;
        let last = source.text.trim_end().len().checked_sub(1).filter(|_| source.is_json)?;
        let places = places.iter().filter(|place| Arc::ptr_eq(&place.source, source));
        let masked = masked(&source.text, &Vec::from_iter(places.clone().map(|place| place.span.clone())));
        let spans = places.map(|place| {
            let start =
                (0..=place.span.start.min(last)).rfind(|&at| masked.is_char_boundary(at)).unwrap_or(0);
            let line = masked[start..].split(['\r', '\n']).next().unwrap_or_default();
            let length = line.len().min(place.span.len()).min(REACH);
            start..(start + length..=masked.len()).find(|&at| masked.is_char_boundary(at)).unwrap_or(start)
        });
        Some(Self { name: abbreviated(&source.path), spans: spans.collect(), masked })
    }

    pub fn labels(&self) -> impl Iterator<Item = LabeledSpan> {
        self.spans.iter().map(|span| LabeledSpan::new_primary_with_span(None, span.clone()))
    }
}

impl SourceCode for Snippet {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let mut lines = self.masked.read_span(span, before, after)?;
        let mut shown = lines.span().offset()..lines.span().offset() + lines.span().len();
        if self.masked[shown.clone()].lines().any(|line| line.len() > 3 * REACH) {
            // A minified file is one long line: show only the place's surroundings.
            let end = span.offset() + span.len();
            let is_near = |(count, (_, c)): &(usize, (usize, char))| *count < REACH && *c != '\n';
            let left =
                self.masked[..span.offset()].char_indices().rev().enumerate().take_while(is_near).last();
            let right = self.masked[end..].char_indices().enumerate().take_while(is_near).last();
            shown = left.map_or(span.offset(), |(_, (at, _))| at)
                ..right.map_or(end, |(_, (at, c))| end + at + c.len_utf8());
            lines = self.masked.read_span(&(shown.start, 0).into(), 0, 0)?;
        }
        let data = self.masked[shown.clone()].as_bytes();
        let line = lines.line();
        let column = lines.column();
        let count = lines.line_count();
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            data,
            shown.into(),
            line,
            column,
            count,
        )))
    }
}

/// The text starred out byte for byte, but for punctuation, keys, the members of groups, and what is ordinary in
/// the values at these places.
fn masked(text: &str, places: &[Range<usize>]) -> String {
    let mut out = String::with_capacity(text.len());
    for token in tokens(text) {
        let is_at_place = places.contains(&(out.len()..out.len() + token.text.len()));
        let shown = shown_of(&token, is_at_place);
        for (at, c) in token.text.char_indices() {
            let is_quote = c == '"' && token.is_string() && (at == 0 || at + 1 == token.text.len());
            match c {
                '\u{feff}' => out.push_str("   "),
                _ if c == '\n' || is_quote || (shown(at) && (!is_unprintable(c) || "\t\r".contains(c))) => {
                    out.push(c)
                }
                _ => out.extend(std::iter::repeat_n('*', c.len_utf8())),
            }
        }
    }
    out
}

/// Tells whether the byte at an offset in the token may be shown.
fn shown_of(token: &Token, is_at_place: bool) -> impl Fn(usize) -> bool {
    let inside = token.text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let is_selector = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "+-_.:,@".contains(c));
    let (start, hidden) = match (token.role, inside) {
        (Role::Punctuation, _) => (0, Vec::new()),
        // With `=` or `:` in it, a key may be a name and its value run together.
        (Role::Key, Some(key)) if !key.contains(['=', ':']) => (0, Vec::new()),
        (Role::Value, Some(word)) if token.section == ("groups", 3) && is_selector(word) => (0, Vec::new()),
        (Role::Value, Some(value)) if is_at_place => (1, secret_spans(value, token.is_credential)),
        // A bare word is a slip, and may be the rest of a secret.
        (Role::Value, None)
            if is_at_place && serde_json::from_str::<serde_json::Value>(token.text).is_ok() =>
        {
            (0, secret_spans(token.text, token.is_credential))
        }
        (Role::Comment, _) => (2, secret_spans(token.text, true)),
        _ => (0, secret_spans(token.text, true)),
    };
    move |at| at < start || !hidden.iter().any(|span| span.contains(&(at - start)))
}

#[cfg(test)]
mod tests {
    fn masked(text: &str) -> String {
        super::masked(text, &[])
    }

    #[test]
    fn keys_and_punctuation_stay() {
        assert_eq!(masked(r#"{"a": {"é": "x\"y", "n": 12}} // z"#), r#"{"a": {"é": "****", "n": **}} //**"#);
    }

    #[test]
    fn the_members_of_a_group_stay() {
        assert_eq!(
            masked(r#"{"groups": {"g": ["jira", "-git:diff"]}, "x": {"args": ["abc"]}}"#),
            r#"{"groups": {"g": ["jira", "-git:diff"]}, "x": {"args": ["***"]}}"#
        );
    }

    #[test]
    fn no_value_shows_in_malformed_text() {
        for text in [
            r#"{"args": ["SECRET": "x"]}"#,
            r#"{"a": "SECRET": 1}"#,
            r#"{"a: "SECRET", "b": 1}"#,
            "{\"a\": \"SECRET,\n\"b\": 1}",
            r#"{"a": SECRET}"#,
            r#"{'a': '{"SECRET": 1}'}"#,
            r#"{/* "SECRET": */}"#,
            r#"{"mcpServers": {"groups": {"args": ["SECRET"]}}}"#,
            r#"{"groups": {"g": ["a", "token": "SECRET"}}"#,
            r#"{"groups": {"g": ["a"], "mcpServers": {"s": {"args": ["SECRET"]}}}"#,
            r#"{"groups": {"g": ["https://me:SECRET@host"]}}"#,
        ] {
            assert!(!masked(text).contains("SECRET"), "{text}");
            assert_eq!(masked(text).len(), text.len());
        }
    }
}
