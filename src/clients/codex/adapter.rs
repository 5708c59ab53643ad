//! Codex takes one inline table on the command line, which switches its own servers off and adds ours. Other
//! users can see a command line, so no value is ever in it.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::settings::Codex;
use super::{DIALECT, INHERITED};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::{Adapter, Agent, Entry, SameName};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::grammar::Grammar;
use crate::clients::agent::inheritance::Inheritance;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::agent::names::normalised;
use crate::clients::agent::own::{Clash, Exclusion, OwnServers, Owner};
use crate::clients::agent::plan::Plan;
use crate::clients::agent::policy::verdict::Policy;
use crate::clients::agent::spelling::spell_in_public;
use crate::clients::codex;
use crate::config::dialect::has_command_or_url;
use crate::config::document::{Node, read_or_skip};
use crate::config::filter::ToolFilter;
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};

pub static AGENT: Agent = Agent {
    name: "codex",
    package: "@openai/codex",
    resume: "resume",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "agents app app-server archive completion debug delete doctor exec-server execpolicy features \
            git-credential help login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control \
            responses-api-proxy sandbox tcp-tunnel unarchive update",
        one_value: "-a --ask-for-approval --add-dir --base -c --config -C --cd --color --commit --cyber-access-program --disable --enable \
            --env --local-provider -m --model -o --output-last-message --output-schema -p --profile --remote \
            --remote-auth-token-env -s --sandbox --thread-source --title",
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
    ..Agent::BASE
};

/// Its files ignore a key that it does not know, but on the command line that is fatal.
const OWN_KEYS: [&str; 3] = ["required", "supports_parallel_tool_calls", "oauth_resource"];

/// Linux's limit for one argument.
const ARGUMENT_LIMIT: usize = 128 << 10;

impl Adapter for Codex {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        self.switched_off(name)
    }

    fn tool_filter(&self, name: &str) -> ToolFilter {
        self.filter(name)
    }

    fn adapt(&self, server: &mut Server) {
        server.options.foreign.retain(|key, _| OWN_KEYS.contains(&key.as_str()));
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        self.own.clash(chosen) == Clash::Equal { is_usable: true }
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
                // Of the administrator's files, only the machine's `config.toml` is weaker than the command line.
                self.own.check_can_drop(name, |layer| {
                    layer.owner == Owner::Administrator && !layer.root.source.path.ends_with("config.toml")
                })?;
                table.insert(name.to_owned(), self.stub(name));
            }
        }
        flags(launch, table, has_servers, plan)
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(|name| format!("mcp__{}__", normalised(name).replace('-', "_")));
        let files = self.own.layers.iter().map(|layer| layer.root.clone());
        let folders = launch
            .context
            .project_folders()
            .map(|folder| folder.join(".codex"))
            .chain([codex::home(launch.context)]);
        let hooks = folders.filter_map(|folder| read_or_skip(folder.join("hooks.json")));
        let has_limits = !self.asks(renaming.old).is_empty() || !self.filter(renaming.old).is_open();
        let names_it = |root: &Node| {
            let plugins = root.members_at(&["plugins"]).map(|plugin| &plugin.value);
            plugins.chain([root]).any(|holder| holder.at(&["mcp_servers", renaming.old]).is_some())
        };
        let limiting = files.clone().find(names_it).filter(|_| has_limits);
        limiting.map(|root| root.source.path.clone()).or_else(|| tools.in_settings(files.chain(hooks)))
    }
}

impl Codex {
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
    // Without this, a server that takes over two seconds to start is missing from the first request.
    settings.extend(has_servers.then(|| "mcp_optional_startup_grace_ms=0".to_owned()));
    // Codex calls `-c` deprecated, but no other flag takes servers, and a profile is weaker than a project's config.
    plan.flags.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]));
    if launch.own_less.is_none() {
        plan.flags.extend(["--disable".into(), "apps".into()]);
    }
    Ok(())
}
