//! Qwen Code: a config file, and a list of the names that may load. That list overrides every exclusion,
//! an administrator's too, so exclusions are applied here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::grammar::Grammar;
use super::names::{accepted, left_by_rules};
use super::own::{Exclusion, Own, Owner, admits, narrowed};
use super::plan::Plan;
use super::policy::name_lists;
use super::route::{Inheritance, Router};
use super::{Agent, Launch, Recipe, SWITCHBOARD};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::dialect::qwen::{self, DIALECT, SYSTEM_FOLDER};
use crate::config::document::{self, Format, Node, SIZE_LIMIT, read_or_skip};
use crate::config::filter::ToolFilter;
use crate::config::source;
use crate::select::Chosen;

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
    relocate: |context, _| Ok(context),
    inspect: |launch| Ok(Box::new(Qwen::read(launch)?)),
};

const ALLOW: &str = "--allowed-mcp-server-names";

struct Qwen {
    context: Context,
    own: Own,
    restricted_tools: Vec<String>,
    /// The user's own list of names. Qwen would join it with ours, so ours takes its place, within it.
    allowed_on_the_line: Option<Vec<String>>,
    /// The servers of the user's `--mcp-config`. A second such flag is fatal, so they go into ours.
    given: Option<Node>,
    server_command: Option<Node>,
}

impl Qwen {
    fn read(launch: &Launch) -> Result<Self> {
        let (context, line) = (launch.context, launch.line);
        let (home, mut own) = (qwen::home(context), Own::new(&DIALECT));
        let has_settings = !line.has("--bare --safe-mode")
            && !launch.is_on("QWEN_CODE_SAFE_MODE")
            && !launch.is_on("QWEN_CODE_SIMPLE");
        let system = |variable, file| {
            context.var_path(variable).unwrap_or_else(|| Path::new(SYSTEM_FOLDER).join(file))
        };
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
            let link = read_or_skip(folder.join(".qwen-extension-install.json"))
                .filter(|link| link.get("type").and_then(Node::as_str) == Some("link"));
            let folder = link.and_then(|link| link.get("source")?.as_str()).map_or(folder, PathBuf::from);
            own.add_names(
                read_or_skip(folder.join("qwen-extension.json"))
                    .into_iter()
                    .flat_map(|root| root.members_at(&["mcpServers"])),
            );
        }
        let checks_trust = own.layers.iter().any(|layer| {
            layer.root.at(&["security", "folderTrust", "enabled"]).and_then(Node::as_bool) == Some(true)
        });
        let rules = read_or_skip(home.join("trustedFolders.json"))
            .filter(|_| checks_trust && !launch.chosen.is_empty());
        let applying =
            rules.into_iter().flat_map(Node::members).filter(|rule| context.cwd.starts_with(rule.name));
        if let Some(rule) = applying
            .max_by_key(|rule| rule.name.len())
            .filter(|rule| rule.value.as_str() == Some("DO_NOT_TRUST"))
        {
            return Err(Problem::new("Qwen starts no server in a folder that you do not trust")
                .at(rule.place())
                .help("`/trust` in Qwen changes that"));
        }
        let lists = [["permissions", "deny"], ["permissions", "ask"], ["tools", "exclude"]];
        let rules =
            own.layers.iter().flat_map(|layer| lists.iter().flat_map(|list| layer.root.strings_at(list)));
        let restricted_tools = rules.map(str::to_owned).chain(line.listed("--exclude-tools")).collect();
        let given = line.values("--mcp-config").next_back().map(|value| {
            let (path, inline) = (context.path(value), value.to_string_lossy().into_owned());
            let text = if inline.trim_start().starts_with('{') {
                Some(inline)
            } else {
                document::read_text(&path, SIZE_LIMIT)?
            };
            let text = text.ok_or_else(|| Problem::io("read", &path, "there is no such file"))?;
            document::parse(Path::new("--mcp-config"), text, Format::Jsonc)
                .map(|root| root.get("mcpServers").unwrap_or(root))
        });
        let own_command = name_lists::server_command(&own.layers);
        Ok(Self {
            context: context.clone(),
            own,
            restricted_tools,
            allowed_on_the_line: line.has(ALLOW).then(|| line.listed(ALLOW)),
            given: given.transpose()?,
            server_command: own_command.filter(|_| has_settings),
        })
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
}

impl Recipe for Qwen {
    fn own_names(&self) -> Vec<&'static str> {
        self.own.names().into_iter().collect()
    }

    fn allowance(&self, chosen: &Chosen) -> Option<ToolFilter> {
        let mut filter = left_by_rules(&self.restricted_tools, chosen.name())
            .filter(|_| self.exclusion(chosen.name()).is_none())?;
        filter.narrow(&self.own.filter(chosen.name()));
        Some(filter)
    }

    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()> {
        let router = Router {
            launch,
            dialect: &DIALECT,
            // Nothing is expanded in this file.
            spell: &|_, value, _| value.as_text().map(str::to_owned),
            inheritance: Inheritance::Everything,
            has_helper: false,
        };
        let (mut servers, mut allowed, mut is_forced) = (Map::new(), BTreeSet::new(), false);
        for chosen in launch.chosen {
            let (exclusion, theirs) = (self.exclusion(chosen.name()), self.own.filter(chosen.name()));
            is_forced |= exclusion.is_some();
            if !admits(chosen, exclusion, plan)? {
                continue;
            }
            let chosen = narrowed(chosen, &theirs);
            let name = accepted(&chosen, &AGENT, plan);
            // A project's entry would take the place of the user's, and wait for an approval of Qwen's own.
            let is_theirs = name == chosen.name()
                && self.own.can_stand_for(&chosen)
                && self.own.named(&name).all(|own| own.layer.is_active);
            let own = router.onto_own(&chosen).filter(|_| is_theirs);
            let is_own = own.is_some();
            let entry = plan.add(&chosen, own.map_or_else(|| router.route(&chosen), Ok)?);
            if !allowed.insert(name.clone()) {
                return Err(chosen
                    .entry
                    .problem(format!("another server would run as `{name}` too"))
                    .help("rename one of them"));
            }
            servers.extend((!is_own).then_some((name, entry)));
        }
        if let Some(more) = more {
            if let Some(Exclusion { place, .. }) =
                self.exclusion(SWITCHBOARD).filter(|exclusion| exclusion.owner != Owner::User)
            {
                return Err(Problem::new("Qwen's settings do not allow the switchboard")
                    .at(place)
                    .help("drop `++more`"));
            }
            is_forced |= self.exclusion(SWITCHBOARD).is_some();
            servers.insert(SWITCHBOARD.to_owned(), router.switchboard(more, plan)?.entry.into());
        }
        let given = self
            .given
            .into_iter()
            .flat_map(Node::members)
            .filter(|member| self.exclusion(member.name).is_none());
        servers.extend(given.map(|member| (member.name.to_owned(), member.value.to_json())));
        allowed.extend(servers.keys().cloned());
        let kept = self
            .own
            .names()
            .into_iter()
            .filter(|name| !launch.drops_own(name) && self.exclusion(name).is_none());
        allowed.extend(kept.map(str::to_owned));
        let mut replaced = "--mcp-config";
        let needs_list = is_forced || launch.own_less.is_none_or(|less| !less.is_empty());
        // Our list of names would also lift an exclusion of that server.
        let name = name_lists::COMMAND_SERVER;
        if launch.displaces_own(name) || (needs_list && self.exclusion(name).is_some()) {
            name_lists::refuse_server_command(self.server_command)?;
        }
        if needs_list {
            plan.flags.push(format!("{ALLOW}={}", Vec::from_iter(allowed).join(",")).into());
            replaced = "--allowed-mcp-server-names --mcp-config";
        }
        // The flag above takes every word up to the next flag, so this one follows even with no server in it.
        if !plan.flags.is_empty() || !servers.is_empty() {
            let path = plan.add_file(launch, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
            plan.drop_flags(launch.line, replaced);
        }
        Ok(())
    }
}
