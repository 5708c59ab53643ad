//! Finding and reading Qwen Code's settings.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::clients::agent::{Layers, Owner};
use crate::clients::gemini::trust::Trust;
use crate::config::document::Format;

pub const NAME: &str = "qwen";
pub const PROJECT_SETTINGS: &str = ".qwen/settings.json";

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

pub fn settings(context: &Context) -> Layers {
    let folder = context.os.managed_folder("qwen-code", "QwenCode");
    let system = |variable, file| context.var_path(variable).unwrap_or_else(|| folder.join(file));
    let mut layers = Layers::new(Format::Jsonc);
    layers.read(
        &system("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "system-defaults.json"),
        Owner::Administrator,
        true,
    );
    layers.read(&users_settings(context), Owner::User, !ignores_settings(context));
    if context.cwd.join(".qwen") != home(context) {
        layers.read_if_sound(&context.cwd.join(PROJECT_SETTINGS), Owner::Project, false);
    }
    layers.read(&system("QWEN_CODE_SYSTEM_SETTINGS_PATH", "settings.json"), Owner::Administrator, true);
    layers
}

/// Unlike Gemini, Qwen minds letter case on every system.
pub fn trust(context: &Context) -> Trust {
    let rules = context.var_path("QWEN_CODE_TRUSTED_FOLDERS_PATH");
    Trust::listed_in(&rules.unwrap_or_else(|| home(context).join("trustedFolders.json")), &context.cwd, false)
}
