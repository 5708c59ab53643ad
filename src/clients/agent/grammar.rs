//! Just enough of an agent's command line to find its subcommand and a few flags, as the agent does.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Each field is a list of words with spaces between them.
#[derive(serde::Serialize)]
pub struct Grammar {
    /// Subcommands that start no conversation, and so get no selection.
    pub subcommands: &'static str,
    /// The same, but recognised only as the very first argument.
    pub leading_subcommands: &'static str,
    /// The same, under a subcommand that by itself takes a selection. Each is written `outer/inner`.
    pub inner_subcommands: &'static str,
    /// Flags that make every other word part of a prompt.
    pub prompt_flags: &'static str,
    /// Whether a subcommand may follow `--`.
    pub subcommand_after_dashes: bool,
    /// Flags that take the next word, whatever it is.
    pub one_value: &'static str,
    /// Flags that take the next word unless it is a flag.
    pub optional_value: &'static str,
    /// Flags that take every word up to the next flag.
    pub many_values: &'static str,
    /// Flags whose value may start with `+`, and is then no selector.
    pub plus_values: &'static str,
    /// Flags and subcommands that put the conversation out of a selection's reach, as in another process.
    pub elsewhere: &'static str,
}

/// Keeps the place of a word that belongs to a wrapper.
const WRAPPERS_WORD: &str = "--mcpsel";

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub struct Flag {
    pub name: String,
    pub values: Vec<OsString>,
    /// The arguments that it takes up.
    pub span: Range<usize>,
}

#[derive(Default)]
pub struct Line {
    pub args: Vec<OsString>,
    pub flags: Vec<Flag>,
    /// The positions of the words that are neither flags nor their values.
    pub positionals: Vec<usize>,
}

impl Line {
    /// The flags with any of these names, which have spaces between them.
    pub fn named(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &Flag> {
        self.flags.iter().filter(move |flag| lists(names, &flag.name))
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.named(names).next().is_some()
    }

    pub fn values(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &OsString> {
        self.named(names).flat_map(|flag| &flag.values)
    }

    /// The flags' values, where each may be a list with commas or spaces.
    pub fn listed(&self, names: &'static str) -> Vec<String> {
        let texts = self.values(names).filter_map(|value| value.to_str());
        texts
            .flat_map(|text| text.split([',', ' ']))
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub fn asks_for_help(&self) -> bool {
        self.has("-h --help -v -V --version")
    }

    /// Whether another program starts the agent, as in `op run -- claude`.
    pub fn has_wrapper(&self) -> bool {
        self.has(WRAPPERS_WORD)
    }

    pub fn first_word(&self) -> Option<&str> {
        self.positionals.first().and_then(|&at| self.args[at].to_str())
    }
}

impl Grammar {
    pub const NONE: Self = Self {
        subcommands: "",
        leading_subcommands: "",
        inner_subcommands: "",
        prompt_flags: "",
        subcommand_after_dashes: false,
        one_value: "",
        optional_value: "",
        many_values: "",
        plus_values: "",
        elsewhere: "",
    };

    fn takes_value(&self, flag: &str) -> bool {
        [self.one_value, self.optional_value, self.many_values].iter().any(|list| lists(list, flag))
    }

    pub fn takes_plus_value(&self, flag: &OsStr) -> bool {
        flag.to_str().is_some_and(|flag| lists(self.plus_values, flag))
    }

    pub fn parse(&self, args: Vec<OsString>) -> Line {
        let mut line = Line::default();
        let is_flag = |arg: &OsString| arg.len() > 1 && arg.as_bytes()[0] == b'-';
        let mut at = 0;
        while let Some(arg) = args.get(at) {
            let start = at;
            at += 1;
            if arg == "--" {
                line.positionals.extend((at..args.len()).filter(|_| self.subcommand_after_dashes));
                break;
            }
            if !is_flag(arg) {
                line.positionals.push(start);
                continue;
            }
            for (name, attached) in self.flags_in(arg.as_bytes()) {
                let free = args[at..].iter().take_while(|arg| !is_flag(arg)).count();
                let count = match attached {
                    None if lists(self.one_value, &name) => usize::from(at < args.len()),
                    None if lists(self.optional_value, &name) => free.min(1),
                    None if lists(self.many_values, &name) => free,
                    _ => 0,
                };
                let values = attached.into_iter().chain(args[at..at + count].iter().cloned()).collect();
                at += count;
                line.flags.push(Flag { name, values, span: start..at });
            }
        }
        Line { args, ..line }
    }

    /// How many of a program's words are its own, before those that it hands to the agent, as in
    /// `op run -- claude` and `npx -y @openai/codex`.
    pub fn words_of_wrapper(&self, agent: &str, program: &OsStr, words: &[OsString]) -> usize {
        let text = |at: usize| words[at].to_string_lossy();
        let file = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        if file(&program.to_string_lossy()) == agent {
            return 0;
        }
        // They may all be the agent's, and then its name in a flag's value, `-p codex-work`, means nothing.
        let line = self.parse(words.to_vec());
        let dashes = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let plain = || {
            line.positionals.iter().copied().chain(dashes..words.len()).filter(|&at| !text(at).contains('='))
        };
        let follows_short_flag = |at: usize| text(at - 1).len() == 2 && text(at - 1).starts_with('-');
        let exact = plain().find(|&at| file(&text(at)) == agent);
        let exact =
            exact.or_else(|| (1..words.len()).find(|&at| words[at] == agent && follows_short_flag(at)));
        exact.or_else(|| plain().find(|&at| text(at).contains(agent))).map_or(0, |at| at + 1)
    }

    /// Whether the agent sees this word as a subcommand only if nothing comes before it.
    pub fn must_lead(&self, word: &str) -> bool {
        lists(self.leading_subcommands, word)
    }

    /// Reads the leading arguments together with the user's. The first `others` of them are another
    /// program's, and only keep their places.
    pub fn parse_after(&self, leading: &[OsString], others: usize, trailing: &[OsString]) -> Line {
        let placeholders = std::iter::repeat_n(WRAPPERS_WORD.into(), others);
        self.parse(placeholders.chain(leading[others..].iter().chain(trailing).cloned()).collect())
    }

    /// The flags in one argument, each with the value attached to it: `--a=b`, `-ab`, `-Cdir`.
    fn flags_in(&self, arg: &[u8]) -> Vec<(String, Option<OsString>)> {
        let value = |bytes: &[u8]| OsString::from_vec(bytes.to_vec());
        if arg.starts_with(b"--") {
            let mut halves = arg.splitn(2, |byte| *byte == b'=');
            let name = String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned();
            return vec![(name, halves.next().map(value))];
        }
        let mut flags = Vec::new();
        for (at, letter) in arg.iter().enumerate().skip(1).take(16) {
            let name = format!("-{}", char::from(*letter));
            let rest = &arg[at + 1..];
            if self.takes_value(&name) && !rest.is_empty() {
                flags.push((name, Some(value(rest.strip_prefix(b"=").unwrap_or(rest)))));
                break;
            }
            flags.push((name, None));
        }
        flags
    }

    /// The subcommand or flag on this line to which no selection can apply.
    pub fn unsupported_word(&self, line: &Line) -> Option<String> {
        let first = line.first_word().filter(|_| !line.has(self.prompt_flags));
        let leading = line.args.first().and_then(|arg| arg.to_str()).filter(|word| self.must_lead(word));
        let subcommand = first.filter(|word| lists(self.subcommands, word) || lists(self.elsewhere, word));
        let flag = line.named(self.elsewhere).next().map(|flag| flag.name.as_str());
        let inner = || {
            let (outer, inner) = (first?, line.args[*line.positionals.get(1)?].to_str()?);
            lists(self.inner_subcommands, &format!("{outer}/{inner}")).then(|| format!("{outer} {inner}"))
        };
        leading.or(subcommand).or(flag).map(str::to_owned).or_else(inner)
    }
}
