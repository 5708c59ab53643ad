//! Putting mcpsel into the alias or function that a user already has for an agent, so that it keeps its
//! program and flags.
//!
//! A function gets a first line that makes each call as [`call`](super::call) describes. PATH cannot catch
//! a program that is named by its path, or one that is found after the function has changed PATH, as nvm
//! does. So `mcpsel run` is also put in front of each command that visibly starts the agent.

use std::ops::Range;

use super::Shell;
use super::commands::{commands, may_replace};
use super::own_selector::{reads_plus_words, selects_servers, without_config_flags};
use crate::clients::agent::adapter::Agent;

/// In `mcpsel via`, ends the program and its own words.
pub const END_OF_PROGRAM: &str = "--mcpsel-args";

/// The init scripts' function that wraps a name anew and then calls it.
const AGAIN: &str = "__mcpsel_again ";

/// The init scripts' function that is `mcpsel via` for a program, and just calls anything else.
const VIA_IF_PROGRAM: &str = "__mcpsel_via ";

/// The init scripts' function that runs a command with the selectors as they were typed.
const AS_TYPED: &str = "__mcpsel_as_typed ";

/// The init scripts' function that makes a call through a function of the user's.
const CALL: &str = "__mcpsel_call ";

/// The word that runs mcpsel, whatever the user's code has done to PATH. The init scripts set the variable.
fn mcpsel(shell: Shell) -> &'static str {
    if shell == Shell::Fish { r#""$__mcpsel_bin"mcpsel"# } else { r#""${__mcpsel_bin-}"mcpsel"# }
}

/// Shell code that makes `name` launch through mcpsel, given its alias's text and its function's listing.
/// `is_program` tells a program's name from that of a builtin or a function, which mcpsel cannot run.
pub fn rewrap(
    shell: Shell,
    name: &str,
    alias: &str,
    function: &str,
    is_program: &dyn Fn(&str) -> bool,
) -> String {
    let alias = alias.trim_end();
    if alias.is_empty() || calls_wrapper(name, alias) || alias.contains(CALL) {
        return wrap_function(shell, name, function, is_program);
    }
    let code = UserCode { name, text: alias, mcpsel: mcpsel(shell), is_program };
    let last = commands(alias, true).pop().unwrap_or_default();
    let insertions = has_mcpsel(alias).then(Vec::new);
    let insertions =
        insertions.or_else(|| code.direct(&last)).or_else(|| code.through_other(&last, alias.len()));
    let command = code.with(insertions.unwrap_or_default());
    // zsh expands a function's arguments before it calls it, so `noglob` has to stay in an alias.
    let noglob = if last.iter().any(|word| code.word(word) == "noglob") { "noglob " } else { "" };
    if has_mcpsel(&command) && !command.contains(VIA_IF_PROGRAM) {
        let rest = if noglob.is_empty() { String::new() } else { format!("alias {name}='{noglob}{name}'\n") };
        return format!("unalias {name}\n{}{rest}", function_of(shell, name, &command));
    }
    // The alias runs a function, which may call the agent by its name. So that name cannot hold the alias's text.
    let aliased = format!("__mcpsel_alias_{name}");
    format!(
        "unalias {name}\n{}{}alias {name}='{noglob}{CALL}{name} {aliased}'\n",
        function_of(shell, &aliased, &command),
        wrap_function(shell, name, function, is_program),
    )
}

fn function_of(shell: Shell, name: &str, command: &str) -> String {
    match shell {
        Shell::Fish => format!("function {name}; {command} $argv; end\n"),
        _ => format!("function {name} {{\n{command} \"$@\"\n}}\n"),
    }
}

fn wrap_function(shell: Shell, name: &str, function: &str, is_program: &dyn Fn(&str) -> bool) -> String {
    let plain = || function_of(shell, name, &format!("command {} run {name}", mcpsel(shell)));
    let parts = if shell == Shell::Fish { function.split_once('\n') } else { function.split_once("()") };
    let Some((header, text)) = parts else { return plain() };
    // A function that did mcpsel's job keeps all else that it does. It no longer sees the selectors.
    let did_our_job = selects_servers(text);
    let text =
        if did_our_job { without_config_flags(text, shell != Shell::Fish) } else { Some(text.to_owned()) };
    let Some(text) = &text else {
        let notice = format!(
            "mcpsel: your `{name}` function selects servers too, so none of it runs any more; delete it, or take its --mcp-config out"
        );
        return format!("echo '{notice}' >&2\n{}", plain());
    };
    let code = UserCode { name, text, mcpsel: mcpsel(shell), is_program };
    let is_alias = header.contains("--description 'alias ");
    let body = code.with(if has_mcpsel(text) { Vec::new() } else { code.in_function(shell, is_alias) });
    // A function that has `+words` of its own has to see them as they were typed.
    let is_done = text.contains(CALL)
        || (has_mcpsel(&body) && ((reads_plus_words(text) && !did_our_job) || is_one_command(shell, &body)));
    // An alias of the same name would be expanded in `name ()`, but is not after `function`.
    match (shell, is_done) {
        (Shell::Fish, true) => format!("{header}\n{body}\n"),
        (Shell::Fish, false) => format!(
            "{header}\nif test \"$__mcpsel_calling\" != {name}; {CALL}{name} {name} $argv; return; end\n{body}\n"
        ),
        (_, true) => format!("function {name}{body}\n"),
        (_, false) => format!(
            "function {name} {{\nif [[ ${{__mcpsel_calling-}} != {name} ]]; then {CALL}{name} {name} \"$@\"; return; fi\n{body}\n}}\n"
        ),
    }
}

/// Whether the function is one call of `mcpsel run` with the user's arguments last, as our own wrapper is.
fn is_one_command(shell: Shell, body: &str) -> bool {
    let inner = body.trim().trim_start_matches('{').trim_end_matches('}').trim_end_matches("end");
    let inner = inner.trim().trim_end_matches(';');
    ["mcpsel", mcpsel(shell)].iter().any(|program| inner.starts_with(&format!("command {program} run ")))
        && !inner.contains(['\n', ';', '&', '|'])
        && !inner.contains(" -- ")
        && ["\"$@\"", "$argv"].iter().any(|arguments| inner.ends_with(arguments))
}

/// Whether typing `name` ends up in mcpsel.
pub fn is_wrapped(name: &str, alias: &str, function: &str) -> bool {
    has_mcpsel(if alias.is_empty() || calls_wrapper(name, alias) { function } else { alias })
}

fn has_mcpsel(text: &str) -> bool {
    ["mcpsel run ", "mcpsel via ", AGAIN, CALL, VIA_IF_PROGRAM].iter().any(|call| text.contains(call))
}

/// An alias such as `claude --verbose` runs the function of its own name, so it can stay.
pub fn calls_wrapper(name: &str, body: &str) -> bool {
    let last = commands(body, true).pop().unwrap_or_default();
    last.into_iter()
        .map(|word| body[word].trim_start_matches('\\'))
        .find(|word| !is_assignment(word) && !["noglob", "nocorrect"].contains(word))
        == Some(name)
}

/// Words to put into the user's code, each at its place, in order.
type Insertions = Vec<(usize, String)>;

struct UserCode<'a> {
    name: &'a str,
    text: &'a str,
    mcpsel: &'static str,
    is_program: &'a dyn Fn(&str) -> bool,
}

impl UserCode<'_> {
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

    /// Whether these words before a command's program keep it from being a function.
    fn skips_functions(&self, before: &[Range<usize>]) -> bool {
        before.iter().any(|range| ["command", "env", "exec"].contains(&self.word(range)))
    }

    /// For a command whose program is the agent.
    fn direct(&self, words: &[Range<usize>]) -> Option<Insertions> {
        let program = &words[self.program(words)?];
        let is_agent = self.word(program).rsplit('/').next() == Some(self.name);
        is_agent.then(|| vec![(program.start, format!("{} run ", self.mcpsel))])
    }

    /// For a command that calls the function itself. A lazy loader does, once it has removed that function.
    fn recursive(&self, words: &[Range<usize>]) -> Option<Insertions> {
        let (before, rest) = words.split_at(self.program(words)?);
        let own_names = [self.name, "$0", "${0}", "$FUNCNAME", "${FUNCNAME[0]}"];
        (own_names.contains(&self.word(&rest[0])) && !self.skips_functions(before))
            .then(|| vec![(rest[0].start, AGAIN.to_owned())])
    }

    /// For a program that starts the agent in its turn. The user's arguments start at `end`.
    fn through_other(&self, words: &[Range<usize>], end: usize) -> Option<Insertions> {
        let (before, rest) = words.split_at(self.program(words)?);
        let word = self.word(&rest[0]);
        // Only the shell can tell, at the call, whether a variable names a program or a function.
        let is_unknown = word.starts_with('$') && !word.contains('/') && !self.skips_functions(before);
        let via = if is_unknown { VIA_IF_PROGRAM.to_owned() } else { format!("{} via ", self.mcpsel) };
        let only_looks = ["[", "echo", "printf", "test"].contains(&word);
        (!only_looks && (word.contains(['$', '/']) || (self.is_program)(word))).then(|| {
            let space = if self.text[..end].ends_with(' ') { "" } else { " " };
            vec![(rest[0].start, format!("{via}{} ", self.name)), (end, format!("{space}{END_OF_PROGRAM} "))]
        })
    }

    /// A command's words before the user's arguments, and the place of those.
    fn before_arguments<'w>(&self, words: &'w [Range<usize>]) -> Option<(&'w [Range<usize>], usize)> {
        let is_arguments = |range| ["$@", "${@}", "$argv", "$argv[1..-1]"].contains(&self.word(range));
        let at = words.iter().position(is_arguments)?;
        Some((&words[..at], words[at].start))
    }

    /// Whether a command's program may be the agent under another name, or is told to run the agent.
    fn may_start_agent(&self, words: &[Range<usize>]) -> bool {
        let Some(at) = self.program(words) else { return false };
        let package = Agent::named(self.name).map(|agent| agent.package);
        let names_agent = |word: &str| {
            let unversioned = word.split('@').next().unwrap_or(word);
            unversioned == self.name
                || package.is_some_and(|package| word.contains(package))
                || (word.contains('/') && word.contains(self.name) && !word.starts_with('-'))
        };
        let program = self.word(&words[at]);
        program.starts_with('$')
            || program.contains(self.name)
            || words[at + 1..].iter().any(|word| names_agent(self.word(word)))
    }

    /// For a program that gets the user's arguments and is not the agent, such as a logger.
    fn bystander(&self, words: &[Range<usize>]) -> Option<Insertions> {
        let (before, rest) = words.split_at(self.program(words)?);
        let word = self.word(&rest[0]);
        let is_program = word.contains(['$', '/']) || (word != "[" && (self.is_program)(word));
        (is_program && !self.skips_functions(before)).then(|| vec![(rest[0].start, AS_TYPED.to_owned())])
    }

    fn in_function(&self, shell: Shell, is_alias: bool) -> Insertions {
        let is_posix = shell != Shell::Fish;
        let commands = commands(self.text, is_posix);
        let sure: Vec<_> =
            commands.iter().map(|words| self.recursive(words).or_else(|| self.direct(words))).collect();
        // A call starts one agent, so a command that runs before or after a sure start is something else.
        let starts: Vec<_> = (0..commands.len())
            .filter(|&at| sure[at].is_some() && self.before_arguments(&commands[at]).is_some())
            .collect();
        let runs_beside_agent =
            |at| starts.iter().any(|&start| !may_replace(self.text, &commands, at, start, is_posix));
        let other = |at: usize| {
            let (before, arguments) = self.before_arguments(&commands[at])?;
            if runs_beside_agent(at) {
                return self.bystander(before);
            }
            (is_alias || self.may_start_agent(before)).then(|| self.through_other(before, arguments))?
        };
        (0..commands.len()).filter_map(|at| sure[at].clone().or_else(|| other(at))).flatten().collect()
    }
}

/// A word that may come before a command's program.
fn is_prefix(word: &str) -> bool {
    let words = "! { and begin command do elif else exec if nocorrect noglob not or then time until while";
    is_assignment(word) || words.split(' ').any(|prefix| prefix == word)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| crate::config::references::syntax::is_variable_name(name))
}

#[cfg(test)]
mod tests {
    use super::Shell;

    fn rewrap(shell: Shell, name: &str, alias: &str, function: &str) -> String {
        super::rewrap(shell, name, alias, function, &|program| ["npx", "echo"].contains(&program))
            .replace(super::mcpsel(shell), "mcpsel")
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
            let code = rewrap(Shell::Bash, "claude", alias, "");
            assert_eq!(code, format!("unalias claude\nfunction claude {{\n{body} \"$@\"\n}}\n"));
        }
    }

    #[test]
    fn a_function_keeps_what_it_does_around_the_agent() {
        for body in [
            r#"<__mcpsel_as_typed >echo claude "$@"; command <>claude --verbose "$@""#,
            r#"command <>claude "$@"; <__mcpsel_as_typed >~/bin/claude-log "$@""#,
            r#"<__mcpsel_as_typed >$LOG "$@" || return; if a; then b; else command <>claude "$@"; fi"#,
            r#"if a; then <__mcpsel_as_typed >npx claude "$@"; fi; command <>claude "$@""#,
            r#"npx claude-started "$@"; helper "$@""#,
            r#"if a; then <mcpsel via claude >npx @anthropic-ai/claude-code@2 <--mcpsel-args >"$@"; else command <>claude "$@"; fi"#,
            r#"if a; then <mcpsel via claude >~/bin/claude-work <--mcpsel-args >"$@"; return; fi; command <>claude "$@""#,
            r#"case $1 in a) command <>claude "$@" ;; *) <mcpsel via claude >npx claude <--mcpsel-args >"$@" ;; esac"#,
            r#"if a; then command <>claude "$@"; fi; if b; then <mcpsel via claude >npx claude <--mcpsel-args >"$@"; fi"#,
            r#"a && <mcpsel via claude >npx claude <--mcpsel-args >"$@"; b && command <>claude "$@""#,
            r#"command <>claude update; <mcpsel via claude >npx claude <--mcpsel-args >"$@""#,
            r#"command <>claude "$@" || <mcpsel via claude >npx claude <--mcpsel-args >"$@""#,
            r#"( export A=1; command <>claude -c "$@" )"#,
            r#"local a=(-c "$@"); <>~/bin/claude "${a[@]}""#,
            r#"if command -v claude; then time command <>claude --mcp-config x "$@"; fi"#,
            r#"case $1 in (x) : ;; (*) command <>claude "$@" ;; esac"#,
            r#"case $1 in x | claude) : ;; claude) : ;; *) command <>claude "$@" ;; esac; command <>claude"#,
            r#"k=$(jq -r .key k); A=$k <>~/bin/claude --mcp-config team.json "$@""#,
            r#"load_nvm && <__mcpsel_again >claude "$@""#,
            r#"A=1 <__mcpsel_via claude >"$B" -c <--mcpsel-args >"$@""#,
        ] {
            let after = body.replace("<>", "mcpsel run ").replace(['<', '>'], "");
            let before: String = body.split(['<', '>']).step_by(2).collect();
            let rewritten = rewrap(Shell::Bash, "claude", "", &format!("claude () \n{{ \n{before}\n}}"));
            assert!(rewritten.ends_with(&format!("fi\n \n{{ \n{after}\n}}\n}}\n")), "{rewritten}");
            let listed = rewritten.trim_end().replace("function claude", "claude ()");
            assert_eq!(rewrap(Shell::Bash, "claude", "", &listed), rewritten);
        }
    }
}
