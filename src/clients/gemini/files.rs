//! Finding and reading Gemini's settings.

use std::path::{Path, PathBuf};

use super::trust::{CHECKS_TRUST, Trust};
use crate::base::paths::Context;
use crate::base::problem::Place;
use crate::clients::agent::{Layers, Owner};
use crate::config::document::{Format, Node, read_or_skip};

pub const NAME: &str = "gemini";
pub const PROJECT_SETTINGS: &str = ".gemini/settings.json";

pub fn system_folder(context: &Context) -> PathBuf {
    context.os.managed_folder("gemini-cli", "GeminiCli")
}

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("GEMINI_CLI_HOME", "").join(".gemini")
}

pub fn users_settings(context: &Context) -> PathBuf {
    home(context).join("settings.json")
}

pub fn settings(context: &Context) -> Layers {
    let system = context.var_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.unwrap_or_else(|| system_folder(context).join("settings.json"));
    let defaults = context.var_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
    let mut layers = Layers::new(Format::Jsonc);
    layers.read(
        &defaults.unwrap_or(system.with_file_name("system-defaults.json")),
        Owner::Administrator,
        true,
    );
    layers.read(&users_settings(context), Owner::User, true);
    if context.cwd.join(".gemini") != home(context) {
        // In a folder that is not trusted no server starts at all, so this file counts whenever any does.
        layers.read_if_sound(&context.cwd.join(PROJECT_SETTINGS), Owner::Project, true);
    }
    layers.read(&system, Owner::Administrator, true);
    layers
}

/// Where `gemini mcp disable` has switched the server off, among the switches that are kept in this folder.
pub fn switched_off(folder: &Path, name: &str) -> Option<Place> {
    let switches = read_or_skip(folder.join("mcp-server-enablement.json"))?;
    let switch = switches.at(&[&name.trim().to_lowercase(), "enabled"])?;
    (switch.as_bool() == Some(false)).then(|| switch.place())
}

/// Whether Gemini trusts the current folder. What switches its check off counts only if `is_launching`.
pub fn trust(context: &Context, settings: &Layers, is_launching: bool) -> Trust {
    let is_skipped = settings.setting_outside_project(CHECKS_TRUST).and_then(Node::as_bool) == Some(false)
        || context.var("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true")
        || context.has_flag(NAME, "--skip-trust");
    if is_launching && is_skipped {
        return Trust::Trusted;
    }
    let rules = context.var_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = rules.unwrap_or_else(|| home(context).join("trustedFolders.json"));
    // Gemini stores these paths in lower case where the system ignores case.
    Trust::listed_in(&rules, &context.cwd, context.os.ignores_case)
}
