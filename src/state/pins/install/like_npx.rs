//! Which Node and which settings npx would give a program, as far as files tell. A pin's start checks these
//! each time, since they change with the folder and the PATH, and gives way to npx where it cannot match them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::variables::Variables;
use crate::state::pins::form::Reason;
use crate::state::pins::record::NpxFacts;

pub const OWN_NODE: &str = "its `npx` is a wrapper that may choose another Node than the one on PATH";

/// Settings that change how npx starts the program.
const STEERING: [&str; 4] = ["node-options", "script-shell", "call", "package"];
/// Settings that npx passes on as variables, and that HTTP libraries read.
const PROXIES: [&str; 3] = ["proxy", "https-proxy", "noproxy"];

pub struct Npx {
    pub program: PathBuf,
    /// It is not npm's own script, which leaves the choice of Node to PATH.
    pub is_wrapper: bool,
}

impl Npx {
    pub fn at(program: &Path) -> Self {
        let is_wrapper = !program.canonicalize().is_ok_and(|real| real.ends_with("npx-cli.js"));
        Self { program: program.to_owned(), is_wrapper }
    }

    /// A version manager has a shim for `node` beside that for `npx`, and both choose the same version.
    fn shims(&self) -> Option<&Path> {
        self.program.parent().filter(|folder| self.is_wrapper && folder.join("node").exists())
    }

    /// `path`, changed if need be so that it leads to this npx's Node.
    pub fn search_path(&self, path: &OsStr) -> OsString {
        let is_passed_over =
            |shims: &&Path| which::which_in("node", Some(path), "/").ok() != Some(shims.join("node"));
        let with_shims = |shims: &Path| {
            std::env::join_paths([shims.to_owned()].into_iter().chain(std::env::split_paths(path))).ok()
        };
        self.shims().filter(is_passed_over).and_then(with_shims).unwrap_or_else(|| path.to_owned())
    }

    /// Fails unless the Node on `path` is known to be the one that this npx would run.
    pub fn check_node(&self, facts: &NpxFacts, path: &OsStr) -> Result<(), Reason> {
        let was_checked = || facts.node.is_some() && facts.node == node_on(path);
        let is_known = !self.is_wrapper || self.shims().is_some() || was_checked();
        if is_known { Ok(()) } else { Err(OWN_NODE.to_owned()) }
    }
}

pub fn node_on(path: &OsStr) -> Option<PathBuf> {
    which::which_in("node", Some(path), "/").ok()?.canonicalize().ok()
}

/// The variables that npx, started in `folder`, would make of its `.npmrc` files for the program. It fails if
/// a setting there does more than a pin can.
pub fn exported_settings(
    facts: &NpxFacts,
    folder: &Path,
    variables: &Variables,
) -> Result<Vec<(String, String)>, Reason> {
    let is_project =
        |folder: &&Path| ["package.json", "node_modules"].iter().any(|it| folder.join(it).exists());
    // A workspace takes the settings of its root, which may be any project above it.
    let mut projects: Vec<_> = folder.ancestors().filter(is_project).collect();
    if projects.is_empty() {
        projects.push(folder);
    }
    let users = match (variables.npm_setting("userconfig"), facts.settings_files.is_empty()) {
        (Some((_, file)), _) => Some(PathBuf::from(file)),
        (None, true) => variables.0.get("HOME").map(|home| Path::new(home).join(".npmrc")),
        (None, false) => None,
    };
    let files = projects.iter().map(|it| it.join(".npmrc")).chain(users).chain(facts.settings_files.clone());
    let mut settings = BTreeMap::new();
    // Later lines outrank earlier ones, and earlier files later ones.
    for bytes in files.filter(|file| file.is_file()).filter_map(|file| std::fs::read(file).ok()).rev() {
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('='));
        settings.extend(
            lines.map(|(key, value)| (key.trim().trim_end_matches("[]").to_owned(), value.trim().to_owned())),
        );
    }
    let mut exported = Vec::new();
    for (key, value) in
        settings.into_iter().filter(|(_, value)| !["", "null", "false"].contains(&value.as_str()))
    {
        let is_proxy = PROXIES.contains(&key.as_str()) && variables.npm_setting(&key).is_none();
        if STEERING.contains(&key.as_str()) || (is_proxy && value.contains(['$', '"', '\'', ';', '#', '\\']))
        {
            return Err(format!("`{key}` in an .npmrc changes how npx starts the program"));
        }
        exported.extend(is_proxy.then(|| (format!("npm_config_{}", key.replace('-', "_")), value)));
    }
    Ok(exported)
}
