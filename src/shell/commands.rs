//! Finding the simple commands in a user's alias or function. It knows just enough of the shells for that.

use std::ops::Range;

/// The places of a command's words.
pub type Words = Vec<Range<usize>>;

/// `is_posix` is for bash and zsh, which have subshells, here-documents and `case` patterns.
pub fn commands(text: &str, is_posix: bool) -> Vec<Words> {
    let mut commands = Vec::new();
    let mut words = Words::new();
    let mut at = 0;
    let mut in_pattern = false;
    let mut delimiters = Vec::new();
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

/// Whether the command at `other` may run in the place of the one at `usual`, or when that one has failed.
pub fn may_replace(text: &str, commands: &[Words], other: usize, usual: usize, is_posix: bool) -> bool {
    let first = other.min(usual);
    let last = other.max(usual);
    let words = |at: usize| commands[at].iter().map(|word| &text[word.clone()]);
    let gap_before = |at: usize| {
        let earlier = commands[..at].last().and_then(|words| words.last());
        &text[earlier.map_or(0, |word| word.end)..commands[at][0].start]
    };
    let is_chained = |at: usize| {
        ["&&", "||"].iter().any(|link| gap_before(at).contains(link))
            || matches!(words(at).next(), Some("and" | "or"))
    };
    // The depth counts the blocks that have opened since the first command.
    let mut depth = 0;
    let mut first_is_conditional = is_chained(first);
    for at in first + 1..=last {
        let keyword = words(at).find(|word| !["then", "do", "{", "and"].contains(word)).unwrap_or_default();
        let starts_branch = gap_before(at).contains(";;")
            || ["else", "elif"].contains(&keyword)
            || (keyword == "case" && !is_posix);
        let returns = ["return", "exit"].contains(&keyword) && !gap_before(at).contains("||");
        match keyword {
            _ if depth == 0 && (starts_branch || returns) => return true,
            "if" | "switch" => depth += 1,
            "case" if is_posix => depth += 1,
            "for" | "while" | "begin" if !is_posix => depth += 1,
            "fi" | "esac" | "end" if depth > 0 => depth -= 1,
            "fi" | "esac" | "end" | "}" => first_is_conditional = true,
            _ => {}
        }
    }
    let is_fallback = (first == usual || last == first + 1) && gap_before(first + 1).contains("||");
    let last_is_conditional = depth > 0 || is_chained(last);
    is_fallback
        || words(first).any(|word| word == "exec")
        || (last_is_conditional && (first_is_conditional || last == other))
}

fn word_length(text: &str, is_posix: bool) -> usize {
    let mut quote = None;
    let mut depth = 0_usize;
    let mut escaped = false;
    for (at, c) in text.char_indices() {
        let is_bare = quote.is_none() && depth == 0 && !escaped;
        let is_operator = ";&|".contains(c) || (is_posix && c == ')');
        if is_bare && (c.is_whitespace() || is_operator || text[at..].starts_with("\\\n")) {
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
