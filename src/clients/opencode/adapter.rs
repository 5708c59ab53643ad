//! `OpenCode` and its forks take a selection in two parts: a config file for entries with values, and inline config,
//! which beats the project's, for switching. Child processes may inherit the inline config, so no value is ever in it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::variant::{Variant, map_at};
use super::{DIALECT, addons, tool_rules};
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Result;
use crate::base::text::pasteable;
use crate::clients::agent::names::rest_of_rule;
use crate::clients::agent::one_shot::limit_or;
use crate::clients::agent::own::Clash;
use crate::clients::agent::own::plugins::front_matters;
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Grammar, Inheritance, Launch, Layer, Line, OneShot, OwnServers, Plan,
    Renaming, Route, SameName, normalised, spell_in_public, spell_with,
};
use crate::config::document::Node;
use crate::config::filter::{ToolFilter, matches};
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};

pub static AGENT: Agent = OPENCODE;

/// For a fork to start from.
pub const OPENCODE: Agent = Agent {
    name: "opencode",
    package: "opencode-ai",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Log { folder: "opencode" }),
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "agent auth completion console db debug export generate github import mcp models plug plugin \
            providers session stats uninstall upgrade",
        one_value: "--agent --attach --command --cwd --dir --format --hostname --log-level -m --model --mdns-domain -p \
            --password --port --prompt --replay-limit -s --session --title -u --username --variant",
        many_values: "--cors -f --file",
        elsewhere: "attach --attach",
        ..Grammar::NONE
    },

    resume: "--continue",
    relocate,
    // With this suffix, a renamed server's tools still match rules such as `name_*`.
    same_name: SameName::Merged("_mcpsel"),
    read: |launch| read(&VARIANT, launch),
    addons: |context, line| addons::read(&VARIANT, context, line),
    one_shot: OneShot {
        is_asked_for: |line| line.first_word() == Some("run"),
        start_wait: |_, server| limit_or(server.options.call_timeout_ms, 30),
        ..OneShot::BASE
    },
    ..Agent::BASE
};

static VARIANT: Variant = Variant {
    dialect: &DIALECT,
    variable_prefix: "OPENCODE",
    schema: "https://opencode.ai/config.json",
    config_folders: &[".opencode"],
    managed_files: &["opencode.json", "opencode.jsonc"],
    borrowed_files: &[],
    reads_main_checkout: false,
    loads_project_file: |_| true,
    withholds: |_| false,
    switches: &[],
};

/// It takes `$PWD` at its word, and a first word that is no subcommand is a project's folder.
fn relocate(context: Context, line: &Line) -> Result<Context> {
    let said = context.var("PWD").filter(|folder| Path::new(folder).is_dir());
    let is_folder =
        line.first_word().is_none_or(|word| !["run", "pr", "acp", "serve", "web"].contains(&word));
    let named = line.positionals.first().map(|&at| &line.args[at]).filter(|_| is_folder);
    let context =
        context.moved_to_last(said.iter().filter(|_| named.is_some() || line.first_word() == Some("run")))?;
    context.moved_to_last(line.values("--dir --cwd").chain(named))
}

struct Settings {
    variant: &'static Variant,
    own: OwnServers,

    /// The rules of agents that are defined in Markdown files, as text.
    agent_files: Vec<(PathBuf, String)>,
}

pub fn read(variant: &'static Variant, launch: &Launch) -> Result<Box<dyn Adapter>> {
    let own = OwnServers::new(variant.dialect, variant.settings(launch.context))?;
    let may_need_rules = launch.servers().any(|chosen| own.clash(chosen) != Clash::None);
    let folders = if may_need_rules { variant.agent_folders(launch.context) } else { Vec::new() };
    let agent_files = folders.iter().flat_map(|folder| front_matters(folder)).collect();
    Ok(Box::new(Settings { variant, own, agent_files }))
}

impl Settings {
    /// A Markdown agent with a rule on one of the server's tools. That cannot be carried to a new name.
    fn file_with_rule(&self, prefix: &str) -> Option<&Path> {
        let names_tool = |head: &str| {
            head.match_indices(prefix).any(|(at, _)| !head[at + prefix.len()..].starts_with('*'))
        };
        self.agent_files.iter().find(|(_, head)| names_tool(head)).map(|(path, _)| path.as_path())
    }

    /// Says again, for the new name, each rule that denies one of the server's tools or asks before it.
    fn carry_rules(&self, old_name: &str, new_name: &str, inline: &mut Value) {
        let rules = Vec::from_iter(self.own.layers.roots().flat_map(rules_in));
        let prefix = tool_prefix(old_name);
        let new_prefix = tool_prefix(new_name);
        for (agent, pattern, action) in rules.iter().filter(|(.., action)| *action != "allow") {
            let still_matched = rest_of_rule(pattern, &new_prefix);
            for tool in rest_of_rule(pattern, &prefix).iter().filter(|tool| !still_matched.contains(tool)) {
                // Ours comes last, so it must not turn a later denial into a question.
                let last = rules.iter().rfind(|(holder, other, _)| {
                    holder == agent && matches(other, &format!("{prefix}{tool}"))
                });
                let action = if last.is_some_and(|rule| rule.2 == "deny") { "deny" } else { action };
                let holder = agent.map_or(vec!["permission"], |agent| vec!["agent", agent, "permission"]);
                map_at(inline, &holder)[format!("{new_prefix}{tool}")] = action.into();
            }
        }
    }
}

/// A file's rules on tools in the order in which they apply, each with the agent that it is for, if any.
fn rules_in(root: &Node) -> impl Iterator<Item = (Option<&str>, &str, &str)> {
    let agents = root.members_at(&["agent"]).map(|agent| (Some(agent.name()), &agent.value));
    let holders = [(None, root)].into_iter().chain(agents);
    holders.flat_map(|(agent, node)| tool_rules(node).map(move |(pattern, action)| (agent, pattern, action)))
}

/// What the names of a server's tools start with.
fn tool_prefix(server: &str) -> String {
    format!("{}_", normalised(server))
}

impl Adapter for Settings {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    /// Its rules on tools stand outside the entries, so they hold for ours as they are.
    fn tool_filter(&self, _: &str) -> ToolFilter {
        ToolFilter::default()
    }

    /// Its one timeout covers the start too.
    fn adapt(&self, Server { options, .. }: &mut Server) {
        options.call_timeout_ms =
            options.call_timeout_ms.max(options.start_timeout_ms.filter(|start| *start > 30_000));
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        let name = chosen.name();
        let is_flat = self.own.named(name).all(|own| own.layer.root.at(&["mcp", name]).is_some());
        is_flat && self.own.has_usable_twin(chosen)
    }

    /// References are replaced in the config's text before it is parsed, so a value must be safe inside a JSON string.
    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        let is_inert = |text: &str| !text.contains("{env:") && !text.contains("{file:");
        let is_safe =
            |text: &str| is_inert(text) && !text.contains(|c: char| c.is_control() || "\"\\".contains(c));
        let variable = |name: &str| {
            launch.context.var(name)?.to_str().is_some_and(is_safe).then(|| format!("{{env:{name}}}"))
        };
        let is_public =
            || field != Field::OAuth && (value.as_var().is_some() || spell_in_public(field, value).is_some());
        spell_with(value, is_inert, variable).filter(|_| self.variant.can_pass_file(launch) || is_public())
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::AllBut(&self.variant.withholds)
    }

    fn check(&self, chosen: &Chosen, name: &str) -> Result<()> {
        let file = self.file_with_rule(&tool_prefix(chosen.name())).filter(|_| name != chosen.name());
        let Some(file) = file.map(abbreviated) else { return Ok(()) };
        let message = format!(
            "the agent has another server of that name, so this one would be renamed, and a rule in {file} would then miss it"
        );
        let selector = pasteable(format!("+{}@{}", chosen.name(), self.variant.dialect.name));
        let help = format!("use the agent's entry with `{selector}`, or rename one of the two");
        Err(chosen.entry.problem(message).help(help))
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let users = self.variant.inline_config(launch.context)?.filter(Node::is_object);
        let mut inline = users.map_or_else(|| json!({}), |users| users.to_json());
        let as_given = inline.clone();
        let mut in_file = Map::new();
        let mut switches = IndexMap::new();
        for Entry { name, own_name, route, mut keys, .. } in entries {
            if name != own_name {
                self.carry_rules(&own_name, &name, &mut inline);
            }
            if route == Route::Direct && self.variant.can_pass_file(launch) {
                in_file.insert(name.clone(), std::mem::take(&mut keys).into());
            }
            keys.insert("enabled".to_owned(), true.into());
            switches.insert(name, keys);
        }
        for name in self.own.names() {
            let is_server =
                self.own.named(name).any(|own| own.defines() || own.node().get("enabled").is_some());
            if is_server && !switches.contains_key(name) && launch.displaces_own(name) {
                self.own.check_can_drop(name, Layer::is_administrators)?;
                switches.insert(name.to_owned(), Map::from_iter([("enabled".to_owned(), false.into())]));
            }
        }
        if !in_file.is_empty() {
            // It rewrites a file that has no `$schema`.
            let path =
                plan.add_file(launch.context, &json!({ "$schema": self.variant.schema, "mcp": in_file }))?;
            plan.env.push((self.variant.variable("CONFIG"), path.into()));
        }
        for (name, keys) in &switches {
            keys.iter().for_each(|(key, value)| map_at(&mut inline, &["mcp", name])[key] = value.clone());
        }
        addons::switch(self.variant, &self.own.layers, launch, &mut inline, plan)?;
        if !switches.is_empty() || inline != as_given {
            plan.env.push((self.variant.variable("CONFIG_CONTENT"), inline.to_string().into()));
        }
        plan.env.extend(self.variant.switches.iter().map(|name| ((*name).to_owned(), "1".into())));
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(tool_prefix);
        let has_rule = |root: &&Node| {
            rules_in(root).any(|(_, pattern, action)| action != "allow" && tools.escapes_pattern(pattern))
        };
        let in_settings = self.own.layers.roots().find(has_rule).map(|root| root.source.path.clone());
        in_settings.or_else(|| tools.in_subagents(self.variant.agent_folders(launch.context)))
    }
}
