//! Telling whether a word of a command is a script, in which a parameter's value would run as code.
//!
//! No list can have every program that takes a script. So a word that merely looks like one counts too,
//! unless it is known to be text.

use super::programs::{Programs, lists, program_name};
use crate::config::references::syntax::script_index;

/// Where a program takes its script.
enum Place {
    /// The value of one of these one-letter flags.
    Flag(&'static str),
    /// The same, but only before the name of a script file, after which the flags are that file's.
    InterpreterFlag(&'static str),
    /// The same, but only before the first operand.
    LeadingFlag(&'static str),
    /// The first word that is neither a flag nor the value of one of these.
    FirstOperand(&'static str),
    /// Every word after that one.
    AfterFirstOperand(&'static str),
    Anywhere,
}

/// Each list has spaces between its words. A version at the end of a program's name is ignored.
const RUNNERS: [(&str, Place); 17] = [
    ("git", Place::LeadingFlag("c")),
    ("flock su runuser script sg npx npm vagrant vim nvim ex", Place::Flag("c")),
    ("env", Place::Flag("S")),
    ("rsync sed gsed", Place::Flag("e")),
    ("python pypy csh tcsh nu xonsh elvish pwsh expect", Place::InterpreterFlag("c")),
    ("perl ruby lua luajit osascript R Rscript julia", Place::InterpreterFlag("eE")),
    ("node nodejs bun tsx", Place::InterpreterFlag("ep")),
    ("php", Place::InterpreterFlag("rRBE")),
    ("awk gawk mawk nawk", Place::FirstOperand("vF")),
    ("sed gsed", Place::FirstOperand("l")),
    ("ssh autossh", Place::AfterFirstOperand("BbcDEeFIiJLlMmOoPpQRSWw")),
    ("ssh autossh", Place::Flag("o")),
    ("sg mosh", Place::AfterFirstOperand("p")),
    ("rebase difftool", Place::Flag("x")),
    ("entr", Place::Flag("s")),
    ("gdb lldb", Place::Flag("xo")),
    (
        "watch parallel eval hyperfine foreach shell send-keys run-shell new-session new-window stuff",
        Place::Anywhere,
    ),
];

/// The last word of a long flag that takes code, as in `--eval` and `--to-command`.
const CODE_FLAGS: &str = "command cmd eval exec execute run program rsh";

/// Programs that run none of their arguments.
const TEXT_PROGRAMS: &str = "echo printf grep egrep rg ag curl date gh logger ls man notify-send say systemctl \
    cat head tail wc stat file du diff cmp touch mkdir cp mv ln rm tee basename dirname realpath";

/// Flags whose value is text for a person, or something to search for.
const TEXT_FLAGS: &str = "-m -am -H --message --title --subject --body --text --comment --description \
    --header --format --pretty --grep --search --author --since --until";

/// The position of the script, if the command is `sh -c` or its kin.
pub fn shell_script(words: &[&str]) -> Option<usize> {
    script_index(words[0], &words[1..]).map(|script| script + 1)
}

/// Whether the word at this position, which is not the first, may be any program's script.
pub fn may_be_script(words: &[&str], at: usize) -> bool {
    let shell_script = shell_script(words);
    let is_runner_at = |program: usize| {
        let mut places = RUNNERS.iter().filter(|(names, _)| lists(names, program_name(words[program])));
        places.any(|(_, place)| place.holds(&words[program + 1..at], words[at]))
    };
    let program = Programs::of(words).innermost;
    if program < at && lists(TEXT_PROGRAMS, program_name(words[program])) {
        // ripgrep runs this flag's value on each file.
        return words[at - 1] == "--pre" || words[at].starts_with("--pre=");
    }
    if (0..shell_script.unwrap_or(at).min(at)).any(is_runner_at) {
        return true;
    }
    // After a shell's script and its `$0`, the words are `$1`, `$2` and so on.
    if shell_script.is_some_and(|script| script + 1 < at) {
        return false;
    }
    let (flag, value) = match words[at].split_once('=').filter(|_| words[at].starts_with('-')) {
        Some(joined) => joined,
        None => (words[at - 1], words[at]),
    };
    let last_word = flag.rsplit('-').next().unwrap_or_default().to_lowercase();
    let takes_code = flag.starts_with('-') && lists(CODE_FLAGS, &last_word) && flag != "--dry-run";
    let has_syntax = value.contains(|c: char| c.is_whitespace() || ";|<>`!".contains(c))
        || ["&&", "$("].iter().any(|operator| value.contains(operator))
        || (lists("-c -e", flag) && value.contains(['(', '&']));
    takes_code || (has_syntax && !lists(TEXT_FLAGS, flag))
}

/// Whether the word may be a path with a space in it, such as `My Notes/{name}.md`. It cannot be told from a
/// script such as `cat notes/{name}.md`, so it takes only values that [`is_inert`] lets through.
pub fn may_be_path(words: &[&str], at: usize) -> bool {
    let word = words[at];
    let is_lone_slot = |part: &str| part.starts_with('{') && part.ends_with('}');
    let has_fixed_start = word.split_once(' ').is_some_and(|(start, _)| !start.contains('{'));
    let unspaced = word.replace(' ', "_");
    let mut without_spaces = words.to_vec();
    without_spaces[at] = &unspaced;
    word.contains('/')
        && has_fixed_start
        && !word.split(' ').any(is_lone_slot)
        && !lists("-c -e", words[at - 1])
        && !may_be_script(&without_spaces, at)
}

/// Whether a shell would see neither syntax nor an option in the value.
pub fn is_inert(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || " ._-/,+@".contains(c))
        && !value.split(' ').any(|part| part.starts_with('-'))
}

impl Place {
    /// Whether `word` is in this place, given the program's words before it.
    fn holds(&self, before: &[&str], word: &str) -> bool {
        let is_value_of = |letters: &str| {
            let is_joined = short_flags(word).is_some_and(|flags| flags.starts_with(|c| letters.contains(c)));
            is_joined || before.last().is_some_and(|flag| ends_in_flag(flag, letters))
        };
        // How many operands come before the word.
        let operands = |letters: &str| {
            let is_operand = |at: usize| {
                !before[at].starts_with('-') && (at == 0 || !ends_in_flag(before[at - 1], letters))
            };
            (0..before.len()).filter(|&at| is_operand(at)).count()
        };
        match *self {
            Self::Flag(letters) => is_value_of(letters),
            Self::InterpreterFlag(letters) => {
                let is_file = |word: &&str| {
                    *word == "-m"
                        || (word.contains('.') && !word.contains([' ', '(']) && !word.starts_with('-'))
                };
                is_value_of(letters) && !before.iter().any(is_file)
            }
            Self::LeadingFlag(letters) => is_value_of(letters) && operands(&format!("{letters}C")) == 0,
            Self::FirstOperand(letters) => {
                operands(letters) == 0 && !word.starts_with('-') && !is_value_of(letters)
            }
            Self::AfterFirstOperand(letters) => operands(letters) > 0,
            Self::Anywhere => true,
        }
    }
}

fn short_flags(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|flags| !flags.starts_with('-'))
}

/// Whether the word is one-letter flags, the last of which is among these, as `-lc` is for `c`.
fn ends_in_flag(word: &str, letters: &str) -> bool {
    short_flags(word).is_some_and(|flags| {
        flags.bytes().all(|c| c.is_ascii_alphabetic()) && flags.ends_with(|c| letters.contains(c))
    })
}

#[cfg(test)]
mod tests {
    fn is_refused(command: &str) -> bool {
        let words = shlex::split(command).unwrap();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let at = words.iter().position(|word| word.contains("{a}")).unwrap();
        super::shell_script(&words) == Some(at) || super::may_be_script(&words, at)
    }

    #[test]
    fn a_parameter_in_any_programs_script_is_found() {
        for command in [
            "flock f -c 'echo {a}'",
            "flock f.lock -c {a}",
            "flock f --command={a}",
            "su me -lc {a}",
            "timeout 5 ssh -p 22 host cat {a}",
            "ssh host sh -c 'cat $1' sh {a}",
            "ssh -oProxyCommand={a} host",
            "watch ls {a}",
            "adb shell ls {a}",
            "env -S {a}",
            "git rebase -x {a}",
            "npm exec -c {a}",
            "vagrant ssh -c {a}",
            "mosh host -- {a}",
            "gdb -ex {a}",
            "screen -X stuff {a}",
            "/usr/bin/python3.12 -c {a}",
            "python3 -c 'print({a})'",
            "perl -ne {a}",
            "node --eval {a}",
            "awk -F : /{a}/ f",
            "sed -n s/x/{a}/p f",
            "sed -e p -e {a} f",
            "psql -c 'select {a}'",
            "bash -c -o pipefail 'cat {a}'",
            "git -c alias.x=!{a} x",
            "tar x --to-command {a}",
            "never-heard-of 'cat {a}'",
            "never-heard-of --then='cat<{a}'",
            "never-heard-of -e f({a})",
        ] {
            assert!(is_refused(command), "{command}");
        }
    }

    #[test]
    fn a_parameter_that_is_only_data_is_let_through() {
        for command in [
            "grep -c -e {a} f",
            "wc -c {a}",
            "echo 'hello {a}'",
            "git commit -m 'fix: {a}'",
            "git log '--grep=fixes {a}'",
            "git push --dry-run {a}",
            "gh run watch {a}",
            "http 'https://host/?x=1&q={a}'",
            "kubectl logs -c {a}",
            "ssh -p 22 {a} uptime",
            "flock f cat {a}",
            "sh -c 'echo \"${1}\"' sh 'hello {a}'",
            "python3 -c 'import sys; print(sys.argv[1])' {a}",
            "python3 my-tool.py -c {a}",
            "awk -v x={a} '{ print x }' f",
            "sed -n 1p {a}",
        ] {
            assert!(!is_refused(command), "{command}");
        }
    }
}
