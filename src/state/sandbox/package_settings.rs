//! Giving npm and uv the user's registry, proxy and certificate settings inside a sandbox.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::plan::{Environment, Plan};
use super::programs::{allow_program, is_among};
use crate::base::files::{paths_in, write_private};
use crate::base::paths::{expand_tilde, real_path};
use crate::base::problem::Result;
use crate::base::text::names_a_secret;

const NPM_LIKE: [&str; 6] = ["npx", "npm", "pnpm", "pnpx", "yarn", "bunx"];
const UV_LIKE: [&str; 2] = ["uv", "uvx"];
/// The settings that name a place to write, or another file of settings.
const PLACES: &str =
    "cache logs-dir userconfig globalconfig cache-dir tool-dir tool-bin-dir python-install-dir";

/// The name of the setting in one of npm's or uv's variables.
fn setting_in(variable: &str) -> Option<String> {
    let name = variable.to_ascii_lowercase().replace('_', "-");
    name.strip_prefix("npm-config-").or(name.strip_prefix("uv-")).map(str::to_owned)
}

pub fn npm_variable<'v>(variables: &'v Environment, key: &str) -> Option<&'v OsString> {
    let is_it = |name: &str| name.starts_with(['n', 'N']) && setting_in(name).as_deref() == Some(key);
    variables.iter().find(|(name, value)| is_it(name) && !value.is_empty()).map(|(_, value)| value)
}

/// The `.npmrc` files that npm would read, the weakest first. `variables` are those that it would have.
pub fn npm_files(plan: &mut Plan, variables: &Environment, tied_to: Option<&Path>) -> Vec<PathBuf> {
    let named = |key| npm_variable(variables, key).map(|file| plan.context.path(file));
    let (global, user) = (named("globalconfig"), named("userconfig"));
    let user = user.unwrap_or_else(|| plan.context.home.join(".npmrc"));
    let global = global.or_else(|| Some(npm_prefix(plan, variables, &user)?.join("etc/npmrc")));
    let home = real_path(&plan.context.home);
    let projects =
        tied_to.into_iter().flat_map(Path::ancestors).take_while(|it| !home.starts_with(real_path(it)));
    let mut projects: Vec<_> =
        projects.map(|it| it.join(".npmrc")).filter(|file| !file.is_symlink()).collect();
    projects.reverse();
    let all = [PathBuf::from("/etc/npmrc")].into_iter().chain(global).chain([user]).chain(projects);
    all.filter(|file| file.is_file()).collect()
}

/// Where `npm install -g` installs.
pub fn npm_prefix(plan: &mut Plan, variables: &Environment, users_file: &Path) -> Option<PathBuf> {
    let text = text_of(&[users_file.to_owned()]);
    let in_file = settings(&text).filter(|(key, _)| *key == "prefix").last().map(|(_, value)| value.into());
    let set = npm_variable(variables, "prefix").cloned().or(in_file).map(|prefix| plan.context.path(prefix));
    set.or_else(|| Some(real_path(&allow_program(plan, "node".as_ref())?).ancestors().nth(2)?.to_owned()))
}

fn uv_file(plan: &Plan, variables: &Environment) -> Option<PathBuf> {
    let named = variables.get("UV_CONFIG_FILE").map(|file| plan.context.path(file));
    Some(named.unwrap_or_else(|| plan.context.config_home().join("uv/uv.toml"))).filter(|file| file.is_file())
}

fn text_of(files: &[PathBuf]) -> String {
    let texts = files.iter().filter(|file| file.is_file()).filter_map(|file| std::fs::read(file).ok());
    texts
        .map(|bytes| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned() + "\n")
        .collect()
}

fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    lines.filter_map(|line| line.split_once('=')).map(|(key, value)| (key.trim(), value.trim()))
}

/// The setting's value without a password, or `None` if a package's code must not have the setting at all. A proxy
/// keeps its password, as it does in `HTTPS_PROXY`.
fn public_value(key: &str, value: &str) -> Option<String> {
    let is_credential =
        key.starts_with(['_', '-', '/']) || names_a_secret(key) || ["otp", "keyfile"].contains(&key);
    let public = if key.ends_with("proxy") { value.to_owned() } else { without_logins(value) };
    (!is_credential && !PLACES.split(' ').any(|place| place == key)).then_some(public)
}

/// The text without the part of each URL before its host. Some registries take a token as the user's name.
fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let first = parts.next();
    let from_host = parts.map(|rest| {
        let end = rest.find(|c: char| c == '/' || c == '"' || c.is_whitespace()).unwrap_or(rest.len());
        &rest[rest[..end].rfind('@').map_or(0, |at| at + 1)..]
    });
    Vec::from_iter(first.into_iter().chain(from_host)).join("://")
}

/// For fetching a package while none of its code runs: the settings as they are, with their tokens. `variables` are
/// all that the runner would have.
pub fn allow_with_tokens(plan: &mut Plan, variables: &Environment, files: &[PathBuf]) {
    let text = text_of(files);
    let is_wanted = |name: &str| setting_in(name).is_some() || text.contains(&format!("${{{name}"));
    let wanted = variables.iter().filter(|(name, _)| is_wanted(name));
    plan.variables.extend(wanted.map(|(name, value)| (name.clone(), value.clone())));
    plan.policy.read.extend(files.iter().map(|file| real_path(file)));
    allow_what_is_named(plan, &text);
}

/// The files with uv's settings, and the Pythons that it may choose from.
pub fn prepare_for_uv(plan: &mut Plan, variables: &Environment) -> Vec<PathBuf> {
    let data = plan.context.data_dir().with_file_name("uv/python");
    let managed = variables.get("UV_PYTHON_INSTALL_DIR").map_or(data, |folder| plan.context.path(folder));
    allow_program(plan, "python3".as_ref());
    // The folder of uv's own Pythons cannot be written, so uv gets another, and finds these on PATH, the newest first.
    let version = |python: &PathBuf| -> Vec<u32> {
        let name = python.file_name().unwrap_or_default().to_string_lossy();
        name.split(['-', '.']).filter_map(|number| number.parse().ok()).collect()
    };
    let mut pythons: Vec<_> = paths_in(&managed).filter(|python| !python.is_symlink()).collect();
    pythons.sort_by_key(version);
    for folder in pythons.iter().map(|python| python.join("bin")) {
        if allow_program(plan, folder.join("python3").as_ref()).is_some() {
            plan.put_first_on_path(&folder);
        }
    }
    // uv looks for this file in each folder above its own, and stops at one that it cannot read.
    let starts = [plan.folder.clone(), plan.own_folder.clone()];
    let users = plan.context.config_home().join("uv");
    for folder in starts.iter().flat_map(|it| it.ancestors()).chain([users.as_path()]) {
        plan.allow(&folder.join(".python-version"));
    }
    Vec::from_iter(uv_file(plan, variables))
}

/// For npm or uv when they run a package's code: the settings without their tokens. It does nothing unless the plan
/// has such a program.
pub fn allow_without_tokens(plan: &mut Plan, tied_to: Option<&Path>) -> Result<()> {
    let runs = |names: &[&str]| plan.programs.iter().any(|program| is_among(names, program));
    let (runs_npm, runs_uv) = (runs(&NPM_LIKE), runs(&UV_LIKE));
    if !runs_npm && !runs_uv {
        return Ok(());
    }
    // They make the programs that they install executable.
    plan.policy.changes_modes = true;
    for (name, value) in plan.outside {
        if let Some(value) = setting_in(name).and_then(|key| public_value(&key, value.to_str()?)) {
            plan.variables.entry(name.clone()).or_insert(value.into());
        }
    }
    if runs_npm {
        let text = text_of(&npm_files(plan, plan.outside, tied_to));
        let line = |(key, value): (&str, &str)| {
            let value = expand_tilde(public_value(key, value)?.as_ref(), &plan.context.home);
            Some(format!("{key}={}\n", value.display()))
        };
        let public: String = settings(&text).filter_map(line).collect();
        let file = plan.own_folder.join("npmrc");
        write_private(&file, public.as_bytes())?;
        plan.variables.entry("npm_config_userconfig".to_owned()).or_insert(file.clone().into());
        plan.policy.read.push(file);
        allow_what_is_named(plan, &public);
    }
    if runs_uv {
        let files = prepare_for_uv(plan, plan.outside);
        let public = without_logins(&text_of(&files));
        if !files.is_empty() {
            let file = plan.own_folder.join("uv.toml");
            write_private(&file, public.as_bytes())?;
            plan.set("UV_CONFIG_FILE", &file);
            plan.policy.read.push(file);
        }
        allow_what_is_named(plan, &public);
    }
    Ok(())
}

/// Allows the certificates and the folders of packages that these settings, or the plan's variables, name.
pub fn allow_what_is_named(plan: &mut Plan, settings: &str) {
    let variables = plan.variables.iter().filter(|(name, _)| setting_in(name).is_some());
    let values: Vec<_> = variables.map(|(_, value)| value.to_string_lossy().into_owned()).collect();
    let words = values.iter().map(String::as_str).chain([settings]).flat_map(|text| {
        text.split(['\n', '\r', '=', '"', '\'', ',']).map(|word| word.trim().trim_start_matches("file://"))
    });
    let is_package = |file: &PathBuf| {
        [".whl", ".tar.gz", ".tgz"].iter().any(|ending| file.to_string_lossy().ends_with(ending))
    };
    for word in words.filter(|word| word.starts_with(['/', '~']) && !word.starts_with("//")) {
        let path = real_path(&plan.context.path(word));
        plan.allow_certificates(&path);
        let packages: Vec<_> = paths_in(&path).chain([path.clone()]).filter(is_package).collect();
        packages.iter().for_each(|package| plan.allow(package));
        if !packages.is_empty() && path.is_dir() && !plan.holds_private(&path) {
            plan.policy.list.push(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_loses_each_kind_of_credential() {
        for (key, value, public) in [
            ("index-url", "https://me:p@ss@a.invalid/x", Some("https://a.invalid/x")),
            (
                "index",
                "https://TOKEN@a.invalid https://TOKEN:@b.invalid/",
                Some("https://a.invalid https://b.invalid/"),
            ),
            ("@team:registry", "https://a.invalid/@team/", Some("https://a.invalid/@team/")),
            ("https-proxy", "http://me:word@a.invalid", Some("http://me:word@a.invalid")),
            ("//a.invalid/:_authToken", "TOKEN", None),
            ("index-team-password", "word", None),
        ] {
            assert_eq!(public_value(key, value).as_deref(), public, "{key}");
        }
    }
}
