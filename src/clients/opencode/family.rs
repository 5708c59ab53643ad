//! The selection goes into a config file for entries with values, and into inline config, which beats the
//! project's, for switching. Child processes may inherit the inline config, so no value is ever in it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::tool_rules;
use super::variant::Variant;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::pasteable;
use crate::clients::agent::adapter::{Adapter, Agent, Entry, SameName};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::grammar::Line;
use crate::clients::agent::inheritance::Inheritance;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::agent::names::{normalised, rest_of_rule};
use crate::clients::agent::own::{Clash, Layer, OwnServers, Owner};
use crate::clients::agent::plan::{Plan, Route};
use crate::clients::agent::plugins::front_matters;
use crate::clients::agent::policy::profile::Profile;
use crate::clients::agent::spelling::{spell_in_public, spell_with};
use crate::config::document::{self, Format, Node};
use crate::config::filter::{ToolFilter, matches};
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};

/// What the agents of this family have in common.
pub const BASE: Agent = Agent {
    resume: "--continue",
    relocate,
    // With this suffix, a renamed server's tools still match rules such as `name_*`.
    same_name: SameName::Merged("_mcpsel"),
    ..Agent::BASE
};

/// The domain of the device profile on macOS. Kilo has kept this name from the program that it was forked from.
const PREFERENCES: &str = "ai.opencode.managed";

pub fn read(variant: &'static Variant, launch: &Launch) -> Result<Box<dyn Adapter>> {
    Ok(Box::new(Settings::read(variant, launch)?))
}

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
    /// The user's own inline config.
    inline: Option<Node>,
    /// The rules of agents that are defined in Markdown files, as text.
    agent_files: Vec<(PathBuf, String)>,
}

impl Settings {
    fn read(variant: &'static Variant, launch: &Launch) -> Result<Self> {
        let (context, mut own) = (launch.context, OwnServers::new(variant.dialect));
        let user_files = (variant.dialect.user_files)(context);
        user_files.iter().try_for_each(|file| own.read(file, Owner::User, true))?;
        for (file, is_sure) in
            variant.project_files(launch).iter().filter(|(file, _)| !user_files.contains(file))
        {
            own.read_where(file, Owner::Project, |root| *is_sure && (variant.loads_project_file)(root))?;
        }
        let of_variable = |name: &str, wrap: fn(String) -> String| {
            let text = context
                .var(name)
                .filter(|text| !text.is_empty())
                .map(|text| wrap(text.to_string_lossy().into_owned()));
            text.map(|text| document::parse(Path::new(name), text, Format::Jsonc)).transpose()
        };
        let inline = of_variable(&variant.variable("CONFIG_CONTENT"), |text| text)?;
        let permission =
            of_variable(&variant.variable("PERMISSION"), |text| format!("{{\"permission\": {text}\n}}"))?;
        inline
            .clone()
            .into_iter()
            .chain(permission)
            .for_each(|root| own.add(Layer { root, owner: Owner::User, is_active: true }));
        let managed = context.os.managed_folder(variant.dialect.name, variant.dialect.name);
        variant
            .managed_files
            .iter()
            .try_for_each(|file| own.read(&managed.join(file), Owner::Administrator, true))?;
        // The user's profile takes the place of the machine's.
        if let Some(profile) = Profile::all(context, PREFERENCES)?.first() {
            own.add(Layer { root: profile.as_config()?, owner: Owner::Administrator, is_active: true });
        }
        let may_need_rules = launch.servers().any(|chosen| own.clash(chosen) != Clash::None);
        let folders = if may_need_rules { variant.agent_folders(context) } else { Vec::new() };
        let agent_files = folders.iter().flat_map(|folder| front_matters(folder)).collect();
        Ok(Self { variant, own, inline, agent_files })
    }

    /// The rules on tools in the order in which they apply: the general ones (`None`), and each agent's.
    fn rules(&self) -> Vec<(Option<&str>, &str, &str)> {
        let holders = self.own.layers.iter().flat_map(|layer| {
            let agents = layer.root.members_at(&["agent"]).map(|agent| (Some(agent.name()), &agent.value));
            [(None, &layer.root)].into_iter().chain(agents)
        });
        holders
            .flat_map(|(agent, node)| tool_rules(node).map(move |(pattern, action)| (agent, pattern, action)))
            .collect()
    }

    /// A Markdown agent with a rule on one of the server's tools. That cannot be carried to a new name.
    fn file_with_rule(&self, prefix: &str) -> Option<&Path> {
        let names_tool = |head: &str| {
            head.match_indices(prefix).any(|(at, _)| !head[at + prefix.len()..].starts_with('*'))
        };
        self.agent_files.iter().find(|(_, head)| names_tool(head)).map(|(path, _)| path.as_path())
    }

    /// Says again, for the new name, each rule that denies one of the server's tools or asks before it.
    fn carry_rules(&self, old_name: &str, new_name: &str, inline: &mut Value) {
        let (prefix, rules) = (format!("{}_", normalised(old_name)), self.rules());
        let new_prefix = format!("{}_", normalised(new_name));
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

/// The map at that path, made if need be.
fn map_at<'v>(root: &'v mut Value, path: &[&str]) -> &'v mut Value {
    path.iter().fold(root, |node, key| {
        let inner = &mut node[key];
        match inner.take() {
            // One action for every tool.
            Value::String(action) => *inner = json!({ "*": action }),
            other => *inner = if other.is_object() { other } else { json!({}) },
        }
        inner
    })
}

/// References are replaced in the config's text before it is parsed, so a value must be safe inside a JSON string.
fn spell(variant: &Variant, launch: &Launch, field: Field, value: &Template) -> Option<String> {
    let is_inert = |text: &str| !text.contains("{env:") && !text.contains("{file:");
    let is_safe =
        |text: &str| is_inert(text) && !text.contains(|c: char| c.is_control() || "\"\\".contains(c));
    let variable = |name: &str| {
        launch.context.var(name)?.to_str().is_some_and(is_safe).then(|| format!("{{env:{name}}}"))
    };
    let is_public =
        || field != Field::OAuth && (value.as_var().is_some() || spell_in_public(field, value).is_some());
    spell_with(value, is_inert, variable).filter(|_| variant.can_pass_file(launch) || is_public())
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
        is_flat && self.own.clash(chosen) == Clash::Equal { is_usable: true }
    }

    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        spell(self.variant, launch, field, value)
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::AllBut(&self.variant.withholds)
    }

    fn check(&self, chosen: &Chosen, name: &str) -> Result<()> {
        let prefix = format!("{}_", normalised(chosen.name()));
        let Some(file) = self.file_with_rule(&prefix).filter(|_| name != chosen.name()) else {
            return Ok(());
        };
        let file = crate::base::paths::abbreviated(file);
        Err(chosen
            .entry
            .problem(format!(
                "the agent has another server of that name, so this one would be renamed, and a rule in {file} would then miss it"
            ))
            .help(format!(
                "use the agent's entry with `{}`, or rename one of the two",
                pasteable(format!("+{}@{}", chosen.name(), self.variant.dialect.name))
            )))
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let mut inline =
            self.inline.as_ref().filter(|inline| inline.is_object()).map_or_else(|| json!({}), Node::to_json);
        let (mut in_file, mut switches) = (Map::new(), Map::new());
        for Entry { name, own_name, route, mut keys, .. } in entries {
            if name != own_name {
                self.carry_rules(&own_name, &name, &mut inline);
            }
            if route == Route::Direct && self.variant.can_pass_file(launch) {
                in_file.insert(name.clone(), std::mem::take(&mut keys).into());
            }
            keys.insert("enabled".to_owned(), true.into());
            switches.insert(name, keys.into());
        }
        for name in self.own.names() {
            let is_server =
                self.own.named(name).any(|own| own.defines() || own.node().get("enabled").is_some());
            if is_server && !switches.contains_key(name) && launch.displaces_own(name) {
                self.own.check_can_drop(name, |layer| layer.owner == Owner::Administrator)?;
                switches.insert(name.to_owned(), json!({ "enabled": false }));
            }
        }
        if !in_file.is_empty() {
            // It rewrites a file that has no `$schema`.
            let path =
                plan.add_file(launch.context, &json!({ "$schema": self.variant.schema, "mcp": in_file }))?;
            plan.env.push((self.variant.variable("CONFIG"), path.into()));
        }
        for (name, entry) in &switches {
            entry
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| map_at(&mut inline, &["mcp", name])[key] = value.clone());
        }
        if !switches.is_empty() {
            plan.env.push((self.variant.variable("CONFIG_CONTENT"), inline.to_string().into()));
        }
        plan.env.extend(self.variant.switches.iter().map(|name| ((*name).to_owned(), "1".into())));
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(|name| format!("{}_", normalised(name)));
        let has_rule = |layer: &&Layer| {
            let holders = layer.root.members_at(&["agent"]).map(|agent| &agent.value).chain([&layer.root]);
            holders
                .flat_map(tool_rules)
                .any(|(pattern, action)| action != "allow" && tools.escapes_pattern(pattern))
        };
        let in_settings = self.own.layers.iter().find(has_rule).map(|layer| layer.root.source.path.clone());
        in_settings.or_else(|| tools.in_subagents(self.variant.agent_folders(launch.context)))
    }
}
