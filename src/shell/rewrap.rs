//! Putting mcpsel into the alias or function that a user already has for an agent, so that it keeps its
//! program and flags. The text is the user's own shell code, and stays as it is around the insertion.

use std::ops::Range;

use super::Shell;
use super::commands::{Words, commands};

/// In `mcpsel via`, ends the program and its own words.
pub const END_OF_PROGRAM: &str = "--mcpsel-args";

/// The init scripts' function that wraps a name anew and then calls it.
const AGAIN: &str = "__mcpsel_again ";

/// Shell code that makes `name` launch through mcpsel, given what `alias` and the function listing print.
/// `None` if there is no telling where the user's code starts the agent; that code is then left alone.
/// `is_program` tells a program's name from that of a builtin or a function, which mcpsel cannot run.
pub fn rewrap(
    shell: Shell,
    name: &str,
    alias: &str,
    function: &str,
    is_program: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let function_of = |body: &str| match shell {
        Shell::Fish => format!("function {name}; {body} $argv; end\n"),
        _ => format!("function {name} {{\n{body} \"$@\"\n}}\n"),
    };
    if let Some(body) = alias_body(alias).filter(|body| !calls_wrapper(name, body)) {
        let code = Code { name, text: &body, is_program };
        let last = commands(&body, true).pop().unwrap_or_default();
        let wrapped = if has_mcpsel(&body) {
            body.clone()
        } else {
            code.with(code.direct(&last).or_else(|| code.through_other(&last, body.len()))?)
        };
        return Some(format!("unalias {name}\n{}", function_of(&wrapped)));
    }
    if function.is_empty() || reads_selectors_itself(function) {
        return Some(function_of(&format!("command mcpsel run {name}")));
    }
    if has_mcpsel(function) {
        return Some(with_keyword(name, function));
    }
    let (header, text) = function.split_at(function.find('\n')?);
    let code = Code { name, text, is_program };
    let insertions = code.in_function(shell, header.contains("--description 'alias "));
    (!insertions.is_empty()).then(|| with_keyword(name, &format!("{header}{}", code.with(insertions))))
}

/// An alias of the same name would be expanded in `name ()`, but is not after `function`.
fn with_keyword(name: &str, function: &str) -> String {
    let body = function.strip_prefix(&format!("{name} ()"));
    body.map_or_else(|| function.to_owned(), |body| format!("function {name}{body}"))
}

/// A function that turns `+words` into a config with jq did mcpsel's job, and would eat the selectors.
fn reads_selectors_itself(function: &str) -> bool {
    let unquoted = function.replace(['"', '\'', '\\'], "");
    let tests_for_plus = ["+*", "#+", "^+", "= +"].iter().any(|test| unquoted.contains(test));
    tests_for_plus && function.contains("--mcp-config") && function.contains("jq ")
}

/// Whether typing `name` ends up in mcpsel.
pub fn is_wrapped(name: &str, alias: &str, function: &str) -> bool {
    let reached = alias_body(alias).filter(|body| !calls_wrapper(name, body));
    has_mcpsel(reached.as_deref().unwrap_or(function))
}

fn has_mcpsel(text: &str) -> bool {
    ["mcpsel run ", "mcpsel via ", AGAIN].iter().any(|call| text.contains(call))
}

fn alias_body(printed: &str) -> Option<String> {
    Some(shlex::split(printed)?.last()?.split_once('=')?.1.to_owned())
}

/// An alias such as `claude --verbose` runs the function of its own name, so it can stay.
pub fn calls_wrapper(name: &str, body: &str) -> bool {
    let last = commands(body, true).pop().unwrap_or_default();
    last.into_iter().map(|word| &body[word]).find(|word| !is_assignment(word)) == Some(name)
}

/// Words to put into the user's code, each at its place, in order.
type Insertions = Vec<(usize, String)>;

struct Code<'a> {
    name: &'a str,
    text: &'a str,
    is_program: &'a dyn Fn(&str) -> bool,
}

impl Code<'_> {
    fn word(&self, range: &Range<usize>) -> &str {
        self.text[range.clone()].trim_matches(['"', '\'', '\\'])
    }

    fn with(&self, insertions: Insertions) -> String {
        let mut text = self.text.to_owned();
        insertions.into_iter().rev().for_each(|(at, words)| text.insert_str(at, &words));
        text
    }

    /// The position of the program among a command's words.
    fn program(&self, words: &[Range<usize>]) -> Option<usize> {
        let word = |at: usize| words.get(at).map_or("", |range| &self.text[range.clone()]);
        (0..words.len())
            .find(|&at| !(is_prefix(word(at)) || (word(at) == "env" && is_assignment(word(at + 1)))))
    }

    /// For a command whose program is the agent.
    fn direct(&self, words: &[Range<usize>]) -> Option<Insertions> {
        let program = &words[self.program(words)?];
        let is_agent = self.word(program).rsplit('/').next() == Some(self.name);
        is_agent.then(|| vec![(program.start, "mcpsel run ".to_owned())])
    }

    /// For a command that calls the function itself. A lazy loader does, once it has removed that function.
    fn recursive(&self, words: &[Range<usize>]) -> Option<Insertions> {
        let (before, rest) = words.split_at(self.program(words)?);
        let skips_functions =
            before.iter().any(|range| ["command", "env", "exec"].contains(&self.word(range)));
        (self.word(&rest[0]) == self.name && !skips_functions)
            .then(|| vec![(rest[0].start, AGAIN.to_owned())])
    }

    /// For a program that starts the agent in its turn. The user's arguments start at `end`.
    fn through_other(&self, words: &[Range<usize>], end: usize) -> Option<Insertions> {
        let program = &words[self.program(words)?];
        let word = self.word(program);
        let only_looks = ["[", "echo", "printf", "test"].contains(&word);
        (!only_looks && (word.contains(['$', '/']) || (self.is_program)(word))).then(|| {
            let space = if self.text[..end].ends_with(' ') { "" } else { " " };
            vec![
                (program.start, format!("mcpsel via {} ", self.name)),
                (end, format!("{space}{END_OF_PROGRAM} ")),
            ]
        })
    }

    fn in_function(&self, shell: Shell, is_alias: bool) -> Insertions {
        let commands = commands(self.text, shell != Shell::Fish);
        let sure = |words: &Words| self.recursive(words).or_else(|| self.direct(words));
        let likely = |words: &Words| {
            let is_arguments = |range| ["$@", "${@}", "$argv", "$argv[1..-1]"].contains(&self.word(range));
            let (before, arguments) = words.split_at(words.iter().position(is_arguments)?);
            let mut plain = before[self.program(before)?..].iter().map(|range| self.word(range)).peekable();
            let is_variable = plain.peek().is_some_and(|program| program.starts_with('$'));
            let may_start_it = plain.any(|word| !word.starts_with('-') && word.contains(self.name));
            (is_alias || may_start_it || is_variable)
                .then(|| self.through_other(before, arguments[0].start))?
        };
        commands.iter().filter_map(|words| sure(words).or_else(|| likely(words))).flatten().collect()
    }
}

/// A word that may come before a command's program.
fn is_prefix(word: &str) -> bool {
    let words = "! { and begin command do elif else exec if nocorrect noglob not or then time until while";
    is_assignment(word) || words.split(' ').any(|prefix| prefix == word)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| crate::config::syntax::is_variable_name(name))
}

#[cfg(test)]
mod tests {
    use super::Shell;

    fn rewrap(shell: Shell, name: &str, alias: &str, function: &str) -> Option<String> {
        super::rewrap(shell, name, alias, function, &|program| ["npx", "echo"].contains(&program))
    }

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
            r#"case $1 in x | claude) : ;; claude) : ;; *) command <>claude "$@" ;; esac; command <>claude"#,
            r#"k=$(jq -r .key k); A=$k <>~/bin/claude --mcp-config team.json "$@""#,
            r#"load_nvm && <__mcpsel_again >claude "$@""#,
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
        for body in [r#"in_sandbox "$@""#, r#"a_function claude "$@""#] {
            assert_eq!(rewrap(Shell::Zsh, "claude", "", &format!("claude () {{\n{body}\n}}")), None);
        }
        let body = r#"[[ $1 == +* ]] && n=$1; command claude --mcp-config "$(jq . f)""#;
        let replaced = rewrap(Shell::Zsh, "claude", "", &format!("claude () {{\n{body}\n}}"));
        assert_eq!(replaced.unwrap(), "function claude {\ncommand mcpsel run claude \"$@\"\n}\n");
    }
}
