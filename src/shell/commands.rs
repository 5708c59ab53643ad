//! Finding the simple commands in a user's alias or function. It knows just enough of the shells for that.

use std::ops::Range;

/// The places of a command's words.
pub type Words = Vec<Range<usize>>;

/// `is_posix` is for bash and zsh, which have subshells, here-documents and `case` patterns.
pub fn commands(text: &str, is_posix: bool) -> Vec<Words> {
    let (mut commands, mut words) = (Vec::new(), Words::new());
    let (mut at, mut in_pattern, mut delimiters) = (0, false, Vec::new());
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        if c == '#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if ";&|\n".contains(c) || (is_posix && "()".contains(c)) {
            commands.push(std::mem::take(&mut words));
            in_pattern =
                is_posix && c != ')' && (in_pattern || rest.starts_with(";;") || rest.starts_with(";&"));
            at += 1;
            for delimiter in delimiters.extract_if(.., |_| c == '\n') {
                at += here_document_length(&text[at..], delimiter);
            }
        } else if rest.starts_with("\\\n") {
            at += 2;
        } else if c.is_whitespace() {
            at += c.len_utf8();
        } else {
            let word = &rest[..word_length(rest, is_posix)];
            let earlier = |back: usize| words.iter().nth_back(back).map(|range| &text[range.clone()]);
            if is_posix {
                delimiters.extend(delimiter(earlier(0), word));
                in_pattern =
                    if in_pattern { word != "esac" } else { word == "in" && earlier(1) == Some("case") };
            }
            words.extend((!in_pattern).then(|| at..at + word.len()));
            at += word.len();
        }
    }
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    commands
}

fn word_length(text: &str, is_posix: bool) -> usize {
    let (mut quote, mut depth, mut escaped) = (None, 0_usize, false);
    for (at, c) in text.char_indices() {
        let is_bare = quote.is_none() && depth == 0 && !escaped;
        if is_bare
            && (c.is_whitespace()
                || text[at..].starts_with("\\\n")
                || ";&|".contains(c)
                || (is_posix && c == ')'))
        {
            return at;
        }
        match (c, quote) {
            _ if escaped => {}
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) if open == c => quote = None,
            ('(', None) => depth += 1,
            (')', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
        escaped = c == '\\' && !escaped && quote != Some('\'');
    }
    text.len()
}

/// The line that ends a here-document, if this word names one.
fn delimiter<'a>(before: Option<&str>, word: &'a str) -> Option<&'a str> {
    let joined = word.strip_prefix("<<").filter(|rest| !rest.starts_with('<'));
    let named = if matches!(before, Some("<<" | "<<-")) { word } else { joined?.trim_start_matches('-') };
    Some(named.trim_matches(['"', '\'', '\\'])).filter(|delimiter| !delimiter.is_empty())
}

/// Zero if there is no such line, as after a shift in arithmetic.
fn here_document_length(text: &str, delimiter: &str) -> usize {
    let lines = || text.split_inclusive('\n');
    let last = lines().position(|line| line.trim() == delimiter);
    last.map_or(0, |last| lines().take(last + 1).map(str::len).sum())
}
