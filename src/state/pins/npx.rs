//! Reading an `npx` command.

use std::path::Path;

use serde_json::Value;

use super::form::{Form, LOCAL_PATH, Reason, is_program_name, read_options};
use crate::config::references::template::Template;
use crate::config::runner_grammar::Grammar;

pub fn read(args: &[Template]) -> Result<Form, Reason> {
    let (mut form, word) = read_options(args, Grammar::Npx, is_local)?;
    if form.packages.is_empty() {
        form.packages.push(word);
    } else if is_program_name(&word) {
        form.program = Some(word);
    } else {
        return Err("the word after its packages is not a program's name".to_owned());
    }
    if form.packages.iter().any(|package| is_local(package)) {
        return Err(LOCAL_PATH.to_owned());
    }
    form.takes_installed = form.packages.iter().filter_map(|it| name_if_any_copy_may_do(it)).collect();
    Ok(form)
}

/// The name, and what follows its `@`.
pub fn split_version(package: &str) -> (&str, Option<&str>) {
    match package.char_indices().skip(1).find(|(_, c)| *c == '@') {
        Some((at, _)) => (&package[..at], Some(&package[at + 1..])),
        None => (package, None),
    }
}

/// To npm, `a/b` is a repository on GitHub, and `a/b/c` is a folder.
fn is_local(package: &str) -> bool {
    let is_path = |text: &str| {
        let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| text.ends_with(ending));
        let before_ref = text.split('#').next().unwrap_or(text);
        ["file:", "link:", ".", "/", "~/"].iter().any(|start| text.starts_with(start))
            || (!text.contains(':') && (is_archive || before_ref.matches('/').count() > 1))
    };
    is_path(package) || split_version(package).1.is_some_and(is_path)
}

/// Whether npm would clone it.
pub fn is_repository(package: &str) -> bool {
    let place = split_version(package).1.filter(|_| !package.starts_with("git")).unwrap_or(package);
    let is_short = !place.starts_with('@') && !place.contains(':') && place.contains('/');
    let is_hosted =
        ["git+", "git:", "git@", "github:", "gitlab:", "bitbucket:", "gist:", "https://github.com/"];
    is_short || is_hosted.iter().any(|start| place.starts_with(start))
}

/// With a bare name or a range, npx runs an installed copy. With a tag or an exact version, such a copy
/// counts only if it is that very release.
fn name_if_any_copy_may_do(package: &str) -> Option<String> {
    let (name, version) = split_version(package);
    let is_range = |version: &str| {
        let release = version.split(['-', '+']).next().unwrap_or(version);
        let is_exact = release.split('.').filter(|number| number.parse::<u64>().is_ok()).count() == 3;
        !is_exact && !version.starts_with(|c: char| c.is_ascii_alphabetic())
    };
    let unscoped =
        name.strip_prefix('@').and_then(|name| name.split_once('/')).map_or(name, |(_, rest)| rest);
    (is_program_name(unscoped) && version.is_none_or(is_range)).then(|| name.to_owned())
}

/// Whether npx, started in `folder`, may take one of these from the project there.
pub fn project_has(folder: &Path, names: &[String]) -> bool {
    names.iter().any(|name| {
        folder.ancestors().any(|folder| {
            let modules = folder.join("node_modules");
            modules.join(name).exists() || modules.join(".bin").join(name).exists() || provides(folder, name)
        })
    })
}

/// Whether the folder is itself a package with a program of this name.
fn provides(folder: &Path, name: &str) -> bool {
    let file = Some(folder.join("package.json")).filter(|file| file.is_file());
    let manifest = file.and_then(|file| serde_json::from_slice::<Value>(&std::fs::read(file).ok()?).ok());
    manifest.is_some_and(|manifest| match &manifest["bin"] {
        Value::String(_) => manifest["name"].as_str().and_then(|own| own.rsplit('/').next()) == Some(name),
        programs => programs.get(name).is_some(),
    })
}
