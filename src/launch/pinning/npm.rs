//! Installing what `npx` would run.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use indexmap::IndexMap;
use serde::Deserialize;

use super::installer::Installer;
use crate::base::problem::{Problem, Result};
use crate::base::store::{read_record, remove};
use crate::config::pin::form::Form;
use crate::config::pin::record::{Installed, Needs};

const PROGRAMS: &str = "node_modules/.bin";

/// The lock file has each package's programs in one form, however its `package.json` gives them.
#[derive(Deserialize)]
struct LockFile {
    packages: IndexMap<String, Package>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    /// It is given only where it differs from the folder's name.
    name: Option<String>,
    version: String,
    bin: IndexMap<String, String>,
    dependencies: IndexMap<String, String>,
}

/// Whether npx would run a copy from `npm install -g`, which may be of a package that no registry has.
pub fn is_installed_globally(installer: &Installer, form: &Form, folder: &Path) -> Result<bool> {
    let (Some(name), None) = (form.takes_installed.first(), &form.program) else { return Ok(false) };
    let prefix = installer.ask_path(folder, &["prefix", "--global"])?;
    Ok(["bin", "lib/node_modules"].iter().any(|inside| prefix.join(inside).join(name).exists()))
}

/// `tied_to` is the folder whose `.npmrc` npx would read.
pub fn install(
    installer: &Installer,
    form: &Form,
    copy: &Path,
    tied_to: Option<&Path>,
    refresh: bool,
    progress: &dyn Fn(&str),
) -> Result<Installed> {
    // With this file npm takes the folder for a project. `--prefix` would also hide the machine's own npmrc.
    let manifest = copy.join("package.json");
    fs::write(&manifest, "{ \"private\": true }\n")
        .map_err(|error| Problem::io("write", &manifest, error))?;
    let settings = copy.join(".npmrc");
    if let Some(folder) = tied_to {
        let theirs = installer.ask_path(folder, &["prefix"])?.join(".npmrc");
        std::os::unix::fs::symlink(theirs, &settings)
            .map_err(|error| Problem::io("write", &settings, error))?;
    }
    let mut command = installer.command(copy);
    command.args([
        "install",
        "--global=false",
        "--workspaces=false",
        "--save",
        "--save-prod",
        "--package-lock",
    ]);
    command.args([
        "--lockfile-version=3",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--loglevel=http",
    ]);
    command
        .args(refresh.then_some("--prefer-online"))
        .args(&installer.options)
        .arg("--")
        .args(&form.packages);
    installer.run(command, progress)?;
    remove(&settings)?;

    let lock = read_record(&copy.join("package-lock.json"))?;
    let (name, version) = choose_program(&lock.ok_or_else(no_program)?, form.program.as_deref())?;
    let program = Path::new(PROGRAMS).join(name);
    if !copy.join(&program).exists() {
        return Err(no_program());
    }
    let needs = if has_addon_for_one_node(copy) {
        let mut node = installer.command_for("node".as_ref(), copy);
        node.env("PATH", search_path(copy, copy, &installer.path)?);
        Needs::NodeAbi(node_abi(node).ok_or_else(|| {
            Problem::new("`node` did not print its version")
                .help("check that `node --version` works, and run `mcpsel pin` again")
        })?)
    } else {
        Needs::AnyNode
    };
    Ok(Installed { version, program, needs })
}

/// The program that npx would run, and its package's version.
fn choose_program(lock: &LockFile, asked_for: Option<&str>) -> Result<(String, String)> {
    let root = lock.packages.get("").ok_or_else(no_program)?;
    let package = |name: &str| lock.packages.get(&format!("node_modules/{name}"));
    let mut named = root.dependencies.keys().filter_map(|name| Some((name, package(name)?)));
    if let Some(program) = asked_for {
        let mut all = named.map(|(_, package)| package).chain(lock.packages.values());
        let provider = all.find(|package| package.bin.contains_key(program)).ok_or_else(no_program)?;
        return Ok((program.to_owned(), provider.version.clone()));
    }
    let (folder, package) = named.next().ok_or_else(no_program)?;
    let unscoped = package.name.as_ref().unwrap_or(folder).rsplit('/').next().unwrap_or_default();
    let program = match package.bin.values().collect::<HashSet<_>>().len() {
        1 => package.bin.keys().next(),
        _ => package.bin.keys().find(|program| *program == unscoped),
    };
    Ok((program.ok_or_else(no_program)?.clone(), package.version.clone()))
}

fn no_program() -> Problem {
    Problem::new("the package has no program that npx would run for this command")
        .help("name one of its programs, as in `npx -p PACKAGE PROGRAM`")
}

/// An addon that uses Node-API loads into any Node. Any other is compiled for one major version.
fn has_addon_for_one_node(copy: &Path) -> bool {
    let files = walkdir::WalkDir::new(copy).into_iter().flatten();
    files.filter(|file| file.path().extension() == Some("node".as_ref())).any(|addon| {
        fs::read(addon.path()).is_ok_and(|bytes| memchr::memmem::find(&bytes, b"napi_").is_none())
    })
}

/// `node` is a command for that program, with no arguments yet.
pub fn node_abi(mut node: Command) -> Option<String> {
    let output = node.args(["-p", "process.versions.modules"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The `PATH` that npx gives a program which starts in `folder`.
pub fn search_path(copy: &Path, folder: &Path, path: &OsStr) -> Result<OsString> {
    let packages = [copy].into_iter().chain(folder.ancestors()).map(|folder| folder.join(PROGRAMS));
    let has_no_colon = |folder: &PathBuf| !folder.as_os_str().as_encoded_bytes().contains(&b':');
    std::env::join_paths(packages.filter(has_no_colon).chain(std::env::split_paths(path)))
        .map_err(Problem::new)
}
