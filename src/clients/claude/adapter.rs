//! Claude Code takes a config file, and a flag that keeps its own servers out.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::plugins::Plugin;
use super::state_file::{StateFile, state_path, switched_off};
use super::{DIALECT, addons, checks, credentials, files, initialize, sources};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::launch::is_truthy;
use crate::clients::agent::policy::lists::{Reading, ServerLists};
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Grammar, Launch, Layers, Owner, Plan, Policy, Renaming, Route, normalised,
    spell_with,
};
use crate::config::document::{Member, Node, read_or_skip};
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};
use crate::config::source;

pub static AGENT: Agent = Agent {
    name: "claude",
    package: "@anthropic-ai/claude-code",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Transcripts),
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
            --debug-file --effort --environment --fallback-model --initialize-fields --input-format --json-schema \
            --managed-settings --max-budget-usd \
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
    host_request: Some(initialize::HOST_REQUEST),
    read: |launch| Ok(Box::new(Claude::read(launch)?)),
    addons: addons::read,
    sending: super::sending::rule,
    checkup: |context| {
        let fixed = files::managed_servers_file(context).filter(|_| which::which(DIALECT.name).is_ok());
        fixed.map_or(Ok(None), Err)
    },
    one_shot: super::one_shot::ONE_SHOT,
    ..Agent::BASE
};

const READING: Reading =
    Reading { syntax: DIALECT.syntax, denies_similar_urls: true, preferences: "com.anthropic.claudecode" };

const SAFE_MODE: &str = "CLAUDE_CODE_SAFE_MODE";

struct Claude {
    policy: ServerLists,
    /// An administrator's rule that only plugins may bring servers. Claude does not apply it to `--mcp-config`.
    plugins_only: Option<Node>,
    /// The project's servers that the user turned down at Claude's own prompt.
    rejected: Vec<String>,
    switched_off: Vec<String>,
    context: Context,
    has_servers: bool,
    /// The user's `--settings`.
    given: Option<Node>,
}

impl Claude {
    fn read(launch: &Launch) -> Result<Self> {
        let context = launch.context;
        let must_merge = needs_settings(launch);
        let flag = launch.line.values("--settings").next_back();
        let given = flag.map_or(Ok(None), |value| files::given_settings(context, value, must_merge))?;
        let settings = files::settings_with(given.clone(), context, context.agent.as_ref(), true);
        let all = Vec::from_iter(settings.roots().cloned());
        let managed = Vec::from_iter(settings.roots_of(Owner::Administrator).cloned());
        let rules = |key| managed.iter().filter_map(move |file| file.get(key));
        // Claude takes a value that it cannot read for `true`.
        let only_managed = rules("allowManagedMcpServersOnly").any(|only| only.as_bool() != Some(false));
        let has_servers = !launch.chosen.is_empty() || launch.more.is_some();
        if has_servers || launch.addons.adds_any() {
            check_safe_mode(launch, &settings)?;
        }
        let has_projects = launch.servers().any(|chosen| chosen.entry.is_projects());
        let rejected = || files::rejected(context, StateFile::read(context).ok().flatten().as_ref());
        Ok(Self {
            policy: ServerLists::new(context, READING, &all, if only_managed { &managed } else { &all }),
            plugins_only: files::plugins_only(&settings, "mcp").cloned(),
            rejected: if has_projects { rejected() } else { Vec::new() },
            switched_off: if has_servers { switched_off(context) } else { Vec::new() },
            context: context.clone(),
            has_servers,
            given,
        })
    }

    /// Adds these servers to those that the settings deny.
    fn deny(&self, names: &[&str], settings: &mut Value) {
        let mut denied = settings["deniedMcpServers"].as_array().cloned().unwrap_or_default();
        denied.extend(names.iter().map(|name| json!({ "serverName": name })));
        for source in sources::find_in_plugins(&self.context, &[]).flatten() {
            let servers = source.entries.iter().map(Member::name).filter(|server| names.contains(server));
            let full_names = servers.filter_map(|server| Some(source.plugin.as_ref()?.full_name(server)));
            denied.extend(full_names.map(|name| json!({ "serverName": name })));
        }
        settings["deniedMcpServers"] = denied.into();
    }

    /// The user's `--settings`, as they must read in a file of mcpsel's.
    fn copy_of_given(&self) -> Value {
        let mut settings =
            self.given.as_ref().filter(|given| given.is_object()).map_or_else(|| json!({}), Node::to_json);
        let folder =
            self.given.as_ref().and_then(|given| given.source.path.parent()).unwrap_or(Path::new("/"));
        let lists = settings.get_mut("permissions").and_then(Value::as_object_mut).into_iter().flatten();
        for rule in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            // In a rule, `/path` is under the settings file's folder, and this copy is in another one.
            if let Some((tool @ ("Read" | "Edit" | "Write"), path)) =
                rule.as_str().and_then(|rule| rule.split_once("(/"))
                && !path.starts_with('/')
            {
                *rule = format!("{tool}(/{}/{path}", folder.display()).into();
            }
        }
        settings
    }
}

/// Whether the launch needs a `--settings` of its own.
fn needs_settings(launch: &Launch) -> bool {
    !launch.removed_from_own().is_empty() || launch.addons.all_switched().next().is_some()
}

/// In safe mode Claude starts no server, and does not say so. Its settings beat the shell.
fn check_safe_mode(launch: &Launch, settings: &Layers) -> Result<()> {
    let in_settings = settings.setting_outside_project(&["env", SAFE_MODE]);
    if !in_settings
        .map_or_else(|| launch.context.is_on(SAFE_MODE), |value| value.as_text().is_some_and(is_truthy))
    {
        return Ok(());
    }
    Err(Problem::new(format!("a selection does not apply in Claude's safe mode, which {SAFE_MODE} turns on"))
        .at(in_settings.map(Node::place))
        .help(format!("unset {SAFE_MODE}, or launch with `++none`"))
        .agents_limit())
}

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
        // They matter only beside selected servers, and the state file is slow to read.
        let found = if self.has_servers { sources::find_all(&self.context) } else { Vec::new() };
        let in_files = found.into_iter().flatten().filter(|source| source.plugin.is_none());
        in_files.flat_map(|source| source.entries).map(|entry| entry.name().to_owned()).collect()
    }

    fn removable_names(&self) -> Vec<String> {
        let managed = read_or_skip(files::managed_servers_path(&self.context));
        let managed = managed.iter().flat_map(|root| root.members_at(&["mcpServers"])).cloned();
        let in_plugins =
            sources::find_in_plugins(&self.context, &[]).flatten().flat_map(|source| source.entries);
        in_plugins.chain(managed).map(|server| server.name().to_owned()).collect()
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
        if let Some(rule) = &self.plugins_only
            && !plugin.is_some_and(source::Plugin::is_installed)
        {
            return Err(Problem::new(
                "the agent's policy does not allow servers other than those of plugins",
            )
            .about_server(chosen.name())
            .at(rule.place())
            .help("leave it out, or ask whoever set that rule to change it"));
        }
        let is_rejected = self.rejected.iter().any(|name| name == chosen.name());
        if is_rejected && chosen.entry.is_projects() && plugin.is_none() {
            return Err(chosen
                .entry
                .problem("you turned it down when Claude asked about this project's servers")
                .help("`claude mcp reset-project-choices` lets you choose again"));
        }
        checks::name_length(chosen, name)?;
        credentials::check(chosen.name(), &chosen.server)?;
        checks::foreign_keys(chosen)
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }

    fn doubt(&self, name: &str) -> Option<Problem> {
        self.switched_off.iter().any(|off| off == name).then(|| {
            Problem::new(format!(
                "Claude has `{name}` switched off for this project, and would start without it"
            ))
            .help(format!("to switch it on, type `/mcp enable {name}` in Claude"))
        })
    }

    /// Values are attached with `=`, since these flags would otherwise swallow a prompt.
    fn write(&self, launch: &Launch, mut entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        initialize::yield_to_callers_servers(launch, &mut entries, plan);
        let is_strict = !launch.keeps_own();
        let denied_tools: Vec<_> = entries.iter().flat_map(deny_rules).collect();
        if is_strict || !entries.is_empty() {
            files::managed_servers_file(launch.context).map_or(Ok(()), Err)?;
            let servers: Map<_, _> = entries.into_iter().map(spelt).collect();
            let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--mcp-config={path}").into());
        }
        if !denied_tools.is_empty() {
            plan.flags.push(format!("--disallowedTools={}", denied_tools.join(",")).into());
        }
        if !launch.addons.skills.borrowed.is_empty() {
            let path =
                plan.add_skill_links(launch.context, ".claude/skills", &launch.addons.skills.borrowed)?;
            plan.flags.push(format!("--add-dir={path}").into());
        }
        if needs_settings(launch) {
            // A later `--settings` would replace ours, so the user's is merged in and taken off the line.
            let mut settings = self.copy_of_given();
            addons::add_switches(&mut settings, self.given.as_ref(), launch.addons)?;
            if !launch.removed_from_own().is_empty() {
                self.deny(launch.removed_from_own(), &mut settings);
            }
            let path = plan.add_file(launch.context, &settings)?;
            plan.flags.push(format!("--settings={path}").into());
            plan.drop_flags(launch.line, "--settings");
        }
        if is_strict {
            plan.flags.push("--strict-mcp-config".into());
        }
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let context = launch.context;
        let tools = renaming.in_usual_tools();
        let plugins = Plugin::all_enabled(context).into_iter();
        let hooks = plugins.flat_map(|plugin| {
            ["hooks/hooks.json", ".claude-plugin/plugin.json"]
                .map(|file| read_or_skip(plugin.root.join(file)))
        });
        let folders = context.project_folders().map(|folder| folder.join(".claude"));
        let folders = folders.chain([files::config_folder(context)]);
        tools
            .in_settings(files::settings(context, None, true).roots().cloned().chain(hooks.flatten()))
            .or_else(|| tools.in_subagents(folders.map(|folder| folder.join("agents"))))
            .or_else(|| {
                switched_off(context).iter().any(|name| name == renaming.old).then(|| state_path(context))
            })
    }
}
