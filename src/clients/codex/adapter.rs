//! Codex takes one inline table on the command line, which switches its own servers off and adds ours. Other
//! users can see a command line, so no value is ever in it.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::requirements::Requirements;
use super::{DIALECT, INHERITED, addons, files};
use crate::base::glob;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::own::OwnServer;
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Exclusion, Grammar, Inheritance, Launch, Layer, OneShot, OwnServers, Plan,
    Policy, Renaming, SameName, normalised, spell_in_public,
};
use crate::config::dialect::has_command_or_url;
use crate::config::document::{Node, read_or_skip};
use crate::config::filter::ToolFilter;
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};

pub static AGENT: Agent = Agent {
    name: "codex",
    package: "@openai/codex",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Rollouts),
    resume: "resume",
    // Its `-p` and `-i` are a profile and an image.
    short_prompt_flags: &[],
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "agents app archive completion debug delete doctor exec-server execpolicy features \
            git-credential help login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control \
            responses-api-proxy sandbox tcp-tunnel unarchive update",
        inner_subcommands: "app-server/daemon app-server/generate-json-schema app-server/generate-ts \
            app-server/help app-server/proxy",
        one_value: "-a --ask-for-approval --add-dir --base -c --config -C --cd --color --commit --cyber-access-program --disable --enable \
            --env --local-provider -m --model -o --output-last-message --output-schema -p --profile --remote \
            --remote-auth-token-env -s --sandbox --thread-source --title \
            --cloud-skills-snapshot --code-mode-host --listen --startup-client-info --ws-audience --ws-auth \
            --ws-issuer --ws-max-clock-skew-seconds --ws-shared-secret-file --ws-token-file --ws-token-sha256",
        many_values: "-i --image",
        elsewhere: "--cloud --remote",
        ..Grammar::NONE
    },
    takes_name: |name| {
        name != "codex_apps" && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/@".contains(c))
    },
    relocate: |context, line| context.moved_to_last(line.values("-C --cd")),
    same_name: SameName::Merged("-mcpsel"),
    has_headers_helper: true,
    follows_list_changes: false,
    read: |launch| Ok(Box::new(Codex::read(launch)?)),
    addons: addons::read,
    sending: super::sending::rule,
    one_shot: OneShot {
        is_asked_for: |line| matches!(line.first_word(), Some("exec" | "e" | "review")),
        required_key: Some("required"),
        ..OneShot::BASE
    },
    ..Agent::BASE
};

/// Its files ignore a key that it does not know, but on the command line that is fatal.
const OWN_KEYS: [&str; 3] = ["required", "supports_parallel_tool_calls", "oauth_resource"];

/// Linux's limit for one argument.
const ARGUMENT_LIMIT: usize = 128 << 10;

struct Codex {
    own: OwnServers,
    requirements: Requirements,
}

impl Codex {
    fn read(Launch { context, .. }: &Launch) -> Result<Self> {
        let mut own = OwnServers::new(&DIALECT, files::settings(context))?;
        glob::expand(&files::home(context), "plugins/cache/*/*/*")
            .iter()
            .for_each(|plugin| own.add_plugin(plugin));
        Ok(Self { own, requirements: Requirements::read(context)? })
    }

    /// Whether the user adds this server with `-c`, which is as explicit as selecting it.
    fn is_given(&self, name: &str) -> bool {
        self.own.named(name).any(|own| has_command_or_url(own.node()) && files::is_on_the_line(&own.layer))
    }

    /// The settings for a plugin's server of this name. Our entry would escape them.
    fn for_plugins(&self, name: &str) -> impl Iterator<Item = (&Layer, &Node)> {
        self.own.layers.iter().filter(|layer| layer.is_active).flat_map(move |layer| {
            let plugins = layer.root.members_at(&["plugins"]);
            plugins.filter_map(move |plugin| Some((layer, plugin.value.at(&["mcp_servers", name])?)))
        })
    }

    /// The settings that make Codex ask before a tool of this name's server runs. Approvals are not among them.
    fn asks(&self, name: &str) -> Map<String, Value> {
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

    /// A bare `enabled = false` is fatal for a server that turns out not to be loaded, and so is a stub of
    /// the other transport for one that is.
    fn stub(&self, name: &str) -> Value {
        let definitions = || self.own.named(name).filter(|own| has_command_or_url(own.node()));
        let loaded = definitions().rfind(|own| own.layer.is_active).or_else(|| definitions().next_back());
        if loaded.is_some_and(|own| own.node().get("url").is_some()) {
            return json!({ "enabled": false, "url": "http://disabled.invalid" });
        }
        json!({ "enabled": false, "command": "-" })
    }
}

impl Adapter for Codex {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        let is_off = |(_, node): &(_, &Node)| node.get("enabled").and_then(Node::as_bool) == Some(false);
        let in_plugin =
            || self.for_plugins(name).find(is_off).map(|(layer, node)| Exclusion::by(layer, node));
        self.own.switched_off(name).or_else(in_plugin)
    }

    fn tool_filter(&self, name: &str) -> ToolFilter {
        let mut filter = self.own.filter(name);
        for (_, node) in self.for_plugins(name) {
            let list = |key| node.strings_at(&[key]).map(str::to_owned).collect();
            let include = node.get("enabled_tools").map(|_| list("enabled_tools"));
            filter.narrow(&ToolFilter { include, exclude: list("disabled_tools") });
        }
        filter
    }

    fn adapt(&self, server: &mut Server) {
        server.options.foreign.retain(|key, _| OWN_KEYS.contains(&key.as_str()));
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        self.own.has_usable_twin(chosen)
    }

    fn spell(&self, _: &Launch, name: &str, field: Field, value: &Template) -> Option<String> {
        let listed = value.as_text().filter(|text| self.requirements.spells_out(name, field, text));
        listed.map(str::to_owned).or_else(|| spell_in_public(field, value))
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::Only(&|name| INHERITED.contains(&name))
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.requirements)
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let mut table = Map::new();
        for Entry { name, own_name, mut keys, .. } in entries {
            keys.extend(self.asks(&own_name));
            keys.insert("enabled".to_owned(), true.into());
            table.insert(name, keys.into());
        }
        let has_servers = !table.is_empty();
        for name in self.own.names() {
            if !table.contains_key(name) && launch.displaces_own(name) && !self.is_given(name) {
                self.own.check_can_drop(name, files::beats_the_line)?;
                table.insert(name.to_owned(), self.stub(name));
            }
        }
        flags(launch, table, has_servers, plan)
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(|name| format!("mcp__{}__", normalised(name).replace('-', "_")));
        let folders = launch.context.project_folders().map(|folder| folder.join(".codex"));
        let folders = folders.chain([files::home(launch.context)]);
        let hooks = folders.filter_map(|folder| read_or_skip(folder.join("hooks.json")));
        let settings = self.own.layers.roots().cloned();
        let has_limits = !self.asks(renaming.old).is_empty() || !self.tool_filter(renaming.old).is_open();
        let names_it = |root: &Node| {
            let plugins = root.members_at(&["plugins"]).map(|plugin| &plugin.value);
            plugins.chain([root]).any(|holder| holder.at(&["mcp_servers", renaming.old]).is_some())
        };
        let limiting = settings.clone().find(names_it).filter(|_| has_limits);
        limiting.map(|root| root.source.path.clone()).or_else(|| tools.in_settings(settings.chain(hooks)))
    }
}

fn flags(launch: &Launch, table: Map<String, Value>, has_servers: bool, plan: &mut Plan) -> Result<()> {
    let mut settings = Vec::new();
    if !table.is_empty() {
        settings.push(format!("mcp_servers={}", toml::Value::try_from(table).map_err(Problem::new)?));
    }
    if settings.iter().any(|table| table.len() >= ARGUMENT_LIMIT) {
        return Err(Problem::new(
            "Codex takes its servers in one argument, and these need more than its 128 KiB",
        )
        .help("select fewer, or take some out of `++more` with `+-NAME`"));
    }
    for table in addons::settings(launch, plan)? {
        if table.len() >= ARGUMENT_LIMIT {
            return Err(Problem::new(
                "Codex takes its skills in one argument, and these need more than its 128 KiB",
            )
            .help("switch fewer off for this run, and the others for good in Codex's `/skills`"));
        }
        settings.push(table);
    }
    // Without this, a server that takes over two seconds to start is missing from the first request.
    settings.extend(has_servers.then(|| "mcp_optional_startup_grace_ms=0".to_owned()));
    // Codex calls `-c` deprecated, but no other flag takes servers, and a profile is weaker than a project's config.
    plan.flags.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]));
    if !launch.keeps_own() {
        plan.flags.extend(["--disable".into(), "apps".into()]);
    }
    Ok(())
}
