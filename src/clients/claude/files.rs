//! Finding and reading Claude's settings. Its state file has a reader of its own, in `state_file.rs`.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::state_file::StateFile;
use crate::base::glob;
use crate::base::paths::{Context, LaunchingAgent};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::own::layers::{given_json, is_inline};
use crate::clients::agent::{Layers, Owner};
use crate::config::document::{Format, Node};

/// The folder of an administrator's files.
pub fn managed_folder(context: &Context) -> PathBuf {
    context.os.managed_folder("claude-code", "ClaudeCode")
}

pub fn config_folder(context: &Context) -> PathBuf {
    context.var_or_home("CLAUDE_CONFIG_DIR", ".claude")
}

/// An administrator's list of servers, which takes the place of all others.
pub fn managed_servers_path(context: &Context) -> PathBuf {
    managed_folder(context).join("managed-mcp.json")
}

/// The problem that an administrator has fixed Claude's servers, if that is so.
pub fn managed_servers_file(context: &Context) -> Option<Problem> {
    let path = managed_servers_path(context);
    path.exists().then(|| {
        Problem::new(format!("an administrator has fixed Claude's servers in {}", path.display()))
            .help("while that file exists Claude takes no others, but `+-NAME` can leave one of them out")
            .agents_limit()
    })
}

/// Claude's settings, the weakest first: the user's, the project's, the project's local ones, `--settings`, and
/// an administrator's. `launch` is there if it is Claude that starts. A file that cannot be read counts as
/// empty, as it does for Claude.
pub fn settings(context: &Context, launch: Option<&LaunchingAgent>, with_project: bool) -> Layers {
    let flag = launch.and_then(|launch| launch.flag("--settings")?.last());
    let given = flag.and_then(|value| given_settings(context, value, false).ok()?);
    settings_with(given, context, launch, with_project)
}

/// The same, for a caller that has read `--settings` itself.
pub fn settings_with(
    given: Option<Node>,
    context: &Context,
    launch: Option<&LaunchingAgent>,
    with_project: bool,
) -> Layers {
    let is_on = |source| reads_source(launch, source);
    let users = config_folder(context).join("settings.json");
    let mut layers = Layers::new(Format::Jsonc);
    if is_on("user") {
        layers.read_or_skip(&users, Owner::User);
    }
    if with_project {
        // Of the local ones, the main checkout's beats the current folder's.
        let mut files = vec![
            ("project", context.cwd.join(".claude/settings.json")),
            ("local", context.cwd.join(".claude/settings.local.json")),
            ("local", context.main_work_tree().join(".claude/settings.local.json")),
        ];
        files.dedup();
        for (_, path) in files.iter().filter(|(source, path)| is_on(source) && *path != users) {
            layers.read_or_skip(path, Owner::Project);
        }
    }
    layers.add(Ok(given), Owner::User, true);
    let managed = ["managed-settings.json", "managed-settings.d/*.json"]
        .map(|files| glob::expand(&managed_folder(context), files));
    for path in managed.concat().into_iter().chain([config_folder(context).join("remote-settings.json")]) {
        layers.read_or_skip(&path, Owner::Administrator);
    }
    let hosts =
        launch.and_then(|launch| hosts_policy(context, launch.flag("--managed-settings")?.last()?, &layers));
    layers.add(Ok(hosts), Owner::Administrator, true);
    layers
}

/// The settings that say which servers may run.
pub const POLICY_KEYS: [&str; 4] =
    ["deniedMcpServers", "allowedMcpServers", "allowManagedMcpServersOnly", "strictPluginOnlyCustomization"];

/// What Claude keeps of a host's managed settings. Its allow list counts only where the administrator has none.
fn hosts_policy(context: &Context, value: &OsStr, others: &Layers) -> Option<Node> {
    let name = "--managed-settings".as_ref();
    let given = is_inline(value).then(|| given_json(context, value, name).ok())??;
    let is_overruled = |key: &str| {
        key == "allowedMcpServers"
            && others.roots_of(Owner::Administrator).any(|file| file.get(key).is_some())
    };
    let keys = POLICY_KEYS.into_iter().filter(|key| !is_overruled(key));
    let rules: serde_json::Value = keys.filter_map(|key| Some((key, given.get(key)?.to_json()))).collect();
    given_json(context, rules.to_string().as_ref(), name).ok()
}

/// Whether `--setting-sources` leaves `user`, `project` or `local` in.
pub fn reads_source(launch: Option<&LaunchingAgent>, source: &str) -> bool {
    let sources = launch.and_then(|launch| launch.flag("--setting-sources")?.last()?.to_str());
    sources.is_none_or(|list| list.split(',').any(|listed| listed.trim() == source))
}

/// An administrator's rule that only plugins may bring this, which is `mcp` or `skills`.
pub fn plugins_only<'a>(settings: &'a Layers, what: &str) -> Option<&'a Node> {
    let files = settings.roots_of(Owner::Administrator);
    let mut rules = files.filter_map(|file| file.get("strictPluginOnlyCustomization"));
    rules.find(|rule| rule.as_bool() == Some(true) || rule.items().any(|kind| kind.as_str() == Some(what)))
}

/// The value of `--settings`. A pipe can be read only once, so it is left to Claude unless `takes_pipe`.
pub fn given_settings(context: &Context, value: &OsStr, takes_pipe: bool) -> Result<Option<Node>> {
    let path = context.path(if is_inline(value) { "--settings".as_ref() } else { value });
    (is_inline(value) || path.is_file() || takes_pipe).then(|| given_json(context, value, &path)).transpose()
}

/// The servers of `.mcp.json` that the user turned down at Claude's own prompt.
pub fn rejected(context: &Context, state: Option<&StateFile>) -> Vec<String> {
    let settings = settings(context, None, true);
    let in_settings = settings.roots().flat_map(|root| root.strings_at(&["disabledMcpjsonServers"]));
    in_settings.map(str::to_owned).chain(state.into_iter().flat_map(|state| state.rejected.clone())).collect()
}
