//! Putting mcpsel into the alias or function that a user already has for an agent, so that it keeps its
//! program and flags. The text is the user's own shell code, and stays as it is around the insertion.

use std::ops::Range;

use super::Shell;

/// In `mcpsel via`, ends the program and its own words.
pub const END_OF_PROGRAM: &str = "--mcpsel-args";

/// Shell code that makes `name` launch through mcpsel, given what `alias` and the function listing print.
pub fn rewrap(shell: Shell, name: &str, alias: &str, function: &str) -> String {
    let function_of = |body: &str| match shell {
        Shell::Fish => format!("function {name}; {body} $argv; end\n"),
        _ => format!("function {name} {{\n{body} \"$@\"\n}}\n"),
    };
    if let Some(body) = alias_body(alias).filter(|body| !calls_wrapper(name, body)) {
        let last = commands(&body).pop().unwrap_or_default();
        let body = through_mcpsel(name, &body, &last, body.len()).unwrap_or(body);
        return format!("unalias {name}\n{}", function_of(&body));
    }
    // A function that passes a config of its own did this job before, and would eat the selectors.
    let rewritten =
        Some(function).filter(|text| !text.contains("--mcp-config")).and_then(|text| in_function(name, text));
    // An alias of the same name would be expanded in `name ()`, but is not after `function`.
    let declared = |text: String| match text.strip_prefix(&format!("{name} ()")) {
        Some(body) => format!("function {name}{body}"),
        None => text,
    };
    rewritten.map_or_else(|| function_of(&format!("command mcpsel run {name}")), declared)
}

/// Whether typing `name` ends up in mcpsel.
pub fn is_wrapped(name: &str, alias: &str, function: &str) -> bool {
    let reached = alias_body(alias).filter(|body| !calls_wrapper(name, body));
    has_mcpsel(reached.as_deref().unwrap_or(function))
}

fn has_mcpsel(text: &str) -> bool {
    text.contains("mcpsel run ") || text.contains("mcpsel via ")
}

fn alias_body(printed: &str) -> Option<String> {
    Some(shlex::split(printed)?.last()?.split_once('=')?.1.to_owned())
}

/// An alias such as `claude --verbose` runs the function of its own name, so it can stay.
pub fn calls_wrapper(name: &str, body: &str) -> bool {
    let last = commands(body).pop().unwrap_or_default();
    last.into_iter().map(|word| &body[word]).find(|word| !is_assignment(word)) == Some(name)
}

fn in_function(name: &str, text: &str) -> Option<String> {
    if has_mcpsel(text) {
        return Some(text.to_owned());
    }
    let is_fish_alias = text.lines().next().is_some_and(|header| header.contains("--description 'alias "));
    let mut rewritten = text.to_owned();
    for words in commands(text).into_iter().rev() {
        let is_arguments = |word: &Range<usize>| {
            ["$@", "${@}", "$argv", "$*"].contains(&text[word.clone()].trim_matches('"'))
        };
        let Some(arguments) = words.iter().position(is_arguments) else { continue };
        let before = &words[..arguments];
        if is_fish_alias
            || before
                .iter()
                .any(|word| text[word.clone()].contains(name) && !is_assignment(&text[word.clone()]))
        {
            rewritten = through_mcpsel(name, &rewritten, before, words[arguments].start).unwrap_or(rewritten);
        }
    }
    (rewritten != text).then_some(rewritten)
}

/// The text with mcpsel in front of the program among `words`. The user's arguments start at `end`.
fn through_mcpsel(name: &str, text: &str, words: &[Range<usize>], end: usize) -> Option<String> {
    let is_prefix = |word: &str| {
        is_assignment(word) || ["command", "exec", "noglob", "nocorrect", "and", "or"].contains(&word)
    };
    let word = |range: &Range<usize>| &text[range.clone()];
    let is_env = |at: usize| {
        word(&words[at]) == "env" && words.get(at + 1).is_some_and(|next| is_assignment(word(next)))
    };
    let program = &words[(0..words.len()).find(|&at| !is_prefix(word(&words[at])) && !is_env(at))?];
    let (before, own, after) = (&text[..program.start], &text[program.start..end], &text[end..]);
    if has_mcpsel(text) && word(program).ends_with("mcpsel")
        || ["echo", "printf", "set", "local"].contains(&word(program))
    {
        return None;
    }
    if word(program).trim_matches(['"', '\'', '\\']).rsplit('/').next() == Some(name) {
        return Some(format!("{before}mcpsel run {own}{after}"));
    }
    Some(format!("{before}mcpsel via {name} {} {END_OF_PROGRAM} {after}", own.trim_end()))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| crate::config::syntax::is_variable_name(name))
}

/// The text's simple commands, each as the places of its words.
fn commands(text: &str) -> Vec<Vec<Range<usize>>> {
    let mut commands = vec![Vec::new()];
    let (mut start, mut quote, mut depth, mut escaped) = (None, None, 0_usize, false);
    for (at, c) in text.char_indices().chain([(text.len(), '\n')]) {
        let is_bare = quote.is_none() && depth == 0 && !escaped;
        let ends_command = is_bare && ";&|\n".contains(c);
        if ends_command || (is_bare && c.is_whitespace()) {
            commands
                .last_mut()
                .into_iter()
                .zip(start.take())
                .for_each(|(words, start)| words.push(start..at));
            commands.extend(ends_command.then(Vec::new));
            continue;
        }
        start.get_or_insert(at);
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
    commands.retain(|words| !words.is_empty());
    commands
}

#[cfg(test)]
mod tests {
    use super::{Shell, rewrap};

    #[test]
    fn an_alias_keeps_its_program_and_flags() {
        for (alias, body) in [
            ("~/.claude/local/claude -c", "mcpsel run ~/.claude/local/claude -c"),
            ("A=x/claude \"/opt/my tools/claude\"", "A=x/claude mcpsel run \"/opt/my tools/claude\""),
            ("cd ~/claude && env A=1 claude", "cd ~/claude && env A=1 mcpsel run claude"),
            ("npx -y pkg", "mcpsel via claude npx -y pkg --mcpsel-args "),
            ("mcpsel run claude +a", "mcpsel run claude +a"),
        ] {
            let code = rewrap(Shell::Bash, "claude", &format!("alias claude='{alias}'"), "");
            assert_eq!(code, format!("unalias claude\nfunction claude {{\n{body} \"$@\"\n}}\n"));
        }
    }

    #[test]
    fn a_function_keeps_what_it_does_around_the_agent() {
        let function = "claude () \n{ \n    echo claude \"$@\";\n    command claude --verbose \"$@\"\n}";
        let expected = function
            .replace("command claude", "command mcpsel run claude")
            .replace("claude ()", "function claude");
        assert_eq!(rewrap(Shell::Bash, "claude", "", function), expected);
        assert_eq!(rewrap(Shell::Bash, "claude", "", &expected), expected);
    }
}
