//! Finding the program that a command really runs, behind `timeout`, `xargs` and their like.

use crate::config::filter::matches_any;
use crate::config::references::syntax::is_variable_name;
use crate::config::references::variables::is_among;

/// A program that runs another. Each list has spaces between its words.
struct Launcher {
    names: &'static str,
    /// If there are any, it runs a program only after one of these.
    subcommands: &'static str,
    /// Its one-letter flags that take no value. Any other flag is assumed to take one, which errs toward refusing.
    switches: &'static str,
    /// How many words come between its flags and the program.
    operands: usize,
}

const fn launcher(names: &'static str, switches: &'static str) -> Launcher {
    Launcher { names, subcommands: "", switches, operands: 0 }
}

const LAUNCHERS: [Launcher; 17] = [
    launcher("nice nohup stdbuf ionice command exec busybox arch chronic unbuffer valgrind xvfb-run", ""),
    launcher("env genv", "0iv"),
    launcher("xargs gxargs", "0oprtx"),
    launcher("sudo doas pkexec", "AbEHknPS"),
    launcher("time gtime", "alpqv"),
    launcher("setsid strace ltrace", "cfw"),
    launcher("caffeinate", "dimsu"),
    launcher("unshare nsenter firejail bwrap systemd-run sandbox-exec", "afimnpruU"),
    launcher("npx bunx pnpx uvx", "qy"),
    Launcher { operands: 1, ..launcher("timeout gtimeout", "fpv") },
    Launcher { operands: 1, ..launcher("flock chroot taskset chrt gosu", "bcfinorsux") },
    Launcher {
        subcommands: "run",
        ..launcher("uv poetry pipenv pipx pdm hatch conda micromamba go op", "q")
    },
    Launcher { subcommands: "exec dlx x", ..launcher("npm pnpm yarn bundle", "qy") },
    Launcher {
        subcommands: "run exec",
        operands: 1,
        ..launcher("docker podman nerdctl docker-compose", "ditT")
    },
    Launcher { subcommands: "exec", operands: 1, ..launcher("kubectl oc direnv", "it") },
    Launcher { subcommands: "run", ..launcher("deno bun", "Aq") },
    launcher("-exec -execdir -ok -okdir --exec --exec-batch", ""),
];

/// Programs whose first operand is the file or the text that they run, with their flags that take no value.
const INTERPRETERS: [(&str, &str); 5] = [
    ("sh bash zsh dash ash ksh mksh fish csh tcsh nu", "cefilnuvx"),
    ("python pypy", "bBcEImOqsSu"),
    ("node nodejs tsx ts-node", "ep"),
    ("perl ruby", "aeEilnpTw"),
    ("php lua luajit Rscript julia osascript expect", "ef"),
];

/// Long flags of any of those that take no value.
const LONG_SWITCHES: &str = "--no-* --allow-* --experimental-* --enable-* --preserve-* --foreground --verbose \
    --quiet --null --yes --rm --init --interactive --tty --read-only --frozen --locked --offline --login --norc \
    --noprofile --nonblock --non-interactive --ignore-environment --eval --print --vanilla";

/// Variables that choose a program or load code.
const CODE_VARIABLES: &str = "*PATH *HOME LD_* DYLD_* ENV BASH_ENV SHELL *OPT *OPTS *OPTIONS *PAGER *EDITOR \
    VISUAL BROWSER *COMMAND *ASKPASS GIT_SSH GIT_EXTERNAL_DIFF GIT_CONFIG*";

pub fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// What a command's words say about the program that runs.
pub struct Programs {
    /// The position of the innermost program that is not a launcher.
    pub innermost: usize,
    /// The positions of the words that have a say in what runs.
    pub deciding: Vec<usize>,
}

impl Programs {
    pub fn of(words: &[&str]) -> Self {
        let mut programs = Self { innermost: 0, deciding: Vec::new() };
        programs.innermost = programs.follow(words, 0);
        for at in
            (1..words.len()).filter(|&at| words[at].starts_with('-') && Launcher::at(words, at).is_some())
        {
            programs.follow(words, at);
        }
        programs
    }

    /// Goes from launcher to launcher, and returns the position of the program at the end.
    fn follow(&mut self, words: &[&str], mut at: usize) -> usize {
        self.deciding.push(at);
        while let Some((launcher, first)) = Launcher::at(words, at) {
            let Some(next) = self.launched(words, first, launcher) else { return at };
            at = next;
        }
        let interpreter = INTERPRETERS.iter().find(|(names, _)| lists(names, program_name(words[at])));
        if let Some((_, switches)) = interpreter {
            let is_script =
                |&word: &usize| !words[word].starts_with('-') && !takes_next_word(words[word - 1], switches);
            self.deciding.extend(
                at + 1..(at + 1..words.len()).find(is_script).map_or(words.len(), |script| script + 1),
            );
        }
        at
    }

    /// Finds the program among a launcher's words, which start at `first`. Its flags decide what runs too.
    fn launched(&mut self, words: &[&str], first: usize, launcher: &Launcher) -> Option<usize> {
        let mut operands = launcher.operands;
        for at in first..words.len() {
            let word = words[at];
            let variable = word.split_once('=').map(|(name, _)| name);
            let is_value = at > first && takes_next_word(words[at - 1], launcher.switches);
            match variable.filter(|name| is_variable_name(name)) {
                Some(name) => self.deciding.extend(is_among(CODE_VARIABLES, name).then_some(at)),
                None if word.starts_with('-') || is_value => self.deciding.push(at),
                None if operands > 0 => operands -= 1,
                None => {
                    self.deciding.push(at);
                    return Some(at);
                }
            }
        }
        None
    }
}

impl Launcher {
    /// The launcher that starts at this word, and the position of its first flag or operand.
    fn at(words: &[&str], at: usize) -> Option<(&'static Self, usize)> {
        let mut named = LAUNCHERS.iter().filter(|launcher| lists(launcher.names, program_name(words[at])));
        named.find_map(|launcher| {
            let last = match launcher.subcommands {
                "" => at,
                list => (at + 1..words.len()).find(|&later| lists(list, words[later]))?,
            };
            Some((launcher, last + 1))
        })
    }
}

fn takes_next_word(flag: &str, switches: &str) -> bool {
    if flag.starts_with("--") {
        return flag != "--" && !flag.contains('=') && !matches_any(LONG_SWITCHES, flag);
    }
    // In `-n1`, the value is in the same word.
    flag.strip_prefix('-')
        .is_some_and(|letters| letters.trim_start_matches(|c| switches.contains(c)).len() == 1)
}

/// Whether a shell's script runs its positional parameters, as `exec "$@"` and `eval "$1"` do.
pub fn runs_its_arguments(script: &str) -> bool {
    let is_argument = |word: &&str| {
        let name = word.strip_prefix('$').map(|name| name.trim_start_matches('{'));
        name.is_some_and(|name| name.starts_with(|c| matches!(c, '1'..='9' | '@' | '*')))
    };
    let words = shlex::split(&script.replace(['\n', ';'], " ; ")).unwrap_or_default();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    words.split(|word| lists("; | || && & then do else", word)).filter(|command| !command.is_empty()).any(
        |command| match command[0] {
            "eval" | "source" | "." => {
                command.iter().flat_map(|word| word.split(' ')).any(|word| is_argument(&word))
            }
            _ => Programs::of(command).deciding.iter().map(|&at| command[at]).any(|word| is_argument(&word)),
        },
    )
}
