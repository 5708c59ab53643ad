//! Installing what `npx` would run.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::installer::Installer;
use super::like_npx::{self, Npx};
use crate::base::files::{read_record, remove};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::state::pins::form::{Form, Reason};
use crate::state::pins::record::{Installed, Needs, NpxFacts};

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

/// Makes npm take the folder for a project. `--prefix` would also hide the machine's own npmrc.
pub fn make_project(installer: &Installer, copy: &Path) -> Result<()> {
    let manifest = copy.join("package.json");
    // `npm install` refuses the variable for allowed scripts, which npx takes, and which npm sets for all
    // that it runs. The manifest is the place that outranks `.npmrc` as the variable does.
    let allowed = installer.variables.npm_setting("allow-scripts");
    let names = allowed.as_ref().map_or("", |(_, names)| names).split([',', '\n']).map(str::trim);
    let names = Value::from_iter(names.filter(|name| !name.is_empty()).map(|name| (name, true)));
    fs::write(&manifest, json!({ "private": true, "allowScripts": names }).to_string())
        .map_err(|error| Problem::io("write", &manifest, error))
}

/// Asks npm and npx, in `folder`, how they would start a program. The inner error says why a pin would not
/// start it alike. Otherwise the installer now has the Node that npx runs.
pub fn survey(installer: &mut Installer, folder: &Path) -> Result<Result<NpxFacts, Reason>> {
    let mut facts = NpxFacts::default();
    for file in ["userconfig", "globalconfig"] {
        let mut npm = installer.command(folder)?;
        npm.args(["config", "get", "--workspaces=false"]).args(&installer.options).arg(file);
        // npm refuses to print a path that looks to it like a secret. The usual places are read anyway.
        facts.settings_files.extend(installer.answer(&mut npm).ok().map(PathBuf::from));
    }
    if let Err(reason) = like_npx::exported_settings(&facts, folder, &installer.variables) {
        return Ok(Err(reason));
    }
    let Some(npx) = installer.runner_path.as_deref().map(Npx::at).filter(|npx| npx.is_wrapper) else {
        return Ok(Ok(facts));
    };
    let mut asked = installer.command_for(&npx.program, folder)?;
    let by_npx = installer.answer(asked.args(["--offline", "-c", "node -p process.execPath"])).ok();
    let path = npx.search_path(&installer.variables.path());
    facts.node = like_npx::node_on(&path);
    installer.variables.0.insert("PATH".to_owned(), path);
    let by_pin = installer.answer(node_for(installer, folder)?.args(["-p", "process.execPath"])).ok();
    let is_same = by_npx.is_some() && by_npx == by_pin;
    Ok(if is_same { Ok(facts) } else { Err(like_npx::OWN_NODE.to_owned()) })
}

/// A command for the Node that a program in `copy` would get.
pub fn node_for(installer: &Installer, copy: &Path) -> Result<Command> {
    let mut node = installer.command_for_package("node".as_ref(), copy)?;
    node.env("PATH", search_path(copy, copy, &installer.variables.path())?);
    Ok(node)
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
    let settings = copy.join(".npmrc");
    if let Some(folder) = tied_to {
        let theirs = installer.ask_path(folder, &["prefix"])?.join(".npmrc");
        std::os::unix::fs::symlink(theirs, &settings)
            .map_err(|error| Problem::io("write", &settings, error))?;
    }
    let allowed_scripts = installer.variables.npm_setting("allow-scripts").map(|(variable, _)| variable);
    let mut command = installer.command(copy)?;
    allowed_scripts.inspect(|variable| _ = command.env_remove(variable));
    command.args([
        "install",
        "--global=false",
        "--workspaces=false",
        "--save",
        "--save-prod",
        "--package-lock",
        "--package-lock-only=false",
        "--location=project",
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
        .args(installer.is_confined().then_some("--ignore-scripts"))
        .arg("--")
        .args(&form.packages);
    installer.run(command, progress)?;
    remove(&settings)?;
    installer.remove_cache(copy)?;
    if installer.is_confined() {
        // The scripts run apart from the download, where they cannot read the registry's token.
        let mut scripts = installer.command_for_package(&installer.program, copy)?;
        allowed_scripts.inspect(|variable| _ = scripts.env_remove(variable));
        scripts.args(["rebuild", "--global=false", "--workspaces=false", "--no-update-notifier"]);
        scripts.args(
            installer
                .options
                .iter()
                .filter(|option| option.as_encoded_bytes().starts_with(b"--ignore-scripts")),
        );
        installer.run(scripts, progress)?;
    }

    let lock = read_record(&copy.join("package-lock.json"))?;
    let (name, version) = choose_program(&lock.ok_or_else(no_program)?, form.program.as_deref())?;
    let program = Path::new(PROGRAMS).join(name);
    if !copy.join(&program).exists() {
        return Err(no_program());
    }
    let needs = if has_addon_for_one_node(copy) {
        Needs::NodeAbi(node_abi(node_for(installer, copy)?).ok_or_else(|| {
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
    let output = patience::output(node.args(["-p", "process.versions.modules"])).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The `PATH` that npx gives a program which starts in `folder`.
pub fn search_path(copy: &Path, folder: &Path, path: &OsStr) -> Result<OsString> {
    let packages = [copy].into_iter().chain(folder.ancestors()).map(|folder| folder.join(PROGRAMS));
    let has_no_colon = |folder: &PathBuf| !folder.as_os_str().as_encoded_bytes().contains(&b':');
    std::env::join_paths(packages.filter(has_no_colon).chain(std::env::split_paths(path)))
        .map_err(Problem::new)
}
