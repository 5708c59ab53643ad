//! Copilot CLI: one more config file, and a flag for each of its own servers.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::DIALECT;
use crate::base::problem::Result;
use crate::clients::agent::adapter::{Adapter, Agent, Entry};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::grammar::Grammar;
use crate::clients::agent::inheritance::Inheritance;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::agent::own::{Exclusion, OwnServers, Owner};
use crate::clients::agent::plan::{Plan, Route};
use crate::clients::agent::plugins::front_matters;
use crate::clients::agent::policy::lists::{Reading, ServerLists};
use crate::clients::agent::policy::verdict::Policy;
use crate::clients::agent::spelling::spell_with;
use crate::clients::copilot;
use crate::config::document::{self, Format, Node, read_or_skip};
use crate::config::references::template::Template;
use crate::config::server::Field;

pub static AGENT: Agent = Agent {
    name: "copilot",
    package: "@github/copilot",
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
    settings: Vec<(Owner, Node)>,
    policy: ServerLists,
    disabled_on_the_line: Vec<String>,
    /// Whether Copilot keeps a variable from its servers.
    withholds: Box<dyn Fn(&str) -> bool>,
}

impl Copilot {
    /// Disabling a name that Copilot does not load is harmless, so trust and enablement are not looked at.
    fn read(launch: &Launch) -> Result<Self> {
        let (context, line) = (launch.context, launch.line);
        let (home, mut own) = (copilot::home(context), OwnServers::new(&DIALECT));
        own.read_if_sound(&home.join("mcp-config.json"), Owner::User, true)?;
        let mut settings = Vec::from_iter(
            ["config.json", "settings.json"]
                .iter()
                .filter_map(|file| Some((Owner::User, read_or_skip(home.join(file))?))),
        );
        let mut agent_folders = vec![home.join("agents"), context.home.join(".claude/agents")];
        for folder in context.project_folders() {
            own.read_if_sound(&folder.join(".mcp.json"), Owner::Project, false)?;
            own.read_if_sound(&folder.join(".github/mcp.json"), Owner::Project, false)?;
            let files = ["settings.json", "settings.local.json"]
                .map(|file| read_or_skip(folder.join(".github/copilot").join(file)));
            settings.extend(files.into_iter().flatten().map(|root| (Owner::Project, root)));
        }
        let added = line.values("--add-dir").map(|folder| context.path(folder));
        for folder in context.project_folders().map(Path::to_owned).chain(added) {
            agent_folders.extend([".github/agents", ".claude/agents"].map(|inner| folder.join(inner)));
        }
        let managed = context.os.managed_folder("github-copilot", "GitHubCopilot");
        let managed = Vec::from_iter(read_or_skip(managed.join("managed-settings.json")));
        settings.extend(managed.iter().map(|root| (Owner::Administrator, root.clone())));
        let given = line.values("--plugin-dir").map(|folder| context.path(folder));
        for plugin in settings.iter().flat_map(|(_, root)| plugins(root, launch)).chain(given) {
            own.add_plugin(&plugin);
        }
        let heads = agent_folders.iter().flat_map(|folder| front_matters(folder));
        for (path, head) in heads.filter(|(_, head)| head.contains("mcp-servers")) {
            let root = document::parse(&path, head, Format::Yaml);
            own.add_names(root.iter().flat_map(|root| root.members_at(&["mcp-servers"])));
        }
        own.other_names.extend(BUNDLED_PLUGINS.map(str::to_owned));
        // Without `++own`, one flag switches them all off.
        own.other_names.extend(BUILT_IN.into_iter().filter(|_| launch.own_less.is_some()).map(str::to_owned));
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
            return Some(Exclusion { owner: Owner::Project, place: None });
        }
        let listing = self
            .settings
            .iter()
            .rfind(|(_, root)| root.strings_at(&["disabledMcpServers"]).any(|listed| listed == name));
        let in_list = listing.map(|(owner, root)| Exclusion {
            owner: *owner,
            place: root.get("disabledMcpServers").map(Node::place),
        });
        in_list.or_else(|| {
            let own = self
                .own
                .named(name)
                .rfind(|own| own.node().get("disabled").and_then(Node::as_bool) == Some(true))?;
            Some(Exclusion { owner: own.layer.owner, place: Some(own.entry.place()) })
        })
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        // In another folder, the name may be another server's, or nobody's. So ours is passed.
        self.where_resumed.is_empty()
            && self.own.can_stand_for(chosen)
            && !self.own.other_names.contains(chosen.name())
    }

    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        spell(launch, field, value)
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::AllBut(&self.withholds)
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let (mut servers, mut dropped) = (Map::new(), self.own.names());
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
        plan.flags.extend(launch.own_less.is_none().then(|| "--disable-builtin-mcps".into()));
        plan.flags.extend(dropped.iter().map(|name| format!("--disable-mcp-server={name}").into()));
        Ok(())
    }

    fn rule_lost_by(&self, renaming: Renaming, launch: &Launch) -> Option<PathBuf> {
        let tools = renaming.in_tools(|name| format!("{}-", (AGENT.name_in_tools)(name)));
        let context = launch.context;
        let folders =
            context.project_folders().map(|folder| folder.join(".github")).chain([copilot::home(context)]);
        let hooks = folders
            .flat_map(|folder| crate::config::source::expand(&folder, "hooks/*.json"))
            .filter_map(read_or_skip);
        tools.in_settings(self.settings.iter().map(|(_, root)| root.clone()).chain(hooks))
    }
}

/// A resumed session runs in the folder that it began in. Which one that is may not be known until the user picks it.
fn servers_where_resumed(launch: &Launch) -> BTreeSet<String> {
    if !launch.line.has("-r --resume") {
        return BTreeSet::new();
    }
    let records =
        crate::config::source::expand(&copilot::home(launch.context), "session-state/*/workspace.yaml");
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

/// Installed plugins, and those that are loaded in place from a local marketplace.
fn plugins(settings: &Node, launch: &Launch) -> Vec<PathBuf> {
    let path = |node: &Node, keys: &[&str]| node.at(keys)?.as_str().map(PathBuf::from);
    let installed = settings
        .get("installedPlugins")
        .into_iter()
        .flat_map(Node::items)
        .filter_map(|plugin| path(plugin, &["cache_path"]));
    let mut folders: Vec<_> = installed.map(|folder| launch.context.path(folder)).collect();
    for market in settings
        .members_at(&["extraKnownMarketplaces"])
        .filter_map(|market| path(&market.value, &["source", "path"]))
    {
        let market = launch.context.path(market);
        let indexes = ["", ".github/plugin", ".plugin", ".claude-plugin"]
            .map(|inner| read_or_skip(market.join(inner).join("marketplace.json")));
        let listed = indexes.iter().flatten().filter_map(|index| index.get("plugins")).flat_map(Node::items);
        folders.extend(listed.filter_map(|plugin| Some(market.join(path(plugin, &["source"])?))));
    }
    folders
}

/// Copilot expands `$NAME` with no way to escape it, and replaces an `env` value that is a variable's name.
fn spell(launch: &Launch, field: Field, value: &Template) -> Option<String> {
    if matches!(field, Field::Env(_))
        && value.as_text().is_some_and(|text| {
            !text.is_empty() && !text.contains(['=', '\0']) && launch.context.var(text).is_some()
        })
    {
        return None;
    }
    let expands = matches!(field, Field::Arg(_) | Field::Env(_) | Field::Url | Field::Header(_));
    spell_with(value, |text| !text.contains('$'), |name| expands.then(|| format!("${{{name}}}")))
}
