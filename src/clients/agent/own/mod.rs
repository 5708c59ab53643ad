//! An agent's own servers, found by reading its files, for the agents that have no strict mode.

pub mod layers;
pub mod plugins;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub use layers::{Layer, Layers, Owner};

use super::chosen::Chosen;
use crate::base::problem::{Place, Problem, Result};
use crate::base::text::pasteable;
use crate::config::dialect::write::{Gap, write};
use crate::config::dialect::{Dialect, master};
use crate::config::document::{Member, Node};
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::config::server::Transport;
use crate::config::source::{Scope, Source, is_comment};

/// The keys that name a server's program or address, in any agent's dialect.
const ADDRESS_KEYS: [&str; 3] = ["command", "url", "httpUrl"];

/// An entry in one of the agent's files.
pub struct OwnServer {
    pub entry: Entry,
    pub layer: Layer,
}

impl OwnServer {
    pub fn node(&self) -> &Node {
        &self.entry.member.value
    }

    /// Whether the agent makes of it what mcpsel does, which reads its own keys and references in any file.
    fn is_understood(&self) -> bool {
        let dialect = self.entry.source.dialect;
        let is_borrowed = |key: &Member| {
            !dialect.own_keys().any(|(name, _)| *name == key.name())
                && master::DIALECT
                    .own_keys()
                    .any(|(name, meaning)| *name == key.name() && meaning.changes_what_runs())
        };
        let text = self.node().to_json().to_string();
        !self.node().members().any(is_borrowed)
            && !["${env:", "${userHome}", "${pathSeparator}", "${/}"]
                .iter()
                .any(|spelling| text.contains(spelling))
            && self.entry.server().is_ok_and(|server| {
                !write(dialect, self.entry.name(), server, dialect)
                    .gaps
                    .iter()
                    .any(|gap| matches!(gap, Gap::Value(_)))
            })
    }

    /// Whether it only adds keys to an entry of another file, and is in a file of the user's or the project's.
    fn is_amendment(&self) -> bool {
        let is_whole = ADDRESS_KEYS.iter().any(|key| self.node().get(key).is_some());
        !is_whole && !self.layer.is_administrators() && self.entry.source.path().is_absolute()
    }

    /// Whether it says how to reach the server, rather than just switching or tuning one.
    pub fn defines(&self) -> bool {
        let keys = ["args", "env", "environment", "env_vars", "cwd", "headers", "oauth"];
        self.node().members().map(Member::name).any(|key| {
            ADDRESS_KEYS.contains(&key)
                || keys.contains(&key)
                || key.contains("http_")
                || key.starts_with("bearer")
        })
    }
}

/// How the agent's entries of one name compare with ours.
#[derive(PartialEq)]
pub enum Clash {
    None,
    /// They are the same. `is_usable` says that the agent's would load, and would run just as ours.
    Equal {
        is_usable: bool,
    },
    Differs,
}

/// The servers in an agent's settings files, and the files themselves.
pub struct OwnServers {
    dialect: &'static Dialect,
    pub layers: Layers,
    servers: Vec<OwnServer>,
    /// Servers of plugins and the like, of which only the name matters.
    pub other_names: BTreeSet<String>,
}

impl OwnServers {
    /// It fails if a file could not be read, since the agent's servers are then not known.
    pub fn new(dialect: &'static Dialect, layers: Layers) -> Result<Self> {
        layers.check()?;
        let mut servers = Vec::new();
        for layer in layers.iter() {
            let members = dialect.servers_at.iter().flat_map(|path| layer.root.members_at(path));
            let members = members.filter(|member| member.value.is_object()).cloned().collect();
            let may_be_bare = layer.path().to_string_lossy().ends_with("mcp.json");
            let members = if may_be_bare { master::or_bare_map(&layer.root, members) } else { members };
            let source = Arc::new(Source::of_entries(dialect, Scope::User, &layer.root, members));
            let entries = source.entries.iter().map(|member| Entry::new(&source, member));
            servers.extend(entries.map(|entry| OwnServer { entry, layer: layer.clone() }));
        }
        Ok(Self { dialect, layers, servers, other_names: BTreeSet::new() })
    }

    pub fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &OwnServer> {
        self.servers.iter().filter(move |server| server.entry.name() == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.other_names.contains(name) || self.named(name).next().is_some()
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.servers
            .iter()
            .map(|server| server.entry.name())
            .chain(self.other_names.iter().map(String::as_str))
            .collect()
    }

    pub fn clash(&self, chosen: &Chosen) -> Clash {
        let theirs: Vec<_> = self.named(chosen.name()).filter(|own| own.defines()).collect();
        let is = |own: &OwnServer, ours: Option<&Transport>| {
            own.entry.server().ok().map(|server| &server.transport) == ours && ours.is_some()
        };
        let written = chosen.entry.server().ok().map(|server| &server.transport);
        // For an entry from the agent's own files, what another of those files adds to it is part of it.
        let is_itself = |own: &OwnServer| {
            own.entry.source.path() == chosen.entry.source.path()
                || (chosen.entry.source.dialect.is(self.dialect) && own.is_amendment())
        };
        match theirs.as_slice() {
            [] => Clash::None,
            all if all.iter().all(|own| is(own, written) || is_itself(own)) => Clash::Equal {
                is_usable: all.iter().any(|own| {
                    own.layer.is_active && is(own, Some(&chosen.server.transport)) && own.is_understood()
                }),
            },
            _ => Clash::Differs,
        }
    }

    /// Whether the agent's entry of this name would load, and would run just as ours.
    pub fn has_usable_twin(&self, chosen: &Chosen) -> bool {
        self.clash(chosen) == Clash::Equal { is_usable: true }
    }

    /// Whether it would also offer the same tools.
    pub fn can_stand_for(&self, chosen: &Chosen) -> bool {
        self.has_usable_twin(chosen) && chosen.server.options.filter == self.filter(chosen.name())
    }

    /// What the agent's entries of this name let through, which must hold whichever entry runs.
    pub fn filter(&self, name: &str) -> ToolFilter {
        let mut filter = ToolFilter::default();
        self.named(name).for_each(|own| filter.narrow(&own.entry.options().filter));
        filter
    }

    /// Where an entry's `enabled` switches the name off: an administrator's anywhere, else the last word.
    pub fn switched_off(&self, name: &str) -> Option<Exclusion> {
        let active = self.named(name).filter(|own| own.layer.is_active);
        let switches: Vec<_> =
            active.filter_map(|own| Some((&own.layer, own.node().get("enabled")?))).collect();
        let is_off = |(_, node): &&(&Layer, &Node)| node.as_bool() == Some(false);
        let by_administrator = switches.iter().filter(is_off).find(|(layer, _)| layer.is_administrators());
        by_administrator.or(switches.last().filter(is_off)).map(|(layer, node)| Exclusion::by(layer, node))
    }

    /// An administrator's `enabled = true`, in a file that beats ours, keeps a server from being switched off.
    pub fn check_can_drop(&self, name: &str, beats_ours: impl Fn(&Layer) -> bool) -> Result<()> {
        let mut forced =
            self.named(name).filter(|own| beats_ours(&own.layer)).filter_map(|own| own.node().get("enabled"));
        forced.find(|switch| switch.as_bool() == Some(true)).map_or(Ok(()), |switch| {
            Err(Problem::new(format!(
                "an administrator keeps `{name}` switched on, so the agent would load it too"
            ))
            .at(switch.place())
            .help(format!("select it as well, with `{}` or `++own`", pasteable(format!("+{name}")))))
        })
    }

    pub fn add_plugin(&mut self, folder: &Path) {
        self.other_names.extend(plugins::plugin_servers(folder));
    }

    pub fn add_names<'a>(&mut self, members: impl Iterator<Item = &'a Member>) {
        self.other_names
            .extend(members.filter(|member| !is_comment(member)).map(|member| member.name().to_owned()));
    }
}

/// A setting of the agent's that keeps a server from loading.
pub struct Exclusion {
    pub owner: Owner,
    pub place: Option<Place>,
}

impl Exclusion {
    /// A flag of the agent's is as binding as the project's settings.
    pub const BY_FLAG: Self = Self { owner: Owner::Project, place: None };

    pub fn by(file: &Layer, setting: &Node) -> Self {
        Self { owner: file.owner, place: Some(setting.place()) }
    }

    pub fn reason(&self) -> &'static str {
        match self.owner {
            Owner::User => "your settings for this agent exclude it",
            Owner::Project => "this project's settings, or this command, exclude it",
            Owner::Administrator => "an administrator's settings exclude it",
        }
    }

    pub fn problem(&self) -> Problem {
        Problem::new(self.reason())
            .at(self.place.clone())
            .help("leave it out, or ask whoever made that setting to change it")
    }
}
