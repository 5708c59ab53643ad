//! One file of servers, and finding the files that the clients keep.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::dialect::{Dialect, master};
use super::document::{self, Member, Node};
use super::references::variables::Variables;
use super::server::Server;
use crate::base::glob::expand;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::has_word;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Scope {
    Master,
    /// The user's own entry for this one project.
    Local,
    User,
    /// A file in the project, which anybody may have written.
    Project,
    /// The servers that a machine offers to the hub here.
    Machine,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Local => "local",
            Self::User => "user",
            Self::Project => "project",
            Self::Machine => "machine",
        }
    }
}

pub struct Source {
    pub dialect: &'static Dialect,
    pub scope: Scope,
    pub root: Node,
    pub entries: Vec<Member>,
    /// For a project's servers, the folder that their client would have open.
    pub workspace: Option<PathBuf>,
    /// Servers that the client's settings elsewhere switch off.
    pub switched_off: Vec<String>,
    /// For a file that is not at the project's root, its folder from there, as `/sub/folder` or `/..`.
    pub subfolder: String,
    /// Over 1 where an earlier file that would have the same label has a server of the same name.
    pub ordinal: usize,
    /// Where the client runs a `headersHelper`, if not in the current folder.
    pub helper_folder: Option<PathBuf>,
    /// The plugin that the file belongs to.
    pub plugin: Option<Arc<dyn Plugin>>,
    /// The variables for its entries, once they are needed: after a quick reading, and after a thorough one.
    pub variables: [OnceLock<SourceVariables>; 2],
    /// The files that may amend its entries, once they are needed.
    pub stronger_files: OnceLock<Vec<Node>>,
}

/// An agent's plugin, as far as it bears on the servers that it defines.
pub trait Plugin: Send + Sync {
    fn name(&self) -> &str;

    /// Whether it comes from a marketplace, and not from a folder that somebody pointed the agent to.
    fn is_installed(&self) -> bool;

    /// The name by which the agent and its rules know one of its servers.
    fn full_name(&self, server: &str) -> String;

    /// Fills in the plugin's folders, which the agent does only for an entry that it finds in the plugin itself.
    fn fill_in_folders(&self, server: &mut Server);

    /// Fills in the user's options, which may be secrets, once the server is about to run.
    fn fill_in_options(&self, server: &mut Server, context: &Context) -> Result<()>;
}

/// The variables of an entry's own client, and those of the launching agent. They may be one and the same.
#[derive(Clone)]
pub struct SourceVariables {
    pub own: Arc<Variables>,
    pub agents: Option<Arc<Variables>>,
}

/// A file that could not be read.
pub struct BrokenFile {
    pub dialect: &'static Dialect,
    pub scope: Scope,
    pub path: PathBuf,
    pub problem: Problem,
}

impl BrokenFile {
    /// Whether the file might define `name`.
    pub fn mentions(&self, name: &str) -> bool {
        self.problem.place().is_some_and(|place| has_word(&place.source.text, name, "-_/"))
    }
}

/// What comes of reading one file of servers.
pub type SourceOrBroken = Result<Source, BrokenFile>;

impl Source {
    pub fn new(dialect: &'static Dialect, scope: Scope, root: &Node) -> Result<Self> {
        let mut entries = Vec::new();
        for (last, parents) in dialect.servers_at.iter().filter_map(|path| path.split_last()) {
            // A file that was pasted together may have the key twice.
            for map in
                root.members_at(parents).filter(|member| member.name() == *last && !member.value.is_null())
            {
                let is_empty_list = map.value.is_array() && map.value.items().next().is_none();
                if !map.value.is_object() && !is_empty_list {
                    return Err(map.value.expected(last, "a map of names to servers"));
                }
                entries.extend(map.value.members().cloned());
            }
        }
        Ok(Self::of_entries(dialect, scope, root, (dialect.entries)(root, entries)))
    }

    pub fn of_entries(
        dialect: &'static Dialect,
        scope: Scope,
        root: &Node,
        mut entries: Vec<Member>,
    ) -> Self {
        entries.retain(|entry| !is_comment(entry));
        Self {
            dialect,
            scope,
            root: root.clone(),
            entries,
            workspace: None,
            switched_off: Vec::new(),
            subfolder: String::new(),
            ordinal: 1,
            helper_folder: None,
            plugin: None,
            variables: Default::default(),
            stronger_files: OnceLock::new(),
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn path(&self) -> &Path {
        &self.root.source.path
    }

    pub fn folder(&self) -> &Path {
        self.root.folder()
    }

    /// The name of the client or the machine, or `master`.
    pub fn client(&self) -> &str {
        match self.scope {
            Scope::Master => "master",
            Scope::Machine => self.path().file_stem().and_then(|name| name.to_str()).unwrap_or_default(),
            _ => self.dialect.name,
        }
    }

    /// Whether a name means this source's entry rather than the other's. Between the files of one client, that
    /// client's order holds.
    pub fn overrides(&self, other: &Self) -> bool {
        if self.scope == Scope::Machine || other.scope == Scope::Machine {
            // A machine must not take over a name that is in use here.
            return self.scope != Scope::Machine;
        }
        if self.plugin.is_some() || other.plugin.is_some() {
            // A plugin's server has its short name only by courtesy, so installing one changes no other name.
            return self.plugin.is_none();
        }
        let is_nearer = || {
            self.workspace
                .iter()
                .zip(&other.workspace)
                .any(|(own, theirs)| own != theirs && own.starts_with(theirs))
        };
        self.dialect.is(other.dialect)
            && match (self.scope, other.scope) {
                (Scope::Local, Scope::User) => true,
                (Scope::Project, Scope::Project) => is_nearer(),
                _ => false,
            }
    }

    /// What follows `@` to name exactly this source.
    pub fn label(&self) -> String {
        if let Some(plugin) = &self.plugin {
            return format!("plugin/{}", plugin.name().replace([':', '@', ' '], "-"));
        }
        let label = match self.scope {
            Scope::Master | Scope::User | Scope::Machine => self.client().to_owned(),
            Scope::Local | Scope::Project => {
                format!("{}-{}{}", self.client(), self.scope.name(), self.subfolder)
            }
        };
        if self.ordinal > 1 { format!("{label}-{}", self.ordinal) } else { label }
    }

    /// Whether `@label` takes in this source: `cursor`, `project` and `cursor-project` all do, and so
    /// does `plugin` for a plugin's.
    pub fn answers_to(&self, label: &str) -> bool {
        let client = self.client();
        let scope = self.scope.name();
        [client, scope, &format!("{client}-{scope}"), &self.label()]
            .into_iter()
            .chain(self.plugin.as_ref().map(|_| "plugin"))
            .any(|name| name.eq_ignore_ascii_case(label))
    }

    /// Whether this is its own label, and not only one that it answers to.
    pub fn has_label(&self, label: &str) -> bool {
        self.label().eq_ignore_ascii_case(label)
    }
}

/// JSON has no comments, so people write them as entries: `"_comment": "…"`.
pub fn is_comment(member: &Member) -> bool {
    let value = &member.value;
    let is_marked =
        || member.name().starts_with(['_', '/', '#']) && value.items().all(|item| item.as_str().is_some());
    value.is_null() || value.as_str().is_some() || (value.is_array() && is_marked())
}

/// The sources in a dialect's usual files.
pub fn find_files(dialect: &'static Dialect, context: &Context) -> Vec<SourceOrBroken> {
    let user_files = (dialect.user_files)(context);
    let mut found: Vec<_> = user_files.iter().filter_map(|path| read(dialect, Scope::User, path)).collect();
    found.extend(find_project_files(dialect, context, &user_files));
    found
}

/// In the home directory, a project's path may be the user's own file, so those are named in `except`.
pub fn find_project_files(
    dialect: &'static Dialect,
    context: &Context,
    except: &[PathBuf],
) -> Vec<SourceOrBroken> {
    let mut found = Vec::new();
    for folder in (dialect.project_folders)(context) {
        let paths = dialect.project_files.iter().flat_map(|pattern| expand(folder, pattern));
        let sources = paths
            .filter(|path| !except.contains(path))
            .filter_map(|path| read(dialect, Scope::Project, &path));
        let placed = |source| Source {
            workspace: Some(folder.to_owned()),
            subfolder: label_of_folder(folder, &context.project),
            ..source
        };
        found.extend(sources.map(|read| read.map(placed)));
    }
    found
}

/// The way from the project's root to the folder, as a selector can spell it: `/sub/folder`, or `/..`.
fn label_of_folder(folder: &Path, project: &Path) -> String {
    let is_odd = |c: char| !c.is_alphanumeric() && !"._".contains(c);
    match folder.strip_prefix(project) {
        Ok(steps) => steps
            .iter()
            .flat_map(|step| ["/".to_owned(), step.to_string_lossy().replace(is_odd, "-")])
            .collect(),
        Err(_) => "/..".repeat(project.ancestors().take_while(|above| *above != folder).count()),
    }
}

pub fn read(dialect: &'static Dialect, scope: Scope, path: &Path) -> Option<SourceOrBroken> {
    let root = document::read_found(path, dialect.format).transpose()?;
    let source = root.and_then(|root| Source::new(dialect, scope, &root)).and_then(check_key);
    Some(source.map_err(|problem| BrokenFile { dialect, scope, path: path.to_owned(), problem }))
}

/// People copy a file from one client to another, which then finds nothing in it.
fn check_key(source: Source) -> Result<Source> {
    let is_for_servers = source.path().file_name().is_some_and(|name| name.to_string_lossy().contains("mcp"));
    let wanted = source.dialect.servers_at.first().map(|path| path.join(".")).unwrap_or_default();
    let is_misplaced = |key: &&Member| {
        ["mcpServers", "servers"].contains(&key.name())
            && key.name() != wanted
            && key.value.members().any(|entry| master::is_entry(&entry.value))
    };
    match source.root.members().find(is_misplaced).filter(|_| is_for_servers && source.entries.is_empty()) {
        Some(key) => Err(Problem::new(format!(
            "{} does not look for servers under `{}`",
            source.dialect.name,
            key.name()
        ))
        .at(key.place())
        .suggest(&[wanted])),
        None => Ok(source),
    }
}
