//! `envFile`, and clients' `.env` files. The dotenv crates expand `$NAME` in values, which would mangle a secret, so this does not.

const BLANKS: [char; 2] = [' ', '\t'];

/// The file's pairs, or the number of the first line that is not one.
pub fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = with_plain_line_ends(text);
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            let line_number = || text[..text.len() - rest.len()].matches('\n').count() + 1;
            let (name, value, after) = pair(rest).ok_or_else(line_number)?;
            pairs.push((name.to_owned(), value));
            rest = after;
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
    }
    Ok(pairs)
}

fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The pairs that npm's `dotenv` finds. It skips a line that is not one, ends an unquoted value at any `#`, and
/// knows no escapes but `\n` and `\r`.
pub fn parse_as_node_does(text: &str) -> Vec<(String, String)> {
    let text = with_plain_line_ends(text);
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some((name, value, after)) = node_pair(rest) {
            pairs.push((name.to_owned(), value));
            rest = after;
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
    }
    pairs
}

fn node_pair(text: &str) -> Option<(&str, String, &str)> {
    let text = without_export(text);
    let (name, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    let after = after.trim_start_matches(BLANKS).strip_prefix('=').or_else(|| after.strip_prefix(": "))?;
    let value = after.trim_start_matches(BLANKS);
    let quote = value.chars().next().filter(|c| "\"'`".contains(*c));
    let quoted_end = quote.and_then(|quote| {
        let (at, _) = value.match_indices(quote).skip(1).find(|(at, _)| !value[..*at].ends_with('\\'))?;
        let trailing = value[at + 1..].split('\n').next()?.trim();
        (trailing.is_empty() || trailing.starts_with('#')).then_some(at + 1)
    });
    let (written, rest) =
        value.split_at(quoted_end.or_else(|| value.find(['#', '\n'])).unwrap_or(value.len()));
    let written = written.trim();
    let bare = quote.and_then(|quote| written.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(written);
    let value =
        if quote == Some('"') { bare.replace("\\n", "\n").replace("\\r", "\r") } else { bare.to_owned() };
    (!name.is_empty()).then_some((name, value, rest))
}

fn without_export(text: &str) -> &str {
    text.strip_prefix("export")
        .filter(|rest| rest.starts_with(BLANKS))
        .map_or(text, |rest| rest.trim_start_matches(BLANKS))
}

/// The name and value at the start of the text, and what follows them.
fn pair(text: &str) -> Option<(&str, String, &str)> {
    let (name, after) = without_export(text).split_once('=')?;
    let name = name.trim_matches(BLANKS);
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c)) {
        return None;
    }
    let value = after.trim_start_matches(BLANKS);
    let Some(quote) = value.chars().next().filter(|c| ['"', '\''].contains(c)) else {
        let line = after.split('\n').next()?;
        let comment = [" #", "\t#"].iter().filter_map(|start| line.find(start)).min();
        return Some((name, line[..comment.unwrap_or(line.len())].trim().to_owned(), &after[line.len()..]));
    };
    let mut unquoted = String::new();
    let mut chars = value[1..].chars();
    loop {
        match chars.next()? {
            c if c == quote => break,
            '\\' if quote == '"' => match chars.next()? {
                'n' => unquoted.push('\n'),
                c @ ('"' | '\\' | '$') => unquoted.push(c),
                c => unquoted.extend(['\\', c]),
            },
            c => unquoted.push(c),
        }
    }
    let trailing = chars.as_str().split('\n').next()?.trim();
    (trailing.is_empty() || trailing.starts_with('#')).then_some((name, unquoted, chars.as_str()))
}

#[cfg(test)]
mod tests {
    use super::{parse, parse_as_node_does};

    #[test]
    fn lines_may_end_in_cr_alone() {
        assert_eq!(parse("A=1\r# c\rB=2\r"), Ok(vec![("A".into(), "1".into()), ("B".into(), "2".into())]));
    }

    #[test]
    fn a_clients_file_is_read_by_nodes_rules() {
        let text = "A=a#b\njust words\nexport B: x y \nC=`1\n#2`\nD=\"1\\n\\\"2\" # c\nE='open\nF=$A\n";
        let expected =
            [("A", "a"), ("B", "x y"), ("C", "1\n#2"), ("D", "1\n\\\"2"), ("E", "'open"), ("F", "$A")];
        assert_eq!(parse_as_node_does(text), expected.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn reads_the_usual_forms_and_expands_nothing() {
        let text = "\u{feff}# c\r\nA=a\"b\\c$d${E}#x # note\r\n\nexport B = 'x\\n$y' # note\nC=\"1\\n\\\"2\n3\"\nD=\n";
        let expected = [("A", "a\"b\\c$d${E}#x"), ("B", "x\\n$y"), ("C", "1\n\"2\n3"), ("D", "")];
        assert_eq!(parse(text), Ok(expected.map(|(name, value)| (name.into(), value.into())).into()));
    }

    #[test]
    fn names_the_line_that_is_not_a_pair() {
        assert_eq!(parse("A=1\n\njust words\nB=2"), Err(3));
        assert_eq!(parse("A=1\nB=\"open\n"), Err(2));
        assert_eq!(parse("A='x'y"), Err(1));
    }
}
