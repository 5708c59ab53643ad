//! Installing what `uvx` would run.

use std::path::Path;

use super::installer::Installer;
use crate::base::files::paths_in;
use crate::base::problem::{Problem, Result};
use crate::state::pins::form::Form;
use crate::state::pins::record::{Installed, Needs, interpreter_beside};
use crate::state::pins::uvx::normalised;

/// Whether uvx would run a copy from `uv tool install`, which may be of a package that no index has.
pub fn is_installed_globally(installer: &Installer, form: &Form, folder: &Path) -> Result<bool> {
    let Some(name) = form.takes_installed.first() else { return Ok(false) };
    Ok(installer.ask_path(folder, &["tool", "dir", "--color=never"])?.join(name).exists())
}

/// Like uvx, `uv tool install` reads the user's and the machine's settings, and no project's.
pub fn install(
    installer: &Installer,
    form: &Form,
    copy: &Path,
    refresh: bool,
    progress: &dyn Fn(&str),
) -> Result<Installed> {
    let mut command = installer.command(copy)?;
    command.env("UV_TOOL_DIR", copy.join("tools")).env("UV_TOOL_BIN_DIR", copy.join("bin"));
    // The user's own link mode may leave the files in uv's cache, which gets cleaned.
    command.args(["tool", "install", "--color=never", "--link-mode=copy", "--compile-bytecode"]);
    command.args(refresh.then_some("--refresh")).args(&installer.options).arg("--").args(&form.packages);
    installer.run(command, progress)?;
    installer.remove_cache(copy)?;

    let environment = paths_in(&copy.join("tools")).find(|folder| folder.join("pyvenv.cfg").exists());
    let environment = environment.ok_or_else(|| {
        Problem::new("uv installed nothing").help("check that the entry's `uvx` command works in your shell")
    })?;
    let package = environment.file_name().unwrap_or_default().to_string_lossy();
    let program =
        Path::new("tools").join(&*package).join("bin").join(form.program.as_deref().unwrap_or(&package));
    let interpreter = interpreter_beside(&copy.join(&program)).filter(|_| copy.join(&program).exists());
    let interpreter = interpreter.ok_or_else(|| {
        Problem::new("the package has no program that uvx would run for this command")
            .help("name one of its programs, as in `uvx --from PACKAGE PROGRAM`")
    })?;
    let version = version_of(&environment, &package).ok_or_else(|| {
        Problem::new("the installed package has no version in its metadata, so it cannot be pinned")
    })?;
    Ok(Installed { version, program, needs: Needs::Python { interpreter, uv: installer.program.clone() } })
}

/// Each installed package has a folder `NAME-VERSION.dist-info`.
fn version_of(environment: &Path, package: &str) -> Option<String> {
    let libraries = paths_in(&environment.join("lib"));
    libraries.flat_map(|python| paths_in(&python.join("site-packages"))).find_map(|folder| {
        let (name, version) = folder.file_name()?.to_str()?.strip_suffix(".dist-info")?.rsplit_once('-')?;
        (normalised(name) == package).then(|| version.to_owned())
    })
}
