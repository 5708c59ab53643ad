//! Qwen Code: a config file, and a list of the names that may load. That list overrides every exclusion,
//! an administrator's too, so exclusions are applied here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::{DIALECT, name_lists};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::{Adapter, Agent, Entry};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::grammar::Grammar;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::agent::own::{Exclusion, OwnServers, Owner};
use crate::clients::agent::plan::{Plan, Route};
use crate::clients::agent::plugins::linked_extension;
use crate::clients::gemini::trust::Trust;
use crate::clients::qwen;
use crate::config::document::{self, Format, Node, SIZE_LIMIT, read_or_skip};
use crate::config::references::template::Template;
use crate::config::server::Field;
use crate::config::source;

pub static AGENT: Agent = Agent {
    name: "qwen",
    package: "@qwen-code/qwen-code",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "auth board channel extensions help hook hooks mcp review sandbox serve sessions update",
        optional_value: "--append-system-prompt --approval-mode --auth-type --channel -i --prompt-interactive \
            --input-file --input-format --json-fd --json-file --json-schema -m --model --max-session-turns \
            --max-subagent-depth --max-tool-calls --max-wall-time --mcp-config -o --output-format --openai-api-key \
            --openai-base-url --openai-logging-dir --output-style -p --prompt --proxy -r --resume --sandbox-image \
            --sandbox-session-id --session-id --system-prompt --telemetry-otlp-endpoint --telemetry-otlp-protocol \
            --telemetry-outfile --telemetry-target --worktree",
        many_values: "--add-dir --allowed-mcp-server-names --allowed-tools --core-tools --disabled-slash-commands -e \
            --extensions --exclude-tools --fallback-model --include-directories",
        ..Grammar::NONE
    },
    takes_name: |name| !name.contains([',', '*', '?']) && name.trim() == name,
    name_in_tools: str::to_owned,
    follows_list_changes: false,
    read: |launch| Ok(Box::new(Qwen::read(launch)?)),
    ..Agent::BASE
};

const ALLOW: &str = "--allowed-mcp-server-names";

struct Qwen {
    context: Context,
    own: OwnServers,
    /// The user's own list of names. Qwen would join it with ours, so ours takes its place, within it.
    allowed_on_the_line: Option<Vec<String>>,
    /// The servers of the user's `--mcp-config`. A second such flag is fatal, so they go into ours.
    given: Option<Node>,
    server_command: Option<Node>,
}

impl Qwen {
    fn read(launch: &Launch) -> Result<Self> {
        let (context, line) = (launch.context, launch.line);
        let (home, mut own) = (qwen::home(context), OwnServers::new(&DIALECT));
        let has_settings = !line.has("--bare --safe-mode")
            && !launch.is_on("QWEN_CODE_SAFE_MODE")
            && !launch.is_on("QWEN_CODE_SIMPLE");
        let system = |variable, name| qwen::system_file(context, variable, name);
        own.read(
            &system("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "system-defaults.json"),
            Owner::Administrator,
            true,
        )?;
        own.read(&home.join("settings.json"), Owner::User, has_settings)?;
        own.read_if_sound(&context.cwd.join(".mcp.json"), Owner::Project, false)?;
        if context.cwd.join(".qwen") != home {
            own.read_if_sound(&context.cwd.join(".qwen/settings.json"), Owner::Project, false)?;
        }
        own.read(&system("QWEN_CODE_SYSTEM_SETTINGS_PATH", "settings.json"), Owner::Administrator, true)?;
        for folder in source::expand(&home, "extensions/*") {
            let folder = linked_extension(folder.join(".qwen-extension-install.json")).unwrap_or(folder);
            own.add_names(
                read_or_skip(folder.join("qwen-extension.json"))
                    .iter()
                    .flat_map(|root| root.members_at(&["mcpServers"])),
            );
        }
        let checks_trust = own.layers.iter().any(|layer| {
            layer.root.at(&["security", "folderTrust", "enabled"]).and_then(Node::as_bool) == Some(true)
        });
        if checks_trust
            && launch.servers().next().is_some()
            && let Trust::Distrusted(rule) = qwen::trust(context)
        {
            return Err(Problem::new("Qwen starts no server in a folder that you do not trust")
                .at(rule)
                .help("`/trust` in Qwen changes that"));
        }
        let given = line.values("--mcp-config").next_back().map(|value| {
            let (path, inline) = (context.path(value), value.to_string_lossy().into_owned());
            let text = if inline.trim_start().starts_with('{') {
                Some(inline)
            } else {
                document::read_text(&path, SIZE_LIMIT)?
            };
            let text = text.ok_or_else(|| Problem::io("read", &path, "there is no such file"))?;
            document::parse(Path::new("--mcp-config"), text, Format::Jsonc)
                .map(|root| root.get("mcpServers").unwrap_or(&root).clone())
        });
        let own_command = name_lists::server_command(&own.layers).cloned();
        Ok(Self {
            context: context.clone(),
            own,
            allowed_on_the_line: line.has(ALLOW).then(|| line.listed(ALLOW)),
            given: given.transpose()?,
            server_command: own_command.filter(|_| has_settings),
        })
    }
}

impl Adapter for Qwen {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        if self
            .allowed_on_the_line
            .as_ref()
            .is_some_and(|allowed| !allowed.iter().any(|allowed| allowed == name))
        {
            return Some(Exclusion { owner: Owner::Project, place: None });
        }
        name_lists::exclusion(&self.own.layers, name, &self.context)
    }

    /// A project's entry would take the place of the user's, and wait for an approval of Qwen's own.
    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        self.own.can_stand_for(chosen) && self.own.named(chosen.name()).all(|own| own.layer.is_active)
    }

    /// Nothing is expanded in the file that we pass.
    fn spell(&self, _: &Launch, _: &str, _: Field, value: &Template) -> Option<String> {
        value.as_text().map(str::to_owned)
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let lifts_exclusion = entries.iter().any(|entry| entry.lifts_exclusion);
        let mut allowed: BTreeSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
        let ours = entries.into_iter().filter(|entry| entry.route != Route::Own);
        let mut servers: Map<_, _> = ours.map(|entry| (entry.name, entry.keys.into())).collect();
        let given = self
            .given
            .iter()
            .flat_map(Node::members)
            .filter(|member| self.exclusion(member.name()).is_none());
        servers.extend(given.map(|member| (member.name().to_owned(), member.value.to_json())));
        allowed.extend(servers.keys().cloned());
        let kept = self
            .own
            .names()
            .into_iter()
            .filter(|name| !launch.drops_own(name) && self.exclusion(name).is_none());
        allowed.extend(kept.map(str::to_owned));
        let mut replaced = "--mcp-config";
        let needs_list = lifts_exclusion || launch.own_less.is_none_or(|less| !less.is_empty());
        // Our list of names would also lift an exclusion of that server.
        let name = name_lists::COMMAND_SERVER;
        if launch.displaces_own(name) || (needs_list && self.exclusion(name).is_some()) {
            name_lists::refuse_server_command(self.server_command.as_ref())?;
        }
        if needs_list {
            plan.flags.push(format!("{ALLOW}={}", Vec::from_iter(allowed).join(",")).into());
            replaced = "--allowed-mcp-server-names --mcp-config";
        }
        // The flag above takes every word up to the next flag, so this one follows even with no server in it.
        if !plan.flags.is_empty() || !servers.is_empty() {
            let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
            plan.drop_flags(launch.line, replaced);
        }
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, _: &Launch) -> Option<PathBuf> {
        renaming.in_usual_tools().in_settings(self.own.layers.iter().map(|layer| layer.root.clone()))
    }
}
