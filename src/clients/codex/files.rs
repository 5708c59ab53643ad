//! Finding and reading Codex's settings, which are in files, in `-c` flags, and on macOS in a device profile.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::policy::profile::Profile;
use crate::clients::agent::{Layer, Layers, Owner};
use crate::config::document::{self, Format, Node};

pub const NAME: &str = "codex";
const SYSTEM_CONFIG: &str = "/etc/codex/config.toml";
pub const PROJECT_CONFIG: &str = ".codex/config.toml";

/// What a `-c` setting has in place of a file's path.
const ON_THE_LINE: &str = "-c";

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("CODEX_HOME", ".codex")
}

pub fn users_config(context: &Context) -> PathBuf {
    home(context).join("config.toml")
}

/// An administrator's file of this name, and then its counterpart in a device profile, which beats it.
pub fn managed(context: &Context, file: &str, key_in_profile: &str) -> Layers {
    let mut layers = Layers::new(Format::Toml);
    layers.read(&Path::new(SYSTEM_CONFIG).with_file_name(file), Owner::Administrator, true);
    let profiles = Profile::all(context, "com.openai.codex");
    layers.add(
        profiles.and_then(|all| Profile::encoded_toml(&all, key_in_profile)),
        Owner::Administrator,
        true,
    );
    layers
}

/// The settings that a project's files beat: the machine's, the user's, and those of `--profile`.
fn weaker_than_project(context: &Context) -> Layers {
    let mut layers = Layers::new(Format::Toml);
    layers.read(Path::new(SYSTEM_CONFIG), Owner::Administrator, true);
    let profile = context.flag_values(NAME, &["-p", "--profile"]).next_back();
    let profile = profile.map(|name| home(context).join(format!("{}.config.toml", name.display())));
    for file in [users_config(context)].into_iter().chain(profile) {
        layers.read(&file, Owner::User, !context.has_flag(NAME, "--ignore-user-config"));
    }
    layers
}

pub fn is_on_the_line(layer: &Layer) -> bool {
    layer.path() == Path::new(ON_THE_LINE)
}

/// Of the administrator's files, only the machine's `config.toml` is weaker than the command line.
pub fn beats_the_line(layer: &Layer) -> bool {
    layer.is_administrators() && layer.path() != Path::new(SYSTEM_CONFIG)
}

/// The key and the value of each `-c` setting.
fn on_the_line(context: &Context) -> impl Iterator<Item = (&str, &str)> {
    let flags = context.flag_values(NAME, &["-c", "--config"]);
    flags.filter_map(|setting| setting.to_str()?.split_once('=')).map(|(key, value)| (key.trim(), value))
}

/// The top-level table that a `-c` setting is about.
pub fn table_of(setting: &str) -> &str {
    setting.split(['.', '=']).next().unwrap_or_default().trim()
}

/// What the `-c` settings together make of a table. Each replaces whatever an earlier one has put at its key.
pub fn table_on_the_line(context: &Context, table: &str) -> Result<Value> {
    let mut root = Value::Null;
    for (key, value) in on_the_line(context).filter(|(key, _)| table_of(key) == table) {
        let mut file = as_file(key, value)?.to_json();
        *value_at(&mut root, key.split('.')) = value_at(&mut file, key.split('.')).take();
    }
    Ok(value_at(&mut root, [table]).take())
}

/// The value at a path, along which tables are made if need be.
pub fn value_at<'k>(root: &mut Value, path: impl IntoIterator<Item = &'k str>) -> &mut Value {
    path.into_iter().fold(root, |table, key| {
        if !table.is_object() {
            *table = json!({});
        }
        &mut table[key]
    })
}

/// The `-c` settings that matter to a selection, and then what an administrator enforces.
fn stronger_than_project(context: &Context) -> Layers {
    let mut layers = Layers::new(Format::Toml);
    for (key, value) in on_the_line(context) {
        if ["mcp_servers", "plugins", "skills", "features.plugins", "project"]
            .iter()
            .any(|start| key.starts_with(start))
        {
            layers.add(as_file(key, value).map(Some), Owner::Project, true);
        }
    }
    layers.append(managed(context, "managed_config.toml", "config_toml_base64"));
    layers
}

/// A `-c` setting as a file of one line.
fn as_file(key: &str, value: &str) -> Result<Node> {
    if key == "mcp_servers" {
        return Err(Problem::new("`-c mcp_servers=…` would replace the servers that you selected")
            .help("write it as `-c mcp_servers.NAME.KEY=…`, which adds to it"));
    }
    // Its keys cannot be quoted, and a value that is not TOML is a string.
    let key = key.split('.').map(|part| json!(part).to_string()).collect::<Vec<_>>().join(".");
    let parse =
        |value: &str| document::parse(Path::new(ON_THE_LINE), format!("{key} = {value}"), Format::Toml);
    parse(value).or_else(|_| parse(&json!(value).to_string()))
}

/// The folders from the current one up to the nearest with one of the `project_root_markers`.
pub fn project_folders(context: &Context) -> Vec<&Path> {
    folders_by(context, &weaker_than_project(context), &stronger_than_project(context))
}

fn folders_by<'a>(context: &'a Context, weaker: &[Layer], stronger: &[Layer]) -> Vec<&'a Path> {
    let active = weaker.iter().chain(stronger).filter(|layer| layer.is_active);
    let markers = active.rev().find_map(|layer| layer.root.get("project_root_markers"));
    let markers = markers.map_or(vec![".git"], |markers| markers.items().filter_map(Node::as_str).collect());
    let is_root = |folder: &Path| markers.iter().any(|marker| folder.join(marker).exists());
    context.cwd.ancestors().take(context.cwd.ancestors().position(is_root).unwrap_or(0) + 1).collect()
}

/// All of Codex's settings. A project's file is active only in a folder that the user has told Codex to trust.
pub fn settings(context: &Context) -> Layers {
    let mut layers = weaker_than_project(context);
    let stronger = stronger_than_project(context);
    let folders = folders_by(context, &layers, &stronger);
    let root = folders.last().copied().unwrap_or(&context.cwd);
    let main = context.main_work_tree();
    let level = |folder: &Path| {
        let mut active = layers.iter().rev().filter(|layer| layer.is_active);
        active.find_map(|layer| {
            layer.root.at(&["projects", &folder.to_string_lossy(), "trust_level"])?.as_str()
        })
    };
    let mut projects = Layers::new(Format::Toml);
    for &folder in folders.iter().rev().filter(|folder| folder.join(".codex") != home(context)) {
        let is_trusted = context.has_flag(NAME, "--trust")
            || [folder, root, &context.project, &main].into_iter().find_map(level) == Some("trusted");
        let file = projects.parse(&folder.join(PROJECT_CONFIG));
        projects.add(if is_trusted { file } else { file.or(Ok(None)) }, Owner::Project, is_trusted);
    }
    layers.append(projects);
    layers.append(stronger);
    layers
}

/// The files whose entries may add to a server of the user's config: a profile, and the project's trusted files.
pub fn amending(context: &Context) -> Vec<Node> {
    let settings = settings(context);
    let others = [users_config(context), ON_THE_LINE.into()];
    let files = settings.iter().filter(|layer| layer.is_active && !layer.is_administrators());
    files
        .filter(|layer| others.iter().all(|other| other != layer.path()))
        .map(|layer| layer.root.clone())
        .collect()
}
