//! What one selector names.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::addons::Wish;
use super::precedence;
use super::suffixes::{self, Suffixes};
use super::words::{KEYWORDS, Keyword};
use crate::base::paths::abbreviated;
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, pasteable, similar};
use crate::catalog::approvals::{Kind, Meaning};
use crate::catalog::master::no_config;
use crate::catalog::{Catalog, Group};
use crate::clients::agent::addons::Kind as AddonKind;
use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::source::{Scope, Source};

#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub catalog: &'a Catalog,
    pub viewer: Option<&'a Dialect>,
    /// The one file whose servers may be named, if there is such a limit.
    pub within: Option<&'a Source>,
    /// The file whose own server a bare name means first, if there is one.
    pub preferred: Option<&'a Source>,
}

pub enum Target<'a> {
    Server(&'a str),
    Group(&'a Group),
}

/// A selector taken apart: `-name@source?:tools`.
pub struct ParsedSelector<'a, 'w> {
    pub removes: bool,
    pub is_optional: bool,
    pub target: Target<'a>,
    pub source: Option<&'w str>,
    pub tools: Option<BTreeSet<String>>,
}

impl<'a> Lookup<'a> {
    pub fn new(catalog: &'a Catalog, viewer: Option<&'a Dialect>) -> Self {
        Self { catalog, viewer, within: None, preferred: None }
    }

    /// Whether the word puts something into the selection, so that a plain launch is not the start.
    pub fn adds(&self, word: &str) -> bool {
        match Keyword::parse(word) {
            Ok(Some(keyword)) => ![Keyword::Lazy, Keyword::Dry, Keyword::List].contains(&keyword),
            _ => !word.starts_with("+-") || self.find(&word[1..]).is_ok_and(|found| !found.removes),
        }
    }

    /// The selector, less its `+`, if it is about a skill or plugin. A server or group that really has such a name
    /// comes first, so that is known only once the sources are read. Another program's group names only servers.
    pub fn wish(&self, body: &str, is_in_group: bool) -> Option<Wish> {
        let wish =
            Wish::parse(body, is_in_group).filter(|_| self.catalog.has_sources && self.within.is_none())?;
        let text = body.strip_prefix('-').unwrap_or(body);
        let is_meant = |name: &str| {
            let mut ends = suffixes::starts(text).chain([text.len()]);
            ends.any(|end| name_as_word(name).eq_ignore_ascii_case(&name_as_word(&text[..end])))
        };
        let others = self.catalog.agents_others.iter().map(String::as_str);
        (!self.catalog.names().chain(others).filter(|name| AddonKind::is_in(name)).any(is_meant))
            .then_some(wish)
    }

    pub fn find<'w>(&self, body: &'w str) -> Result<ParsedSelector<'a, 'w>> {
        let readings = [(false, Some(body)), (true, body.strip_prefix('-'))];
        let readings = readings.into_iter().filter_map(|(removes, text)| Some((removes, text?))).flat_map(
            |(removes, text)| {
                // The longest name first, so that an exact one wins over any reading of `:`, `@` or `?` in it.
                let ends = [text.len()].into_iter().chain(suffixes::starts(text).rev().take(16));
                ends.map(move |end| (removes, text.split_at(end)))
            },
        );
        for spelling in [Self::exact, Self::with_dashes, Self::in_any_case] {
            for (removes, (name, rest)) in readings.clone() {
                if let Some(name) = spelling(self, name)? {
                    return self.with_suffixes(removes, name, rest);
                }
            }
        }
        let own =
            self.catalog.agents_others.iter().find(|name| body.strip_prefix('-') == Some(name.as_str()));
        own.map(|name| ParsedSelector {
            removes: true,
            is_optional: false,
            target: Target::Server(name),
            source: None,
            tools: None,
        })
        .ok_or_else(|| self.unknown(body))
    }

    /// The name of the server that a selector, less its `+`, would add, whether or not there is one.
    pub fn server_added_by<'w>(&self, body: &'w str) -> Option<&'w str>
    where
        'a: 'w,
    {
        match self.find(body) {
            Ok(ParsedSelector { removes: false, target: Target::Server(name), .. }) => Some(name),
            Err(_) if !body.starts_with('-') && self.wish(body, true).is_none() => Some(bare_name(body)),
            _ => None,
        }
    }

    /// Whether the selector, less its `+`, has a `?` after its name, whether or not that name is known.
    pub fn is_optional(&self, body: &str) -> bool {
        let after_name = &body[bare_name(body).len()..];
        self.find(body).map_or_else(|_| Suffixes::of(after_name).is_optional, |found| found.is_optional)
    }

    /// How names are looked up in the group. Another program's group, perhaps a cloned repository's, reaches
    /// only its own file's servers. A team's group reaches further, since it is approved.
    pub fn inside(self, group: &'a Group) -> Self {
        let within = (group.source.scope != Scope::Master && !group.is_teams()).then_some(&*group.source);
        Self { within, preferred: group.is_teams().then_some(&*group.source), ..self }
    }

    /// The one definition that a selector, less its `+`, is about.
    pub fn meaning(&self, body: &str) -> Option<Meaning> {
        let found = self.find(body).ok()?;
        Some(match found.target {
            Target::Group(group) => {
                Meaning { name: group.name().to_owned(), kind: Kind::Group, source: group.source.clone() }
            }
            Target::Server(name) => {
                let source = self.definition(name, found.source).ok()?.source.clone();
                Meaning { name: name.to_owned(), kind: Kind::Server, source }
            }
        })
    }

    #[expect(clippy::unnecessary_wraps, reason = "it stands in a list with the looser spellings")]
    fn exact(&self, typed: &str) -> Result<Option<&'a str>> {
        let server = self.catalog.named(typed).first().map(|entry| entry.name());
        Ok(server.or_else(|| self.catalog.group(typed).map(Group::name)))
    }

    fn with_dashes(&self, typed: &str) -> Result<Option<&'a str>> {
        self.only_fit(typed, |name| name.len() >= typed.len() && name_as_word(name) == typed)
    }

    fn in_any_case(&self, typed: &str) -> Result<Option<&'a str>> {
        // Another client's file may have the name exactly as typed.
        let lower = typed.to_lowercase();
        self.only_fit(typed, |name| self.catalog.has_sources && name_as_word(&name.to_lowercase()) == lower)
    }

    fn only_fit(&self, typed: &str, fits: impl Fn(&str) -> bool) -> Result<Option<&'a str>> {
        let fitting: BTreeSet<_> = self.catalog.names().filter(|name| fits(name)).collect();
        if fitting.len() > 1 {
            let choices = fitting.iter().map(|name| format!("+{name}"));
            return Err(Problem::new(format!("`{typed}` fits more than one name")).suggest_names(choices));
        }
        Ok(fitting.first().copied())
    }

    /// Reads what follows a known name.
    fn with_suffixes<'w>(
        &self,
        removes: bool,
        name: &'a str,
        rest: &'w str,
    ) -> Result<ParsedSelector<'a, 'w>> {
        let Suffixes { source, is_optional, tools } = Suffixes::of(rest);
        let tools =
            tools.map(|list| list.split(',').filter(|tool| !tool.is_empty()).map(str::to_owned).collect());
        if tools.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Problem::new(format!("no tool follows `{name}:`"))
                .help(format!("`mcpsel tools {}` lists them", pasteable(name))));
        }
        let servers = self.candidates(name, None);
        let group = self.catalog.group(name).filter(|_| source.is_none() || servers.is_empty());
        let is_preferred = |source: &Source| self.preferred.is_some_and(|preferred| preferred.is(source));
        let target = match group {
            Some(group) if servers.iter().any(|server| server.source.is(&group.source)) => {
                let server = servers.iter().find(|server| server.source.is(&group.source));
                return Err(Problem::new(format!("`{name}` is both a server and a group"))
                    .at(server.map(|server| server.place()))
                    .at(group.member.place())
                    .help("rename one of them"));
            }
            Some(_) if servers.iter().any(|server| is_preferred(&server.source)) => Target::Server(name),
            Some(group) if self.hides_preferred(group) => {
                return Err(Problem::new(format!(
                    "this group means the team's group `{name}`, but you have a group of that name too"
                ))
                .help(format!(
                    "give yours another name: `mcpsel rename {} {}`",
                    pasteable(name),
                    pasteable(format!("my-{name}"))
                )));
            }
            Some(group)
                if servers.is_empty()
                    || is_preferred(&group.source)
                    || (group.source.scope == Scope::Master && self.within.is_none()) =>
            {
                if source.is_some() || tools.is_some() {
                    return Err(Problem::new(format!(
                        "`{name}` is a group, and `{rest}` can only follow a server"
                    ))
                    .help(format!("`mcpsel list {}` shows the group's servers", pasteable(name))));
                }
                Target::Group(group)
            }
            _ => Target::Server(name),
        };
        if let Some(label) = source.filter(|label| self.candidates(name, Some(label)).is_empty()) {
            self.check_broken(name, |broken| broken.0 == label || broken.1.name() == label)?;
            let choices = servers.iter().map(|entry| format!("+{}", entry.qualified()));
            return Err(Problem::new(format!("there is no `{name}` in `{label}`")).suggest_names(choices));
        }
        Ok(ParsedSelector { removes, is_optional, target, source, tools })
    }

    fn hides_preferred(&self, group: &Group) -> bool {
        self.preferred.is_some_and(|source| {
            !source.is(&group.source) && source.root.at(&["groups", group.name()]).is_some()
        })
    }

    fn candidates(&self, name: &str, label: Option<&str>) -> Vec<&'a Arc<Entry>> {
        let mut entries = self.catalog.named(name);
        entries.retain(|entry| {
            label.is_none_or(|label| entry.source.answers_to(label))
                && self.within.is_none_or(|source| source.is(&entry.source))
        });
        entries
    }

    /// The one definition that the name, with or without `@label`, stands for.
    pub fn definition(&self, name: &str, label: Option<&str>) -> Result<&'a Arc<Entry>> {
        let mut candidates = self.candidates(name, label);
        let is_preferred =
            |entry: &&&Arc<Entry>| self.preferred.is_some_and(|source| source.is(&entry.source));
        if let Some(preferred) = candidates.iter().find(is_preferred).filter(|_| label.is_none()) {
            return Ok(preferred);
        }
        // `@cursor` is the user's own file, when that has the name as well as the project's.
        let is_exact = |entry: &&Arc<Entry>| label.is_some_and(|label| entry.source.has_label(label));
        if candidates.iter().any(is_exact) {
            candidates.retain(is_exact);
        }
        self.winner(name, label, candidates)
    }

    fn winner(
        &self,
        name: &str,
        label: Option<&str>,
        mut candidates: Vec<&'a Arc<Entry>>,
    ) -> Result<&'a Arc<Entry>> {
        if let Some(label) = label {
            if !self.catalog.has_sources && label != "master" {
                return Err(Problem::new("the sources have not been read"));
            }
            if candidates.iter().any(|entry| !entry.is_projects()) {
                candidates.retain(|entry| !entry.is_projects());
            }
        }
        let winner =
            precedence::winner(&candidates, self.viewer).ok_or_else(|| match candidates.as_slice() {
                [] => Problem::new(format!("this file has no server `{name}`")),
                _ => Problem::new(format!("`{name}` has several definitions that differ"))
                    .help_lines(precedence::distinct(&candidates, self.viewer).iter().map(|same| {
                        let selector = pasteable(format!("+{}", same[0].qualified()));
                        format!("{selector}  is the one at {}", same[0].place())
                    }))
                    .help("name one of them, or put your own in the master file, which wins"),
            })?;
        if label.is_none() && winner.source.scope != Scope::Master {
            let is_own = |client: &str| self.viewer.is_some_and(|viewer| viewer.name == client);
            self.check_broken(name, |(client, _)| is_own(client) || !is_own(winner.source.client()))?;
        }
        Ok(winner)
    }

    /// One definition for each name in the clients' user-level files that the master file does not define.
    /// Where they differ it is the launching agent's, else that of the first client which has it switched on.
    pub fn user_level(&self) -> Result<Vec<&'a Arc<Entry>>> {
        let catalog = self.catalog;
        if !catalog.has_sources {
            return Err(Problem::new("the sources have not been read"));
        }
        if let Some(broken) = catalog.broken.iter().find(|broken| broken.scope == Scope::User) {
            return Err(broken.problem.clone().help("`++all` takes this file's servers too"));
        }
        let names: indexmap::IndexSet<_> = catalog.in_scope(Scope::User).map(|entry| entry.name()).collect();
        if names.is_empty() && catalog.in_scope(Scope::Master).next().is_none() {
            return Err(self.no_user_servers());
        }
        let best = |name| {
            catalog
                .named(name)
                .into_iter()
                .filter(|entry| !entry.is_projects() && entry.source.scope != Scope::Machine)
                .min_by_key(|entry| {
                    let is_viewers = self.viewer.is_some_and(|viewer| viewer.is(entry.source.dialect));
                    (
                        entry.source.scope != Scope::Master,
                        entry.source.plugin.is_some(),
                        !is_viewers,
                        entry.is_disabled(),
                    )
                })
        };
        let is_wanted = |entry: &&Arc<Entry>| entry.source.scope != Scope::Master && !entry.is_switchboard();
        Ok(names.into_iter().filter_map(best).filter(is_wanted).collect())
    }

    /// The sound definitions that the agent would load from the user's own files. A name that the project or a
    /// plugin defines is left to the agent, which knows whether it may load that.
    pub fn own_at_user_level(&self) -> Result<Vec<&'a Arc<Entry>>> {
        let Some(viewer) = self.viewer else { return Ok(Vec::new()) };
        if !self.catalog.has_sources {
            return Err(Problem::new("the sources have not been read"));
        }
        let is_viewers =
            |entry: &Entry| entry.source.client() == viewer.name && entry.source.plugin.is_none();
        let stands = |entry: &&Arc<Entry>| {
            let mut rivals = self.catalog.named(entry.name()).into_iter().filter(|rival| is_viewers(rival));
            !rivals.any(|rival| rival.is_projects())
                && self.own_definition(entry.name()).is_ok_and(|own| own.is(entry))
                && (entry.settings.is_some() || entry.server().is_ok())
        };
        Ok(self.catalog.entries.iter().filter(|entry| is_viewers(entry)).filter(stands).collect())
    }

    /// The launching agent's servers that the master file sandboxes, a project's and a plugin's among them. Left to the
    /// agent, they would run unconfined.
    pub fn own_to_sandbox(&self) -> Result<Vec<&'a Arc<Entry>>> {
        let client = self.viewer.map(|viewer| viewer.name);
        let entries = self.catalog.entries.iter().filter(|entry| Some(entry.source.client()) == client);
        let sandboxed = entries.filter(|entry| {
            entry.settings.is_some() && entry.options().sandbox.is_some() && !entry.is_disabled()
        });
        sandboxed
            .map(|entry| self.winner(entry.name(), client, self.candidates(entry.name(), client)))
            .collect()
    }

    fn no_user_servers(&self) -> Problem {
        let entries = &self.catalog.entries;
        let Some(first) = entries.first() else { return no_config(&self.catalog.master_path) };
        let names: indexmap::IndexSet<_> =
            entries.iter().map(|entry| format!("`{}`", entry.name())).collect();
        let names = Vec::from_iter(names).join(", ");
        let problem = Problem::new(format!(
            "`++all` means your own servers for every project, and you have none; here there are only {names}"
        ));
        if entries.iter().any(|entry| entry.is_projects()) {
            problem.help("`++project` selects those of this project's files")
        } else {
            problem.help(format!(
                "name the ones that you want, as in `{}`",
                pasteable(format!("+{}", first.name()))
            ))
        }
    }

    /// The definition that the agent would load by itself.
    pub fn own_definition(&self, name: &str) -> Result<&'a Arc<Entry>> {
        let client = self.viewer.map(|viewer| viewer.name);
        self.winner(name, client, self.candidates(name, client)).map_err(|_| {
            Problem::new(format!("`{name}` is not selected, so there is nothing to take its tools from"))
                .help(format!("put `{}` first", pasteable(format!("+{name}"))))
        })
    }

    /// A file that cannot be read stops a launch only if it might have changed what the name means.
    fn check_broken(&self, name: &str, matters: impl Fn((&str, Scope)) -> bool) -> Result<()> {
        let mut broken = self.catalog.broken.iter();
        match broken.find(|broken| matters((broken.dialect.name, broken.scope)) && broken.mentions(name)) {
            Some(broken) => Err(broken.problem.clone().help(format!("this file may define `{name}`"))),
            None => Ok(()),
        }
    }

    fn unknown(&self, body: &str) -> Problem {
        let (sign, text) = body.strip_prefix('-').map_or(("+", body), |text| ("+-", text));
        let name = bare_name(text);
        if self.catalog.agents_others.iter().any(|other| other == name) {
            return Problem::new(format!(
                "`{name}` comes from one of the agent's extensions, plugins or managed settings, so it cannot be selected by name"
            ))
            .help("`++own` keeps it with the agent's other servers, and `+-NAME` then takes one out");
        }
        if let Err(problem) = self.check_broken(name, |_| !name.is_empty()) {
            return problem;
        }
        if let Some(settings) = self.catalog.server_settings.get(name) {
            return Problem::new(format!(
                "the master file has settings for `{name}`, but no file defines it here"
            ))
            .at(settings.member.place())
            .help(r#"to define it there, give it a "command" or a "url""#);
        }
        if self.catalog.master.is_none() && self.catalog.entries.is_empty() && self.catalog.broken.is_empty()
        {
            return no_config(&self.catalog.master_path);
        }
        let spelt = |like: &str| pasteable(format!("{sign}{like}{}", &text[name.len()..]));
        let mut choices: Vec<_> = similar(name, self.catalog.names()).into_iter().map(spelt).collect();
        let keyword = KEYWORDS.iter().find(|(_, keyword, _)| *keyword == name);
        if let Some((keyword, ..)) = keyword {
            choices = vec![keyword.word()];
        } else if text.contains(',') && text.split(',').all(|part| self.find(part).is_ok()) {
            choices = vec![
                text.split(',').map(|part| pasteable(format!("{sign}{part}"))).collect::<Vec<_>>().join(" "),
            ];
        }
        // A slip in the kind, as in `+skills/pdf` or `+skill:pdf`.
        if let Some((head, rest)) = text.split_once(['/', ':']).filter(|_| choices.is_empty()) {
            let kinds = similar(head, AddonKind::ALL.map(AddonKind::name));
            choices.extend(kinds.iter().map(|kind| pasteable(format!("{sign}{kind}/{rest}"))));
        }
        let problem = Problem::new(format!("no server or group is named `{name}`")).suggest(&choices);
        let unread = self
            .catalog
            .broken
            .iter()
            .map(|broken| format!("{} could not be read", abbreviated(&broken.path)));
        let problem = problem.help_lines(unread);
        if !choices.is_empty() {
            return problem;
        }
        problem.help(match self.viewer {
            _ if text.contains('@') => {
                "`mcpsel ++` lists them, and `mcpsel hub list` shows which machines have joined"
            }
            Some(_) => "`mcpsel ++` lists them; a word that is meant for the agent goes after `--`",
            None => "`mcpsel ++` lists them",
        })
    }
}

/// The name in `name@source?:tools`, for a selector that fits no known name.
fn bare_name(text: &str) -> &str {
    suffixes::starts(text).next().filter(|end| *end > 0).map_or(text, |end| &text[..end])
}
