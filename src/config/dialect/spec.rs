//! What a dialect is made of: its keys, its syntax, and where its client keeps its files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::base::paths::Context;
use crate::config::document::{Format, Member, Node};
use crate::config::references::syntax::Syntax;
use crate::config::references::template::{Part, Template};
use crate::config::references::variables::{Variables, VariablesRequest};
use crate::config::server::{Field, Kind, Server};

pub type Keys = &'static [(&'static str, Key)];

/// Gives what a reference to the named variable stands for.
pub type ValueOf<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// What a key of an entry means.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Type,
    Command,
    /// The command and its arguments in one list.
    CommandWords,
    /// The command and its first arguments as one shell line.
    CommandLine,
    /// The same, unless it starts with a path, which may have spaces in it. It is never written.
    CommandOrLine,
    Args,
    Env,
    /// Names of variables to pass on if they are set.
    PassEnv,
    /// Names of variables that must be set.
    NeedEnv,
    Cwd,
    EnvFile,
    Url,
    /// A URL that is Streamable HTTP by the key's name.
    HttpUrl,
    Headers,
    /// Headers whose values are names of variables.
    HeaderVars,
    BearerVar,
    HeadersHelper,
    ClientId,
    ClientSecret,
    ScopeList,
    /// Scopes in one string, with spaces between them.
    ScopeLine,
    CallbackPort,
    Description,
    Disabled,
    Enabled,
    Include,
    Exclude,
    StartTimeout(Unit),
    CallTimeout(Unit),
    Lazy,
    Pinned,
    Share,
    Sandbox,
    IdleTtl,
    CliTools,
    Nested(Keys),
    /// The client confines the server in a way that no other client would.
    ClientsSandbox,
    /// Kept for this dialect's own client only.
    Foreign,
    /// Never leaves the file: auto-approvals, stored tokens, bookkeeping.
    Dropped,
}

impl Key {
    /// Whether a client that ignores the key would run another thing, or offer other tools.
    pub fn changes_what_runs(self) -> bool {
        !matches!(
            self,
            Self::Type
                | Self::Description
                | Self::Disabled
                | Self::Enabled
                | Self::StartTimeout(_)
                | Self::CallTimeout(_)
                | Self::Foreign
                | Self::Dropped
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Seconds,
    Millis,
}

impl Unit {
    pub fn millis(self) -> u32 {
        if self == Self::Seconds { 1000 } else { 1 }
    }
}

/// The keys that nearly every client has.
pub const USUAL: Keys = &[
    ("command", Key::Command),
    ("args", Key::Args),
    ("env", Key::Env),
    ("url", Key::Url),
    ("headers", Key::Headers),
];

pub struct Dialect {
    pub name: &'static str,
    pub format: Format,
    /// Where a file keeps its servers. The first place is the one written.
    pub servers_at: &'static [&'static [&'static str]],
    /// The keys that the client understands. The master file's keys are read in every dialect too.
    pub keys: &'static [Keys],
    /// The transports that it can hold, each with the `type` to write, if any.
    pub transports: &'static [(Kind, Option<&'static str>)],
    /// What a URL with no type is, where the client does not find out by trying.
    pub bare_url: Option<Kind>,
    pub syntax: Syntax,
    /// The fields in which references are expanded.
    pub expands: fn(Field) -> bool,
    /// Whether tool filters may hold patterns.
    pub tool_globs: bool,
    /// Whether an entry is written as in the master file, so that a key which mcpsel does not know carries over.
    pub has_master_entries: bool,
    /// Whether a file may define `groups`.
    pub has_groups: bool,
    pub user_files: fn(&Context) -> Vec<PathBuf>,
    /// Paths under a project's folders; one component may be `*`.
    pub project_files: &'static [&'static str],
    /// The folders in which the client looks for those, the nearest first.
    pub project_folders: fn(&Context) -> Vec<&Path>,
    /// Whether a project's server starts in the current folder, and not in that of its config.
    pub starts_servers_where_launched: bool,
    /// The files in which an entry with no command or URL adds to one that is defined elsewhere, the weakest first.
    pub amending_files: fn(&Context) -> Vec<Node>,
    /// The variables that the client adds to the shell's.
    pub variables: fn(VariablesRequest) -> Variables,
    /// Applies what the client does with references that differs from the master file's rules.
    pub settle: fn(&mut Server, ValueOf),
    /// Whether a file of unknown origin is in this dialect.
    pub recognises: fn(&Node) -> bool,
    /// The file's entries, given those found at `servers_at`.
    pub entries: fn(&Node, Vec<Member>) -> Vec<Member>,
    /// Applies what the rest of the file, whose root is given, says about a server.
    pub adjust: fn(&Node, &Member, &mut Server),
    /// Adds what the client requires of a written entry.
    pub complete: fn(&str, &mut Map<String, Value>),
}

impl Dialect {
    pub const BASE: Self = Self {
        name: "",
        format: Format::Jsonc,
        servers_at: &[&["mcpServers"]],
        keys: &[USUAL],
        transports: &[(Kind::Stdio, None), (Kind::Http, None), (Kind::Sse, None)],
        bare_url: None,
        syntax: Syntax::NONE,
        expands: |_| true,
        tool_globs: false,
        has_master_entries: false,
        has_groups: false,
        user_files: |_| Vec::new(),
        project_files: &[],
        project_folders: |context| context.project_folders().collect(),
        starts_servers_where_launched: false,
        amending_files: |_| Vec::new(),
        variables: |_| Variables::default(),
        settle: |_, _| {},
        recognises: |_| false,
        entries: |_, entries| entries,
        adjust: |_, _, _| {},
        complete: |_, _| {},
    };

    pub fn own_keys(&self) -> impl Iterator<Item = &'static (&'static str, Key)> + use<> {
        self.keys.iter().copied().flatten()
    }

    pub fn syntax_of(&self, field: Field) -> Syntax {
        if (self.expands)(field) { self.syntax } else { Syntax::NONE }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }

    /// Whether keys written in `other` were written for this client.
    pub fn takes_keys_of(&self, other: &Self) -> bool {
        self.is(other) || (self.has_master_entries && other.has_master_entries)
    }
}

pub fn is_env_or_header(field: Field) -> bool {
    matches!(field, Field::Env(_) | Field::Header(_))
}

pub fn has_command_or_url(entry: &Node) -> bool {
    entry.get("command").or(entry.get("url")).is_some()
}

/// Leaves out entries that only switch on or tune a server that is defined elsewhere.
pub fn defined_only(_: &Node, mut entries: Vec<Member>) -> Vec<Member> {
    entries.retain(|entry| has_command_or_url(&entry.value));
    entries
}

/// For a client in which `${NAME:-default}` takes the default only if the variable is unset, and not if it is empty.
pub fn keep_empty_values(server: &mut Server, value_of: ValueOf) {
    for (_, value) in server.values_mut() {
        value.replace(&mut |part| match part {
            Part::Var { name, default: Some(_) } if value_of(name)?.is_empty() => Some(Template::var(name)),
            _ => None,
        });
    }
}
