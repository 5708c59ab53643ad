//! What Codex's own files say about servers.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::requirements::Requirements;
use super::{DIALECT, SYSTEM_FOLDER};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::launch::Launch;
use crate::clients::agent::own::{Exclusion, Layer, OwnServer, OwnServers, Owner};
use crate::clients::agent::policy::profile::Profile;
use crate::clients::codex;
use crate::config::dialect::has_command_or_url;
use crate::config::document::{self, Format, Node};
use crate::config::filter::ToolFilter;
use crate::config::source;

const ON_THE_LINE: &str = "-c";
/// The domain of its managed preferences on macOS, which beat its files.
const PREFERENCES: &str = "com.openai.codex";

pub struct Codex {
    pub own: OwnServers,
    pub requirements: Requirements,
}

impl Codex {
    pub fn read(launch: &Launch) -> Result<Self> {
        let (context, line) = (launch.context, launch.line);
        let overrides = overrides(launch)?;
        let (home, mut own) = (codex::home(context), OwnServers::new(&DIALECT));
        own.read(&Path::new(SYSTEM_FOLDER).join("config.toml"), Owner::Administrator, true)?;
        let profile =
            line.values("-p --profile").next_back().map(|name| format!("{}.config.toml", name.display()));
        for file in ["config.toml".to_owned()].into_iter().chain(profile) {
            own.read(&home.join(file), Owner::User, !line.has("--ignore-user-config"))?;
        }
        let level = |folder: &Path| {
            let mut active = own.layers.iter().rev().filter(|layer| layer.is_active);
            active.find_map(|layer| {
                layer.root.at(&["projects", &folder.to_string_lossy(), "trust_level"])?.as_str()
            })
        };
        let managed =
            document::read_found(&Path::new(SYSTEM_FOLDER).join("managed_config.toml"), Format::Toml)?;
        let profiles = Profile::all(context, PREFERENCES)?;
        let managed = Vec::from_iter(
            managed.into_iter().chain(Profile::encoded_toml(&profiles, "config_toml_base64")?),
        );
        let active = own.layers.iter().filter(|layer| layer.is_active).map(|layer| &layer.root);
        let folders = codex::project_folders(&context.cwd, active.chain(&overrides).chain(&managed));
        let root = folders.last().copied().unwrap_or(&context.cwd);
        let main = context.main_work_tree();
        let is_trusted = |folder: &Path| {
            line.has("--trust")
                || [folder, root, &context.project, &main].into_iter().find_map(level) == Some("trusted")
        };
        let folders: Vec<_> =
            folders.iter().map(|folder| (folder.join(".codex"), is_trusted(folder))).collect();
        for (folder, is_trusted) in folders.iter().rev().filter(|(folder, _)| *folder != home) {
            own.read(&folder.join("config.toml"), Owner::Project, *is_trusted)
                .or_else(|problem| if *is_trusted { Err(problem) } else { Ok(()) })?;
        }
        overrides
            .into_iter()
            .for_each(|root| own.add(Layer { root, owner: Owner::Project, is_active: true }));
        managed
            .into_iter()
            .for_each(|root| own.add(Layer { root, owner: Owner::Administrator, is_active: true }));
        source::expand(&home, "plugins/cache/*/*/*").iter().for_each(|plugin| own.add_plugin(plugin));
        let requirements =
            document::read_found(&Path::new(SYSTEM_FOLDER).join("requirements.toml"), Format::Toml)?;
        let requirements = [Profile::encoded_toml(&profiles, "requirements_toml_base64")?, requirements];
        let list = requirements.into_iter().flatten().find_map(|root| root.get("mcp_servers").cloned());
        Ok(Self { own, requirements: Requirements { context: context.clone(), list } })
    }

    /// Whether the user adds this server with `-c`, which is as explicit as selecting it.
    pub fn is_given(&self, name: &str) -> bool {
        self.own
            .named(name)
            .any(|own| has_command_or_url(own.node()) && own.entry.source.path() == Path::new(ON_THE_LINE))
    }

    /// The settings for a plugin's server of this name. Our entry would escape them.
    fn for_plugins(&self, name: &str) -> impl Iterator<Item = (Owner, &Node)> {
        let layers = self.own.layers.iter().filter(|layer| layer.is_active);
        layers.flat_map(move |layer| {
            layer
                .root
                .members_at(&["plugins"])
                .filter_map(move |plugin| Some((layer.owner, plugin.value.at(&["mcp_servers", name])?)))
        })
    }

    pub fn switched_off(&self, name: &str) -> Option<Exclusion> {
        self.own.switched_off(name).or_else(|| {
            let (owner, node) = self
                .for_plugins(name)
                .find(|(_, node)| node.get("enabled").and_then(Node::as_bool) == Some(false))?;
            Some(Exclusion { owner, place: Some(node.place()) })
        })
    }

    pub fn filter(&self, name: &str) -> ToolFilter {
        let mut filter = self.own.filter(name);
        for (_, node) in self.for_plugins(name) {
            let list = |key| node.strings_at(&[key]).map(str::to_owned).collect();
            filter.narrow(&ToolFilter {
                include: node.get("enabled_tools").map(|_| list("enabled_tools")),
                exclude: list("disabled_tools"),
            });
        }
        filter
    }

    /// The settings that make Codex ask before a tool of this name's server runs. Approvals are not among them.
    pub fn asks(&self, name: &str) -> Map<String, Value> {
        let asking =
            |mode: Option<&Node>| mode.map(Node::to_json).filter(|mode| mode == "prompt" || mode == "writes");
        let mut keys = Map::new();
        for node in
            self.own.named(name).map(OwnServer::node).chain(self.for_plugins(name).map(|(_, node)| node))
        {
            keys.extend(
                asking(node.get("default_tools_approval_mode"))
                    .map(|mode| ("default_tools_approval_mode".to_owned(), mode)),
            );
            for tool in node.members_at(&["tools"]) {
                if let Some(mode) = asking(tool.value.get("approval_mode")) {
                    keys.entry("tools").or_insert(json!({}))[tool.name()] = json!({ "approval_mode": mode });
                }
            }
        }
        keys
    }
}

/// The user's `-c` settings on servers, plugins and projects, each as a file of one line.
fn overrides(launch: &Launch) -> Result<Vec<Node>> {
    let settings = launch.line.values("-c --config").filter_map(|setting| setting.to_str()?.split_once('='));
    let read = settings
        .filter(|(key, _)| {
            ["mcp_servers", "plugins", "project"].iter().any(|start| key.trim().starts_with(start))
        })
        .map(|(key, value)| {
            if key.trim() == "mcp_servers" {
                return Err(Problem::new("`-c mcp_servers=…` would replace the servers that you selected")
                    .help("write it as `-c mcp_servers.NAME.KEY=…`, which adds to it"));
            }
            // Its keys cannot be quoted, and a value that is not TOML is a string.
            let key = key.trim().split('.').map(|part| json!(part).to_string()).collect::<Vec<_>>().join(".");
            let parse = |value: &str| {
                document::parse(Path::new(ON_THE_LINE), format!("{key} = {value}"), Format::Toml)
            };
            parse(value).or_else(|_| parse(&json!(value).to_string()))
        });
    read.collect()
}
