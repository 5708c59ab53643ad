//! One named server in one source.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::amendment::amended;
use super::dialect::read::{Reading, read};
use super::document::{Member, written_twice};
use super::references::template::{Part, Template};
use super::server::{Field, Kind, Options, Server, Transport};
use super::server_settings::ServerSettings;
use super::source::{Scope, Source};
use crate::base::files::digest;
use crate::base::paths::{Context, utf8};
use crate::base::problem::{Place, Problem, Result};
use crate::base::text::{name_as_word, shell_word};

/// An entry is read when first needed, so that a fault in one stops no other, and a launch pays only for
/// those that it selects.
pub struct Entry {
    pub source: Arc<Source>,
    pub member: Member,
    /// A later entry of the same name in the same file.
    pub twin: Option<Box<Member>>,
    /// What the master file says of every server of this name.
    pub settings: Option<ServerSettings>,
    reading: OnceLock<Box<Reading>>,
    options_with_settings: OnceLock<Result<Box<Options>>>,
}

impl Entry {
    pub fn new(source: &Arc<Source>, member: &Member) -> Self {
        Self {
            source: source.clone(),
            member: member.clone(),
            twin: None,
            settings: None,
            reading: OnceLock::new(),
            options_with_settings: OnceLock::new(),
        }
    }

    pub fn name(&self) -> &str {
        self.member.name()
    }

    fn reading(&self) -> &Reading {
        self.reading.get_or_init(|| {
            let mut reading = read(self.source.dialect, &self.member);
            if let Reading::Sound(server) = &mut reading {
                (self.source.dialect.adjust)(&self.source.root, &self.member, server);
                if let Some(plugin) = &self.source.plugin {
                    plugin.fill_in_folders(server);
                }
                self.anchor_files(server);
            }
            Box::new(reading)
        })
    }

    /// A relative file belongs to the config that names it. Taken from the current directory, a cloned
    /// repository's `.env` could steer one of the user's own servers.
    fn anchor_files(&self, server: &mut Server) {
        let folder = self.source.workspace.as_deref().unwrap_or(self.source.folder()).to_string_lossy();
        // Pasted text is in no folder until it has been added to a file.
        for (field, value) in server.values_mut().into_iter().filter(|_| !folder.is_empty()) {
            if field == Field::EnvFile
                || (matches!(field, Field::Cwd | Field::Sandbox(_)) && self.is_projects())
            {
                value.anchor(&folder);
            }
            value.edit_paths(|path| path.anchor(&folder));
        }
    }

    /// The definition as written, unless it or its settings have a fault.
    pub fn server(&self) -> Result<&Server> {
        match self.options_with_settings() {
            Some(Err(problem)) => Err(problem.clone()),
            _ => self.written(),
        }
    }

    fn written(&self) -> Result<&Server> {
        let problem = match (&self.twin, self.reading()) {
            (Some(twin), _) => return Err(written_twice(&self.member, twin)),
            (None, Reading::Sound(server)) => return Ok(server),
            (None, Reading::Broken { problem, .. }) => problem.clone(),
        };
        Err(problem.about_server(self.name()))
    }

    pub fn kind(&self) -> Kind {
        match self.reading() {
            Reading::Sound(server) => server.kind(),
            Reading::Broken { kind, .. } => *kind,
        }
    }

    /// Its options, with the master file's settings over them.
    pub fn options(&self) -> &Options {
        match self.options_with_settings() {
            Some(Ok(options)) => options,
            _ => self.written_options(),
        }
    }

    fn options_with_settings(&self) -> Option<&Result<Box<Options>>> {
        self.settings.as_ref()?;
        Some(self.options_with_settings.get_or_init(|| {
            let mut options = Box::new(self.written_options().clone());
            self.apply_settings(&mut options).map(|()| options)
        }))
    }

    /// Lays the master file's settings over the options of a copy of this definition.
    pub fn apply_settings(&self, options: &mut Options) -> Result<()> {
        self.settings.as_ref().map_or(Ok(()), |settings| settings.apply(&self.source, options))
    }

    fn written_options(&self) -> &Options {
        match self.reading() {
            Reading::Sound(Server { options, .. }) | Reading::Broken { options, .. } => options,
        }
    }

    pub fn is_disabled(&self) -> bool {
        self.options().disabled || self.source.switched_off.iter().any(|name| name == self.name())
    }

    pub fn is_projects(&self) -> bool {
        self.source.scope == Scope::Project
    }

    /// Whether the entry runs `mcpsel serve` on this machine, which must never be put behind itself.
    pub fn is_switchboard(&self) -> bool {
        let Ok(Server { transport: Transport::Stdio { command, args, .. }, .. }) = self.server() else {
            return false;
        };
        command.outline().rsplit('/').next() == Some("mcpsel")
            && args.iter().any(|arg| arg.as_text() == Some("serve"))
    }

    pub fn place(&self) -> Place {
        self.member.place()
    }

    pub fn problem(&self, message: impl std::fmt::Display) -> Problem {
        Problem::new(message).about_server(self.name()).at(self.place())
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let same =
            |a: Result<&Server>, b: Result<&Server>| matches!((a, b), (Ok(a), Ok(b)) if a.is_same_as(b));
        let same_as_copy = |a: &Self, b: &Self| {
            (a.source.workspace.is_some() || a.source.helper_folder.is_some())
                && a.self_contained().is_ok_and(|a| same(Ok(&a), b.server()))
        };
        self.is(other)
            || same(self.written(), other.written())
            || same_as_copy(self, other)
            || same_as_copy(other, self)
    }

    /// The name as a selector spells it.
    pub fn word(&self) -> String {
        name_as_word(self.name())
    }

    /// The selector, less its `+`, that means this definition and no other.
    pub fn qualified(&self) -> String {
        format!("{}@{}", self.word(), self.source.label())
    }

    /// Names what the entry runs, whatever it is called and however it is filtered.
    pub fn transport_key(&self) -> Result<String> {
        serde_json::to_vec(&self.self_contained()?.transport).map(digest).map_err(Problem::new)
    }

    /// The same with its sandbox, since a server may offer less when it can reach less.
    pub fn cache_key(&self) -> Result<String> {
        let key = self.transport_key()?;
        let Some(sandbox) = &self.options().sandbox else { return Ok(key) };
        serde_json::to_vec(&(key, sandbox)).map(digest).map_err(Problem::new)
    }

    /// The definition, made to mean the same outside its own file.
    pub fn self_contained(&self) -> Result<Server> {
        let mut server = self.in_workspace()?;
        // A helper that names nothing in its client's folder is left as it was written.
        self.move_helper(&mut server, |folder, helper| {
            let words = shlex::split(helper).unwrap_or_default();
            words.iter().any(|word| !word.starts_with('/') && folder.join(word).is_file())
        })?;
        Ok(server)
    }

    /// Makes a `headersHelper` run in the folder that its client runs it in, if `matters` says so.
    fn move_helper(&self, server: &mut Server, matters: fn(&Path, &str) -> bool) -> Result<()> {
        if let (Some(folder), Transport::Remote(remote)) = (&self.source.helper_folder, &mut server.transport)
            && let Some(helper) = remote.headers_helper.as_mut().filter(|helper| matters(folder, helper))
        {
            *helper = format!("cd {} || exit; {helper}", shell_word(utf8(folder)?));
        }
        Ok(())
    }

    /// The definition, tied to the project's folder if it is a project's.
    fn in_workspace(&self) -> Result<Server> {
        let mut server = self.server()?.clone();
        if let Some(workspace) = &self.source.workspace {
            fill_workspace(&mut server, workspace);
            if let Some(process) = server.process_mut() {
                process.cwd.get_or_insert(Template::text(utf8(workspace)?));
            }
        }
        Ok(server)
    }

    /// The definition as amended, with its settings, and with `~` and the workspace filled in. It has yet to get its
    /// client's variables.
    pub fn for_this_folder(&self, context: &Context) -> Result<Server> {
        self.server()?;
        let mut server = match amended(&self.source, &self.member, context)? {
            Some(member) => Self::new(&self.source, &member).with_paths_filled_in(context)?,
            None => self.with_paths_filled_in(context)?,
        };
        self.apply_settings(&mut server.options)?;
        if let Some(reason) = server.why_sandbox_is_useless() {
            return Err(self
                .problem(format!("a sandbox cannot confine it: {reason}"))
                .help("leave out `sandbox`"));
        }
        if server.options.sandbox.is_some() {
            // Its paths may have come with the settings.
            fill_workspace(&mut server, &context.project);
            expand_tildes(&mut server, context);
        }
        Ok(server)
    }

    fn with_paths_filled_in(&self, context: &Context) -> Result<Server> {
        let mut server = self.in_workspace()?;
        self.move_helper(&mut server, |_, _| true)?;
        if let Some(plugin) = &self.source.plugin {
            plugin
                .fill_in_options(&mut server, context)
                .map_err(|problem| problem.about_server(self.name()))?;
        }
        fill_workspace(&mut server, &context.project);
        expand_tildes(&mut server, context);
        if self.server()?.process().is_some_and(|process| process.cwd.is_none())
            && self.starts_in_current_folder(&server, context)
            && let Some(process) = server.process_mut()
        {
            // The agent starts it here anyway, which spares a shim.
            process.cwd = None;
        }
        Ok(server)
    }

    /// An editor starts a project's server in the project's folder, and a terminal agent wherever it was
    /// launched. A server whose relative paths lead somewhere only from its config's folder still starts there.
    fn starts_in_current_folder(&self, server: &Server, context: &Context) -> bool {
        let Some(workspace) = &self.source.workspace else { return false };
        let needs_workspace = |(field, value): &(Field, &Template)| {
            let path = value.as_text().filter(|text| match field {
                Field::Command => text.contains('/'),
                Field::Arg(_) => true,
                _ => false,
            });
            path.is_some_and(|path| workspace.join(path).exists() && !context.cwd.join(path).exists())
        };
        *workspace == context.cwd
            || (self.source.dialect.starts_servers_where_launched
                && !server.values().iter().any(needs_workspace))
    }
}

fn fill_workspace(server: &mut Server, folder: &Path) {
    for (_, value) in server.values_mut() {
        value.replace(&mut |part| match part {
            Part::Workspace => Some(Template::text(folder.to_string_lossy())),
            Part::WorkspaceName => Some(Template::text(folder.file_name()?.to_string_lossy())),
            _ => None,
        });
    }
}

pub fn expand_tildes(server: &mut Server, context: &Context) {
    let home = context.home.to_string_lossy();
    for (_, value) in server.values_mut().into_iter().filter(|(field, _)| field.is_path()) {
        value.expand_tilde(&home);
    }
}
