//! Finding and reading Qwen Code's settings.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::clients::agent::{Layers, Owner};
use crate::clients::gemini::trust::{CHECKS_TRUST, Trust};
use crate::config::document::{Format, Node};

pub const NAME: &str = "qwen";
pub const PROJECT_SETTINGS: &str = ".qwen/settings.json";
pub const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("QWEN_HOME", ".qwen")
}

pub fn users_settings(context: &Context) -> PathBuf {
    home(context).join("settings.json")
}

/// In its bare mode and its safe mode, Qwen ignores the user's settings.
pub fn ignores_settings(context: &Context) -> bool {
    ["--bare", "--safe-mode"].iter().any(|flag| context.has_flag(NAME, flag))
        || ["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"].iter().any(|variable| context.is_on(variable))
}

fn system_settings(context: &Context) -> PathBuf {
    let usual = || context.os.managed_folder("qwen-code", "QwenCode").join("settings.json");
    context.var_path("QWEN_CODE_SYSTEM_SETTINGS_PATH").unwrap_or_else(usual)
}

pub fn system_defaults(context: &Context) -> PathBuf {
    let usual = || system_settings(context).with_file_name("system-defaults.json");
    context.var_path(DEFAULTS_VARIABLE).unwrap_or_else(usual)
}

pub fn settings(context: &Context) -> Layers {
    let mut layers = Layers::new(Format::Jsonc);
    layers.read(&system_defaults(context), Owner::Administrator, true);
    layers.read(&users_settings(context), Owner::User, !ignores_settings(context));
    if context.cwd.join(".qwen") != home(context) {
        layers.read_if_sound(&context.cwd.join(PROJECT_SETTINGS), Owner::Project, false);
    }
    layers.read(&system_settings(context), Owner::Administrator, true);
    layers
}

/// Unless it is told to check, Qwen trusts every folder.
pub fn checks_trust(settings: &Layers) -> bool {
    settings.setting_outside_project(CHECKS_TRUST).and_then(Node::as_bool) == Some(true)
}

/// Unlike Gemini, Qwen minds letter case on every system.
pub fn trust(context: &Context) -> Trust {
    let rules = context.var_path("QWEN_CODE_TRUSTED_FOLDERS_PATH");
    Trust::listed_in(&rules.unwrap_or_else(|| home(context).join("trustedFolders.json")), &context.cwd, false)
}
