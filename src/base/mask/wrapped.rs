//! Secrets that a logger has wrapped over several lines, perhaps with a margin or a frame around each.

use std::ops::Range;

/// A longer line has not been wrapped.
const WIDEST: usize = 400;
const MOST_FOLLOWED: usize = 64;

#[derive(Default)]
pub struct Wrapped {
    /// Each line's piece of the secrets that are there whole.
    pub pieces: Vec<Range<usize>>,
    /// How many bytes there are of a secret that the next line may go on with.
    pub begun: usize,
    /// Where the first such secret starts.
    pub begun_at: Option<usize>,
}

pub fn find(text: &str, secrets: &[String]) -> Wrapped {
    let is_margin = |c: char| c.is_whitespace() || "│┃|\\".contains(c);
    let mut found = Wrapped::default();
    let mut offset = 0;
    // What is still to come of each secret that has begun, and its pieces so far.
    let mut followed: Vec<(&str, Vec<Range<usize>>)> = Vec::new();
    for whole_line in text.split_inclusive('\n') {
        let line = if whole_line.len() <= WIDEST { whole_line } else { "" };
        let mut expected = std::mem::take(&mut followed);
        expected.extend(secrets.iter().filter(|it| it.len() >= 8).map(|it| (it.as_str(), Vec::new())));
        for (rest, pieces) in &expected {
            for (at, _) in rest.chars().next().into_iter().flat_map(|first| line.match_indices(first)) {
                let same = line[at..].chars().zip(rest.chars()).take_while(|(a, b)| a == b);
                let piece = rest[..same.map(|(c, _)| c.len_utf8()).sum()].trim_end();
                let starts_word = pieces.is_empty() || !line[..at].ends_with(char::is_alphanumeric);
                let ends_word = line[at + piece.len()..].chars().next().is_none_or(is_margin);
                let all =
                    || pieces.iter().cloned().chain(std::iter::once(offset + at..offset + at + piece.len()));
                match rest[piece.len()..].trim_start() {
                    "" if starts_word && !pieces.is_empty() => found.pieces.extend(all()),
                    "" => {}
                    rest if starts_word && ends_word && !piece.is_empty() => {
                        followed.push((rest, all().collect()))
                    }
                    _ => {}
                }
            }
        }
        followed.truncate(MOST_FOLLOWED);
        offset += whole_line.len();
    }
    let begun = followed.iter().map(|(_, pieces)| pieces.iter().map(Range::len).sum()).max();
    let begun_at = followed.iter().map(|(_, pieces)| pieces[0].start).min();
    Wrapped { begun: begun.unwrap_or(0), begun_at, ..found }
}
