//! Putting mcpsel into the alias or function that a user already has for an agent, so that it keeps its
//! program and flags. The text is the user's own shell code, and stays as it is around the insertion.

use std::ops::Range;

use super::Shell;

/// In `mcpsel via`, ends the program and its own words.
pub const END_OF_PROGRAM: &str = "--mcpsel-args";

/// Shell code that makes `name` launch through mcpsel, given what `alias` and the function listing print.
/// `None` if there is no telling where the user's code starts the agent; that code is then left alone.
pub fn rewrap(shell: Shell, name: &str, alias: &str, function: &str) -> Option<String> {
    let function_of = |body: &str| match shell {
        Shell::Fish => format!("function {name}; {body} $argv; end\n"),
        _ => format!("function {name} {{\n{body} \"$@\"\n}}\n"),
    };
    if let Some(body) = alias_body(alias).filter(|body| !calls_wrapper(name, body)) {
        let last = commands(&body, true).pop().unwrap_or_default();
        let wrapped =
            if has_mcpsel(&body) { body } else { through_mcpsel(name, &body, &last, Some(body.len()))? };
        return Some(format!("unalias {name}\n{}", function_of(&wrapped)));
    }
    // A function that builds a config with jq did this job before, and would eat the selectors.
    if function.is_empty() || (function.contains("--mcp-config") && function.contains("jq ")) {
        return Some(function_of(&format!("command mcpsel run {name}")));
    }
    let rewritten = in_function(shell, name, function)?;
    // An alias of the same name would be expanded in `name ()`, but is not after `function`.
    Some(
        rewritten
            .strip_prefix(&format!("{name} ()"))
            .map_or(rewritten.clone(), |body| format!("function {name}{body}")),
    )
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
    let last = commands(body, true).pop().unwrap_or_default();
    last.into_iter().map(|word| &body[word]).find(|word| !is_assignment(word)) == Some(name)
}

fn in_function(shell: Shell, name: &str, text: &str) -> Option<String> {
    if has_mcpsel(text) {
        return Some(text.to_owned());
    }
    let (header, body) = text.split_at(text.find('\n')?);
    let is_fish_alias = header.contains("--description 'alias ");
    let mut rewritten = body.to_owned();
    for words in commands(body, shell != Shell::Fish).into_iter().rev() {
        let word = |range: &Range<usize>| body[range.clone()].trim_matches('"');
        let arguments =
            words.iter().position(|range| ["$@", "${@}", "$argv", "$argv[1..-1]"].contains(&word(range)));
        let before = &words[..arguments.unwrap_or(words.len())];
        let mut plain = before.iter().map(word).filter(|word| !is_prefix(word)).peekable();
        let may_start_it = is_fish_alias
            || plain.peek().is_some_and(|program| program.starts_with('$'))
            || plain.any(|word| word.contains(name));
        let end = arguments.filter(|_| may_start_it).map(|at| words[at].start);
        rewritten = through_mcpsel(name, &rewritten, before, end).unwrap_or(rewritten);
    }
    (rewritten != body).then(|| format!("{header}{rewritten}"))
}

/// A word that may come before a command's program.
fn is_prefix(word: &str) -> bool {
    let words = "! { and begin command do elif else exec if nocorrect noglob not or then time until while";
    is_assignment(word) || words.split(' ').any(|prefix| prefix == word)
}

/// The text with mcpsel in front of the program among `words`, if that is the agent. Given `end`, where the
/// user's arguments start, any other program is taken to start the agent in its turn.
fn through_mcpsel(name: &str, text: &str, words: &[Range<usize>], end: Option<usize>) -> Option<String> {
    let word = |range: &Range<usize>| &text[range.clone()];
    let is_env = |at: usize| {
        word(&words[at]) == "env" && words.get(at + 1).is_some_and(|next| is_assignment(word(next)))
    };
    let program = &words[(0..words.len()).find(|&at| !is_prefix(word(&words[at])) && !is_env(at))?];
    let (before, rest) = text.split_at(program.start);
    if word(program).trim_matches(['"', '\'', '\\']).rsplit('/').next() == Some(name) {
        return Some(format!("{before}mcpsel run {rest}"));
    }
    let is_the_shells = "[ [[ case declare echo eval for local printf set switch test typeset"
        .split(' ')
        .any(|own| own == word(program));
    let end = end.filter(|_| !is_the_shells && !word(program).starts_with('-'))?;
    Some(format!(
        "{before}mcpsel via {name} {} {END_OF_PROGRAM} {}",
        text[program.start..end].trim_end(),
        &text[end..]
    ))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| crate::config::syntax::is_variable_name(name))
}

/// The text's simple commands, each as the places of its words. `has_subshells` says that a parenthesis at
/// the start of a word opens commands, as it does everywhere but in fish.
fn commands(text: &str, has_subshells: bool) -> Vec<Vec<Range<usize>>> {
    let mut commands = vec![Vec::new()];
    let (mut start, mut quote, mut depth, mut escaped) = (None, None, 0_usize, false);
    for (at, c) in text.char_indices().chain([(text.len(), '\n')]) {
        let is_bare = quote.is_none() && depth == 0 && !escaped;
        let is_grouping = has_subshells && (c == ')' || (c == '(' && start.is_none()));
        let ends_command = is_bare && (is_grouping || ";&|\n".contains(c));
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
            assert_eq!(code.unwrap(), format!("unalias claude\nfunction claude {{\n{body} \"$@\"\n}}\n"));
        }
    }

    #[test]
    fn a_function_keeps_what_it_does_around_the_agent() {
        for body in [
            r#"echo claude "$@"; command <>claude --verbose "$@""#,
            r#"( export A=1; command <>claude -c "$@" )"#,
            r#"local a=(-c "$@"); <>~/bin/claude "${a[@]}""#,
            r#"if command -v claude; then time command <>claude --mcp-config x "$@"; fi"#,
            r#"case $1 in (x) : ;; (*) command <>claude "$@" ;; esac"#,
            r#"A=1 <mcpsel via claude >"$B" -c <--mcpsel-args >"$@""#,
        ] {
            let after = body.replace("<>", "mcpsel run ").replace(['<', '>'], "");
            let before: String = body.split(['<', '>']).step_by(2).collect();
            let rewritten =
                rewrap(Shell::Bash, "claude", "", &format!("claude () \n{{ \n{before}\n}}")).unwrap();
            assert_eq!(rewritten, format!("function claude \n{{ \n{after}\n}}"));
            assert_eq!(rewrap(Shell::Bash, "claude", "", &rewritten).unwrap(), rewritten);
        }
    }

    #[test]
    fn a_function_that_cannot_be_followed_is_left_alone_and_the_jq_one_is_replaced() {
        assert_eq!(rewrap(Shell::Zsh, "claude", "", "claude () {\nin_sandbox \"$@\"\n}"), None);
        let replaced =
            rewrap(Shell::Zsh, "claude", "", "claude () {\ncommand claude --mcp-config \"$(jq . f)\"\n}");
        assert_eq!(replaced.unwrap(), "function claude {\ncommand mcpsel run claude \"$@\"\n}\n");
    }
}
