//! Text as a terminal shows it. A logger that colours a line can put an escape sequence inside a secret.

use std::ops::Range;

/// The escape character, and how it is spelt once the text has been quoted.
const ESCAPES: [&str; 5] = ["\x1b", "\\u001b", "\\u001B", "\\u{1b}", "\\x1b"];

/// A text with its escape sequences taken out.
pub struct Visible {
    pub text: String,
    /// For each sequence, its position in `text` and how many bytes have been taken out up to its end.
    cuts: Vec<(usize, usize)>,
}

impl Visible {
    /// `None` if the text has no escape sequence.
    pub fn of(original: &str) -> Option<Self> {
        let mut visible = Self { text: String::new(), cuts: Vec::new() };
        let mut copied = 0;
        for at in memchr::memchr2_iter(0x1b, b'\\', original.as_bytes()) {
            let Some(length) = (at >= copied).then(|| sequence_length(&original[at..])).flatten() else {
                continue;
            };
            visible.text.push_str(&original[copied..at]);
            copied = at + length;
            visible.cuts.push((visible.text.len(), copied - visible.text.len()));
        }
        (copied > 0).then(|| Self { text: visible.text + &original[copied..], ..visible })
    }

    /// Where a stretch of the visible text is in the original.
    pub fn in_original(&self, span: &Range<usize>) -> Range<usize> {
        let position = |at: usize| {
            let before = &self.cuts[..self.cuts.partition_point(|(cut, _)| *cut <= at)];
            at + before.last().map_or(0, |(_, taken_out)| *taken_out)
        };
        position(span.start)..position(span.end - 1) + 1
    }
}

/// The length of the ECMA-48 sequence that the text starts with.
fn sequence_length(text: &str) -> Option<usize> {
    let body = ESCAPES.iter().find_map(|escape| text.strip_prefix(escape))?;
    let up_to_final = |start: usize, is_inner: fn(&u8) -> bool| {
        let end = start + body.bytes().skip(start).take_while(is_inner).count();
        end + usize::from(body.as_bytes().get(end).is_some_and(u8::is_ascii_graphic))
    };
    let length = match body.bytes().next() {
        Some(b'[') => up_to_final(1, |byte| (0x20..0x40).contains(byte)),
        // A title or a link ends with a bell, or with another sequence.
        Some(b']') => {
            let end = body.find(['\x07', '\x1b', '\\', '\n']).unwrap_or(body.len());
            end + usize::from(body[end..].starts_with('\x07'))
        }
        _ => up_to_final(0, |byte| (0x20..0x30).contains(byte)),
    };
    Some(text.len() - body.len() + length)
}
