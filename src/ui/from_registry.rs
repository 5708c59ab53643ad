//! `add --from`: asking for a listing's inputs, and showing what would run before it is added.

use std::io::Write;

use indexmap::IndexMap;
use serde_json::Value;

use super::note;
use super::prompt::Prompt;
use crate::base::os::system;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::spinner;
use crate::base::text::{name_as_word, printable, shell_line, shell_word};
use crate::catalog::edit::Editor;
use crate::config::dialect::master::DIALECT;
use crate::config::dialect::write::write;
use crate::config::references::syntax::Syntax;
use crate::config::references::template::{Part, Template};
use crate::config::sandbox::Sandbox;
use crate::config::server::{Field, Server, Transport};
use crate::net::registry::api::Registry;
use crate::net::registry::definition::define;
use crate::net::registry::inputs::{Answers, Question};
use crate::net::registry::listing::{Listing, Status, Via};
use crate::state::secrets::file::NewSecretFiles;
use crate::wire::transport;

/// The input that chooses among a listing's remotes.
const REMOTE: &str = "remote";

pub struct FromRegistry<'a> {
    /// The name that the user gives the server.
    pub name: &'a str,
    pub registry_name: &'a str,
    pub via: Option<Via>,
    /// Answers from the command line, by the input's name. They may hold references.
    pub given: IndexMap<String, String>,
    pub is_confirmed: bool,
    /// Whether `--sandbox` has answered that question already.
    pub is_sandboxed: bool,
    pub may_replace: bool,
    /// It goes into the project's file, which can refer to variables and not to private files.
    pub is_for_team: bool,
}

impl FromRegistry<'_> {
    /// The entry for the master file, once the user has agreed to it.
    pub fn entry(&self, context: &Context, files: &mut NewSecretFiles) -> Result<Value> {
        let registry = Registry::open(context)?;
        let listing = spinner::during("Asking the registry", || {
            transport::block_on(registry.listing(self.registry_name))
        })?;
        let via = self.choose_way(&listing)?;
        let prompt = Prompt::open();
        let mut interview = Interview::new(self, prompt.as_ref());
        let remote_at = if via == Via::Remote { interview.choose_remote(&listing)? } else { 0 };
        let mut server = define(&listing, via, remote_at, &mut interview)?;
        interview.check_complete()?;
        self.written(&server)?;
        show(&listing, via, remote_at, &server, &interview.left_out)?;
        match (self.is_confirmed, &prompt) {
            (true, _) => {}
            (false, Some(prompt)) if prompt.confirm(&format!("Add it as `{}`?", self.name))? => {}
            (false, Some(_)) => return Err(Problem::cancelled()),
            (false, None) => {
                return Err(Problem::new("nothing was added, since there is no terminal to ask on")
                    .help("if the definition above is right, run this again with --yes"));
            }
        }
        if let Some(prompt) = prompt.as_ref().filter(|_| !self.is_confirmed && !self.is_sandboxed) {
            offer_sandbox(prompt, &mut server)?;
        }
        self.store_secrets(context, &mut server, &interview.secrets, files)?;
        self.written(&server)
    }

    fn written(&self, server: &Server) -> Result<Value> {
        let written = write(&DIALECT, self.name, server, &DIALECT);
        match written.gaps.first() {
            None => Ok(written.entry.into()),
            Some(gap) => Err(Problem::new(format!("{gap} cannot be written in the master file"))
                .help("add the server by hand from its README")),
        }
    }

    /// Puts each secret into a private file, and that file in the place of its stand-in.
    fn store_secrets(
        &self,
        context: &Context,
        server: &mut Server,
        secrets: &[(String, String)],
        files: &mut NewSecretFiles,
    ) -> Result<()> {
        // A secret need not reach the disk for an entry that is bound to be refused.
        if !secrets.is_empty() {
            let catalog = Editor::open(context)?.catalog;
            let has_server = catalog.entries.iter().any(|old| old.word() == name_as_word(self.name));
            if catalog.group(self.name).is_some() || (has_server && !self.may_replace) {
                return Err(Problem::new(format!("the master file has another `{}`", self.name))
                    .help("choose a new name, or replace a server with --force"));
            }
        }
        for (input, secret) in secrets {
            let path = files.save(context, &format!("{}.{input}", self.name), secret)?;
            let mut file =
                |part: &Part| (*part == stand_in(input)).then(|| Part::File(Template::text(&path)).into());
            server.values_mut().into_iter().for_each(|(_, value)| value.replace(&mut file));
        }
        Ok(())
    }

    fn choose_way(&self, listing: &Listing) -> Result<Via> {
        let name = &listing.name;
        let ways = listing.ways();
        if listing.status == Status::Deleted {
            return Err(Problem::new(format!("`{name}` has been deleted from the registry"))
                .help("look for another with `mcpsel search WORD`"));
        }
        let chosen = ways.iter().copied().find(|way| self.via.is_none_or(|via| via == *way));
        chosen.ok_or_else(|| match (self.via, ways.first()) {
            (Some(via), Some(first)) => Problem::new(format!("`{name}` cannot be run via {}", via.name()))
                .help(format!("try `--via {}`", first.name())),
            _ => Problem::new(format!("`{name}` has no npm, PyPI or OCI package for stdio, and no URL"))
                .help("add it by hand from its README"),
        })
    }
}

/// Answers each question from the command line, the user or the publisher's default, in that order.
struct Interview<'a> {
    request: &'a FromRegistry<'a>,
    prompt: Option<&'a Prompt>,
    /// By the input's name, so that one which is used twice is asked once.
    answered: IndexMap<String, Template>,
    /// The optional inputs, and the required ones, that got no value.
    left_out: Vec<String>,
    missing: Vec<String>,
    /// Each input for which the user gave a secret itself, with that secret.
    secrets: Vec<(String, String)>,
    has_chosen_remote: bool,
}

impl Answers for Interview<'_> {
    fn answer(&mut self, question: &Question) -> Result<Option<Template>> {
        let Question { name, input, is_required, is_secret, .. } = *question;
        let given = self.request.given.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        let default = input.default.as_deref().filter(|_| !is_secret);
        let is_settled =
            (self.request.is_confirmed && default.is_some()) || (is_secret && self.request.is_for_team);
        let prompt = self.prompt.filter(|_| is_required && !is_settled);
        let answer = match (self.answered.get(name), given, prompt, default) {
            (Some(known), ..) => known.clone(),
            (_, Some((_, text)), ..) => self.of_users_text(question, text)?,
            (_, _, Some(prompt), _) => self.ask(prompt, question, default)?,
            (.., Some(default)) => return Ok(Some(Template::text(default))),
            _ if is_required && is_secret => Template::var(&self.variable_for(question)),
            _ if is_required => {
                self.missing.push(format!("-e {}  {}", shell_word(&format!("{name}=…")), input.description));
                Template::default()
            }
            _ => {
                self.left_out.push(name.to_owned());
                return Ok(None);
            }
        };
        self.answered.insert(name.to_owned(), answer.clone());
        Ok(Some(answer))
    }
}

impl<'a> Interview<'a> {
    fn new(request: &'a FromRegistry, prompt: Option<&'a Prompt>) -> Self {
        Self {
            request,
            prompt,
            answered: IndexMap::new(),
            left_out: Vec::new(),
            missing: Vec::new(),
            secrets: Vec::new(),
            has_chosen_remote: false,
        }
    }

    /// The index of the remote that the user wants, which they name by its number or its address.
    fn choose_remote(&mut self, listing: &Listing) -> Result<usize> {
        let all = listing.endpoints();
        if all.len() < 2 {
            return Ok(0);
        }
        let lines = all.iter().zip(1..).map(|(remote, number)| format!("{number}  {}", remote.summary()));
        let find =
            |text: &str| (0..all.len()).find(|at| (at + 1).to_string() == text || all[*at].url == text);
        if let Some((_, text)) = self.request.given.iter().find(|(key, _)| key.eq_ignore_ascii_case(REMOTE)) {
            self.has_chosen_remote = true;
            return find(text).ok_or_else(|| {
                Problem::new(format!("`{REMOTE}` must be one of these numbers")).help_lines(lines)
            });
        }
        // One address for each protocol is one server, and needs no question.
        let is_open = !self.request.is_confirmed && all.windows(2).any(|it| it[0].protocol == it[1].protocol);
        let Some(prompt) = self.prompt.filter(|_| is_open) else { return Ok(0) };
        lines.for_each(note);
        loop {
            if let Some(at) = find(&prompt.text("Which remote", Some("1"))?) {
                return Ok(at);
            }
        }
    }

    fn ask(&mut self, prompt: &Prompt, question: &Question, default: Option<&str>) -> Result<Template> {
        let Question { name, input, .. } = question;
        if !input.description.is_empty() {
            note(format_args!("{name}: {}", input.description));
        }
        if question.is_secret {
            let variable = self.variable_for(question);
            return match prompt.optional_secret(&format!("{name} (or Enter to use ${variable})"))? {
                Some(secret) => self.in_file(name, secret),
                None => Ok(Template::var(&variable)),
            };
        }
        let choices = input.choices.join(", ");
        let label = if choices.is_empty() { (*name).to_owned() } else { format!("{name} ({choices})") };
        loop {
            let text = prompt.text(&label, default)?;
            // A default or a choice is the publisher's text, even when the user has picked it.
            if Some(text.as_str()) == default || input.choices.contains(&text) {
                return Ok(Template::text(text));
            }
            match self.of_users_text(question, &text) {
                Ok(answer) => return Ok(answer),
                Err(problem) => note(problem),
            }
        }
    }

    fn of_users_text(&mut self, question: &Question, text: &str) -> Result<Template> {
        let name = question.name;
        let choices = &question.input.choices;
        let value =
            Syntax::MASTER.parse(text, false).map_err(|problem| problem.about(format!("`{name}`")))?;
        match value.as_text() {
            Some(text) if !choices.is_empty() && !choices.iter().any(|choice| choice == text) => {
                Err(Problem::new(format!("`{name}` must be one of: {}", choices.join(", "))))
            }
            Some(text) if question.is_in_host && text.contains("://") => Err(Problem::new(format!(
                "`{name}` is only a part of the address; give it without a start such as https://"
            ))),
            Some(secret) if question.is_secret => self.in_file(name, secret.to_owned()),
            _ => Ok(value),
        }
    }

    /// A local server inherits its own variables anyway. Any other name is ours, or a publisher could
    /// choose which of the user's variables is sent to their server.
    fn variable_for(&self, question: &Question) -> String {
        if question.is_variable {
            return question.name.to_owned();
        }
        let name = format!("MCP_{}_{}", self.request.name, question.name);
        name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase()
    }

    fn in_file(&mut self, input: &str, secret: String) -> Result<Template> {
        if self.request.is_for_team {
            return Err(Problem::new(format!(
                "`{input}` is a secret, and the team's file is meant to be committed"
            ))
            .help("leave it out, or give a variable such as '${TOKEN}', for each teammate to set"));
        }
        self.secrets.push((input.to_owned(), secret));
        Ok(stand_in(input).into())
    }

    fn check_complete(&self) -> Result<()> {
        let used =
            || self.answered.keys().map(String::as_str).chain(self.has_chosen_remote.then_some(REMOTE));
        let is_used = |key: &String| used().any(|name| name.eq_ignore_ascii_case(key));
        if let Some(unused) = self.request.given.keys().find(|key| !is_used(key)) {
            let inputs = self.answered.keys().chain(&self.left_out).map(String::as_str);
            return Err(Problem::new(format!("the registry's entry has no input `{unused}`"))
                .suggest(&crate::base::text::similar(unused, inputs))
                .help("add the server first, and then the rest with `mcpsel edit`"));
        }
        if !self.missing.is_empty() {
            return Err(Problem::new("the server needs inputs, and there is no terminal to ask on")
                .help_lines(self.missing.iter().map(|line| line.trim_end())));
        }
        Ok(())
    }
}

/// Asks only where a sandbox would work.
fn offer_sandbox(prompt: &Prompt, server: &mut Server) -> Result<()> {
    server.options.sandbox = Some(Sandbox::default());
    let would_work = server.why_sandbox_is_useless().is_none() && system::sandbox::check().is_ok();
    if !would_work || !prompt.confirm_by_default("Sandbox it, so that it cannot read your files and keys?")? {
        server.options.sandbox = None;
    }
    Ok(())
}

/// What the user is shown for a secret's file, which is made only once they have agreed.
fn stand_in(input: &str) -> Part {
    Part::File(Template::text(format!("a private file with {input}")))
}

/// Shows the whole definition on stderr, with its references unresolved.
fn show(listing: &Listing, via: Via, remote_at: usize, server: &Server, left_out: &[String]) -> Result<()> {
    let deprecated = if listing.status == Status::Deprecated { ", which is deprecated" } else { "" };
    let mut lines = vec![format!("{} {}{deprecated}", listing.name, listing.version)];
    let mut add = |label: &str, text: String| lines.push(format!("  {label:<9} {text}"));
    match &server.transport {
        Transport::Stdio { command, args, .. } => {
            add("runs", shell_line([command].into_iter().chain(args).map(Syntax::show)));
        }
        Transport::Remote(remote) => add("connects", Syntax::show(&remote.url)),
        Transport::Cli { .. } => {}
    }
    for (field, value) in server.values() {
        match field {
            Field::Env(name) => add("env", format!("{name}={}", Syntax::show(value))),
            Field::Header(name) => add("header", format!("{name}: {}", Syntax::show(value))),
            _ => {}
        }
    }
    if !left_out.is_empty() {
        add("optional", format!("{} (set with -e NAME=VALUE)", left_out.join(", ")));
    }
    for other in listing.ways().into_iter().filter(|way| *way != via) {
        add("or", format!("--via {}", other.name()));
    }
    let others = listing.endpoints().into_iter().enumerate().filter(|(at, _)| *at != remote_at);
    for (at, other) in others.filter(|_| via == Via::Remote) {
        add("or", format!("-e {REMOTE}={}  {}", at + 1, other.summary()));
    }
    let text: String = lines.iter().map(|line| printable(line) + "\n").collect();
    std::io::stderr().write_all(text.as_bytes()).map_err(Problem::new)
}
