//! What Claude's own files say about servers.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::plugins::Plugin;
use super::{DIALECT, SettingsOf, State, managed_folder, sources};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::launch::{Launch, is_truthy};
use crate::clients::agent::policy::lists::{Reading, ServerLists};
use crate::clients::claude;
use crate::config::document::{self, Format, Node, SIZE_LIMIT, read_or_skip};
use crate::config::source::Plugin as _;

const MANAGED_SERVERS: &str = "managed-mcp.json";

const READING: Reading =
    Reading { syntax: DIALECT.syntax, denies_similar_urls: true, preferences: "com.anthropic.claudecode" };

const SAFE_MODE: &str = "CLAUDE_CODE_SAFE_MODE";

pub struct Claude {
    pub policy: ServerLists,
    /// An administrator's rule that only plugins may bring servers. Claude does not apply it to `--mcp-config`.
    pub plugins_only: Option<Node>,
    /// The project's servers that the user turned down at Claude's own prompt.
    pub rejected: Vec<String>,
    /// The servers that Claude loads by itself; read only for `++own`.
    pub own_names: Vec<String>,
    /// The full and the short name of each plugin's server; read only for `++own`.
    pub plugin_servers: Vec<(String, String)>,
    /// The servers that an administrator provides; read only for `++own`.
    pub managed_names: Vec<String>,
    switched_off: Vec<String>,
    /// The user's `--settings`.
    given: Option<Node>,
}

impl Claude {
    /// A file that Claude itself cannot read counts as empty, as it does for Claude.
    pub fn read(launch: &Launch) -> Result<Self> {
        let context = launch.context;
        let files = claude::settings_files(context, context.agent.as_ref(), true);
        let of = |kinds: &[SettingsOf]| {
            Vec::from_iter(files.iter().filter(|file| kinds.contains(&file.of)).map(|file| file.root.clone()))
        };
        let (managed, given) = (of(&[SettingsOf::Administrator]), given_settings(launch)?);
        // `given` stands for the flag's file, since it may have come through a pipe.
        let all =
            [of(&[SettingsOf::User, SettingsOf::Project]), Vec::from_iter(given.clone()), managed.clone()]
                .concat();
        // Claude takes a value that it cannot read for `true`.
        let only_managed = managed
            .iter()
            .filter_map(|file| file.get("allowManagedMcpServersOnly"))
            .any(|only| only.as_bool() != Some(false));
        let plugins_only =
            managed.iter().filter_map(|file| file.get("strictPluginOnlyCustomization")).find(|rule| {
                rule.as_bool() == Some(true) || rule.items().any(|kind| kind.as_str() == Some("mcp"))
            });
        let has_servers = !launch.chosen.is_empty() || launch.more.is_some();
        if has_servers {
            check_safe_mode(
                launch,
                &[of(&[SettingsOf::User]), Vec::from_iter(given.clone()), managed.clone()].concat(),
            )?;
        }
        let has_projects = launch.servers().any(|chosen| chosen.entry.is_projects());
        let own =
            if has_servers && launch.own_less.is_some() { sources::find_all(context) } else { Vec::new() };
        let plugins = if launch.own_less.is_some() { Plugin::all_enabled(context) } else { Vec::new() };
        let managed_servers =
            launch.own_less.and_then(|_| read_or_skip(managed_folder(context).join(MANAGED_SERVERS)));
        Ok(Self {
            plugin_servers: plugins.into_iter().flat_map(|plugin| server_names(&Arc::new(plugin))).collect(),
            plugins_only: plugins_only.cloned(),
            policy: ServerLists::new(context, READING, &all, if only_managed { &managed } else { &all }),
            rejected: if has_projects {
                claude::rejected(context, State::read(context).ok().flatten().as_ref())
            } else {
                Vec::new()
            },
            managed_names: managed_servers
                .iter()
                .flat_map(|root| root.members_at(&["mcpServers"]))
                .map(|server| server.name().to_owned())
                .collect(),
            own_names: own
                .iter()
                .flatten()
                .filter(|source| source.plugin.is_none())
                .flat_map(|source| &source.entries)
                .map(|entry| entry.name().to_owned())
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
            self.given.as_ref().filter(|given| given.is_object()).map_or_else(|| json!({}), Node::to_json);
        let mut denied = settings["deniedMcpServers"].as_array().cloned().unwrap_or_default();
        let of_plugins = self.plugin_servers.iter().filter(|(_, server)| names.contains(&server.as_str()));
        denied.extend(names.iter().map(|name| json!({ "serverName": name })));
        denied.extend(of_plugins.map(|(full_name, _)| json!({ "serverName": full_name })));
        settings["deniedMcpServers"] = denied.into();
        let folder =
            self.given.as_ref().and_then(|given| given.source.path.parent()).unwrap_or(Path::new("/"));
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

fn server_names(plugin: &Arc<Plugin>) -> Vec<(String, String)> {
    let sources = sources::find_in_plugin(plugin, &[]).into_iter().flatten();
    sources
        .flat_map(|source| source.entries)
        .map(|entry| (plugin.full_name(entry.name()), entry.name().to_owned()))
        .collect()
}

/// The problem that an administrator has fixed Claude's servers, if that is so.
pub fn managed_servers_file(context: &Context) -> Option<Problem> {
    let path = managed_folder(context).join(MANAGED_SERVERS);
    path.exists().then(|| {
        Problem::new(format!("an administrator has fixed Claude's servers in {}", path.display()))
            .help("while that file exists Claude takes no others, but `+-NAME` can leave one of them out")
            .agents_limit()
    })
}

/// In safe mode Claude starts no server, and does not say so. `settings` beat the shell, and lack the project's,
/// which Claude ignores for this.
fn check_safe_mode(launch: &Launch, settings: &[Node]) -> Result<()> {
    let in_settings = settings.iter().rev().find_map(|file| file.at(&["env", SAFE_MODE]));
    if !in_settings.map_or_else(|| launch.is_on(SAFE_MODE), |value| value.as_text().is_some_and(is_truthy)) {
        return Ok(());
    }
    Err(Problem::new(format!("a selection does not apply in Claude's safe mode, which {SAFE_MODE} turns on"))
        .at(in_settings.map(Node::place))
        .help(format!("unset {SAFE_MODE}, or launch with `++none`"))
        .agents_limit())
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
