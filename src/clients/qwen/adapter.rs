//! Qwen Code: a config file, and a list of the names that may load. That list overrides every exclusion,
//! an administrator's too, so exclusions are applied here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::{DIALECT, addons, files};
use crate::base::glob;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::one_shot::reads_a_stream;
use crate::clients::agent::own::layers::given_json;
use crate::clients::agent::policy::expansion::expand_as_client;
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Exclusion, Grammar, Launch, Layer, Layers, OneShot, OwnServers, Owner,
    Plan, Renaming, Route,
};
use crate::clients::gemini::extensions;
use crate::clients::gemini::trust::{CHECKS_TRUST, Trust};
use crate::config::document::Node;
use crate::config::filter::matches;
use crate::config::references::template::Template;
use crate::config::server::Field;

pub static AGENT: Agent = Agent {
    name: "qwen",
    package: "@qwen-code/qwen-code",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Chats),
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
    addons: addons::read,
    one_shot: OneShot {
        is_asked_for: |line| {
            (line.has("-p --prompt") || line.first_word().is_some())
                && !line.has("-i --prompt-interactive --acp --experimental-acp")
                && !reads_a_stream(line)
        },
        ..OneShot::BASE
    },
    ..Agent::BASE
};

const ALLOW: &str = "--allowed-mcp-server-names";

/// The name of the server that `mcp.serverCommand` starts.
const COMMAND_SERVER: &str = "mcp";

struct Qwen {
    context: Context,
    own: OwnServers,
    /// The user's own list of names. Qwen would join it with ours, so ours takes its place, within it.
    allowed_on_the_line: Option<Vec<String>>,
    /// The servers of the user's `--mcp-config`. A second such flag is fatal, so they go into ours.
    given: Option<Node>,
}

impl Qwen {
    fn read(launch: &Launch) -> Result<Self> {
        let Launch { context, line, .. } = *launch;
        let mut layers = Layers::new(DIALECT.format);
        layers.read_if_sound(&context.cwd.join(".mcp.json"), Owner::Project, false);
        layers.append(files::settings(context));
        let mut own = OwnServers::new(&DIALECT, layers)?;
        let installed = glob::expand(&files::home(context), "extensions/*").into_iter();
        for manifest in installed.filter_map(|folder| extensions::manifest(files::NAME, folder)) {
            own.add_names(manifest.members_at(&["mcpServers"]));
        }
        if own.layers.roots().any(|root| root.at(CHECKS_TRUST).and_then(Node::as_bool) == Some(true))
            && launch.servers().next().is_some()
            && let Trust::Distrusted(rule) = files::trust(context)
        {
            return Err(Problem::new("Qwen starts no server in a folder that you do not trust")
                .at(rule)
                .help("`/trust` in Qwen changes that"));
        }
        let given = line.values("--mcp-config").next_back();
        let given = given.map(|value| given_json(context, value, Path::new("--mcp-config"))).transpose()?;
        Ok(Self {
            context: context.clone(),
            own,
            allowed_on_the_line: line.has(ALLOW).then(|| line.listed(ALLOW)),
            given: given.map(|root| root.get("mcpServers").unwrap_or(&root).clone()),
        })
    }

    /// Each file's setting under `mcp`, or under the top-level key that it had in older files.
    fn settings(&self, key: &str, old_key: &str) -> impl Iterator<Item = (&Layer, &Node)> {
        let layers = self.own.layers.iter();
        layers.filter_map(|layer| Some((layer, layer.root.at(&["mcp", key]).or(layer.root.get(old_key))?)))
    }

    /// Whether the list has the name. `if_unknown` stands for an item that cannot be read, or whose variable
    /// has no value.
    fn lists(&self, list: &Node, name: &str, if_unknown: bool) -> bool {
        let items: Vec<_> = if list.is_array() { list.items().collect() } else { vec![list] };
        items.into_iter().any(|item| {
            let pattern = item.as_str().and_then(|text| expand_as_client(&DIALECT, &self.context, text));
            pattern.map_or(if_unknown, |pattern| matches(&pattern, name))
        })
    }

    /// That server is added after the list of allowed names has been applied, so no flag keeps it out.
    fn refuse_server_command(&self) -> Result<()> {
        match self.settings("serverCommand", "mcpServerCommand").last() {
            Some((_, command)) if command.as_str() != Some("") && !files::ignores_settings(&self.context) => {
                Err(Problem::new("`mcp.serverCommand` starts a server that no selection can switch off")
                    .at(command.place())
                    .help("move it to `mcpServers`, or keep it with `++own`"))
            }
            _ => Ok(()),
        }
    }
}

impl Adapter for Qwen {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    /// The strongest setting that keeps the name out. The files' allow lists add up, and an empty one allows nothing.
    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        if self.allowed_on_the_line.as_ref().is_some_and(|names| names.iter().all(|it| it != name)) {
            return Some(Exclusion::BY_FLAG);
        }
        let allowing = || self.settings("allowed", "allowMCPServers");
        let is_allowed = allowing().any(|(_, list)| self.lists(list, name, false));
        let excluding =
            self.settings("excluded", "excludeMCPServers").filter(|(_, list)| self.lists(list, name, true));
        let all = excluding.chain(allowing().filter(|_| !is_allowed));
        all.max_by_key(|(layer, _)| layer.owner).map(|(layer, list)| Exclusion::by(layer, list))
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
        addons::switch(&self.own.layers, launch, plan)?;
        let lifts_exclusion = entries.iter().any(|entry| entry.lifts_exclusion);
        let mut allowed: BTreeSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
        let ours = entries.into_iter().filter(|entry| entry.route != Route::Own);
        let mut servers: Map<_, _> = ours.map(|entry| (entry.name, entry.keys.into())).collect();
        let is_allowed = |name: &str| self.exclusion(name).is_none();
        let given = self.given.iter().flat_map(Node::members).filter(|member| is_allowed(member.name()));
        servers.extend(given.map(|member| (member.name().to_owned(), member.value.to_json())));
        allowed.extend(servers.keys().cloned());
        let kept = self.own.names().into_iter().filter(|name| !launch.drops_own(name) && is_allowed(name));
        allowed.extend(kept.map(str::to_owned));
        let mut replaced = "--mcp-config";
        let needs_list = lifts_exclusion || !launch.keeps_own() || !launch.removed_from_own().is_empty();
        // Our list of names would also lift an exclusion of that server.
        if launch.displaces_own(COMMAND_SERVER) || (needs_list && !is_allowed(COMMAND_SERVER)) {
            self.refuse_server_command()?;
        }
        if needs_list {
            plan.flags.push(format!("{ALLOW}={}", Vec::from_iter(allowed).join(",")).into());
            replaced = "--allowed-mcp-server-names --mcp-config";
        }
        // Our other flags take every word up to the next flag, so this one follows even with no server in it.
        if !plan.flags.is_empty() || !servers.is_empty() {
            let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
            plan.drop_flags(launch.line, replaced);
        }
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, _: &Launch) -> Option<PathBuf> {
        renaming.in_usual_tools().in_settings(self.own.layers.roots().cloned())
    }
}
