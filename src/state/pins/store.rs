//! Which pin belongs to which entry.

use std::cell::OnceCell;
use std::fs::File;
use std::path::PathBuf;

use super::record::{self, Pin};
use super::runner::Runner;
use crate::base::files::{digest, paths_in, private_folder};
use crate::base::paths::{Context, own_program, utf8};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::base::text::names_a_secret;
use crate::config::entry::Entry;
use crate::config::prepared::PreparedServer;
use crate::config::references::template::{Part, Template};
use crate::config::sandbox::PinSlot;
use crate::config::server::{Field, Server, Transport};

/// The hidden verb that becomes a pinned server.
pub const START_VERB: &str = "start-pinned";

pub struct Pins<'a> {
    context: &'a Context,
    folder: PathBuf,
    all: OnceCell<Vec<Pin>>,
}

#[derive(Clone)]
pub enum Status {
    /// It has the version.
    Pinned(String),
    Damaged,
    /// It was pinned with another command.
    Lapsed,
}

impl<'a> Pins<'a> {
    pub fn of(context: &'a Context) -> Self {
        Self { context, folder: context.data_dir().join("pins"), all: OnceCell::new() }
    }

    /// It is `None` unless the entry's command is a runner.
    pub fn slot(&self, entry: &Entry) -> Option<PinSlot> {
        let written = entry.server().ok()?;
        let runner = Runner::of(written)?;
        let Transport::Stdio { command, args, process } = &written.transport else { return None };
        let cwd = entry.for_this_folder(self.context).ok()?.process()?.cwd.clone();
        let tied_to = match cwd {
            Some(cwd) => Some(self.context.path(cwd.as_text()?)),
            None => entry.source.workspace.clone(),
        };
        // A repository's worktrees share their pins.
        let portable = |path: &std::path::Path| match path.strip_prefix(&self.context.project) {
            Ok(inside) => self.context.main_work_tree().join(inside).to_string_lossy().into_owned(),
            Err(_) => path.to_string_lossy().into_owned(),
        };
        let place = tied_to.as_deref().map(portable);
        // A project's entry may set anything for the installer, so its copy serves no other project.
        let project = (entry.is_projects() || takes_settings_from_workspace(written))
            .then(|| portable(&self.context.project));
        let is_setting = |name: &str| runner.reads_variable(name) && !names_a_secret(name);
        let mut settings: Vec<_> = process.env.iter().filter(|(name, _)| is_setting(name)).collect();
        settings.sort_by_key(|(name, _)| *name);
        let key = digest(serde_json::to_vec(&(command, args, settings, &place, &project)).ok()?);
        let entry =
            digest(serde_json::to_vec(&(portable(entry.source.path()), entry.name(), place, project)).ok()?);
        Some(PinSlot { folder: self.folder.join(key), entry, tied_to })
    }

    /// The entry's pin. This is all that a launch asks, and with no pins it costs one `stat` for a runner.
    pub fn find(&self, entry: &Entry) -> Option<Pin> {
        Runner::of(entry.server().ok()?).filter(|_| self.folder.exists())?;
        Pin::read(&self.slot(entry)?.folder)
    }

    pub fn status(&self, entry: &Entry) -> Option<Status> {
        let all = self.all.get_or_init(|| self.all());
        let slot = all.first().and_then(|_| self.slot(entry))?;
        match all.iter().find(|pin| pin.folder == slot.folder) {
            Some(pin) if pin.damage().is_some() => Some(Status::Damaged),
            Some(pin) => Some(Status::Pinned(pin.version().to_owned())),
            None => all.iter().any(|pin| pin.record.entries.contains(&slot.entry)).then_some(Status::Lapsed),
        }
    }

    pub fn all(&self) -> Vec<Pin> {
        paths_in(&self.folder).filter_map(|folder| Pin::read(&folder)).collect()
    }

    /// Holds off other `pin` commands until dropped. A launch never waits for it.
    pub fn lock(&self, before_waiting: impl FnOnce()) -> Result<File> {
        const LONGEST_INSTALL: std::time::Duration = std::time::Duration::from_mins(10);
        private_folder(&self.folder)?;
        let lock = File::open(&self.folder).and_then(|lock| {
            if lock.try_lock().is_err() {
                before_waiting();
                return patience::lock(lock, LONGEST_INSTALL);
            }
            Ok(lock)
        });
        lock.map_err(|error| Problem::io("lock", &self.folder, error))
    }

    /// Takes the entry off the pins of its earlier commands, and forgets those that no entry is left on.
    /// It returns whether there was any.
    pub fn drop_lapsed(&self, slot: &PinSlot) -> Result<bool> {
        let mut was_any = false;
        for mut pin in self.all().into_iter().filter(|pin| pin.folder != slot.folder) {
            if pin.record.entries.remove(&slot.entry) {
                was_any = true;
                if pin.record.entries.is_empty() { pin.forget()? } else { pin.save()? }
            }
        }
        Ok(was_any)
    }

    /// Deletes the copies that no pin names, and returns how many of them wait for a server to end.
    pub fn sweep(&self) -> usize {
        paths_in(&self.folder).map(|folder| record::sweep(&folder)).sum()
    }
}

/// Whether `${workspaceFolder}` lets the current project decide what the installer is told.
fn takes_settings_from_workspace(server: &Server) -> bool {
    let Ok((runner, form)) = Runner::read(server) else { return false };
    server.values().into_iter().any(|(field, value)| {
        let reaches_installer = match field {
            Field::Arg(at) => at < form.runner_args,
            Field::Env(name) => {
                runner.reads_variable(name) || ["PATH", "HOME", "NODE_OPTIONS"].contains(&name)
            }
            _ => true,
        };
        reaches_installer && value.all_parts().contains(&&Part::Workspace)
    })
}

/// The server with mcpsel in front of its command. The command stays there, to run if the pin has gone by
/// the time that the server starts. The copy's path gives each update its own cached lists.
pub fn started_from(pin: &Pin, server: &PreparedServer) -> Result<PreparedServer> {
    let mut server = server.clone();
    if let Some(sandbox) = &mut server.options.sandbox {
        // Its start looks for the pin by itself.
        sandbox.placement.iter_mut().for_each(|placement| placement.copy = Some(pin.copy()));
    } else if let Transport::Stdio { command, args, .. } = &mut server.transport {
        let runner = std::mem::replace(command, Template::text(own_program()?));
        args.splice(..0, [Template::text(START_VERB), Template::text(utf8(&pin.copy())?), runner]);
    }
    Ok(server)
}
