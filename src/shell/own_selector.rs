//! A function of the user's that reads `+words` itself, perhaps to do the job that mcpsel now has.

use std::ops::Range;

use super::commands::commands;

const CONFIG_FLAG: &str = "--mcp-config";

pub fn reads_plus_words(function: &str) -> bool {
    let unquoted = function.replace(['"', '\'', '\\'], "");
    let is_pattern = |word: &str| word.trim_start_matches('(').starts_with('+') && word.ends_with(')');
    ["+*", "#+", "^+", "= +", "case +"].iter().any(|test| unquoted.contains(test))
        || unquoted.lines().filter_map(|line| line.split_whitespace().next()).any(is_pattern)
}

/// Whether the function turns `+words` into a config with jq.
pub fn selects_servers(function: &str) -> bool {
    reads_plus_words(function) && function.contains(CONFIG_FLAG) && function.contains("jq ")
}

/// The function without the flags that give the agent its config, which would add servers to the selection.
/// `None` if one is inside a longer word, as in text for `eval`.
pub fn without_config_flags(function: &str, is_posix: bool) -> Option<String> {
    let mut rest = function.to_owned();
    config_flags(function, is_posix)?.into_iter().rev().for_each(|flag| rest.replace_range(flag, ""));
    Some(rest)
}

fn config_flags(text: &str, is_posix: bool) -> Option<Vec<Range<usize>>> {
    let mut flags = Vec::new();
    for words in commands(text, is_posix) {
        let mut words = words.into_iter();
        while let Some(place) = words.next() {
            let word = &text[place.clone()];
            let unquoted = word.trim_matches(['"', '\'']);
            if unquoted == CONFIG_FLAG {
                flags.push(place.start..words.next()?.end);
            } else if unquoted == "--strict-mcp-config" || unquoted.starts_with("--mcp-config=") {
                flags.push(place);
            } else if word.contains("-mcp-config") {
                let (_, items) = word.strip_suffix(')')?.split_once("=(")?;
                let start = place.end - 1 - items.len();
                let in_array = config_flags(items, is_posix)?.into_iter();
                flags.extend(in_array.map(|flag| start + flag.start..start + flag.end));
            }
        }
    }
    Some(flags)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_config_flags_are_taken_out() {
        for (function, rest) in [
            (r#"claude --mcp-config "$(jq . f)" --strict-mcp-config -c"#, Some("claude   -c")),
            (r#"claude "--mcp-config=$f" "$@""#, Some(r#"claude  "$@""#)),
            (r#"a+=(-c --mcp-config "$f"); claude "${a[@]}""#, Some(r#"a+=(-c ); claude "${a[@]}""#)),
            (r#"eval "claude --mcp-config $f""#, None),
        ] {
            assert_eq!(super::without_config_flags(function, true).as_deref(), rest);
        }
    }
}
