//! From a package's arguments to a command that its runner accepts.
//!
//! Publishers fill `runtimeArguments` in many ways: with the runner's options, with its whole command line,
//! or with what is really the server's. So the words are read with the runner's grammar, and put together anew.

use indexmap::IndexMap;

use super::inputs::{Answers, fill};
use super::listing::{Input, Package, unusable};
use super::target::Target;
use crate::base::problem::Result;
use crate::config::references::template::{Part, Template};
use crate::config::runner_grammar::{Grammar, Meaning, Setting, Split};
use crate::state::pins::form::is_program_name;

/// mcpsel gives the first three itself. A terminal or a detached container would break the protocol.
const DECIDED: [&str; 5] = ["--yes", "--interactive", "--rm", "--tty", "--detach"];

/// Variables that would steer docker itself if they were in its environment. None is a secret.
const DOCKERS_OWN: &str = "PATH HOME TMPDIR LD_PRELOAD LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR DOCKER_HOST \
    DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_API_VERSION";

/// What a command such as `start-mcp-server` is made of. Such a word is no program's name.
const VERBS: [&str; 6] = ["mcp", "serve", "server", "start", "run", "stdio"];

/// The runner's arguments. Variables that docker passes by name are added to `env`.
pub fn arguments(
    package: &Package,
    target: &Target,
    env: &mut IndexMap<String, Template>,
    answers: &mut dyn Answers,
) -> Result<Vec<Template>> {
    let runtime = words(&package.runtime_arguments, Some(target), answers)?;
    let mut own = words(&package.package_arguments, None, answers)?;
    let mut line = RunnerLine::read(target, &runtime);
    if line.rest.is_empty() {
        let whole = RunnerLine::read(target, &[runtime, own.clone()].concat());
        if whole.starts_with_target() {
            line = whole;
            own.clear();
        }
    }
    line.check(&package.runtime_hint)?;
    // What the user answers is never the program.
    let first = package.package_arguments.first().and_then(Input::publishers_text).map(Template::text);
    let fixed = (first.is_some() && first.as_ref() == own.first()).then_some(&mut own);
    let (start, head): (&[_], _) = match target.grammar {
        Grammar::Npx => (&["-y"], line.take_program(fixed)?),
        Grammar::Uvx => (&[], line.take_program(fixed)?),
        Grammar::Docker => {
            line.pass_variables(env);
            line.take_target();
            (&["run", "-i", "--rm"], target.exact(""))
        }
    };
    let mut args: Vec<_> = start.iter().copied().map(Template::text).collect();
    for Setting { flag, meaning, value } in line.options {
        // npx takes the value of a scope's or a host's setting only after `=`.
        let is_joined = meaning.is_switch() || flag.starts_with("--@") || flag.starts_with("--//");
        match value {
            _ if is_decided(target.grammar, &flag) => {}
            Some(value) if is_joined => args.push(joined(&flag, &value)),
            value => args.extend([Template::text(flag)].into_iter().chain(value)),
        }
    }
    args.extend(target.source.iter().chain([&head]).map(Template::text));
    Ok([args, line.rest, own].concat())
}

fn is_decided(grammar: Grammar, flag: &str) -> bool {
    DECIDED.contains(&grammar.long_name(flag))
}

fn joined(name: &str, value: &Template) -> Template {
    [&[Part::Text(format!("{name}="))], value.parts()].concat().into_iter().collect()
}

/// The text before the first `separator`, and all that follows it.
fn split_once(word: &Template, separator: char) -> Option<(&str, Template)> {
    let [Part::Text(text), references @ ..] = word.parts() else { return None };
    let (before, after) = text.split_once(separator)?;
    Some((before, [&[Part::Text(after.to_owned())], references].concat().into_iter().collect()))
}

/// The inputs as words. `runner` is given for the runtime's arguments.
fn words(inputs: &[Input], runner: Option<&Target>, answers: &mut dyn Answers) -> Result<Vec<Template>> {
    let mut words = Vec::new();
    let mut inputs = inputs.iter().peekable();
    while let Some(input) = inputs.next() {
        if input.kind != "named" || input.name.is_empty() {
            let word = fill(input, false, answers)?;
            words.extend(word.into_iter().flat_map(|word| with_flag_apart(word, runner)));
            continue;
        }
        let dashes = if input.name.starts_with('-') { "" } else { "--" };
        let flag = format!("{dashes}{}", input.name.trim_end_matches(['=', ' ']));
        let settings = runner.and_then(|runner| runner.grammar.settings_in(&Template::text(&flag)));
        let last = settings.as_deref().and_then(<[_]>::last).filter(|last| last.value.is_none());
        let is_bare = input.publishers_text().is_none();
        let is_switch = last.is_some_and(|last| last.meaning.is_switch());
        let is_its_value = |next: &&Input| {
            let is_image =
                |it: &Target| it.grammar == Grammar::Docker && next.value.as_ref().is_some_and(|v| it.is(v));
            is_bare && last.is_some() && !is_switch && next.kind != "named" && !runner.is_some_and(is_image)
        };
        let is_settled =
            last.zip(runner).is_some_and(|(last, runner)| is_decided(runner.grammar, &last.flag));
        let value = match inputs.next_if(is_its_value) {
            Some(next) => fill(next, false, answers)?,
            None if is_bare && is_switch && (input.is_required || is_settled) => Some(Template::default()),
            None if is_bare && flag.contains(['=', ' ']) && input.is_required => Some(Template::default()),
            None if is_bare && flag.contains(['=', ' ']) => fill(&input.as_boolean(), false, answers)?
                .filter(|value| value.as_text() == Some("true"))
                .map(|_| Template::default()),
            None if is_switch || input.is_boolean() => fill(&input.as_boolean(), false, answers)?,
            None => fill(input, false, answers)?,
        };
        let Some(value) = value else { continue };
        let is_boolean = is_switch || (input.is_boolean() && last.is_none());
        let is_on_by_default = input.default.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("true"));
        match value.as_text().map(str::to_ascii_lowercase).as_deref() {
            Some("") if last.is_some() && !is_switch => {}
            // A flag with an empty value is a switch.
            Some("") if dashes.is_empty() => words.extend(with_flag_apart(Template::text(flag), runner)),
            Some("") => words.push(Template::text(&input.name)),
            Some("true") if is_boolean => words.push(Template::text(flag)),
            // Leaving a switch out turns it off, unless the server has it on by itself.
            Some("false") if is_boolean && (is_switch || !is_on_by_default) => {}
            Some("false") | None if is_boolean => words.push(joined(&flag, &value)),
            _ if input.name.ends_with('=') => words.push(joined(&flag, &value)),
            _ => words.extend([Template::text(flag), value]),
        }
    }
    Ok(words)
}

/// Some publishers write an option of the runner's and its value as one argument, as in `-e KEY=value`.
fn with_flag_apart(word: Template, runner: Option<&Target>) -> Vec<Template> {
    let is_flag =
        |flag: &str| !flag.contains('=') && runner.is_some_and(|it| it.grammar.meaning_of(flag).is_some());
    match split_once(&word, ' ').filter(|(flag, _)| is_flag(flag)) {
        Some((flag, value)) => vec![Template::text(flag), value],
        None => vec![word],
    }
}

/// The runtime's arguments, as the runner would read them.
struct RunnerLine<'a> {
    target: &'a Target,
    options: Vec<Setting>,
    rest: Vec<Template>,
}

impl<'a> RunnerLine<'a> {
    fn read(target: &'a Target, mut words: &[Template]) -> Self {
        let mut all = Vec::new();
        loop {
            let Split { options, rest } = target.grammar.split(words);
            all.extend(options);
            let text = |at: usize| rest.get(at).and_then(Template::as_text).unwrap_or_default();
            let own_name = match (target.grammar, text(0), text(1)) {
                (Grammar::Docker, "docker" | "container" | "run", _)
                | (Grammar::Npx, "npx", _)
                | (Grammar::Uvx, "uvx" | "uv", _) => 1,
                (Grammar::Npx, "npm", "exec") | (Grammar::Uvx, "tool", "run") => 2,
                (Grammar::Uvx, "run", next) if target.is(next) => 1,
                _ => return Self { target, options: all, rest: rest.to_vec() },
            };
            words = &rest[own_name..];
        }
    }

    fn first(&self) -> &str {
        self.rest.first().and_then(Template::as_text).unwrap_or_default()
    }

    fn starts_with_target(&self) -> bool {
        self.target.is(self.first())
    }

    /// The publisher's own mention of the package, if the rest starts with one.
    fn take_target(&mut self) -> Option<String> {
        self.starts_with_target().then(|| self.rest.remove(0).outline())
    }

    fn runs_module(&self) -> bool {
        self.target.grammar == Grammar::Uvx && self.first() == "-m"
    }

    /// Refuses words that can be neither the runner's nor the server's.
    fn check(&self, hint: &str) -> Result<()> {
        let first = self.first();
        let runner = self.target.runner();
        if self.rest.is_empty() || self.starts_with_target() || self.runs_module() {
            return Ok(());
        }
        let has = |test: &dyn Fn(&str) -> bool| self.rest.iter().filter_map(Template::as_text).any(test);
        let is_for_another = ["node", "bun", "deno", "python", "python3"].contains(&hint)
            || (first == "run" && has(&|word| ["-i", "--rm"].contains(&word)));
        let is_image = first.contains('/') && !first.starts_with(['/', '.', '~']) && !first.contains("://");
        let why = match self.target.grammar {
            Grammar::Docker if first.starts_with('-') => format!("its `{first}` for docker has no value"),
            Grammar::Docker if is_image => format!("its arguments name another image, `{first}`"),
            _ if has(&|word| self.target.is(word)) => {
                format!("mcpsel does not know `{first}` as an option of {runner}")
            }
            _ if is_for_another => format!("its arguments are for another program than {runner}"),
            _ => return Ok(()),
        };
        Err(unusable(&why))
    }

    /// Returns the word that npx or uvx is to run, and makes each mention of the package exact. `own` has
    /// the package's arguments, if they may start with that word.
    fn take_program(&mut self, own: Option<&mut Vec<Template>>) -> Result<String> {
        let target = self.target;
        let is_uvx = self.target.grammar == Grammar::Uvx;
        let mut is_named = false;
        for option in &mut self.options {
            let written = option.value.as_ref().map(Template::outline).unwrap_or_default();
            let is_address = is_uvx && option.meaning == Meaning::Package && written.contains("://");
            if [Meaning::Package, Meaning::ExtraPackage].contains(&option.meaning)
                && (target.is(&written) || is_address)
            {
                option.value = Some(Template::text(target.requirement(&written)));
                is_named = true;
            }
        }
        let has_provider = self.options.iter().any(|option| option.meaning == Meaning::Package);
        let mention = self.take_target();
        // `uvx notes` cannot run the program `notes-server`.
        let is_sibling = is_uvx && mention.is_none() && target.is_start_of(self.first());
        if !has_provider && !is_sibling && !self.runs_module() {
            return Ok(target.exact(&mention.unwrap_or_default()));
        }
        if !(has_provider && is_named) {
            if has_provider && is_uvx {
                return Err(unusable("its `--from` names another package"));
            }
            let flag = if is_uvx { "--from" } else { "--package" }.to_owned();
            let value = Some(Template::text(target.requirement(mention.as_deref().unwrap_or_default())));
            self.options.push(Setting { flag, meaning: Meaning::Package, value });
        }
        if self.runs_module() {
            return Ok("python".to_owned());
        }
        let words = own.filter(|_| self.rest.is_empty()).unwrap_or(&mut self.rest);
        let is_program =
            |word: &&str| is_program_name(word) && !word.split('-').all(|it| VERBS.contains(&it));
        Ok(match (mention, words.first().and_then(Template::as_text).filter(is_program)) {
            (Some(word), _) if is_program_name(&word) => word,
            (None, Some(_)) => words.remove(0).outline(),
            _ => target.usual_program().to_owned(),
        })
    }

    /// Passes each variable that may be a secret by its name, so that the value stays off docker's command line.
    fn pass_variables(&mut self, env: &mut IndexMap<String, Template>) {
        let is_dockers = |name: &str| DOCKERS_OWN.split(' ').any(|own| own == name);
        self.options.retain(|option| {
            let Some(word) =
                option.value.as_ref().filter(|_| Grammar::Docker.long_name(&option.flag) == "--env")
            else {
                return true;
            };
            match split_once(word, '=') {
                Some((name, value)) if value.as_text().is_none() => {
                    env.entry(name.to_owned()).or_insert(value);
                    false
                }
                Some((name, _)) => !env.contains_key(name),
                None => !env.contains_key(&word.outline()),
            }
        });
        for (name, value) in env.iter() {
            let value = Some(if is_dockers(name) { joined(name, value) } else { Template::text(name) });
            self.options.push(Setting { flag: "-e".to_owned(), meaning: Meaning::OtherValue, value });
        }
        env.retain(|name, _| !is_dockers(name));
    }
}
