//! Every server and group that a name can mean.

pub mod addons;
pub mod approvals;
pub mod copies;
pub mod edit;
pub mod lint;
pub mod master;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::base::paths::Context;
use crate::base::problem::{Place, Result};
use crate::clients::known::{self, CLIENTS};
use crate::config::dialect::{self, team};
use crate::config::document::{Member, written_twice};
use crate::config::entry::Entry;
use crate::config::server_settings::ServerSettings;
use crate::config::source::{BrokenFile, Scope, Source, SourceOrBroken, is_comment};
use crate::state::machines;
use master::Settings;

#[derive(Clone)]
pub struct Group {
    pub source: Arc<Source>,
    pub member: Member,
    /// Whether it is the team's `"default"`, which no selector names but which is approved as a group is.
    pub is_default: bool,
    twin: Option<Member>,
}

impl Group {
    pub fn name(&self) -> &str {
        self.member.name()
    }

    /// Whether it is from the project's `.mcpsel.json`. It can name the user's own servers, so it needs approval.
    pub fn is_teams(&self) -> bool {
        self.source.dialect.is(&team::DIALECT)
    }

    /// The selectors that the group stands for, each with its place.
    pub fn members(&self) -> Result<Vec<(&str, Place)>> {
        if let Some(twin) = &self.twin {
            return Err(written_twice(&self.member, twin));
        }
        let field = format!("{}{}", if self.is_default { "" } else { "groups." }, self.name());
        let list = &self.member.value;
        if !list.is_array() {
            return Err(list.expected(&field, r#"a list of names, such as ["jira", "slack"]"#));
        }
        list.items()
            .map(|item| Ok((item.as_text().map_or_else(|| item.string(&field), Ok)?, item.place())))
            .collect()
    }
}

#[derive(Default)]
pub struct Catalog {
    /// The master file's entries first, each source in its file's order.
    pub entries: Vec<Arc<Entry>>,
    pub groups: Vec<Group>,
    pub broken: Vec<BrokenFile>,
    pub master: Option<Arc<Source>>,
    pub master_path: PathBuf,
    /// The project's `.mcpsel.json`, and its `"default"`.
    pub team: Option<Arc<Source>>,
    pub team_default: Option<Group>,
    pub settings: Settings,
    /// The master file's entries that define no server, by the name of the server that they are for.
    pub server_settings: IndexMap<String, ServerSettings>,
    /// Servers of the launching agent that are in no source, such as its plugins'. They can only be taken out.
    pub agents_others: Vec<String>,
    /// Whether the other clients' files have been read.
    pub has_sources: bool,
    /// Whether the master file is the one that mcpsel finds without `--config` or `MCPSEL_CONFIG`.
    is_usual_master: bool,
    by_name: HashMap<String, Vec<Arc<Entry>>>,
    in_master: HashMap<String, usize>,
    group_by_name: HashMap<String, usize>,
}

impl Catalog {
    /// The master file alone, which is all that most launches need.
    pub fn of_master(context: &Context) -> Result<Self> {
        let catalog = master::load(context)?.map_or_else(|| Self::empty(context), Self::of_source);
        Ok(catalog.in_place_of_master(context))
    }

    /// For a catalog that was made from the text of this context's master file.
    pub fn in_place_of_master(self, context: &Context) -> Self {
        Self { is_usual_master: context.named_master().is_none(), ..self }
    }

    /// With no master file read, though its path is known.
    pub fn empty(context: &Context) -> Self {
        Self { master_path: context.master_path(), ..Self::default() }
    }

    pub fn of_source(mut master: Source) -> Self {
        let mut catalog = Self {
            server_settings: take_server_settings(&mut master),
            settings: Settings::of(&master),
            master_path: master.path().to_owned(),
            ..Self::default()
        };
        catalog.master = Some(catalog.add(master));
        catalog
    }

    /// Every source, with this one in the place of the team's file.
    pub fn of_everything_with_team(context: &Context, team: Source) -> Result<Self> {
        let mut catalog = Self { has_sources: true, ..Self::of_master(context)? };
        catalog.add(team);
        catalog.add_found(CLIENTS.into_iter().flat_map(|dialect| known::find(dialect, context)));
        catalog.add_found(machines::find(context));
        Ok(catalog)
    }

    pub fn of_everything(context: &Context) -> Result<Self> {
        let mut catalog = Self::of_master(context)?;
        catalog.read_sources(context);
        Ok(catalog)
    }

    pub fn read_sources(&mut self, context: &Context) {
        self.read_sources_where(context, |_| true);
    }

    /// Reads the team's, the clients' and the machines' files, and keeps those of the wanted scopes.
    pub fn read_sources_where(&mut self, context: &Context, is_wanted: fn(Scope) -> bool) {
        if !std::mem::replace(&mut self.has_sources, true) {
            let dialects = [&team::DIALECT].into_iter().chain(CLIENTS);
            let found =
                dialects.flat_map(|dialect| known::find(dialect, context)).chain(machines::find(context));
            self.add_found(found.filter(|found| {
                is_wanted(found.as_ref().map_or_else(|broken| broken.scope, |source| source.scope))
            }));
        }
    }

    /// Whether the user has yet to put servers into a master file. A file that was asked for by name stands by itself.
    pub fn lacks_master_servers(&self) -> bool {
        self.master.as_ref().is_none_or(|master| {
            master.entries.is_empty()
                && (self.is_usual_master
                    || !self.server_settings.is_empty()
                    || (master.root.get("mcpServers").is_none() && master.root.get("groups").is_some()))
        })
    }

    /// Whether `++all` has the clients' user-level servers.
    pub fn includes_clients(&self) -> Result<bool> {
        Ok(self.settings.include_clients()?.unwrap_or_else(|| self.lacks_master_servers()))
    }

    pub fn add_found(&mut self, found: impl IntoIterator<Item = SourceOrBroken>) {
        for found in found {
            match found {
                Ok(source) if source.scope != Scope::Local && source.path() == self.master_path => {}
                Ok(source) => drop(self.add(source)),
                Err(broken) => self.broken.push(broken),
            }
        }
    }

    fn add(&mut self, source: Source) -> Arc<Source> {
        let source = Arc::new(Source { ordinal: self.ordinal_for(&source), ..source });
        let mut entries: Vec<Arc<Entry>> = Vec::with_capacity(source.entries.len());
        let mut positions = HashMap::with_capacity(source.entries.len());
        for member in &source.entries {
            let position = *positions.entry(member.name().to_owned()).or_insert(entries.len());
            if let Some(first) = entries.get_mut(position).and_then(Arc::get_mut) {
                first.twin = Some(Box::new(member.clone()));
            } else {
                let mut entry = Entry::new(&source, member);
                entry.settings = self.server_settings.get(member.name()).cloned();
                entries.push(Arc::new(entry));
            }
        }
        if source.scope == Scope::Master {
            self.in_master = positions;
        } else {
            for entry in &entries {
                self.by_name.entry(entry.name().to_owned()).or_default().push(entry.clone());
            }
        }
        self.entries.extend(entries);
        self.add_groups(&source);
        if source.dialect.is(&team::DIALECT) {
            self.team_default = default_in(&source);
            self.team = Some(source.clone());
        }
        source
    }

    /// Keeps `name@label` to one definition.
    fn ordinal_for(&self, source: &Source) -> usize {
        let namesakes = source.entries.iter().filter_map(|member| self.by_name.get(member.name())).flatten();
        let alike = namesakes.map(|entry| &entry.source).filter(|other| {
            other.plugin.is_none()
                && (other.client(), other.scope, &other.subfolder)
                    == (source.client(), source.scope, &source.subfolder)
        });
        alike.map(|other| other.ordinal).max().unwrap_or(0) + 1
    }

    fn add_groups(&mut self, source: &Arc<Source>) {
        let maps =
            source.root.members().filter(|member| source.dialect.has_groups && member.name() == "groups");
        let is_note =
            |member: &Member| is_comment(member) && !member.name().starts_with(char::is_alphanumeric);
        for member in maps.flat_map(|map| map.value.members()).filter(|member| !is_note(member)) {
            let position = *self.group_by_name.entry(member.name().to_owned()).or_insert(self.groups.len());
            match self.groups.get_mut(position) {
                Some(first) if first.source.is(source) => first.twin = Some(member.clone()),
                Some(_) => {}
                None => self.groups.push(Group {
                    source: source.clone(),
                    member: member.clone(),
                    is_default: false,
                    twin: None,
                }),
            }
        }
    }

    /// Every definition of the name, the master file's first.
    pub fn named(&self, name: &str) -> Vec<&Arc<Entry>> {
        let in_master = self.in_master.get(name).map(|&position| &self.entries[position]);
        in_master.into_iter().chain(self.by_name.get(name).into_iter().flatten()).collect()
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.group_by_name.get(name).map(|&position| &self.groups[position])
    }

    pub fn in_scope(&self, scope: Scope) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(move |entry| entry.source.scope == scope)
    }

    /// Each server's and group's name; a name with several definitions comes several times.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name()).chain(self.groups.iter().map(Group::name))
    }
}

fn default_in(team: &Arc<Source>) -> Option<Group> {
    // In a bare map of servers, the key may be a server's name.
    let is_default = |member: &&Member| {
        member.name() == team::DEFAULT && !member.value.is_null() && !dialect::master::is_entry(&member.value)
    };
    let mut members = team.root.members().filter(is_default).cloned();
    Some(Group { source: team.clone(), member: members.next()?, is_default: true, twin: members.next() })
}

/// Takes out the entries that are only settings. A name that is written twice stays, to be reported as that.
fn take_server_settings(master: &mut Source) -> IndexMap<String, ServerSettings> {
    let candidates = master.entries.iter().filter(|_| master.dialect.is(&dialect::master::DIALECT));
    let mut all: IndexMap<_, _> =
        candidates.filter_map(ServerSettings::of).map(|it| (it.name().to_owned(), it)).collect();
    if !all.is_empty() {
        let mut seen = HashSet::new();
        let repeated: HashSet<_> =
            master.entries.iter().map(Member::name).filter(|name| !seen.insert(*name)).collect();
        all.retain(|name, _| !repeated.contains(name.as_str()));
        master.entries.retain(|member| !all.contains_key(member.name()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::dialect::master::DIALECT;
    use crate::config::document::{Format, parse};

    #[test]
    fn a_file_is_freed_with_the_last_entry_that_is_from_it() {
        let text = r#"{"mcpServers": {"sound": {"command": "x"}, "broken": {"args": []}}, "groups": {"g": ["sound"]}}"#;
        let root = parse("mcp.json".as_ref(), text.to_owned(), Format::Jsonc).unwrap();
        let file = Arc::downgrade(&root.source);
        let catalog = Catalog::of_source(Source::new(&DIALECT, Scope::Master, &root).unwrap());
        // An entry keeps what it has read, and that points into the file.
        assert_eq!(Vec::from_iter(catalog.entries.iter().map(|entry| entry.server().is_ok())), [true, false]);
        let kept = catalog.entries[0].clone();
        drop((root, catalog));
        assert_eq!(kept.place().to_string(), "mcp.json:1");
        drop(kept);
        assert!(file.upgrade().is_none());
    }
}
