//! Claude Code takes a config file, and a flag that keeps its own servers out.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::plugins::Plugin;
use super::settings::{Claude, managed_servers_file};
use super::{DIALECT, checks, guarded_credentials};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::{Adapter, Agent, Entry};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::grammar::Grammar;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::agent::names::normalised;
use crate::clients::agent::plan::{Plan, Route};
use crate::clients::agent::policy::verdict::Policy;
use crate::clients::agent::spelling::spell_with;
use crate::clients::claude;
use crate::config::document::read_or_skip;
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};
use crate::config::source;

pub static AGENT: Agent = Agent {
    name: "claude",
    package: "@anthropic-ai/claude-code",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "accept-program agents auth auto-mode doctor edit-chrome-settings edit-hook \
            edit-memory-settings edit-permission-rules gateway import import-conversations install mcp plugin \
            plugins project purge sandbox setup-token ultrareview update upgrade",
        leading_subcommands: "attach bridge daemon kill logs rc remote remote-control respawn rm \
            self-hosted-runner stop sync",
        prompt_flags: "-p --print",
        subcommand_after_dashes: true,
        one_value: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact \
            --debug-file --effort --environment --fallback-model --input-format --json-schema --max-budget-usd \
            --max-turns --model -n --name --output-format --permission-mode --permission-prompt-tool \
            --permission-prompts --plugin-dir --plugin-url --remote-control-session-name-prefix --session-id \
            --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
        optional_value: "--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume \
            --teleport -w --worktree",
        many_values: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools \
            --file --mcp-config --tools",
        elsewhere: "--cloud --desktop --environment --safe-mode",
        ..Grammar::NONE
    },
    takes_name: checks::takes_name,
    has_headers_helper: true,
    read: |launch| Ok(Box::new(Claude::read(launch)?)),
    ..Agent::BASE
};

/// Claude expands `${NAME}` with no way to escape it, and in headers it does so twice.
pub fn spell(launch: &Launch, field: Field, value: &Template) -> Option<String> {
    let is_safe = |name: &str| match field {
        Field::Header(_) => {
            !launch.context.var(name).is_some_and(|value| value.to_string_lossy().contains('$'))
        }
        other => other != Field::OAuth,
    };
    spell_with(value, |text| !text.contains("${"), |name| is_safe(name).then(|| format!("${{{name}}}")))
}

/// Claude goes on without the headers when their helper fails. This illegal value, which the helper's
/// answer replaces, fails the connection instead.
const UNTIL_THE_HELPER_ANSWERS: &str = "mcpsel could not get this value;\nrun `mcpsel test` for the cause";

/// Whether `--disallowedTools` can do the work of the server's filter, which spares it the relay.
fn has_deny_only_filter(server: &Server) -> bool {
    let filter = &server.options.filter;
    server.options.lazy.is_none()
        && filter.include.is_none()
        && !filter.exclude.iter().any(|tool| tool.contains('?'))
}

fn deny_rules(entry: &Entry) -> impl Iterator<Item = String> {
    let tools = entry.server.options.filter.exclude.iter().filter(|_| has_deny_only_filter(&entry.server));
    tools.map(|tool| {
        let pieces: Vec<_> = tool.split('*').map(normalised).collect();
        format!("mcp__{}__{}", normalised(&entry.name), pieces.join("*"))
    })
}

fn spelt(Entry { name, server, route, mut keys, .. }: Entry) -> (String, Value) {
    if let Some(remote) = server.remote().filter(|_| route == Route::Helper) {
        let headers = keys.entry("headers").or_insert_with(|| json!({}));
        for header in remote.headers.keys() {
            if headers.get(header).is_none() {
                headers[header] = UNTIL_THE_HELPER_ANSWERS.into();
            }
        }
    }
    (name, keys.into())
}

impl Adapter for Claude {
    fn own_names(&self) -> Vec<String> {
        self.own_names.clone()
    }

    fn removable_names(&self) -> Vec<String> {
        self.plugin_servers
            .iter()
            .map(|(_, server)| server.clone())
            .chain(self.managed_names.clone())
            .collect()
    }

    /// Under this name a plugin's server has its usual tool names, and every rule for it holds.
    fn fixed_name(&self, chosen: &Chosen) -> Option<String> {
        chosen.entry.source.plugin.as_ref().map(|plugin| plugin.full_name(chosen.name()))
    }

    fn adapt(&self, server: &mut Server) {
        if has_deny_only_filter(server) {
            server.options.filter.exclude.clear();
        }
    }

    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        spell(launch, field, value)
    }

    fn check(&self, chosen: &Chosen, name: &str) -> Result<()> {
        let plugin = chosen.entry.source.plugin.as_deref();
        if let Some(rule) =
            self.plugins_only.as_ref().filter(|_| !plugin.is_some_and(source::Plugin::is_installed))
        {
            return Err(Problem::new(
                "the agent's policy does not allow servers other than those of plugins",
            )
            .about_server(chosen.name())
            .at(rule.place())
            .help("leave it out, or ask whoever set that rule to change it"));
        }
        if chosen.entry.is_projects()
            && plugin.is_none()
            && self.rejected.iter().any(|name| name == chosen.name())
        {
            return Err(chosen
                .entry
                .problem("you turned it down when Claude asked about this project's servers")
                .help("`claude mcp reset-project-choices` lets you choose again"));
        }
        checks::name_length(chosen, name)?;
        guarded_credentials::check(chosen)?;
        checks::foreign_keys(chosen)
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }

    fn doubt(&self, name: &str) -> Option<Problem> {
        self.is_switched_off(name).then(|| {
            Problem::new(format!(
                "Claude has `{name}` switched off for this project, and would start without it"
            ))
            .help(format!("to switch it on, type `/mcp enable {name}` in Claude"))
        })
    }

    /// Values are attached with `=`, since these flags would otherwise swallow a prompt.
    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let is_strict = launch.own_less.is_none();
        let denied_tools: Vec<_> = entries.iter().flat_map(deny_rules).collect();
        if is_strict || !entries.is_empty() {
            managed_servers_file(launch.context).map_or(Ok(()), Err)?;
            let servers: Map<_, _> = entries.into_iter().map(spelt).collect();
            let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
        }
        if !denied_tools.is_empty() {
            plan.flags.push(format!("--disallowedTools={}", denied_tools.join(",")).into());
        }
        if let Some(less) = launch.own_less.filter(|less| !less.is_empty()) {
            // A later `--settings` would replace ours, so the user's is merged in and taken off the line.
            let path = plan.add_file(launch.context, &self.settings_denying(less))?;
            plan.flags.push(format!("--settings={path}").into());
            plan.drop_flags(launch.line, "--settings");
        }
        if is_strict {
            plan.flags.push("--strict-mcp-config".into());
        }
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let (context, tools) = (launch.context, renaming.in_usual_tools());
        let settings = claude::settings_files(context, None, true).into_iter().map(|file| file.root);
        let plugins = Plugin::all_enabled(context).into_iter();
        let hooks = plugins.flat_map(|plugin| {
            ["hooks/hooks.json", ".claude-plugin/plugin.json"]
                .map(|file| read_or_skip(plugin.root.join(file)))
        });
        let folders = context
            .project_folders()
            .map(|folder| folder.join(".claude"))
            .chain([claude::config_folder(context)]);
        let is_switched_off = || claude::switched_off(context).iter().any(|name| name == renaming.old);
        tools
            .in_settings(settings.chain(hooks.flatten()))
            .or_else(|| tools.in_subagents(folders.map(|folder| folder.join("agents"))))
            .or_else(|| is_switched_off().then(|| claude::state_path(context)))
    }
}
