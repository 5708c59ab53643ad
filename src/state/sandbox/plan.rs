//! A sandbox while it is being put together, and the finished one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::base::files::{self, DAY, paths_in, private_folder};
use crate::base::os::sandbox::{
    Policy, ROOTS_SECRETS, SYSTEM_FOLDERS, SYSTEM_SECRETS, WRITABLE_DEVICES, withhold_open_files,
};
use crate::base::os::system;
use crate::base::paths::{Context, real_path};
use crate::base::problem::{Problem, Result};
use crate::config::filter::matches_any;
use crate::config::references::sandbox_paths::cannot_enforce;
use crate::config::references::server_variables::reaches_a_sandbox;
use crate::config::sandbox::ResolvedSandbox;

pub type Environment = BTreeMap<String, OsString>;

/// The variables that name a file of trusted certificates.
const CERTIFICATES: [&str; 4] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// Where a checkout keeps tokens.
const CHECKOUTS_SECRETS: &str =
    ".env* *.env .git .npmrc .yarnrc.yml .pypirc .netrc .mcp*.json .claude .codex .cursor .gemini .vscode";

/// All that it takes to start a program in a sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    policy: Policy,
    pub variables: Environment,
    pub folder: PathBuf,
}

impl Confinement {
    /// `kept` is an open file that the program inherits.
    pub fn command(&self, program: &Path, folder: &Path, kept: Option<RawFd>) -> Result<Command> {
        let mut command = system::sandbox::command(&self.policy, folder, program).map_err(cannot_enforce)?;
        withhold_open_files(&mut command, kept).map_err(cannot_enforce)?;
        command.env_clear().envs(&self.variables).env("PWD", folder);
        Ok(command)
    }
}

#[derive(Clone)]
pub struct Plan<'a> {
    pub context: &'a Context,
    /// What the server would inherit without a sandbox. An entry has no say in these.
    pub outside: &'a Environment,
    pub policy: Policy,
    pub variables: Environment,
    /// Where it would start without a sandbox.
    pub folder: PathBuf,
    /// It holds the server's home.
    pub own_folder: PathBuf,
    /// The programs that it may run, as PATH finds them.
    pub programs: BTreeSet<PathBuf>,
    /// The real paths of the user's home and of the project.
    private: [PathBuf; 2],
}

impl<'a> Plan<'a> {
    /// The system's folders and the short list of variables, with no place to write yet.
    pub fn bare(
        context: &'a Context,
        outside: &'a Environment,
        own_folder: &Path,
        folder: &Path,
    ) -> Result<Self> {
        let forbidden = own_folder.join("forbidden");
        if !forbidden.exists() {
            files::write_private(&forbidden, b"The server beside this file must not be able to read it.\n")?;
        }
        let variables = outside.iter().filter(|(name, _)| reaches_a_sandbox(name));
        let write = WRITABLE_DEVICES.map(PathBuf::from).into();
        let mut plan = Self {
            context,
            outside,
            policy: Policy { write, forbidden, ..Policy::default() },
            variables: variables.map(|(name, value)| (name.clone(), value.clone())).collect(),
            folder: folder.to_owned(),
            own_folder: real_path(own_folder),
            programs: BTreeSet::new(),
            private: [real_path(&context.home), real_path(&context.project)],
        };
        plan.allow_system();
        Ok(plan)
    }

    /// The server's own sandbox. `own_variables` are those that its entry sets or asks for.
    pub fn of_server(
        context: &'a Context,
        outside: &'a Environment,
        sandbox: &ResolvedSandbox,
        own_variables: Environment,
        folder: &Path,
    ) -> Result<Self> {
        let mut plan = Self::bare(context, outside, &sandbox.placement.folder, folder)?;
        plan.give_folder("HOME", &plan.own_folder.join("home"))?;
        // Programs such as tsx put sockets there, and a socket's path may have only about a hundred bytes.
        let key = files::digest(plan.own_folder.as_os_str().as_encoded_bytes());
        let temporary = context.cache_dir().join("tmp").join(&key[..16]);
        plan.give_folder("TMPDIR", &temporary)?;
        files::sweep(&temporary, DAY * 7);
        plan.variables.extend(own_variables);
        plan.policy.read.extend_from_slice(&sandbox.read);
        plan.policy.write.extend_from_slice(&sandbox.write);
        plan.policy.network = sandbox.network;
        // Saving one of the user's files must keep its mode.
        plan.policy.changes_modes = !sandbox.write.is_empty();
        Ok(plan)
    }

    /// Makes a folder that it may write, and names that in a variable.
    pub fn give_folder(&mut self, variable: &str, folder: &Path) -> Result<()> {
        private_folder(folder)?;
        self.policy.write.push(real_path(folder));
        self.set(variable, folder);
        Ok(())
    }

    pub fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.to_owned(), value.into());
    }

    pub fn search_path(&self) -> OsString {
        self.variables.get("PATH").cloned().unwrap_or_else(|| "/usr/bin:/bin".into())
    }

    pub fn put_first_on_path(&mut self, folder: &Path) {
        let path = self.search_path();
        let folders = [folder.to_owned()].into_iter().chain(std::env::split_paths(&path));
        self.variables.extend(std::env::join_paths(folders).ok().map(|path| ("PATH".to_owned(), path)));
    }

    fn allow_system(&mut self) {
        let real = |path| Path::new(path).canonicalize().ok();
        let folders: BTreeSet<_> = SYSTEM_FOLDERS.split(' ').filter_map(real).collect();
        let is_root = rustix::process::geteuid().is_root();
        let secrets = SYSTEM_SECRETS.split(' ').chain(ROOTS_SECRETS.split(' ').filter(|_| is_root));
        let [home, project] = &self.private;
        // A container may keep a home or a repository under /usr/local.
        let private = [Some(home), project.join(".git").exists().then_some(project)].into_iter().flatten();
        let private = private.filter(|it| !folders.contains(*it)).cloned();
        let hidden: Vec<_> = secrets.filter_map(real).chain(private).collect();
        self.policy.read.extend(folders.iter().flat_map(|folder| all_but(folder, &hidden)));
        let trusted = self.outside.get("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
        trusted.for_each(|folder| self.allow(&real_path(&folder)));
    }

    pub fn can_read(&self, real: &Path) -> bool {
        self.policy.read.iter().chain(&self.policy.write).any(|granted| real.starts_with(granted))
    }

    /// Whether this real path is, or holds, the user's home or the project.
    pub fn holds_private(&self, real: &Path) -> bool {
        self.private.iter().any(|private| private.starts_with(real))
    }

    /// Lets it read a part of its program. Nobody has named that, so it is left out if it holds the home or the
    /// project, or if it is a link to something of another name.
    pub fn allow(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        if real.file_name() != path.file_name() || self.holds_private(&real) || self.can_read(&real) {
            return;
        }
        let is_hidden = |part: &PathBuf| {
            let name = part.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            matches_any(CHECKOUTS_SECRETS, &name)
        };
        // An installation's `bin` and `lib` have thousands of names, and none of those.
        let parts = (!real.ends_with("bin") && !real.ends_with("lib")).then(|| paths_in(&real));
        let hidden: Vec<_> = parts.into_iter().flatten().filter(is_hidden).collect();
        self.policy.read.extend(all_but(&real, &hidden));
        self.policy.list.extend((!hidden.is_empty()).then_some(real));
    }

    /// An entry may name any file for this, so one is granted only if it has certificates and no key.
    pub fn allow_certificates(&mut self, file: &Path) {
        let real = real_path(file);
        let is_small = |file: std::fs::Metadata| file.is_file() && file.len() < 8 << 20;
        if !self.can_read(&real) && real.metadata().is_ok_and(is_small) {
            let bytes = std::fs::read(&real).unwrap_or_default();
            let has = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
            self.policy.read.extend((has("CERTIFICATE-----") && !has("PRIVATE KEY")).then_some(real));
        }
    }

    /// Moves its start to its own home, unless the current folder is of use to it. Many programs stop at an `.env` or
    /// a `package.json` that they can see and cannot read.
    pub fn leave_folder_unless_used_by<'w>(&mut self, words: impl IntoIterator<Item = &'w OsString>) {
        let real = real_path(&self.folder);
        let is_path_from_here = |word: &OsString| {
            let word = word.to_string_lossy();
            let path = Path::new(word.rsplit('=').next().unwrap_or_default());
            path.is_relative() && path.iter().next().is_some_and(|first| real.join(first).exists())
        };
        let is_granted_part =
            |granted: &PathBuf| granted.starts_with(&real) && !granted.starts_with(&self.own_folder);
        let has_granted_part = !self.private[0].starts_with(&real)
            && self.policy.read.iter().chain(&self.policy.write).any(is_granted_part);
        if !self.can_read(&real) && !has_granted_part && !words.into_iter().any(is_path_from_here) {
            self.folder = self.own_folder.join("home");
        }
    }

    pub fn finish(mut self) -> Confinement {
        for file in CERTIFICATES.map(|name| self.variables.get(name).cloned()).into_iter().flatten() {
            self.allow_certificates(file.as_ref());
        }
        // A shell stops at the first program of a name, even if it may not run that one.
        let is_usable = |folder: &PathBuf| {
            self.programs.iter().any(|program| program.parent() == Some(folder))
                || self.folder.join(folder).canonicalize().is_ok_and(|real| self.can_read(&real))
        };
        let path = std::env::join_paths(std::env::split_paths(&self.search_path()).filter(is_usable));
        self.set("PATH", path.ok().filter(|path| !path.is_empty()).unwrap_or_else(|| "/usr/bin:/bin".into()));
        // These add nothing, and between two commands of a `cli` entry a link could take the place of their folder.
        let writable = self.policy.write.clone();
        let is_inside = |path: &PathBuf| writable.iter().any(|it| path != it && path.starts_with(it));
        for paths in [&mut self.policy.read, &mut self.policy.list, &mut self.policy.write] {
            paths.retain(|path| !is_inside(path));
        }
        Confinement { policy: self.policy, variables: self.variables, folder: self.folder }
    }
}

/// The fewest paths that cover a folder and leave out the hidden ones, since a policy can only allow.
fn all_but(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let parts = paths_in(path).filter(|_| !hidden.iter().any(|hidden| hidden == path));
    parts.filter(|part| !part.is_symlink()).flat_map(|part| all_but(&part, hidden)).collect()
}

/// The variables whose names are text.
pub fn environment<N: Into<OsString>>(pairs: impl IntoIterator<Item = (N, OsString)>) -> Environment {
    pairs.into_iter().filter_map(|(name, value)| Some((name.into().into_string().ok()?, value))).collect()
}

pub fn not_found() -> Problem {
    Problem::new("its command cannot be run: it was not found").help("`mcpsel doctor` checks each command")
}
