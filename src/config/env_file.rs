//! `envFile`. The dotenv crates expand `$NAME` in values, which would mangle a secret, so this does not.

/// The file's pairs, or the number of the first line that is not one.
pub fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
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

/// The name and value at the start of the text, and what follows them.
fn pair(text: &str) -> Option<(&str, String, &str)> {
    let (name, after) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    let name = name.trim_matches([' ', '\t']);
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c)) {
        return None;
    }
    let value = after.trim_start_matches([' ', '\t']);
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
    use super::parse;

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
