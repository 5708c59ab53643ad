//! Where the options of `npx`, `uvx` and `docker run` end, and what each one means. Pins, the registry and
//! the comparison of two entries all read a command with this.

use std::collections::BTreeSet;

use super::references::template::{Part, Template};

#[derive(Clone, Copy, PartialEq)]
pub enum Grammar {
    Npx,
    Uvx,
    Docker,
}

/// What an option takes, and what it means for a pin.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// It only concerns prompts or messages, so the same server runs without it.
    Quiet,
    /// It only concerns the runner's own cache.
    IgnoredSwitch,
    IgnoredValue,
    /// The installer takes it too.
    Switch,
    Value,
    /// Its value is an address or a path.
    Location,
    /// Its value is a package that provides the program.
    Package,
    /// Its value is a further package for the installer.
    ExtraPackage,
    /// A pin cannot imitate it.
    OtherSwitch,
    OtherValue,
}

impl Meaning {
    pub fn is_switch(self) -> bool {
        matches!(self, Self::Quiet | Self::IgnoredSwitch | Self::Switch | Self::OtherSwitch)
    }
}

const NPX: &[(Meaning, &str)] = &[
    (
        Meaning::Quiet,
        "-y --yes -q --quiet -s --silent --no-audit --no-fund --no-progress --no-update-notifier",
    ),
    (Meaning::IgnoredSwitch, "--prefer-offline --prefer-online"),
    (Meaning::IgnoredValue, "--loglevel"),
    (Meaning::Switch, "--offline --ignore-scripts --legacy-peer-deps --force"),
    (Meaning::Value, "--before --min-release-age"),
    (Meaning::Location, "--registry --userconfig --cache --cafile"),
    (Meaning::Package, "-p --package"),
    (Meaning::OtherSwitch, "--no-install --foreground-scripts --strict-allow-scripts --engine-strict"),
    (Meaning::OtherValue, "--node-options --script-shell --allow-scripts --omit"),
];

const UVX: &[(Meaning, &str)] = &[
    (Meaning::Quiet, "-q -qq --quiet -v --verbose --no-progress"),
    (Meaning::IgnoredSwitch, "--refresh -U --upgrade --reinstall --compile-bytecode --no-env-file"),
    (Meaning::IgnoredValue, "--color --link-mode --refresh-package"),
    (
        Meaning::Switch,
        "--isolated --offline -n --no-cache --no-index --no-config --no-build --no-binary --native-tls \
         --system-certs --managed-python --no-managed-python --no-python-downloads --lfs",
    ),
    (
        Meaning::Value,
        "-p --python --python-preference --prerelease --resolution --exclude-newer --index-strategy \
         --keyring-provider --allow-insecure-host --torch-backend",
    ),
    (
        Meaning::Location,
        "--index --default-index -i --index-url --extra-index-url -f --find-links --cache-dir --config-file",
    ),
    (Meaning::Package, "--from"),
    (Meaning::ExtraPackage, "-w --with"),
    (Meaning::OtherSwitch, "--no-sources --no-build-isolation"),
    (
        Meaning::OtherValue,
        "--with-editable --with-requirements --constraints --build-constraints --overrides --env-file \
         --python-platform -P --upgrade-package --fork-strategy --exclude-newer-package --reinstall-package \
         --config-setting --no-build-package --no-binary-package --directory",
    ),
];

/// Every other option of `docker run` takes a value.
const DOCKER: &[(Meaning, &str)] = &[(
    Meaning::OtherSwitch,
    "-d --detach --disable-content-trust --help --init -i --interactive --no-healthcheck --oom-kill-disable \
     --privileged -P --publish-all -q --quiet --read-only --rm --sig-proxy -t --tty --use-api-socket",
)];

/// One of the runner's options.
#[derive(Clone)]
pub struct Setting {
    pub flag: String,
    pub meaning: Meaning,
    /// A switch has one only after `=`.
    pub value: Option<Template>,
}

pub struct Split<'a> {
    pub options: Vec<Setting>,
    /// It starts at the package, the program or the image, or at an option that is unknown or lacks its value.
    pub rest: &'a [Template],
}

impl Grammar {
    /// The command's grammar, and how many of its arguments belong to the runner's name.
    pub fn of(command: &Template, args: &[Template]) -> Option<(Self, usize)> {
        let word = |at: usize| args.get(at).and_then(Template::as_text);
        match (command.outline().rsplit('/').next()?, word(0), word(1)) {
            ("npx", ..) => Some((Self::Npx, 0)),
            ("uvx", ..) => Some((Self::Uvx, 0)),
            ("uv", Some("tool"), Some("run")) => Some((Self::Uvx, 2)),
            ("docker", Some("run"), _) => Some((Self::Docker, 1)),
            _ => None,
        }
    }

    pub fn meaning_of(self, flag: &str) -> Option<Meaning> {
        let table = match self {
            Self::Npx => NPX,
            Self::Uvx => UVX,
            Self::Docker => DOCKER,
        };
        match (table.iter().find(|(_, flags)| flags.split(' ').any(|known| known == flag)), self) {
            (Some((meaning, _)), _) => Some(*meaning),
            (_, Self::Npx) if flag.starts_with("--@") && flag.ends_with(":registry") => {
                Some(Meaning::Location)
            }
            (_, Self::Npx) if flag.starts_with("--//") && flag.ends_with(":_authToken") => {
                Some(Meaning::Value)
            }
            (_, Self::Docker) if flag.starts_with('-') => Some(Meaning::OtherValue),
            _ => None,
        }
    }

    /// Reads the options at the start of `rest`.
    pub fn split(self, mut rest: &[Template]) -> Split<'_> {
        let mut options = Vec::new();
        while let Some((word, mut after)) = rest.split_first() {
            if word.as_text() == Some("--") {
                return Split { options, rest: after };
            }
            let Some(mut settings) = self.settings_in(word) else { break };
            if let Some(last) = settings.last_mut().filter(|it| it.value.is_none() && !it.meaning.is_switch())
            {
                let Some((value, more)) = after.split_first() else { break };
                last.value = Some(value.clone());
                after = more;
            }
            options.extend(settings);
            rest = after;
        }
        Split { options, rest }
    }

    /// The options in one word. Docker takes several short ones, as in `-it`, and `-eKEY=value`.
    pub fn settings_in(self, word: &Template) -> Option<Vec<Setting>> {
        let [Part::Text(text), references @ ..] = word.parts() else { return None };
        let setting = |flag: &str, attached: Option<&str>| {
            let parts = |start: &str| [&[Part::Text(start.to_owned())], references].concat();
            let value = attached.map(|start| Template::from_iter(parts(start)));
            (value.is_some() || references.is_empty()).then_some(())?;
            Some(Setting { flag: flag.to_owned(), meaning: self.meaning_of(flag)?, value })
        };
        let letters = text.strip_prefix('-').filter(|letters| !letters.is_empty())?;
        if self != Self::Docker || letters.starts_with('-') {
            let (flag, attached) = text.split_once('=').map_or((&**text, None), |(a, b)| (a, Some(b)));
            return Some(vec![setting(flag, attached)?]);
        }
        let mut settings = Vec::new();
        for (at, letter) in letters.char_indices() {
            let flag = format!("-{letter}");
            let after = &letters[at + letter.len_utf8()..];
            let meaning = self.meaning_of(&flag)?;
            if meaning.is_switch() && !after.starts_with('=') {
                settings.push(Setting { flag, meaning, value: None });
                continue;
            }
            let has_value = !after.is_empty() || !references.is_empty();
            settings.push(setting(&flag, has_value.then(|| after.strip_prefix('=').unwrap_or(after)))?);
            return Some(settings);
        }
        references.is_empty().then_some(settings)
    }

    /// Whether two lists of arguments run the same thing, however their options are spelt.
    pub fn runs_the_same(self, a: &[Template], b: &[Template]) -> bool {
        let essence = |args| {
            let Split { options, rest } = self.split(args);
            let mut switches = BTreeSet::new();
            let mut values = Vec::new();
            for Setting { flag, meaning, value } in options {
                match (meaning, value) {
                    (Meaning::Quiet, value)
                        if value.as_ref().is_none_or(|it| it.as_text() == Some("true")) => {}
                    (_, None) => drop(switches.insert(self.long_name(&flag).to_owned())),
                    (_, Some(value)) => values.push((self.long_name(&flag).to_owned(), value)),
                }
            }
            (switches, values, rest)
        };
        essence(a) == essence(b)
    }

    /// The long form of the short options that are usual in an entry.
    pub fn long_name(self, flag: &str) -> &str {
        match (self, flag) {
            (Self::Npx, "-p") => "--package",
            (Self::Npx, "-y") => "--yes",
            (Self::Uvx, "-p") => "--python",
            (Self::Uvx, "-w") => "--with",
            (Self::Docker, "-d") => "--detach",
            (Self::Docker, "-e") => "--env",
            (Self::Docker, "-i") => "--interactive",
            (Self::Docker, "-t") => "--tty",
            (Self::Docker, "-v") => "--volume",
            _ => flag,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Grammar, Template};

    #[test]
    fn only_the_spelling_of_the_runners_options_may_differ() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(Template::text));
        for (grammar, a, b, is_same) in [
            (Grammar::Npx, "-y a x", "a x", true),
            (Grammar::Npx, "--yes -q -p a -- b", "--package=a b", true),
            (Grammar::Npx, "a -y", "a", false),
            (Grammar::Npx, "--yes=false a", "a", false),
            (Grammar::Npx, "--ignore-scripts a", "a", false),
            (Grammar::Npx, "--unknown -y a", "--unknown a", false),
            (Grammar::Npx, "a@latest", "a", false),
            (Grammar::Uvx, "-q -p 3.12 a", "--python=3.12 a", true),
            (Grammar::Docker, "-it --rm -eA=1 a", "--rm -t --interactive --env A=1 a", true),
            (Grammar::Docker, "-e A=1 -e A=2 a", "-e A=2 -e A=1 a", false),
            (Grammar::Docker, "--read-only a", "a --read-only", false),
        ] {
            assert_eq!(grammar.runs_the_same(&words(a), &words(b)), is_same, "{a}");
        }
    }
}
