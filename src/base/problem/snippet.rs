//! Quoting a JSON file in an error without showing any value in it.

use std::ops::Range;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::place::Place;
use crate::base::home::abbreviated;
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
        let source = places.first()?.source;
        let last = source.text.trim_end().len().checked_sub(1).filter(|_| source.is_json)?;
        let masked = masked(source.text);
        let spans = places.iter().filter(|place| std::ptr::eq(place.source, source)).map(|place| {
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
        let (line, column, count) = (lines.line(), lines.column(), lines.line_count());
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

/// The text with everything but punctuation, keys and the members of groups starred out, byte for byte. It
/// may be malformed, so a string counts as a key or a member only where nothing else could stand.
fn masked(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut open_brackets = Vec::new();
    let mut key_expected = false;
    let mut member_expected = false;
    let mut top_key = "";
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        rest = after;
        match first {
            '{' | '[' => open_brackets.push(first),
            '}' | ']' => drop(open_brackets.pop()),
            _ => {}
        }
        let is_comment = token.starts_with("//") || token.starts_with("/*");
        let is_key = key_expected && first == '"' && after.trim_start().starts_with(':');
        if is_key && open_brackets.len() == 1 {
            top_key = token;
        }
        // With `=` or `:` in it, a key may be a name and its value run together.
        if is_key && !token.contains(|c| is_unprintable(c) || "=:".contains(c))
            || member_expected && is_quoted_selector(token)
            || "{}[],: \t\r\n".contains(first)
        {
            out.push_str(token);
        } else if first == '\u{feff}' {
            out.push_str("   ");
        } else {
            out.extend(token.bytes().enumerate().map(|(at, byte)| match byte {
                b'\n' => '\n',
                b'"' if first == '"' && (at == 0 || at + 1 == token.len()) => '"',
                b'/' if is_comment && at < 2 => '/',
                _ => '*',
            }));
        }
        if !first.is_whitespace() && !is_comment {
            key_expected = matches!(first, '{' | ',' | '}' | ']' | '"') && open_brackets.last() == Some(&'{');
            member_expected =
                matches!(first, '[' | ',') && top_key == "\"groups\"" && open_brackets == ['{', '{', '['];
        }
    }
    out
}

fn is_quoted_selector(token: &str) -> bool {
    let inside = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|word| word.chars().all(|c| c.is_alphanumeric() || "+-_.:,@".contains(c)))
}

fn token_length(rest: &str, first: char) -> usize {
    let line = || rest.find('\n').unwrap_or(rest.len());
    match first {
        '"' | '\'' => {
            let mut escaped = false;
            let end = rest.bytes().enumerate().skip(1).find(|&(_, byte)| {
                let closes = byte == b'\n' || (char::from(byte) == first && !escaped);
                escaped = byte == b'\\' && !escaped;
                closes
            });
            end.map_or(rest.len(), |(at, byte)| at + usize::from(byte != b'\n'))
        }
        '/' if rest.starts_with("//") => line(),
        '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
        _ => first.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::masked;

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
