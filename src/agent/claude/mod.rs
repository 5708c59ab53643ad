//! Claude Code: a strict config file.

mod checks;
mod hooks;
mod plugins;
mod settings;

use serde_json::{Map, Value, json};

use super::grammar::Grammar;
use super::names::{Names, left_by_rules, normalised};
use super::plan::Plan;
use super::policy::verdict::Policy;
use super::route::{Inheritance, Route, Router, spell_with};
use super::{Agent, Launch, Recipe, SWITCHBOARD, guard};
use crate::base::problem::{Problem, Result};
use crate::config::dialect::claude::DIALECT;
use crate::config::filter::ToolFilter;
use crate::config::server::Field;
use crate::config::template::Template;
use crate::select::Chosen;
use settings::Claude;
pub use settings::managed_servers_file;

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
    },
    takes_name: checks::takes_name,
    relocate: |context, _| Ok(context),
    inspect: |launch| Ok(Box::new(Claude::read(launch)?)),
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

impl Recipe for Claude {
    fn own_names(&self) -> Vec<&'static str> {
        self.plugin_servers.iter().map(|(_, server)| *server).chain(self.managed_names.clone()).collect()
    }

    fn allowance(&self, chosen: &Chosen) -> Option<ToolFilter> {
        let name = chosen.name();
        if self.is_switched_off(name) || !self.policy.allows(chosen) || self.plugins_only.is_some() {
            return None;
        }
        let own_tool = format!("mcp__{SWITCHBOARD}__{}", normalised(name));
        // With its tool in the switchboard denied, `load` must not bring the server in under other names.
        left_by_rules(&self.restricted_tools, name).filter(|_| !self.denied_tools.contains(&own_tool))
    }

    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()> {
        let router = Router {
            launch,
            dialect: &DIALECT,
            spell: &|field, value, _| spell(launch, field, value),
            inheritance: Inheritance::Everything,
            has_helper: true,
        };
        let (mut servers, mut hidden_tools, mut names) = (Map::new(), Vec::new(), Names::default());
        self.own_names.iter().filter(|name| !launch.drops_own(name)).for_each(|name| names.reserve(name));
        for chosen in launch.chosen {
            let name = checks::launch_name(chosen, plan)?;
            names.claim(chosen, &name)?;
            self.check(chosen, &name, plan)?;
            let mut wanted = chosen.clone();
            let filter = &mut wanted.server.options.filter;
            if filter.include.is_none() && !filter.exclude.iter().any(|tool| tool.contains('?')) {
                let tools = std::mem::take(&mut filter.exclude).into_iter();
                hidden_tools.extend(tools.map(|tool| {
                    let pieces: Vec<_> = tool.split('*').map(normalised).collect();
                    format!("mcp__{}__{}", normalised(&name), pieces.join("*"))
                }));
            }
            let mut routed = router.route(&wanted)?;
            self.policy.enforce(chosen, &name, &routed)?;
            if let Some(remote) = chosen.server.remote().filter(|_| routed.route == Route::Helper) {
                let headers = routed.entry.entry("headers").or_insert_with(|| json!({}));
                for header in
                    remote.headers.keys().filter(|header| headers.get(header).is_none()).collect::<Vec<_>>()
                {
                    headers[header] = UNTIL_THE_HELPER_ANSWERS.into();
                }
            }
            servers.insert(name, plan.add(chosen, routed));
        }
        if let Some(more) = more {
            let routed = router.switchboard(more, plan)?;
            self.policy.check_switchboard(SWITCHBOARD, &routed)?;
            self.doubt_if_switched_off(SWITCHBOARD, plan);
            servers.insert(SWITCHBOARD.to_owned(), routed.entry.into());
        }
        self.flags(launch, &servers, &hidden_tools, plan)
    }
}

impl Claude {
    fn check(&self, chosen: &Chosen, as_launched: &str, plan: &mut Plan) -> Result<()> {
        if let Some(rule) = self.plugins_only {
            return Err(Problem::new(
                "the agent's policy does not allow servers other than those of plugins",
            )
            .about_server(chosen.name())
            .at(rule.place())
            .help("leave it out, or have that rule changed"));
        }
        guard::check(chosen)?;
        checks::foreign_keys(chosen)?;
        if chosen.entry.is_projects() && self.rejected.iter().any(|name| name == chosen.name()) {
            return Err(chosen
                .entry
                .problem("you turned it down when Claude asked about this project's servers")
                .help("`claude mcp reset-project-choices` lets you choose again"));
        }
        self.doubt_if_switched_off(as_launched, plan);
        Ok(())
    }

    fn doubt_if_switched_off(&self, name: &str, plan: &mut Plan) {
        if self.is_switched_off(name) {
            plan.doubts.push(
                Problem::new(format!(
                    "Claude has `{name}` switched off for this project, and would start without it"
                ))
                .help(format!("to switch it on, type `/mcp enable {name}` in Claude")),
            );
        }
    }

    /// Values are attached with `=`, since these flags would otherwise swallow a prompt.
    fn flags(
        &self,
        launch: &Launch,
        servers: &Map<String, Value>,
        hidden_tools: &[String],
        plan: &mut Plan,
    ) -> Result<()> {
        let is_strict = launch.own_less.is_none();
        if let Some(problem) = managed_servers_file().filter(|_| is_strict || !servers.is_empty()) {
            return Err(problem);
        }
        if is_strict || !servers.is_empty() {
            let path = plan.add_file(launch, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
        }
        if !hidden_tools.is_empty() {
            plan.flags.push(format!("--disallowedTools={}", hidden_tools.join(",")).into());
        }
        if let Some(less) = launch.own_less.filter(|less| !less.is_empty()) {
            // A later `--settings` would replace ours, so the user's is merged in and taken off the line.
            let path = plan.add_file(launch, &self.settings_denying(less))?;
            plan.flags.push(format!("--settings={path}").into());
            plan.drop_flags(launch.line, "--settings");
        }
        if is_strict {
            plan.flags.push("--strict-mcp-config".into());
        }
        Ok(())
    }
}
