//! Copilot CLI: one more config file, and a flag for each of its own servers.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::{DIALECT, addons, files, home};
use crate::base::glob;
use crate::base::problem::Result;
use crate::clients::agent::one_shot::limit_or;
use crate::clients::agent::own::plugins::front_matters;
use crate::clients::agent::policy::lists::{Reading, ServerLists};
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Exclusion, Grammar, Inheritance, Launch, Layers, OneShot, OwnServers,
    Owner, Plan, Policy, Renaming, Route, spell_with,
};
use crate::config::document::{self, Format, Node, read_or_skip};
use crate::config::references::template::Template;
use crate::config::server::Field;

pub static AGENT: Agent = Agent {
    name: "copilot",
    package: "@github/copilot",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::SessionState),
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "app completion config help init instruction login lsp mcp memories plugin plugins sandbox sessions \
            skill update version workflow",
        one_value: "--add-dir --add-github-mcp-tool --add-github-mcp-toolset --additional-content-exclusion-policies \
            --additional-mcp-config --agent --ahp-host-token --attachment --auth-token-env --auto-tier -C \
            --collect-debug-logs --collect-debug-logs-output --config-dir --context --disable-mcp-server \
            --dynamic-retrieval --enable-mcp-server --environment-compute-id --environment-host --environment-id \
            --extension-sdk-path --host -i --interactive --listen --log-dir --log-level --max-ai-credits \
            --max-autopilot-continues --mcp-github-auth --mode --model -n --name --new-session-id --output-format -p \
            --prompt --plugin-dir --port --prefer-version --reasoning-effort --save-trajectory-output --session-id \
            --session-idle-timeout --stream --usage-output-file --workspace",
        optional_value: "--ahp --bash-env --connect --mouse -r --resume --share -w --worktree",
        many_values: "--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars",
        elsewhere: "--cloud --connect",
        ..Grammar::NONE
    },
    takes_name: |name| {
        !name.contains(['{', '}', ','])
            && !name.contains(char::is_control)
            && !name.split('/').any(str::is_empty)
            && !BUILT_IN.contains(&name)
    },
    relocate: |context, line| {
        let mut context = context.moved_to_last(line.values("-C"))?;
        context
            .added_env
            .extend(line.values("--config-dir").map(|folder| ("COPILOT_HOME".to_owned(), folder.clone())));
        Ok(context)
    },
    name_in_tools: |name| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"),
    read: |launch| {
        Ok(Box::new(Copilot { where_resumed: servers_where_resumed(launch), ..Copilot::read(launch)? }))
    },
    addons: |context, line| Ok(addons::read(context, line)),
    one_shot: OneShot {
        is_asked_for: |line| line.has("-p --prompt"),
        start_wait: |_, server| limit_or(server.options.call_timeout_ms.filter(|limit| *limit > 60_000), 60),
        wait_setting: Some("its `timeout`"),
        ..OneShot::BASE
    },
    ..Agent::BASE
};

const READING: Reading =
    Reading { syntax: DIALECT.syntax, denies_similar_urls: false, preferences: "com.github.copilot" };

const BUILT_IN: [&str; 2] = ["github-mcp-server", "githubiq"];
const BUNDLED_PLUGINS: [&str; 2] = ["browser-use", "computer-use"];

struct Copilot {
    own: OwnServers,
    /// The servers of the other folders that `--resume` may move Copilot to.
    where_resumed: BTreeSet<String>,
    settings: Layers,
    policy: ServerLists,
    disabled_on_the_line: Vec<String>,
    /// Whether Copilot keeps a variable from its servers.
    withholds: Box<dyn Fn(&str) -> bool>,
}

impl Copilot {
    /// Disabling a name that Copilot does not load is harmless, so trust and enablement are not looked at.
    fn read(launch: &Launch) -> Result<Self> {
        let Launch { context, line, .. } = launch;
        let mut configs = Layers::new(DIALECT.format);
        let settings = files::settings(context);
        (DIALECT.user_files)(context).iter().for_each(|file| configs.read_if_sound(file, Owner::User, true));
        for folder in context.project_folders() {
            for file in [".mcp.json"].iter().chain(DIALECT.project_files) {
                configs.read_if_sound(&folder.join(file), Owner::Project, false);
            }
        }
        let managed = Vec::from_iter(settings.roots_of(Owner::Administrator).cloned());

        let mut own = OwnServers::new(&DIALECT, configs)?;
        let mut agent_folders = vec![home(context).join("agents"), context.home.join(".claude/agents")];
        let added = line.values("--add-dir").map(|folder| context.path(folder));
        for folder in context.project_folders().map(Path::to_owned).chain(added) {
            agent_folders.extend([".github/agents", ".claude/agents"].map(|inner| folder.join(inner)));
        }
        let given = line.values("--plugin-dir").map(|folder| context.path(folder));
        let listed = settings.roots().flat_map(|root| files::plugins(root, context));
        for plugin in listed.map(|(_, folder)| folder).chain(given) {
            own.add_plugin(&plugin);
        }
        let heads = agent_folders.iter().flat_map(|folder| front_matters(folder));
        for (path, head) in heads.filter(|(_, head)| head.contains("mcp-servers")) {
            let root = document::parse(&path, head, Format::Yaml);
            own.add_names(root.iter().flat_map(|root| root.members_at(&["mcp-servers"])));
        }
        own.other_names.extend(BUNDLED_PLUGINS.map(str::to_owned));
        // Without `++own`, one flag switches them all off.
        own.other_names.extend(BUILT_IN.into_iter().filter(|_| launch.keeps_own()).map(str::to_owned));
        let secret = line.listed("--secret-env-vars");
        Ok(Self {
            own,
            where_resumed: BTreeSet::new(),
            policy: ServerLists::new(context, READING, &managed, &managed),
            settings,
            disabled_on_the_line: line.listed("--disable-mcp-server"),
            withholds: Box::new(move |name| {
                name.starts_with("COPILOT_")
                    || name.starts_with("GITHUB_")
                    || name == "GH_TOKEN"
                    || secret.iter().any(|secret| secret == name)
            }),
        })
    }
}

impl Adapter for Copilot {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        if self.disabled_on_the_line.iter().any(|disabled| disabled == name) {
            return Some(Exclusion::BY_FLAG);
        }
        let in_list = self.settings.iter().rev().find_map(|layer| {
            let list = layer.root.get("disabledMcpServers")?;
            list.items().any(|listed| listed.as_str() == Some(name)).then(|| Exclusion::by(layer, list))
        });
        in_list.or_else(|| {
            let mut entries = self.own.named(name);
            let own =
                entries.rfind(|own| own.node().get("disabled").and_then(Node::as_bool) == Some(true))?;
            Some(Exclusion { owner: own.layer.owner, place: Some(own.entry.place()) })
        })
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        // In another folder, the name may be another server's, or nobody's. So ours is passed.
        self.where_resumed.is_empty()
            && self.own.can_stand_for(chosen)
            && !self.own.other_names.contains(chosen.name())
    }

    /// Copilot expands `$NAME` with no way to escape it, and replaces an `env` value that is a variable's name.
    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        let names_variable = |text: &str| {
            !text.is_empty() && !text.contains(['=', '\0']) && launch.context.var(text).is_some()
        };
        if matches!(field, Field::Env(_)) && value.as_text().is_some_and(names_variable) {
            return None;
        }
        let expands = matches!(field, Field::Arg(_) | Field::Env(_) | Field::Url | Field::Header(_));
        spell_with(value, |text| !text.contains('$'), |name| expands.then(|| format!("${{{name}}}")))
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::AllBut(&self.withholds)
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let mut servers = Map::new();
        let mut dropped = self.own.names();
        dropped.extend(self.where_resumed.iter().map(String::as_str));
        dropped.retain(|name| launch.drops_own(name));
        for Entry { name, route, keys, lifts_exclusion, .. } in entries {
            dropped.remove(name.as_str());
            plan.flags.extend(lifts_exclusion.then(|| format!("--enable-mcp-server={name}").into()));
            servers.extend((route != Route::Own).then(|| (name, keys.into())));
        }
        if !servers.is_empty() {
            let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
            plan.flags.push(format!("--additional-mcp-config=@{path}").into());
        }
        plan.flags.extend((!launch.keeps_own()).then(|| "--disable-builtin-mcps".into()));
        plan.flags.extend(dropped.iter().map(|name| format!("--disable-mcp-server={name}").into()));
        addons::switch(launch, plan)
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(|name| format!("{}-", (AGENT.name_in_tools)(name)));
        let context = launch.context;
        let folders = context.project_folders().map(|folder| folder.join(".github")).chain([home(context)]);
        let hooks = folders.flat_map(|folder| glob::expand(&folder, "hooks/*.json")).filter_map(read_or_skip);
        tools.in_settings(self.settings.roots().cloned().chain(hooks))
    }
}

/// A resumed session runs in the folder that it began in. Which one that is may not be known until the user picks it.
fn servers_where_resumed(launch: &Launch) -> BTreeSet<String> {
    if !launch.line.has("-r --resume") {
        return BTreeSet::new();
    }
    let records = glob::expand(&home(launch.context), "session-state/*/workspace.yaml");
    let sessions: Vec<_> =
        records.iter().filter_map(|path| document::read_found(path, Format::Yaml).ok()?).collect();
    let text = |session: &Node, key| session.get(key).and_then(Node::as_text).unwrap_or_default().to_owned();
    let wanted =
        launch.line.values("-r --resume").next_back().map(|value| value.to_string_lossy().to_lowercase());
    let is_wanted = |session: &&Node| {
        wanted.as_ref().is_none_or(|wanted| {
            text(session, "id").starts_with(wanted) || text(session, "name").to_lowercase() == *wanted
        })
    };
    let folders: BTreeSet<OsString> =
        sessions.iter().filter(is_wanted).map(|session| text(session, "cwd").into()).collect();
    let contexts =
        folders.iter().filter_map(|folder| launch.context.clone().moved_to_last([folder].into_iter()).ok());
    let others = contexts.filter(|context| context.cwd != launch.context.cwd);
    others
        .filter_map(|context| Copilot::read(&Launch { context: &context, ..*launch }).ok())
        .flat_map(|there| Vec::from_iter(there.own.names().into_iter().map(str::to_owned)))
        .collect()
}
