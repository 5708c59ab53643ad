//! What Claude's own files say about servers.

use std::path::Path;

use serde_json::{Value, json};

use super::hooks;
use super::plugins::Plugin;
use crate::agent::Launch;
use crate::agent::extras::{front_matters, plugin_servers};
use crate::agent::policy::Policy;
use crate::base::problem::{Problem, Result};
use crate::config::dialect::claude::{self, DIALECT, State};
use crate::config::document::{self, Format, Node, SIZE_LIMIT, read_or_skip};
use crate::config::source;

const MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

pub struct Claude {
    pub policy: Policy,
    /// Rules that deny a tool, or make Claude or a hook ask first.
    pub restricted_tools: Vec<String>,
    pub denied_tools: Vec<String>,
    pub rejected: Vec<String>,
    /// The servers that Claude loads by itself; read only for `++own`.
    pub own_names: Vec<&'static str>,
    /// A plugin's name, and that of one of its servers; read only for `++own`.
    pub plugin_servers: Vec<(String, &'static str)>,
    switched_off: Vec<String>,
    /// The user's `--settings`.
    given: Option<Node>,
}

impl Claude {
    /// A file that Claude itself cannot read counts as empty, as it does for Claude.
    pub fn read(launch: &Launch) -> Result<Self> {
        let context = launch.context;
        let mut managed_paths = source::expand(Path::new(MANAGED), "managed-settings.d/*.json");
        managed_paths.push(Path::new(MANAGED).join("managed-settings.json"));
        managed_paths.push(claude::config_folder(context).join("remote-settings.json"));
        let managed: Vec<_> = managed_paths.iter().filter_map(read_or_skip).collect();
        let given = given_settings(launch)?;
        let usual = claude::settings_paths(context);
        let all: Vec<_> =
            managed.iter().copied().chain(usual.iter().filter_map(read_or_skip)).chain(given).collect();
        let only_managed = managed
            .iter()
            .any(|file| file.get("allowManagedMcpServersOnly").and_then(Node::as_bool) == Some(true));
        let rules = |list| {
            all.iter().flat_map(move |file| file.strings_at(&["permissions", list])).map(str::to_owned)
        };
        let denied_tools: Vec<_> =
            rules("deny").chain(launch.line.listed("--disallowedTools --disallowed-tools")).collect();
        let has_servers = !launch.chosen.is_empty() || launch.more.is_some();
        let has_projects = launch.chosen.iter().any(|chosen| chosen.entry.is_projects());
        let own = if has_servers && launch.own_less.is_some() {
            crate::config::discovery::find(&DIALECT, context)
        } else {
            Vec::new()
        };
        let needs_plugins = launch.own_less.is_some() || launch.more.is_some();
        let plugins = if needs_plugins { Plugin::all(launch, &all) } else { Vec::new() };
        let guarded = launch.more.map(|_| guarded_tools(launch, &all, &plugins)).unwrap_or_default();
        let servers_of = |plugin: &Plugin| {
            Vec::from_iter(
                plugin_servers(&plugin.folder).into_iter().map(|server| (plugin.name.clone(), server)),
            )
        };
        Ok(Self {
            plugin_servers: plugins
                .iter()
                .filter(|_| launch.own_less.is_some())
                .flat_map(servers_of)
                .collect(),
            policy: Policy::of(context, &all, if only_managed { &managed } else { &all }),
            restricted_tools: rules("ask").chain(denied_tools.iter().cloned()).chain(guarded).collect(),
            denied_tools,
            rejected: if has_projects {
                claude::rejected(context, State::read(context).ok().flatten().as_ref())
            } else {
                Vec::new()
            },
            own_names: own
                .iter()
                .flatten()
                .flat_map(|source| &source.entries)
                .map(|entry| entry.name)
                .collect(),
            switched_off: if has_servers { claude::switched_off(context) } else { Vec::new() },
            given,
        })
    }

    pub fn is_switched_off(&self, name: &str) -> bool {
        self.switched_off.iter().any(|off| off == name)
    }

    /// The user's `--settings`, with these servers denied as well.
    pub fn settings_denying(&self, names: &[&str]) -> Value {
        let mut settings =
            self.given.filter(|given| given.is_object()).map_or_else(|| json!({}), Node::to_json);
        let mut denied = settings["deniedMcpServers"].as_array().cloned().unwrap_or_default();
        let of_plugins = self.plugin_servers.iter().filter(|(_, server)| names.contains(server));
        denied.extend(names.iter().map(|name| json!({ "serverName": name })));
        denied.extend(
            of_plugins.map(|(plugin, server)| json!({ "serverName": format!("plugin:{plugin}:{server}") })),
        );
        settings["deniedMcpServers"] = denied.into();
        let folder = self.given.and_then(|given| given.source.path.parent()).unwrap_or(Path::new("/"));
        let lists = settings.get_mut("permissions").and_then(Value::as_object_mut).into_iter().flatten();
        for rule in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            // In a rule, `/path` is under the settings file's folder, and this copy is in another one.
            if let Some((tool @ ("Read" | "Edit" | "Write"), path)) =
                rule.as_str().and_then(|rule| rule.split_once("(/"))
                && !path.starts_with('/')
            {
                *rule = format!("{tool}(/{}/{path}", folder.display()).into();
            }
        }
        settings
    }
}

/// Rules for the tools that a hook may block, or that a subagent is denied.
fn guarded_tools(launch: &Launch, settings: &[Node], plugins: &[Plugin]) -> Vec<String> {
    let context = launch.context;
    let with_hooks = settings.iter().copied().chain(plugins.iter().flat_map(Plugin::hook_files));
    let added = launch.line.values("--add-dir").map(|folder| context.path(folder));
    let folders =
        context.project_folders().map(Path::to_owned).chain(added).map(|folder| folder.join(".claude"));
    let folders = folders
        .chain([claude::config_folder(context)])
        .chain(plugins.iter().map(|plugin| plugin.folder.clone()));
    let in_files = folders
        .flat_map(|folder| front_matters(&folder.join("agents")))
        .flat_map(|(_, head)| hooks::denied_in_front_matter(&head));
    let given = launch.line.values("--agents").filter_map(|json| {
        document::parse(Path::new("--agents"), json.to_string_lossy().into_owned(), Format::Jsonc).ok()
    });
    let given = given.flat_map(Node::members).flat_map(|agent| agent.value.strings_at(&["disallowedTools"]));
    with_hooks.flat_map(hooks::guarded_by_hooks).chain(in_files).chain(given.map(str::to_owned)).collect()
}

fn given_settings(launch: &Launch) -> Result<Option<Node>> {
    let Some(value) = launch.line.values("--settings").next_back() else { return Ok(None) };
    let inline = value.to_str().filter(|text| text.trim_start().starts_with('{'));
    let path = launch.context.path(if inline.is_some() { "--settings".as_ref() } else { value.as_os_str() });
    let must_merge = launch.own_less.is_some_and(|less| !less.is_empty());
    let text = match inline {
        Some(text) => Some(text.to_owned()),
        // A pipe can be read only once, and is Claude's unless ours takes its place.
        None if !path.is_file() && !must_merge => return Ok(None),
        None => document::read_text(&path, SIZE_LIMIT)?,
    };
    let text = text.ok_or_else(|| Problem::io("read", &path, "there is no such file"))?;
    document::parse(&path, text, Format::Jsonc).map(Some)
}
